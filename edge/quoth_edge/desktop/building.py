"""Building a bundle from the hub's models and from their makers' packages."""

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
"""Takes a few words on the step that begins."""

_SEGMENTATION = "onnx-community/pyannote-segmentation-3.0"
# The wheels are only read, never installed: both would bring torch.
_SILERO = ("silero-vad==6.3", "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90")
_RESEMBLYZER = ("Resemblyzer==0.1.4", "8f12eb2f1a9982d32e8db7856de754709b59c93a77bcf0ff536584b619a9dd1f")
_NOTICE = """The models in this bundle, converted from their makers' releases:

{model}: see its model card. OpenAI's Whisper is under the MIT licence.
turns.onnx: pyannote/segmentation-3.0 by Hervé Bredin, MIT licence, as exported in {segmentation}.
activity.onnx: Silero VAD. voice.onnx: Resemblyzer, by Resemble AI. Their licences follow.
"""


def cached_bundle(
    model: str = DEFAULT_MODEL, recognisers: Sequence[str] = RECOGNISERS, progress: Progress | None = None
) -> Bundle:
    """The bundle in the hub's cache folder, built first if it is not there."""
    local = Path(model).expanduser()
    identity = json.dumps([FORMAT, str(local.resolve()) if local.is_dir() else model, sorted(recognisers)])
    folder = _cache("bundles") / f"{local.name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
    with filelock.FileLock(f"{folder}.lock"):
        return Bundle.open(folder) if (folder / MANIFEST).exists() else build(folder, model, recognisers, progress)


def build(
    folder: Path, model: str = DEFAULT_MODEL, recognisers: Sequence[str] = RECOGNISERS, progress: Progress | None = None
) -> Bundle:
    """`model` is a Whisper model for transformers: a hub name or a folder."""
    if not recognisers or not set(recognisers) <= set(RECOGNISERS):
        raise invalid(f"the recognisers are {' and '.join(RECOGNISERS)}")
    folder = folder.expanduser().resolve()
    try:
        check_replaceable(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            _write(draft, model, recognisers, progress or (lambda _: None))
            return Bundle.seal(draft, Path(model).name if Path(model).is_dir() else model, recognisers).move(folder)
    except (httpx.HTTPError, HFValidationError, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise _failed(f"cannot build a bundle of {model}: {cause.rstrip('.')}") from None


def _write(folder: Path, model: str, recognisers: Sequence[str], progress: Progress) -> None:
    # These take seconds to import, and most runs only open a bundle that is already built.
    from quoth_edge.desktop import resemblyzer_to_onnx, whisper_to_ctranslate2, whisper_to_onnx
    from quoth_edge.desktop.checkpoint import Checkpoint

    progress(f"Getting {model}")
    checkpoint = Checkpoint(model)
    (folder / "whisper.json").write_text(json.dumps(checkpoint.description()), "utf-8")
    progress("Getting the models for voice activity and speakers")
    shutil.copyfile(huggingface_hub.hf_hub_download(_SEGMENTATION, "onnx/model.onnx"), folder / "turns.onnx")
    notice = [_NOTICE.format(model=model, segmentation=_SEGMENTATION).encode()]
    with _wheel(*_SILERO) as silero, _wheel(*_RESEMBLYZER) as resemblyzer:
        (folder / "activity.onnx").write_bytes(silero.read("silero_vad/data/silero_vad_16k_sequence.onnx"))
        with resemblyzer.open("resemblyzer/pretrained.pt") as weights:
            resemblyzer_to_onnx.write(weights, folder / "voice.onnx")
        for wheel in (silero, resemblyzer):
            notice += [wheel.read(name) for name in wheel.namelist() if name.endswith("/LICENSE")]
    (folder / "NOTICE.txt").write_bytes(b"\n\n".join(notice))
    if "onnx" in recognisers:
        progress("Converting Whisper to ONNX")
        whisper_to_onnx.write_encoder(checkpoint, folder / "encoder.onnx")
        whisper_to_onnx.write_decoder(checkpoint, folder / "decoder.onnx")
    if "faster-whisper" in recognisers:
        progress("Converting Whisper for faster-whisper")
        whisper_to_ctranslate2.write(checkpoint, folder / "ctranslate2")


def _wheel(requirement: str, checksum: str) -> zipfile.ZipFile:
    """Through pip, which knows this machine's package index and proxy."""
    folder = _cache("wheels") / checksum
    with filelock.FileLock(f"{folder}.lock"):
        if not any(folder.glob("*.whl")):
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                wanted = Path(scratch, "requirements.txt")
                wanted.write_text(f"{requirement} --hash=sha256:{checksum}\n")
                options = ["--no-deps", "--only-binary=:all:", "--dest", f"{scratch}/got", "-r", str(wanted)]
                done = subprocess.run(
                    [sys.executable, "-m", "pip", "download", *options], capture_output=True, text=True
                )
                if done.returncode:
                    cause = next((line for line in done.stderr.splitlines() if "ERROR" in line), done.stderr.strip())
                    raise _failed(f"pip cannot download {requirement} ({cause[:300]})")
                Path(scratch, "got").replace(folder)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def _cache(kind: str) -> Path:
    return huggingface_hub.cached_assets_path("quoth", "voice", kind)


def _failed(message: str) -> QuothError:
    return for_reason(
        "MODEL_UNAVAILABLE", f"{message}; check the name and the network, or give a bundle built elsewhere"
    )
