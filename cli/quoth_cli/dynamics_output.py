"""Summaries and marks as a person reads them."""

from quoth.types import Evidence, StoredRecord, Summary
from quoth_cli.output import counted, indented, say


def print_summary(summary: Summary) -> None:
    first, last = summary.first_time.date(), summary.last_time.date()
    about = [counted(len(summary.record_ids), "record"), f"{first}{f' to {last}' * (last != first)}"]
    say(
        (summary.id, "bold"), ("  " + ", ".join([*about, *([f"by {summary.author}"] if summary.author else [])]), "dim")
    )
    for line in summary.lines:
        who = f"{line.speaker}: " if line.speaker else ""
        say("- ", (who, "bold"), indented(line.text), (f"  {', '.join(line.record_ids)}", "dim"))


def marks(item: Evidence | StoredRecord) -> str:
    return "".join(f" ({name})" for name in ("pinned", "stale", "archived") if getattr(item, name, False))
