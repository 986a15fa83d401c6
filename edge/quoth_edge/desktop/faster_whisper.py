"""Whisper in faster-whisper, on CUDA if it is there: the desktop's recogniser."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel

from quoth.errors import for_reason
from quoth_edge.audio import RATE, Floats
from quoth_edge.recognition.recogniser import Decoded, features
from quoth_edge.recognition.vocabulary import Vocabulary


class FasterWhisper:
    """It goes below `transcribe`, which would encode a segment again for its language and for its last words."""

    def __init__(self, folder: Path, vocabulary: Vocabulary, device: str, threads: int) -> None:
        self.device = ("cuda" if ctranslate2.get_cuda_device_count() else "cpu") if device == "auto" else device
        self._vocabulary = vocabulary
        try:
            # "auto" is the fastest precision that the card has.
            precision = "int8" if self.device == "cpu" else "auto"
            self._model = WhisperModel(str(folder), self.device, compute_type=precision, cpu_threads=threads)
            if self.device == "cuda":  # cuBLAS is loaded only when it is first used.
                self.hear(features(np.zeros(RATE, np.float32), vocabulary.bands))
        except (RuntimeError, ValueError) as error:
            advice = (
                "install CUDA 12's cuBLAS, or use --device cpu" if self.device == "cuda" else "build the bundle again"
            )
            raise for_reason("MODEL_UNAVAILABLE", f"cannot load Whisper on {self.device}: {error}; {advice}") from None

    def hear(self, features: Floats) -> "_Hearing":
        return _Hearing(self._model.model, self._vocabulary, self._model.encode(features))


class _Hearing:
    def __init__(self, model: Any, vocabulary: Vocabulary, encoded: Any) -> None:
        self._model, self._vocabulary, self._encoded = model, vocabulary, encoded

    def languages(self) -> dict[str, float]:
        return {token[2:-2]: probability for token, probability in self._model.detect_language(self._encoded)[0]}

    def decode(self, prompt: Sequence[int], most: int, unique_run: int) -> Decoded:
        vocabulary = self._vocabulary
        (result,) = self._model.generate(
            self._encoded,
            [prompt],
            beam_size=1,  # Five beams were slower, and got no more of LibriSpeech right.
            max_length=min(2 * most, 448),  # It decodes at most half of this.
            no_repeat_ngram_size=unique_run,
            suppress_tokens=[*vocabulary.suppressed, *range(vocabulary.end + 1, vocabulary.size)],
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = result.sequences_ids[0]
        return Decoded(tokens, result.scores[0] * len(tokens) / (len(tokens) + 1), result.no_speech_prob)

    def times(self, prompt: Sequence[int], tokens: Sequence[int], steps: int) -> list[int]:
        (result,) = self._model.align(self._encoded, prompt[:-1], [tokens], 2 * steps)
        first = dict(reversed(result.alignments))
        return [first.get(n, steps) for n in range(len(tokens) + 1)]
