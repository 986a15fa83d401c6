"""The handoffs that the coding hooks of earlier releases stored: records that copy the last turns of their session.

A copy must not outlive or stand in for what it copies. So no new one is stored, those that remain are left out of the
index, and each is erased with any turn that it may hold.
"""

import re

from quoth_server.domain.records import Record, Role, StoredRecord

HANDOFF_KIND = "handoff"

_HOOK_ID = re.compile(r"(?P<host>claude-code|codex):[0-9a-f]{32}")
_QUOTED_TURN = re.compile(r"^(?:User|Assistant): (.*)", re.MULTILINE)
_OPENING_CHARACTERS = 80  # A handoff kept at least the first 350 bytes of each turn, and this many always fit in those.


def is_hook_handoff(record: Record | StoredRecord) -> bool:
    """Return whether a record is a handoff that a hook wrote, and not a caller's own record of that kind."""
    if record.kind != HANDOFF_KIND or record.role != Role.ASSISTANT:
        return False
    match = _HOOK_ID.fullmatch(record.external_id)
    return bool(match and match["host"] == record.source)


def opening_of(text: str) -> str:
    """Return the beginning of a turn's first line, by which a handoff's copy of the turn is recognised."""
    return text[:_OPENING_CHARACTERS].partition("\n")[0]


def quoted_openings(handoff: StoredRecord) -> set[str]:
    """Return the opening of each turn that a hook's handoff copies."""
    return set(map(opening_of, _QUOTED_TURN.findall(handoff.text)))
