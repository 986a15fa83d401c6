"""Builds a bundle, by downloading models from the Hugging Face hub and their makers' wheels and converting them."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import filelock
import httpx
import huggingface_hub
from huggingface_hub.errors import HFValidationError

from quoth.errors import QuothError, for_reason, invalid
from quoth_edge.bundle import FORMAT, MANIFEST, RECOGNISERS, Bundle, check_replaceable

DEFAULT_MODEL = "openai/whisper-base"

Progress = Callable[[str], object]
"""A callback that gets a few words about each step as it begins."""

_SEGMENTATION_MODEL = "onnx-community/pyannote-segmentation-3.0"

# Each wheel is a requirement and its SHA-256. They are only read, never installed, since both would bring in torch.
_SILERO_WHEEL = ("silero-vad==6.3", "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90")
_RESEMBLYZER_WHEEL = ("Resemblyzer==0.1.4", "8f12eb2f1a9982d32e8db7856de754709b59c93a77bcf0ff536584b619a9dd1f")

_NOTICE = """The models in this bundle, converted from their makers' releases:

{model}: see its model card. OpenAI's Whisper is under the MIT licence.
turns.onnx: pyannote/segmentation-3.0 by Hervé Bredin, MIT licence, as exported in {segmentation}.
activity.onnx: Silero VAD. voice.onnx: Resemblyzer, by Resemble AI. Their licences follow.
"""


def cached_bundle(
    model: str = DEFAULT_MODEL, recognisers: Sequence[str] = RECOGNISERS, progress: Progress | None = None
) -> Bundle:
    """Return the bundle for this model from the hub's cache folder, building it first if it is not there."""
    model_path = Path(model).expanduser()
    model_id = str(model_path.resolve()) if model_path.is_dir() else model
    cache_key = json.dumps([FORMAT, model_id, sorted(recognisers)])
    digest = hashlib.sha256(cache_key.encode()).hexdigest()[:12]
    folder = _cache_folder("bundles") / f"{model_path.name}-{digest}"

    with filelock.FileLock(f"{folder}.lock"):
        if (folder / MANIFEST).exists():
            return Bundle.open(folder)
        return build_bundle(folder, model, recognisers, progress)


def build_bundle(
    folder: Path, model: str = DEFAULT_MODEL, recognisers: Sequence[str] = RECOGNISERS, progress: Progress | None = None
) -> Bundle:
    """Build a bundle in a folder that is missing, is empty or holds an earlier bundle.

    `model` is the hub name or the folder of a Whisper model in the format of the transformers library.
    """
    if not recognisers or not set(recognisers) <= set(RECOGNISERS):
        raise invalid(f"the recognisers are {' and '.join(RECOGNISERS)}")

    folder = folder.expanduser().resolve()
    try:
        check_replaceable(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            _write_models(draft, model, recognisers, progress or (lambda _: None))
            model_name = Path(model).name if Path(model).is_dir() else model
            return Bundle.create(draft, model_name, recognisers).move(folder)
    except (httpx.HTTPError, HFValidationError, OSError) as error:
        first_line = str(error).strip().partition("\n")[0]
        raise _build_error(f"cannot build a bundle of {model}: {first_line.rstrip('.')}") from None


def _write_models(folder: Path, model: str, recognisers: Sequence[str], progress: Progress) -> None:
    """Write every file of a bundle but its manifest."""
    # These take seconds to import, and most runs only open a bundle that is already built.
    from quoth_edge.desktop import resemblyzer_to_onnx, whisper_to_ctranslate2, whisper_to_onnx
    from quoth_edge.desktop.whisper_checkpoint import WhisperCheckpoint

    progress(f"Getting {model}")
    checkpoint = WhisperCheckpoint(model)
    (folder / "whisper.json").write_text(json.dumps(checkpoint.describe()), "utf-8")

    progress("Getting the models for voice activity and speakers")
    shutil.copyfile(huggingface_hub.hf_hub_download(_SEGMENTATION_MODEL, "onnx/model.onnx"), folder / "turns.onnx")
    notices = [_NOTICE.format(model=model, segmentation=_SEGMENTATION_MODEL).encode()]
    with _open_wheel(*_SILERO_WHEEL) as silero, _open_wheel(*_RESEMBLYZER_WHEEL) as resemblyzer:
        (folder / "activity.onnx").write_bytes(silero.read("silero_vad/data/silero_vad_16k_sequence.onnx"))
        with resemblyzer.open("resemblyzer/pretrained.pt") as weights:
            resemblyzer_to_onnx.convert(weights, folder / "voice.onnx")
        for wheel in (silero, resemblyzer):
            notices += [wheel.read(name) for name in wheel.namelist() if name.endswith("/LICENSE")]
    (folder / "NOTICE.txt").write_bytes(b"\n\n".join(notices))

    if "onnx" in recognisers:
        progress("Converting Whisper to ONNX")
        whisper_to_onnx.convert_encoder(checkpoint, folder / "encoder.onnx")
        whisper_to_onnx.convert_decoder(checkpoint, folder / "decoder.onnx")

    if "faster-whisper" in recognisers:
        progress("Converting Whisper for faster-whisper")
        whisper_to_ctranslate2.convert(checkpoint, folder / "ctranslate2")


def _open_wheel(requirement: str, checksum: str) -> zipfile.ZipFile:
    """Open a wheel from the cache, downloading it first if it is not there."""
    folder = _cache_folder("wheels") / checksum
    with filelock.FileLock(f"{folder}.lock"):
        if not any(folder.glob("*.whl")):
            _download_wheel(requirement, checksum, folder)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def _download_wheel(requirement: str, checksum: str, folder: Path) -> None:
    """Download a wheel with pip, which knows the user's package index and proxy, and checks the hash."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        requirements = Path(scratch, "requirements.txt")
        requirements.write_text(f"{requirement} --hash=sha256:{checksum}\n")
        downloads = Path(scratch, "downloads")

        options = ["--no-deps", "--only-binary=:all:", "--dest", str(downloads), "-r", str(requirements)]
        pip = subprocess.run([sys.executable, "-m", "pip", "download", *options], capture_output=True, text=True)
        if pip.returncode:
            cause = next((line for line in pip.stderr.splitlines() if "ERROR" in line), pip.stderr.strip())
            raise _build_error(f"pip cannot download {requirement} ({cause[:300]})")
        downloads.replace(folder)


def _cache_folder(kind: str) -> Path:
    return huggingface_hub.cached_assets_path("quoth", "voice", kind)


def _build_error(message: str) -> QuothError:
    advice = "check the name and the network, or give a bundle built elsewhere"
    return for_reason("MODEL_UNAVAILABLE", f"{message}; {advice}")
