"""Records as text, and what to say when there are none."""

from quoth.memory import Memory
from quoth.types import Evidence, Record
from quoth_cli.output import indented


def spoken(item: Record | Evidence) -> list[tuple[str, str]]:
    who = item.speaker or item.role
    return [(f"{who}: " if who else "", "bold"), (indented(item.text), "")]


def nothing_in(memory: Memory, scope: str, remark: str) -> str:
    """The remark on an empty result, unless the likelier cause is a wrong scope."""
    return remark if any(info.name == scope for info in memory.scopes()) else never_written(scope)


def never_written(scope: str) -> str:
    return f"Nothing has been written to the scope {scope!r}; quoth scopes lists those that exist."
