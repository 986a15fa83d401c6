"""Whisper in ONNX Runtime, decoded greedily: the phone's recogniser."""

from collections.abc import Sequence

import numpy as np

from quoth_edge.audio import Floats
from quoth_edge.recognition.recogniser import Decoded, is_looping
from quoth_edge.recognition.vocabulary import Vocabulary
from quoth_edge.runtime import Graph

_HEAD_SIZE = 64  # In every size of Whisper.


class OnnxWhisper:
    device = "cpu"

    def __init__(self, encoder: Graph, decoder: Graph, vocabulary: Vocabulary) -> None:
        self._encoder, self._decoder, self._vocabulary = encoder, decoder, vocabulary

    def hear(self, features: Floats) -> "_Hearing":
        names = [f"audio_{part}{n}" for n in range(self._vocabulary.layers) for part in ("keys", "values")]
        audio = dict(zip(names, self._encoder.run({"mel": features}, names), strict=True))
        return _Hearing(self._decoder, self._vocabulary, audio)


class _Hearing:
    def __init__(self, decoder: Graph, vocabulary: Vocabulary, audio: dict[str, Floats]) -> None:
        self._decoder, self._vocabulary, self._audio = decoder, vocabulary, audio
        nothing = np.zeros((vocabulary.heads, 0, _HEAD_SIZE), np.float32)
        empty = {name.removeprefix("audio_"): nothing for name in audio}
        self._first_logits, _, self._first_cache = self._step(vocabulary.start, empty)
        self._attention: list[Floats] = []

    def languages(self) -> dict[str, float]:
        tokens = self._vocabulary.languages
        return dict(zip(tokens, np.exp(_log_softmax(self._first_logits[list(tokens.values())])).tolist(), strict=True))

    def decode(self, prompt: Sequence[int], most: int, unique_run: int) -> Decoded:
        vocabulary, cache = self._vocabulary, self._first_cache
        for token in prompt[1:]:
            logits, attention, cache = self._step(token, cache)
        tokens: list[int] = []
        self._attention, total = [attention], 0.0
        while len(tokens) < most and not is_looping(tokens):
            logits[vocabulary.end + 1 :] = logits[vocabulary.suppressed] = -np.inf
            logits[_repeats(tokens, unique_run) if tokens else vocabulary.suppressed_first] = -np.inf
            token = int(logits.argmax())
            total += _log_softmax(logits)[token]
            if token == vocabulary.end:
                break
            tokens.append(token)
            logits, attention, cache = self._step(token, cache)
            self._attention.append(attention)
        no_speech = np.exp(_log_softmax(self._first_logits)[vocabulary.no_speech])
        return Decoded(tokens, float(total) / (len(tokens) + 1), float(no_speech))

    def times(self, prompt: Sequence[int], tokens: Sequence[int], steps: int) -> list[int]:
        weights = np.concatenate([row[:, :, :steps] for row in self._attention], 1)  # Heads, tokens, steps.
        weights /= weights.sum(2, keepdims=True) + 1e-12
        return align(((weights - weights.mean(1, keepdims=True)) / (weights.std(1, keepdims=True) + 1e-9)).mean(0))

    def _step(self, token: int, cache: dict[str, Floats]) -> tuple[Floats, Floats, dict[str, Floats]]:
        where = {"token": np.array([token], np.int64), "position": np.array([cache["keys0"].shape[1]], np.int64)}
        wanted = ["logits", "attention", *(f"new_{name}" for name in cache)]
        logits, attention, *longer = self._decoder.run(where | cache | self._audio, wanted)
        return logits[0], attention, dict(zip(cache, longer, strict=True))


def align(fit: Floats) -> list[int]:
    """The first column of each row, when the columns are shared out among the rows in order for the best total fit."""
    before = np.pad(fit.cumsum(1), ((0, 0), (1, 0)))  # A row's fit over the columns before each one.
    best, entries = before[0], []
    for row in before[1:]:
        entries.append(best - row)
        best = row + np.maximum.accumulate(entries[-1])
    starts = [fit.shape[1]]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return [0, *starts[:0:-1]]


def _repeats(tokens: list[int], run: int) -> list[int]:
    """The tokens that would complete a run of that length for the second time."""
    tail = tokens[1 - run :]
    return [tokens[n + run - 1] for n in range(len(tokens) - run + 1) if tokens[n : n + run - 1] == tail] if run else []


def _log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max()
    shifted -= np.log(np.exp(shifted).sum())
    return shifted
