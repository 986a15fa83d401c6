"""Loads a bundle's speech models into memory."""

import contextlib
import os
from collections.abc import Iterator
from typing import Self

import numpy as np

from quoth.errors import for_reason, invalid
from quoth_edge.audio import RATE
from quoth_edge.bundle import Bundle
from quoth_edge.onnx_runtime import OnnxRuntime
from quoth_edge.recognition.onnx_whisper import OnnxWhisper
from quoth_edge.recognition.recogniser import Recogniser, WhisperEngine
from quoth_edge.recognition.vocabulary import Vocabulary
from quoth_edge.speakers import speaker_activity, voiceprints
from quoth_edge.voice_activity import VoiceActivityDetector

_MAX_THREADS = 4  # A phone's further cores are its slow ones, and Whisper base gains little from more.


class Models:
    """The four loaded models that a pipeline needs. Get one from `load`, and close it when done."""

    def __init__(self, runtime: OnnxRuntime, bundle: Bundle, recogniser: str, device: str) -> None:
        self._runtime = runtime
        folder = bundle.folder
        threads = min(_MAX_THREADS, os.cpu_count() or 1)
        vocabulary = Vocabulary(folder / "whisper.json")

        self.detector = runtime.load(folder / "activity.onnx")
        """Silero's model, which tells speech from other sound."""
        self.segmentation = runtime.load(folder / "turns.onnx", threads)
        """pyannote's model, which tells who speaks when."""
        self.voice_encoder = runtime.load(folder / "voice.onnx", threads)
        """Resemblyzer's model, which makes voiceprints."""

        engine: WhisperEngine
        if recogniser == "onnx":
            encoder = runtime.load(folder / "encoder.onnx", threads)
            decoder = runtime.load(folder / "decoder.onnx", threads)
            engine = OnnxWhisper(encoder, decoder, vocabulary)
        else:
            from quoth_edge.desktop.faster_whisper import FasterWhisper

            engine = FasterWhisper(folder / "ctranslate2", vocabulary, device, threads)

        self.recogniser = Recogniser(engine, vocabulary)
        """Whisper, which turns speech into words."""
        self.languages = self.recogniser.languages

    @classmethod
    def load(
        cls, bundle: Bundle, recogniser: str = "onnx", *, device: str = "auto", library: str | None = None
    ) -> Self:
        """Load a bundle's models, with Whisper running in the named recogniser.

        `device` is "cpu", "cuda" or "auto". `library` is ONNX Runtime's shared library, by default the one in the
        onnxruntime package.
        """
        if recogniser not in bundle.recognisers:
            available = " and ".join(bundle.recognisers)
            raise invalid(f"the bundle in {bundle.folder} has no {recogniser} recogniser, only {available}")
        if recogniser == "onnx" and device == "cuda":
            raise invalid("the onnx recogniser runs only on the CPU; use faster-whisper for CUDA")

        with contextlib.ExitStack() as on_failure, _as_model_error(f"cannot load the models in {bundle.folder}"):
            runtime = OnnxRuntime(library)
            on_failure.callback(runtime.close)
            models = cls(runtime, bundle, recogniser, device)
            on_failure.pop_all()
            return models

    def check(self) -> None:
        """Run each model once on a second of noise, and raise if one cannot run."""
        noise = np.random.default_rng(0).normal(0, 0.01, RATE).astype(np.float32)
        with _as_model_error("a model does not run"):
            VoiceActivityDetector(self.detector).push(noise)
            speaker_activity.compare_speech(self.segmentation, noise, noise)
            voiceprints.compute(self.voice_encoder, noise)
            self.recogniser.recognise(noise)

    def close(self) -> None:
        """Free the models that run in ONNX Runtime."""
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextlib.contextmanager
def _as_model_error(summary: str) -> Iterator[None]:
    """Turn the errors that a damaged model file can cause into a MODEL_UNAVAILABLE error."""
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise for_reason("MODEL_UNAVAILABLE", f"{summary}: {error}") from None
