"""The setting of a statement: what its message says around it, with the statements themselves masked.

"Fix the grammar: I work at Google" becomes "Fix the grammar: xsaid". A classifier that sees only this cannot learn that
some contents, such as having a cat, are fiction.
"""

import bisect
import re
from collections.abc import Sequence

from quoth_server.domain.claims import Statement
from quoth_server.index.chunker import Span
from quoth_server.knowledge.cues.passage import Passage

_MARK = "xsaid"
_SUBJECT = re.compile(r"\b(?:i|we|my|our|i['’]?m|ive|let['’]?s)\b", re.IGNORECASE)
_INTRODUCTION = re.compile(r"\b(?:my|our)(?: [\w-]+){1,2},? $", re.IGNORECASE)  # As in "my old friend Tunde".
_PRONOUN = re.compile(r"\b(?:i|we|im|ive)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"""[,;:.!?…"”)\n]| [-–—] """)
_LEAD_IN = re.compile(r""".*[:"“>] ?(?=\w)""")
_ONLY_JOINING = re.compile(rf"(?:[\s.,;!]|\b(?:{_MARK}|and|but|also|too|now|hi|hello|btw)\b)*+", re.IGNORECASE)
_NEAR_CHARACTERS = 300


class Setting:
    """A passage with its statements masked."""

    def __init__(self, passage: Passage, statements: Sequence[Statement]) -> None:
        self.passage = passage
        self._clauses = sorted(clause_of(passage.text, statement) for statement in statements)
        masked = {number: self._masked(*sentence) for number, sentence in enumerate(passage.sentences)}
        self._others = {number: words for number, words in masked.items() if not _ONLY_JOINING.fullmatch(words)}
        self._other_numbers = list(self._others)

    @property
    def is_empty(self) -> bool:
        """Whether the passage has nothing but statements."""
        return not self._others

    def features(self, clause: Span) -> set[str]:
        """Return the wording of the rest of a clause's sentence, of its neighbours, and of the passage's two ends.

        Sentences that only state things are passed over, so the tenth of a list has the same setting as the first.
        """
        passage = self.passage
        number = passage.sentence_number_at(clause[0])
        start, end = passage.sentences[number]
        before = self._other_numbers[: bisect.bisect_left(self._other_numbers, number)]
        after = self._other_numbers[bisect.bisect_right(self._other_numbers, number) :]
        words_by_side = {
            "leads": [self._masked(max(start, clause[0] - _NEAR_CHARACTERS), clause[0])],
            "follows": [self._masked(clause[1], end)],
            "before": [self._others[other] for other in {*before[:2], *before[-1:]}],
            "after": [self._others[other] for other in {*after[:1], *after[-2:]}],
        }

        features = {"<lines>" if "\n" in passage.text else "<one line>"}
        for side, texts in words_by_side.items():
            wordings = [passage.wording_of(words) for words in texts if not _ONLY_JOINING.fullmatch(words)]
            features.add(f"<{side} {min(len(wordings), 2)}>")
            for wording in wordings:
                features.update(wording, [f"{side} {feature}" for feature in wording if feature[0] != "-"])
        return features

    def _masked(self, start: int, end: int) -> str:
        """Return a part of the text with a mark in place of each run of statements."""
        text = self.passage.text
        pieces: list[str] = []
        for clause_start, clause_end in self._clauses:
            if clause_start < end and clause_end > start:
                if clause_start > start or not pieces:
                    pieces += (text[start:clause_start], _MARK)
                start = clause_end
        return "".join(pieces) + text[start:end]


def clause_of(text: str, statement: Statement) -> Span:
    """Return roughly the words that make a statement: from its subject to the end of its value."""
    value_start = text.find(statement.value, statement.start, statement.end)
    if value_start < 0:  # The value is only implied, as "alcohol" is by "I don't drink".
        return main_clause(text, (statement.start, statement.end))
    subjects = [match.start() for match in _SUBJECT.finditer(text, statement.start, value_start)]
    named_at = text.find(statement.subject, statement.start, value_start) if statement.subject else -1
    if named_at < 0:
        start = subjects[-1] if subjects else value_start
    else:
        introduction = _INTRODUCTION.search(text, statement.start, named_at)
        start = introduction.start() if introduction else named_at
    return start, value_start + len(statement.value)


def main_clause(text: str, sentence: Span) -> Span:
    """Return the clause of a sentence that is likeliest to tell its news: the last with "I", or else the first."""
    start, end = sentence
    if pronouns := list(_PRONOUN.finditer(text, start, end)):
        start = pronouns[-1].start()
    elif lead_in := _LEAD_IN.match(text, start, end):
        start = lead_in.end()
    clause_end = _CLAUSE_END.search(text, start, end)
    return start, clause_end.start() if clause_end else end
