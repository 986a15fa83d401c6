"""Which bundle of models the app uses: one that the user picked, or else the host's own."""

import shutil
from pathlib import Path

from quoth import ModelError
from quoth_edge.bundle import Bundle
from quoth_edge.models import Models
from quoth_mobile.host import Host, Progress

_RECOGNISER = "onnx"


def picked(host: Host) -> Bundle | None:
    return Bundle.open(_folder(host)) if _folder(host).exists() else None


def in_use(host: Host, progress: Progress) -> Bundle:
    return picked(host) or host.standard_bundle(progress)


def load(host: Host, progress: Progress) -> Models:
    bundle = in_use(host, progress)
    progress("Loading the speech models")
    return Models.load(bundle, recogniser=_RECOGNISER, library=host.onnx_library)


def install(host: Host, archive: Path) -> Bundle:
    """The models in use are replaced only by ones that have loaded and run."""
    trial = host.folder / "bundle.trial"
    try:
        bundle = Bundle.install(archive, trial)
        if _RECOGNISER not in bundle.recognisers:
            advice = f"make one with quoth bundle build DIR --recogniser {_RECOGNISER} --zip FILE"
            raise ModelError(f"that bundle is only for quoth listen on a desktop; {advice}", "MODEL_UNAVAILABLE")
        with Models.load(bundle, recogniser=_RECOGNISER, library=host.onnx_library) as models:
            models.check()
        remove_picked(host)
        return bundle.move(_folder(host))
    finally:
        shutil.rmtree(trial, ignore_errors=True)


def pick_and_install(host: Host) -> Bundle | None:
    """None if the user picks nothing."""
    copy = host.folder / "picked.zip"
    try:
        return install(host, copy) if host.pick_file and host.pick_file(copy) else None
    finally:
        copy.unlink(missing_ok=True)


def remove_picked(host: Host) -> None:
    if _folder(host).exists():
        shutil.rmtree(_folder(host))


def describe(bundle: Bundle) -> str:
    return f"{bundle.model}, {bundle.size / 1e6:.0f} MB"


def _folder(host: Host) -> Path:
    return host.folder / "bundle"
