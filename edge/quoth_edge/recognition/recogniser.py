"""Speech recognition on top of either Whisper engine: it chooses the language, rejects noise and times each word."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from quoth_edge.audio import RATE, Floats, duration
from quoth_edge.mel import HOP_SAMPLES, WINDOW_SAMPLES, mel_spectrogram
from quoth_edge.recognition.vocabulary import Vocabulary

_STEP_SECONDS = 0.02  # The audio that one step, or position, of Whisper's encoder covers.
_INPUT_SECONDS = 30
_INPUT_FRAMES = 3000

# Limits on the length of a transcript. Scripts that are spelled byte by byte take up to 30 tokens a second.
_MAX_TOKENS = 440
_MAX_TOKENS_PER_SECOND = 30
_SPARE_TOKENS = 16

# A decoding is looping when it ends in one phrase repeated this often, over at least this many tokens.
_LOOP_REPEATS = 4
_MIN_LOOP_TOKENS = 24
_RETRY_NO_REPEAT_NGRAM_SIZE = 4

# Whisper's own test for silence: it predicts no speech, and is unsure of the words that it gave anyway.
_NO_SPEECH_PROBABILITY = 0.6
_UNSURE_LOG_PROBABILITY = -1.0

# A short phrase is often taken for another language, so only clear evidence changes the language in use.
_SURE_LANGUAGE_PROBABILITY = 0.8
_SURE_LANGUAGE_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Word:
    """A recognised word. Its times are in seconds from the start of the audio."""

    text: str
    """The word, with its punctuation and the space before it."""
    start: float
    end: float
    probability: float
    """The mean of the probabilities that Whisper gave its tokens."""


@dataclass(frozen=True, slots=True)
class Transcript:
    """The words recognised in a piece of audio."""

    words: list[Word]
    language: str
    sure_of_language: bool = False
    """Whether the language was detected clearly enough to assume it for later speech."""


@dataclass(frozen=True, slots=True)
class Decoding:
    """The result of one run of Whisper's decoder."""

    tokens: list[int]
    """The text tokens, without the prompt or the end token."""
    mean_log_probability: float
    no_speech_probability: float


@dataclass(frozen=True, slots=True)
class Alignment:
    """Where in the audio each token of a decoding is, and how sure Whisper is of it."""

    steps: list[int]
    """The encoder step at which each token begins, then the one where the last ends."""
    probabilities: list[float]
    """Each token's probability among all the text tokens, given the audio and the tokens before it."""


class EncodedAudio(Protocol):
    """A piece of audio that has been through Whisper's encoder, and can be decoded more than once."""

    def language_probabilities(self) -> dict[str, float]:
        """Return the probability of each language, by its code."""

    def decode(self, prompt: Sequence[int], max_tokens: int, no_repeat_ngram_size: int) -> Decoding:
        """Decode the audio into tokens. Unless `no_repeat_ngram_size` is 0, no run of that many may come twice."""

    def align_tokens(self, prompt: Sequence[int], tokens: Sequence[int], step_count: int) -> Alignment:
        """Return the place and the probability of each token of the latest decoding.

        Only the first `step_count` steps are considered, since the rest are padding.
        """


class WhisperEngine(Protocol):
    """A library that runs Whisper: `OnnxWhisper`, or `FasterWhisper` on a desktop."""

    device: str

    def encode(self, features: Floats) -> EncodedAudio:
        """Run Whisper's encoder on the result of `log_mel_features`."""


class Recogniser:
    """Turns a segment of audio into timed words."""

    def __init__(self, engine: WhisperEngine, vocabulary: Vocabulary) -> None:
        self._engine = engine
        self._vocabulary = vocabulary
        self.device = engine.device
        self.languages = sorted(vocabulary.language_tokens) or ["en"]

    def recognise(self, samples: Floats, language: str | None = None, likely_language: str | None = None) -> Transcript:
        """Recognise up to 30 seconds of audio. The transcript has no words if the audio has no speech.

        Without a `language` it is detected, but `likely_language` is preferred unless the detection is clear.
        """
        vocabulary = self._vocabulary
        seconds = duration(samples)
        encoded = self._engine.encode(log_mel_features(samples, vocabulary.mel_bands))

        sure_of_language = False
        if not language and vocabulary.language_tokens:
            language, sure_of_language = _detect_language(encoded, seconds, likely_language)
        language = language or "en"

        prompt = vocabulary.prompt(language)
        decoding = _decode_without_loops(encoded, prompt, seconds)
        words = vocabulary.split_into_words(decoding.tokens, language)
        if _is_silence(decoding) or not any(_has_letter_or_digit(text) for text, _ in words):
            return Transcript([], language)

        alignment = encoded.align_tokens(prompt, decoding.tokens, step_count=max(1, int(seconds / _STEP_SECONDS)))
        return Transcript(_make_words(words, alignment), language, sure_of_language)


def log_mel_features(samples: Floats, bands: int) -> Floats:
    """Return Whisper's input, [1, bands, 3000]: the log mel spectrogram, padded with silence to 30 seconds."""
    # Only the frames that overlap the audio are computed. The others are known to be zero.
    padded = np.pad(samples[: _INPUT_SECONDS * RATE], (0, 2 * HOP_SAMPLES + WINDOW_SAMPLES))
    power = mel_spectrogram(padded, bands)[:_INPUT_FRAMES]
    power = np.pad(power, ((0, _INPUT_FRAMES - len(power)), (0, 0)))

    # As in Whisper's training, keep the top 80 dB and scale it to about -1 to 1.
    log_power = np.log10(np.maximum(power, 1e-10))
    log_power = np.maximum(log_power, log_power.max() - 8)
    scaled = (log_power + 4) / 4
    return np.ascontiguousarray(scaled.T[None], np.float32)


def is_looping(tokens: Sequence[int]) -> bool:
    """Return whether the tokens end in one phrase repeated at least four times, for longer than a person would."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        span = max(_LOOP_REPEATS * period, _MIN_LOOP_TOKENS)
        if len(tokens) >= span and tokens[period - span :] == tokens[-span:-period]:
            return True
    return False


def _detect_language(encoded: EncodedAudio, seconds: float, likely_language: str | None) -> tuple[str, bool]:
    """Return the language to decode in, and whether it was detected clearly."""
    detected, probability = max(encoded.language_probabilities().items(), key=lambda item: item[1])
    if probability >= _SURE_LANGUAGE_PROBABILITY and seconds >= _SURE_LANGUAGE_SECONDS:
        return detected, True
    return likely_language or detected, False


def _decode_without_loops(encoded: EncodedAudio, prompt: list[int], seconds: float) -> Decoding:
    """Decode the audio. If Whisper loops or runs to the limit, decode it again with repetition forbidden."""
    max_tokens = min(_MAX_TOKENS, _SPARE_TOKENS + math.ceil(_MAX_TOKENS_PER_SECOND * seconds))
    decoding = encoded.decode(prompt, max_tokens, no_repeat_ngram_size=0)
    if len(decoding.tokens) >= max_tokens - 1 or is_looping(decoding.tokens):
        return encoded.decode(prompt, max_tokens, no_repeat_ngram_size=_RETRY_NO_REPEAT_NGRAM_SIZE)
    return decoding


def _is_silence(decoding: Decoding) -> bool:
    return (
        decoding.no_speech_probability > _NO_SPEECH_PROBABILITY
        and decoding.mean_log_probability < _UNSURE_LOG_PROBABILITY
    )


def _has_letter_or_digit(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _make_words(words: list[tuple[str, int]], alignment: Alignment) -> list[Word]:
    """Give each word its times and its probability. A word runs from its first token to the next word's."""
    token_ranges = itertools.pairwise([*(first_token for _, first_token in words), len(alignment.probabilities)])
    return [
        Word(
            text,
            start=alignment.steps[first_token] * _STEP_SECONDS,
            end=alignment.steps[end_token] * _STEP_SECONDS,
            probability=statistics.fmean(alignment.probabilities[first_token:end_token]),
        )
        for (text, _), (first_token, end_token) in zip(words, token_ranges, strict=True)
    ]
