"""The text of a record as the classifiers read it.

Embedding every sentence would double the cost of indexing. So words that have no vector yet are first judged by their
wording alone, and get one only if that is promising.
"""

import bisect
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.classifiers.fact_classifiers import FactClassifiers
from quoth_server.classifiers.text_classifier import TextClassifier, wording_features
from quoth_server.index import chunker
from quoth_server.index.chunker import Span
from quoth_server.knowledge.cues.subjects import OWN
from quoth_server.models.interface import Floats


class Candidate(NamedTuple):
    """Words that may be a cue."""

    span: Span
    text: str
    """The words, or for a change of someone else's the words as they would have said them."""
    features: set[str]
    subject: str = ""
    """A name as the text has it, or empty for whoever is speaking."""
    relation: str = OWN
    """`OWN`, or the relative of the speaker whom the words are about."""


class Judges(NamedTuple):
    """The classifiers that suit an embedder, with the vectors that it has made so far, by their texts."""

    classifiers: FactClassifiers
    vectors: Mapping[str, Floats]

    def chances(self, classifier: TextClassifier, candidates: Sequence[Candidate]) -> Floats:
        """Return the chance of each of a classifier's labels for each candidate."""
        vectors = np.array([self.vectors[candidate.text] for candidate in candidates]) if candidates else None
        return classifier.chances([candidate.features for candidate in candidates], vectors)


class Passage:
    """A text, with its sentences and with the spans that indexing gives vectors."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.sentences = chunker.split_sentences(text, (0, len(text)))
        self.sentence_texts = [text[start:end] for start, end in self.sentences]
        self._spans = chunker.split(text)
        self.span_texts = [text[start:end] for start, end in self._spans]
        self.wording_of = functools.cache(wording_features)
        """Returns the `wording_features` of some of its words, which several classifiers want."""

    def sentence_number_at(self, position: int) -> int:
        """Return the number of the sentence that holds an offset."""
        return _number_at(self.sentences, position)

    def span_text_at(self, position: int) -> str:
        """Return the text of the span that holds an offset."""
        return self.span_texts[_number_at(self._spans, position)]

    def promising(
        self, candidates: Sequence[Candidate], by_wording: TextClassifier, min_chance: float
    ) -> list[Candidate]:
        """Return the candidates that are a whole span and so have a vector, or whose wording is promising.

        Label 0 of the classifier means that the words are no cue.
        """
        whole = [candidate for candidate in candidates if candidate.text in self.span_texts[:1]]
        parts = [candidate for candidate in candidates if candidate.text not in self.span_texts[:1]]
        if not parts:
            return whole
        chances_of_none = by_wording.chances([part.features for part in parts])[:, 0]
        return [*itertools.compress(parts, 1 - chances_of_none >= min_chance), *whole]


def _number_at(spans: Sequence[Span], position: int) -> int:
    """Return the number of the last span that begins at or before an offset, or else 0."""
    return max(bisect.bisect_right(spans, position, key=lambda span: span[0]) - 1, 0)
