"""Loads and replaces the app's speech models: a bundle that the user picked, or else the platform's standard one."""

import shutil
from pathlib import Path

from quoth import ModelError
from quoth_edge.bundle import Bundle
from quoth_edge.models import Models
from quoth_mobile.platform_interface import Platform, Progress

_RECOGNISER = "onnx"


def picked_bundle(platform: Platform) -> Bundle | None:
    """Return the bundle that the user installed, or None if there is none."""
    folder = _picked_bundle_folder(platform)
    return Bundle.open(folder) if folder.exists() else None


def current_bundle(platform: Platform, progress: Progress) -> Bundle:
    """Return the bundle in use. On a desktop, the standard one may have to be built first."""
    return picked_bundle(platform) or platform.standard_bundle(progress)


def load(platform: Platform, progress: Progress) -> Models:
    """Load the models of the bundle in use."""
    bundle = current_bundle(platform, progress)
    progress("Loading the speech models")
    return Models.load(bundle, recogniser=_RECOGNISER, library=platform.onnx_library)


def install(platform: Platform, archive: Path) -> Bundle:
    """Install a zipped bundle. It replaces the models in use only once it has loaded and run."""
    trial_folder = platform.folder / "bundle.trial"
    try:
        bundle = Bundle.install(archive, trial_folder)
        if _RECOGNISER not in bundle.recognisers:
            advice = f"make one with quoth bundle build DIR --recogniser {_RECOGNISER} --zip FILE"
            raise ModelError(f"that bundle is only for quoth listen on a desktop; {advice}", "MODEL_UNAVAILABLE")
        with Models.load(bundle, recogniser=_RECOGNISER, library=platform.onnx_library) as models:
            models.check()

        remove_picked_bundle(platform)
        return bundle.move(_picked_bundle_folder(platform))
    finally:
        shutil.rmtree(trial_folder, ignore_errors=True)


def pick_and_install(platform: Platform) -> Bundle | None:
    """Let the user pick a zipped bundle, and install it. Return None if they pick nothing."""
    archive = platform.folder / "picked.zip"
    try:
        if platform.pick_file and platform.pick_file(archive):
            return install(platform, archive)
        return None
    finally:
        archive.unlink(missing_ok=True)


def remove_picked_bundle(platform: Platform) -> None:
    """Delete the bundle that the user installed, so that the standard one is used again."""
    folder = _picked_bundle_folder(platform)
    if folder.exists():
        shutil.rmtree(folder)


def describe(bundle: Bundle) -> str:
    """Return a bundle's model and size, for the user."""
    return f"{bundle.model}, {bundle.size / 1e6:.0f} MB"


def _picked_bundle_folder(platform: Platform) -> Path:
    return platform.folder / "bundle"
