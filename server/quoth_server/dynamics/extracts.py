"""A summary without a language model: the few of its records' own sentences that say most of what they share."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from quoth_server.domain.records import Role, StoredRecord
from quoth_server.domain.summaries import Line
from quoth_server.index import spans, terms
from quoth_server.index.spans import Span

_MOST_LINES = 4
_READ_CHARACTERS = 1_200  # Of each record.
_LONGEST = 240
_REPEATS = 0.7  # The share of a sentence's words that, if already said, make it a repeat.


class Sentence(NamedTuple):
    record: StoredRecord
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.record.text[self.start : self.end]


def sentences(record: StoredRecord, outdated: Collection[Span]) -> list[Sentence]:
    """Its first ones, less those that no longer hold."""
    found = []
    for start, end in spans.sentences(record.text, (0, min(len(record.text), _READ_CHARACTERS + _LONGEST))):
        if start < _READ_CHARACTERS and not any(a < end and b > start for a, b in outdated):
            space = record.text.rfind(" ", start + 1, start + _LONGEST)
            found.append(Sentence(record, start, end if end - start <= _LONGEST else max(space, start + _LONGEST // 2)))
    return found


def extract(told: Sequence[Sentence]) -> tuple[Line, ...]:
    """`told` are in order of time, and so is the result."""
    words = [set(terms.of_text(sentence.text)) for sentence in told]
    by_record: dict[int, set[str]] = {}
    for sentence, own in zip(told, words, strict=True):
        by_record.setdefault(sentence.record.seq, set()).update(own)
    holders = Counter(word for own in by_record.values() for word in own)
    # A word that only one record has is worth a little, since it is what that record adds.
    worth = {word: (count - 0.7) / len(by_record) for word, count in holders.items()}
    left = {place: _standing(sentence, told[-1]) for place, sentence in enumerate(told) if words[place]}
    chosen, said = list[int](), set[str]()
    while left and len(chosen) < min(_MOST_LINES, max(2, len(by_record) - 1)):
        best = max(
            left, key=lambda p: left[p] * sum(sorted(map(worth.__getitem__, words[p]))) / math.sqrt(len(words[p]) + 4)
        )
        chosen.append(best)
        said |= words[best]
        worth.update((word, worth[word] / 2) for word in words[best])
        left = {
            place: weight
            for place, weight in left.items()
            if told[place].record is not told[best].record and len(words[place] & said) < _REPEATS * len(words[place])
        }
    return tuple(Line(((told[p].record.seq, told[p].start, told[p].end),)) for p in sorted(chosen))


def _standing(sentence: Sentence, last: Sentence) -> float:
    """People's statements count most, and the latest word on a matter more than any."""
    record = sentence.record
    weight = 0.5 + (0.5 if record.importance is None else record.importance) + 0.5 * (record is last.record)
    return weight * (0.3 if sentence.text.endswith(("?", "？")) else 1) * (0.6 if record.role == Role.ASSISTANT else 1)
