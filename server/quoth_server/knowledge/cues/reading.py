"""Judge the sentences of records: which of them are not meant, which frame other turns, and which may end a fact.

Embedding every sentence would double the cost of indexing. So a sentence that has no vector yet is first judged by its
wording alone, and gets one only if that is promising.
"""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from quoth_server import dates
from quoth_server.classifiers.fact_classifiers import FRAMES, ChangeLabel, FactClassifiers, load_fact_classifiers
from quoth_server.classifiers.text_classifier import TextClassifier, wording_features
from quoth_server.domain.claims import Frame
from quoth_server.domain.times import DateDirection, Days
from quoth_server.index import chunker
from quoth_server.index.chunker import Span
from quoth_server.knowledge.cues import subjects
from quoth_server.knowledge.cues.features import MAX_SENTENCE_CHARACTERS, change_features, sincerity_features
from quoth_server.knowledge.cues.matters import MATTERS
from quoth_server.models.interface import Floats

# These were chosen on the conversations in tests/benchmarks/fact_cases/tuning, and on real chat.
MIN_MEANT = 0.5
MIN_MEANT_CHANGE = 0.2
MIN_PROMISE = 0.05
MIN_CHANGE = 0.04
MIN_FRAME = {
    Frame.OPENS_PLAY: 0.6,
    Frame.CLOSES_PLAY: 0.4,
    Frame.ANNOUNCES: 0.5,
    Frame.DISOWNS: 0.5,
    Frame.CORRECTS: 0.6,
}
MIN_MATTER = 0.08

_HINT_WEIGHT = 0.5
_MAX_FRAME_CHARACTERS = 300
_MAX_SENTENCES = 24  # Of a longer record only the beginning and the end are read for changes. The rest was pasted.
_LOOKS_BACK = (Frame.DISOWNS, Frame.CORRECTS)


class FoundFrame(NamedTuple):
    """Words that frame other turns."""

    frame: Frame
    span: Span
    confidence: float


class FoundChange(NamedTuple):
    """A sentence that may end something."""

    span: Span
    own_words: str
    """The sentence as its subject would have said it."""
    subject: str
    """A name as the text has it, or empty for whoever is speaking."""
    relation: str
    """`subjects.OWN`, or the relative of the speaker whom it is about."""
    matters: tuple[str, ...]
    confidence: float
    when: Days | None


class _Candidate(NamedTuple):
    """Words that may be a cue, with their features."""

    span: Span
    text: str
    """The words, or for a change of someone else's the words as they would have said them."""
    features: set[str]
    subject: str = ""
    relation: str = subjects.OWN


@dataclass(frozen=True, slots=True)
class Judges:
    """The classifiers that suit an embedder, with the vectors that it has made so far, by their texts."""

    classifiers: FactClassifiers
    vectors: Mapping[str, Floats]


class Passage:
    """The text of one record, as the classifiers read it.

    Make one, embed its `wanted_texts`, and then ask it what it holds.
    """

    def __init__(self, text: str, *, is_own: bool) -> None:
        """`is_own` means that the text may state facts of its speaker. Any other is read only for frames."""
        self._text = text
        is_read = is_own or len(text) <= _MAX_FRAME_CHARACTERS
        self._spans = chunker.split(text) if is_read else []
        self._sentences = chunker.split_sentences(text, (0, len(text))) if is_read else []
        self._span_texts = [text[start:end] for start, end in self._spans]
        self._sentence_texts = [text[start:end] for start, end in self._sentences]
        self._is_own = is_own

        plain = load_fact_classifiers().plain
        self._frames = self._promising(list(self._frame_candidates()), plain.frame)
        changes = list(self._change_candidates()) if is_own else []
        self._changes = self._promising(changes, plain.change)

    @property
    def wanted_texts(self) -> list[str]:
        """The texts whose vectors the classifiers read."""
        return [*self._span_texts, *(candidate.text for candidate in (*self._frames, *self._changes))]

    def is_meant(self, position: int, judges: Judges) -> bool:
        """Return whether the sentence at an offset is sure enough to be meant for a fact to be drawn from it."""
        return self.chance_of_being_meant(position, judges) >= MIN_MEANT

    def chance_of_being_meant(self, position: int, judges: Judges) -> float:
        """Return the chance that the sentence at an offset is the speaker's own sincere words."""
        number = _number_at(self._sentences, position)
        vector = judges.vectors[self._span_texts[_number_at(self._spans, position)]]
        features = sincerity_features(self._sentence_texts, number)
        _, chance = judges.classifiers.meant.chances([features], vector[None])[0]
        return float(chance)

    def find_frames(self, judges: Judges) -> list[FoundFrame]:
        """Return the words that frame other turns, with each kind of frame at most once."""
        found: dict[Frame, FoundFrame] = {}
        chances = self._chances(self._frames, judges.classifiers.frame, judges)
        for candidate, (_, *frame_chances) in zip(self._frames, chances.tolist(), strict=True):
            for frame, chance in zip(FRAMES, frame_chances, strict=True):
                if chance >= MIN_FRAME[frame] and self._can_frame(frame, candidate.span):
                    found.setdefault(frame, FoundFrame(frame, candidate.span, chance))
        return list(found.values())

    def find_changes(self, judges: Judges, today: date) -> Iterator[FoundChange]:
        """Yield the sentences that may end something and that may be meant."""
        chances = self._chances(self._changes, judges.classifiers.change, judges)
        confidences = chances[:, ChangeLabel.ENDS] + _HINT_WEIGHT * chances[:, ChangeLabel.HINTS]
        for candidate, confidence in zip(self._changes, confidences.tolist(), strict=True):
            start, end = candidate.span
            if confidence < MIN_CHANGE or self.chance_of_being_meant(start, judges) < MIN_MEANT_CHANGE:
                continue
            matter_chances = self._chances([candidate], judges.classifiers.matter, judges)[0]
            matters = [
                MATTERS[label].value for label in np.argsort(-matter_chances) if matter_chances[label] >= MIN_MATTER
            ]
            mentions = dates.find(self._text[start:end], today, DateDirection.PAST)
            when = mentions[0].days if len(mentions) == 1 and mentions[0].days.first <= today else None
            yield FoundChange(candidate.span, candidate.text, candidate.subject, candidate.relation, tuple(matters), confidence, when)

    def _frame_candidates(self) -> Iterator[_Candidate]:
        """Yield the first and the last sentence and the whole text, as far as they are short enough to be frames."""
        if not self._sentences:
            return
        first, last = self._sentences[0], self._sentences[-1]
        whole = (first[0], last[1])
        for start, end in dict.fromkeys((first, last, whole) if self._is_own else (whole,)):
            if end - start <= _MAX_FRAME_CHARACTERS:
                words = self._text[start:end]
                yield _Candidate((start, end), words, wording_features(words))

    def _can_frame(self, frame: Frame, span: Span) -> bool:
        """Return whether words stand where they can be about another turn, and not about the rest of their own."""
        start, end = span
        if frame in _LOOKS_BACK:
            return self._is_own and start == self._sentences[0][0]
        return frame is not Frame.ANNOUNCES or end == self._sentences[-1][1]

    def _change_candidates(self) -> Iterator[_Candidate]:
        sentences = self._sentences
        if len(sentences) > _MAX_SENTENCES:
            sentences = [*sentences[: _MAX_SENTENCES // 2], *sentences[-_MAX_SENTENCES // 2 :]]
        for start, end in sentences:
            end = min(end, start + MAX_SENTENCE_CHARACTERS)
            sentence = self._text[start:end]
            yield _Candidate((start, end), sentence, change_features(sentence))
            for subject, relation in subjects.find_others(sentence):
                own_words = subjects.in_first_person(sentence, subject, relation)
                yield _Candidate((start, end), own_words, change_features(own_words), subject, relation)

    def _promising(self, candidates: Sequence[_Candidate], by_wording: TextClassifier) -> list[_Candidate]:
        """Return the candidates that are whole spans and so have a vector, or whose wording is promising.

        Label 0 of the classifier means that the words are no cue.
        """
        chances = by_wording.chances([candidate.features for candidate in candidates])
        return [
            candidate
            for candidate, chance_of_none in zip(candidates, chances[:, 0].tolist(), strict=True)
            if 1 - chance_of_none >= MIN_PROMISE or candidate.text in self._span_texts[:1]
        ]

    def _chances(self, candidates: Sequence[_Candidate], classifier: TextClassifier, judges: Judges) -> Floats:
        vectors = None
        if candidates and len(classifier.vector_weights):
            vectors = np.array([judges.vectors[candidate.text] for candidate in candidates])
        return classifier.chances([candidate.features for candidate in candidates], vectors)


def _number_at(spans: Sequence[Span], position: int) -> int:
    """Return the number of the last span that begins at or before an offset, or else 0."""
    return max(bisect.bisect_right(spans, position, key=lambda span: span[0]) - 1, 0)
