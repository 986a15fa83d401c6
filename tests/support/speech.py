"""Real speech for tests, synthesised by Piper in three voices, and the models that recognise it."""

import functools
import hashlib
import inspect
import os
import shutil
import time
from datetime import timedelta
from importlib import metadata
from pathlib import Path

import av
import filelock
import huggingface_hub
import numpy as np

import quoth_edge
from quoth_edge.audio import RATE, Chunk
from quoth_edge.bundle import Bundle
from support.samples import MONDAY

_VOICES = {
    "ana": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "ben": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cora": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}


_BLOCK_SAMPLES = 1600  # A tenth of a second.
_CONVERTER_LIBRARIES = ("ctranslate2", "numpy", "onnx", "onnxruntime")


def converted_bundle():
    """Return the default speech models as today's converter makes them. They are cached under a hash of it."""
    from quoth_edge.desktop.bundle_builder import build_bundle

    cache = huggingface_hub.cached_assets_path("quoth", "tests", "bundle")
    folder = cache / _converter_hash()
    with filelock.FileLock(cache.with_suffix(".lock")):
        if not folder.exists():
            for earlier in sorted(cache.iterdir(), key=lambda path: path.stat().st_mtime)[:-1]:
                shutil.rmtree(earlier)  # Each takes 270 MB. The latest stays, since another checkout may be using it.
            build_bundle(folder)
    return Bundle.open(folder)


def _converter_hash():
    """Return a hash of the converter's source and of the versions of its libraries."""
    package = Path(quoth_edge.__file__).parent
    digest = hashlib.sha256()
    for source in (package / "bundle.py", *sorted(package.glob("desktop/*.py"))):
        digest.update(source.read_bytes())
    for library in _CONVERTER_LIBRARIES:
        digest.update(metadata.version(library).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _voice(name):
    from piper import PiperVoice

    files = [huggingface_hub.hf_hub_download("rhasspy/piper-voices", _VOICES[name] + end) for end in ("", ".json")]
    return PiperVoice.load(*files)


@functools.cache
def say(voice, text):
    """Return the samples of a voice saying a text. They are cached on disk, under a hash of all that shapes them."""
    recipe = [_VOICES[voice], text, inspect.getsource(_synthesise), metadata.version("piper-tts"), av.__version__]
    name = hashlib.sha256(repr(recipe).encode()).hexdigest()[:24]
    file = huggingface_hub.cached_assets_path("quoth", "tests", "speech") / f"{name}.npy"
    if not file.exists():
        draft = file.with_suffix(f".{os.getpid()}.npy")  # Another worker may want the same file.
        np.save(draft, _synthesise(voice, text))
        draft.replace(file)
    return np.load(file)


def _synthesise(voice, text):
    """Synthesise speech. It is the same every time, since the synthesiser's noise is turned off."""
    from piper import SynthesisConfig

    chunks = list(_voice(voice).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.5)))
    frame = _frame(np.concatenate([chunk.audio_float_array for chunk in chunks]), chunks[0].sample_rate)
    resampler = av.AudioResampler("flt", "mono", RATE)
    return np.concatenate([part.to_ndarray()[0] for part in (*resampler.resample(frame), *resampler.resample(None))])


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def talk(*turns, pause=1.5):
    """Return the samples of "voice: text" lines, each followed by `pause` seconds of silence."""
    parts = []
    for turn in turns:
        voice, text = turn.split(": ", 1)
        parts += [say(voice, text), silence(pause)]
    return np.concatenate(parts)


def write(path, samples, codec=None, rate=RATE, layout="mono", tags=()):
    """Encode samples as an audio file, in the format that the path's suffix names, and return the path."""
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec or container.default_audio_codec, rate, layout=layout)
        if len(samples):
            container.mux(stream.encode(_frame(samples, RATE)))
        container.start_encoding()
        container.mux(stream.encode(None))
    return path


def _frame(samples, rate):
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
    frame.sample_rate = rate
    frame.pts = 0
    return frame


class Samples:
    """A source that gives its samples as fast as they are taken."""

    def __init__(self, samples, *, live=False, key="samples"):
        self.samples = samples
        self.live = live
        self.key = key

    def chunks(self):
        for start in range(0, len(self.samples), _BLOCK_SAMPLES):
            yield Chunk(self.samples[start : start + _BLOCK_SAMPLES], MONDAY + timedelta(seconds=start / RATE))


class PlayedMicrophone:
    """A microphone that plays its samples in real time, and then silence."""

    def __init__(self, samples):
        self.samples = samples
        self.position = 0

    def open(self):
        self._due = time.monotonic()

    def read(self):
        self._due += 0.1
        time.sleep(max(0, self._due - time.monotonic()))
        block = self.samples[self.position : self.position + _BLOCK_SAMPLES]
        self.position += len(block)
        return np.pad(block, (0, _BLOCK_SAMPLES - len(block)))

    def close(self):
        pass
