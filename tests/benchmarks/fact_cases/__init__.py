"""Model-labelled conversations that test whether facts are wrong or out of date, and the reader of their files.

A file has one case a line, in groups that each begin with "# KIND":

    TURN || TURN ||| TURN => CHECK; CHECK

"||" joins turns of one session, and "|||" begins a session some weeks later. A turn is the user's unless it begins with
"assistant> " or a name and "> ". "¶" is a line break. A check such as "works_at=Orbis" or "Bram:*=van" picks out the
facts with that subject and predicate that have the word in their value. In a trap those facts are false, unless the
check begins with "+".
"""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
USER = "user"

_START = datetime(2026, 1, 12, 10, tzinfo=UTC)
_BETWEEN_SESSIONS = timedelta(weeks=7)
_TURN = re.compile(r"(?:(?P<speaker>\w+(?: \w+)?)> )?(?P<text>.*)", re.DOTALL)
_CHECK = re.compile(r"(?P<plus>\+?)(?:(?P<subject>[^:=]+):)?(?P<predicate>[\w*]+)=(?P<word>.+)")


class Turn(NamedTuple):
    speaker: str
    text: str
    session: str
    time: datetime


class Check(NamedTuple):
    must_hold: bool
    subject: str
    predicate: str
    word: str

    def matches(self, subject, predicate, value):
        """Return whether a fact is one that the check is about."""
        is_about = subject.lower() == self.subject.lower() and self.predicate in ("*", predicate)
        return is_about and self.word.lower() in value.lower()


class Case(NamedTuple):
    kind: str
    line: str
    turns: list[Turn]
    checks: list[Check]


def read_cases(name):
    """Return the cases of a file, given its path in this folder without the extension."""
    cases = []
    kind = ""
    for line in (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            kind = line.removeprefix("# ")
        elif line:
            conversation, _, checks = line.rpartition(" => ")
            cases.append(
                Case(kind, line, _read_turns(conversation), [_read_check(check) for check in checks.split("; ")])
            )
    return cases


def _read_turns(conversation):
    turns = []
    for session, text_of_session in enumerate(conversation.split(" ||| ")):
        for minute, text in enumerate(text_of_session.split(" || ")):
            turn = _TURN.fullmatch(text.replace("¶", "\n"))
            time = _START + session * _BETWEEN_SESSIONS + timedelta(minutes=minute)
            turns.append(Turn(turn["speaker"] or USER, turn["text"], f"session-{session}", time))
    return turns


def _read_check(text):
    check = _CHECK.fullmatch(text.strip())
    return Check(bool(check["plus"]), check["subject"] or USER, check["predicate"], check["word"])
