"""What both recognisers share: choosing the language, doubting the result, and timing each word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from quoth_edge import mel
from quoth_edge.audio import RATE, Floats, seconds
from quoth_edge.recognition.vocabulary import Vocabulary

STEP_SECONDS = 0.02
"""Of one position of Whisper's encoder."""

_FRAMES = 3000
_MOST_TOKENS = 440
# Whisper's own test for silence: it says so, and is unsure of the words that it gave anyway.
_NO_SPEECH, _UNSURE = 0.6, -1.0
# A short phrase is often taken for another language, so only clear evidence changes the one in use.
_SURE_OF_LANGUAGE, _LANGUAGE_SECONDS = 0.8, 2.0


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """With the space before it."""
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Transcript:
    words: list[Word]
    language: str
    sure_of_language: bool = False


@dataclass(frozen=True, slots=True)
class Decoded:
    tokens: list[int]
    """Text only."""
    log_probability: float
    """The mean for a token."""
    no_speech: float


class Hearing(Protocol):
    """One stretch of audio, encoded."""

    def languages(self) -> dict[str, float]:
        """The probability of each."""

    def decode(self, prompt: Sequence[int], most: int, unique_run: int) -> Decoded:
        """If `unique_run` is not 0, no run of that many tokens may come twice."""

    def times(self, prompt: Sequence[int], tokens: Sequence[int], steps: int) -> list[int]:
        """The step at which each token of the last decoding begins, and then the one at which the last ends."""


class Engine(Protocol):
    device: str

    def hear(self, features: Floats) -> Hearing: ...


class Recogniser:
    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
        self._engine, self._vocabulary = engine, vocabulary
        self.device = engine.device
        self.languages = sorted(vocabulary.languages) or ["en"]

    def recognise(self, samples: Floats, language: str | None = None, likely: str | None = None) -> Transcript:
        """At most 30 seconds. Without a `language` it is detected, and `likely` stands unless that is clear."""
        vocabulary, length = self._vocabulary, seconds(samples)
        hearing, sure = self._engine.hear(features(samples, vocabulary.bands)), False
        if not language and vocabulary.languages:
            found, probability = max(hearing.languages().items(), key=lambda item: item[1])
            sure = probability >= _SURE_OF_LANGUAGE and length >= _LANGUAGE_SECONDS
            language = found if sure else likely or found
        language = language or "en"
        # Scripts that are spelled byte by byte take up to 30 tokens a second.
        prompt, most = vocabulary.prompt(language), min(_MOST_TOKENS, 16 + math.ceil(30 * length))
        decoded = hearing.decode(prompt, most, 0)
        if len(decoded.tokens) >= most - 1 or is_looping(decoded.tokens):
            decoded = hearing.decode(prompt, most, 4)
        words = vocabulary.words(decoded.tokens, language)
        silent = decoded.no_speech > _NO_SPEECH and decoded.log_probability < _UNSURE
        if silent or not any(character.isalnum() for text, _ in words for character in text):
            return Transcript([], language)
        steps = hearing.times(prompt, decoded.tokens, max(1, int(length / STEP_SECONDS)))
        edges = [steps[first] * STEP_SECONDS for _, first in words] + [steps[-1] * STEP_SECONDS]
        return Transcript([Word(text, *edges[n : n + 2]) for n, (text, _) in enumerate(words)], language, sure)


def features(samples: Floats, bands: int) -> Floats:
    """Whisper's input, [1, bands, 3000]: the log of the power over 80 dB, padded with silence."""
    power = mel.power(np.pad(samples[: 30 * RATE], (0, 2 * mel.HOP + RATE // 40)), bands)[:_FRAMES]
    logs = np.log10(np.maximum(np.pad(power, ((0, _FRAMES - len(power)), (0, 0))), 1e-10))
    return np.ascontiguousarray(((np.maximum(logs, logs.max() - 8) + 4) / 4).T[None], np.float32)


def is_looping(tokens: Sequence[int]) -> bool:
    """Whether the end is one phrase said at least four times over, and for longer than people repeat themselves."""
    for period in range(1, len(tokens) // 4 + 1):
        span = max(4 * period, 24)
        if len(tokens) >= span and tokens[period - span :] == tokens[-span:-period]:
            return True
    return False
