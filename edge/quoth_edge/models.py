"""A bundle's models, loaded."""

import contextlib
import os
from collections.abc import Iterator
from typing import Self

import numpy as np

from quoth.errors import for_reason, invalid
from quoth_edge.activity import Activity
from quoth_edge.audio import RATE
from quoth_edge.bundle import Bundle
from quoth_edge.recognition.onnx_whisper import OnnxWhisper
from quoth_edge.recognition.recogniser import Engine, Recogniser
from quoth_edge.recognition.vocabulary import Vocabulary
from quoth_edge.runtime import Runtime
from quoth_edge.speakers import tracks, voiceprints

_MOST_THREADS = 4  # A phone's further cores are its slow ones, and Whisper base gains little from more.


class Models:
    def __init__(self, runtime: Runtime, bundle: Bundle, recogniser: str, device: str) -> None:
        self._runtime, folder = runtime, bundle.folder
        threads, vocabulary = min(_MOST_THREADS, os.cpu_count() or 1), Vocabulary(folder / "whisper.json")
        self.detector = runtime.load(folder / "activity.onnx")
        self.segmentation = runtime.load(folder / "turns.onnx", threads)
        self.voice_encoder = runtime.load(folder / "voice.onnx", threads)
        engine: Engine
        if recogniser == "onnx":
            encoder, decoder = (runtime.load(folder / f"{part}.onnx", threads) for part in ("encoder", "decoder"))
            engine = OnnxWhisper(encoder, decoder, vocabulary)
        else:
            from quoth_edge.desktop.faster_whisper import FasterWhisper

            engine = FasterWhisper(folder / "ctranslate2", vocabulary, device, threads)
        self.recogniser = Recogniser(engine, vocabulary)
        self.languages = self.recogniser.languages

    @classmethod
    def load(
        cls, bundle: Bundle, recogniser: str = "onnx", *, device: str = "auto", library: str | None = None
    ) -> Self:
        """`library` is ONNX Runtime's shared library; by default the one in the onnxruntime package."""
        if recogniser not in bundle.recognisers:
            has = " and ".join(bundle.recognisers)
            raise invalid(f"the bundle in {bundle.folder} has no {recogniser} recogniser, only {has}")
        if recogniser == "onnx" and device == "cuda":
            raise invalid("the onnx recogniser runs only on the CPU; use faster-whisper for CUDA")
        with contextlib.ExitStack() as undo, _reported(f"cannot load the models in {bundle.folder}"):
            models = cls(undo.enter_context(contextlib.closing(Runtime(library))), bundle, recogniser, device)
            undo.pop_all()
            return models

    def check(self) -> None:
        """Run each model once, and raise if one cannot."""
        noise = np.random.default_rng(0).normal(0, 0.01, RATE).astype(np.float32)
        with _reported("a model does not run"):
            Activity(self.detector).push(noise)
            tracks.compare(self.segmentation, noise, noise)
            voiceprints.take(self.voice_encoder, noise)
            self.recogniser.recognise(noise)

    def close(self) -> None:
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextlib.contextmanager
def _reported(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise for_reason("MODEL_UNAVAILABLE", f"{what}: {error}") from None
