"""The desktop's Whisper engine, which runs in faster-whisper and uses CUDA if it is there."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel

from quoth.errors import for_reason
from quoth_edge.audio import RATE, Floats
from quoth_edge.recognition.recogniser import Alignment, Decoding, log_mel_features
from quoth_edge.recognition.vocabulary import Vocabulary

_MAX_SEQUENCE_LENGTH = 448  # The number of positions in Whisper's decoder.
_MEL_FRAMES_PER_STEP = 2


class FasterWhisper:
    """A `WhisperEngine` on faster-whisper.

    It calls the model directly. The library's `transcribe` would encode a segment again to detect its language, and
    again for its last words.
    """

    def __init__(self, folder: Path, vocabulary: Vocabulary, device: str, threads: int) -> None:
        if device == "auto":
            device = "cuda" if ctranslate2.get_cuda_device_count() else "cpu"
        self.device = device
        self._vocabulary = vocabulary

        precision = "int8" if device == "cpu" else "auto"  # "auto" is the fastest precision that the GPU has.
        try:
            self._model = WhisperModel(str(folder), device, compute_type=precision, cpu_threads=threads)
            if device == "cuda":
                # cuBLAS is loaded only on first use, so use it now to find out whether it is installed.
                self.encode(log_mel_features(np.zeros(RATE, np.float32), vocabulary.mel_bands))
        except (RuntimeError, ValueError) as error:
            advice = "install CUDA 12's cuBLAS, or use --device cpu" if device == "cuda" else "build the bundle again"
            raise for_reason("MODEL_UNAVAILABLE", f"cannot load Whisper on {device}: {error}; {advice}") from None

    def encode(self, features: Floats) -> "_EncodedAudio":
        """Run Whisper's encoder on the result of `log_mel_features`."""
        return _EncodedAudio(self._model.model, self._vocabulary, self._model.encode(features))


class _EncodedAudio:
    """The `EncodedAudio` of this engine. That protocol describes its methods."""

    def __init__(self, model: Any, vocabulary: Vocabulary, encoder_output: Any) -> None:
        self._model = model
        self._vocabulary = vocabulary
        self._encoder_output = encoder_output

    def language_probabilities(self) -> dict[str, float]:
        probabilities = self._model.detect_language(self._encoder_output)[0]
        return {token[2:-2]: probability for token, probability in probabilities}  # "<|en|>" becomes "en".

    def decode(self, prompt: Sequence[int], max_tokens: int, no_repeat_ngram_size: int) -> Decoding:
        vocabulary = self._vocabulary
        control_tokens = range(vocabulary.end_token + 1, vocabulary.size)
        (result,) = self._model.generate(
            self._encoder_output,
            [prompt],
            beam_size=1,  # Five beams were slower, and got no more of LibriSpeech right.
            max_length=min(2 * max_tokens, _MAX_SEQUENCE_LENGTH),  # CTranslate2 decodes at most half of this.
            no_repeat_ngram_size=no_repeat_ngram_size,
            suppress_tokens=[*vocabulary.suppressed_tokens, *control_tokens],
            return_scores=True,
            return_no_speech_prob=True,
        )
        tokens = result.sequences_ids[0]
        mean_log_probability = result.scores[0] * len(tokens) / (len(tokens) + 1)
        return Decoding(tokens, mean_log_probability, result.no_speech_prob)

    def align_tokens(self, prompt: Sequence[int], tokens: Sequence[int], step_count: int) -> Alignment:
        (result,) = self._model.align(self._encoder_output, prompt[:-1], [tokens], _MEL_FRAMES_PER_STEP * step_count)
        # The alignments are (token index, step) pairs in order. Reversed, each token's earliest step wins.
        first_steps = dict(reversed(result.alignments))
        steps = [first_steps.get(index, step_count) for index in range(len(tokens) + 1)]
        return Alignment(steps, result.text_token_probs)
