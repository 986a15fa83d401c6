"""When two subjects, or two values, are the same."""

import re
import unicodedata
from collections.abc import Iterable

from quoth_server.domain.claims import Claim
from quoth_server.domain.speakers import Roster, names_of
from quoth_server.index import terms

USER = "user"
"""Whoever writes without a name. Once the scope has an owner, it is the owner."""
UNKNOWN = "unknown"
"""A voice that could not be told. It may be a different person each time."""

_ARTICLE = re.compile(r"^(?:the|an?|my|our) ")
_USERS = frozenset(("", USER, "human", "me", "i"))
_MACHINES = frozenset(("assistant", "system", "tool", "ai", "bot", "agent"))


def key(text: str) -> str:
    """Without case, accents, a leading article, or punctuation at the ends. "C++", "C#" and "-5" keep theirs."""
    folded = " ".join(terms.fold(text if text.isascii() else unicodedata.normalize("NFKC", text)).split())
    return _ARTICLE.sub("", folded.strip(".,;:!?\"'“”‘’ ") or folded)


def is_machine(speaker: str) -> bool:
    return key(speaker) in _MACHINES


class Subjects:
    """Each subject has one key, that of its present name. Its other keys are its ids and aliases."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._names: dict[str, str] = {}
        self._mains: dict[str, str] = {}
        self._others: dict[str, list[str]] = {}
        people = sorted(roster.people(()).items())
        for person, ids in people:  # Ids first, so that nobody's alias takes over another's id.
            self._add(roster.name(person), (speaker.id for speaker in ids))
        for person, ids in people:
            self._add(roster.name(person), names_of(ids))
        if roster.owner:
            self._add(roster.name(roster.owner), [USER])

    def main(self, any_key: str) -> str:
        any_key = USER if any_key in _USERS else any_key
        return self._mains.get(any_key, any_key)

    def keys(self, main: str) -> list[str]:
        return self._others.get(main, [main])

    def speaker(self, claim: Claim) -> str:
        """The id of whoever spoke a claim's record, before merges."""
        return self._roster.corrections.get(claim.record_seq, claim.speaker)

    def filed_under(self, claim: Claim) -> str:
        """One of its subject's keys. It is empty if the claim counts for nobody, at least until a correction."""
        speaker = self.speaker(claim)
        if is_machine(speaker) or (not claim.subject and key(speaker) == UNKNOWN):
            return ""
        own = key(claim.subject or speaker)
        return USER if own in _USERS else own

    def name(self, written: str) -> str:
        main = self.main(key(written))
        return self._names.get(main) or (USER if main == USER else written)

    def _add(self, name: str, others: Iterable[str]) -> None:
        main = key(name)
        self._names.setdefault(main, name)
        for other in map(key, others):
            if other not in self._mains:
                self._mains[other] = main
                self._others.setdefault(main, []).append(other)
