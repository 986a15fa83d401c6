"""Gather what goes into the APK in the folder that buildozer.spec names as its source."""

import argparse
import json
import shutil
from pathlib import Path

_MOBILE = Path(__file__).resolve().parent
_PACKAGES = {
    "sdk/python/quoth": ("__main__.py", "adapters", "coding_agents", "importers", "mcp_server"),
    "edge/quoth_edge": ("desktop",),
    "mobile/quoth_mobile": ("desktop.py", "__main__.py"),
}
"""Each with its parts that only a desktop can run."""


def stage(folder: Path, bundle: Path | None) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _copy(_MOBILE / "android/entry", folder)
    for package, desktop_only in _PACKAGES.items():
        _copy(_MOBILE.parent / package, folder / Path(package).name, *desktop_only)
    if bundle:
        _copy(bundle, folder / "bundle")


def _copy(source: Path, target: Path, *left_out: str) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", "*.pyi", *left_out))


def _runs_on_a_phone(bundle: Path) -> bool:
    try:
        return "onnx" in json.loads((bundle / "manifest.json").read_bytes())["recognisers"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", type=Path, metavar="DIR", help="models to include, from quoth bundle build")
    bundle = parser.parse_args().bundle
    if bundle and not _runs_on_a_phone(bundle):
        parser.error(f"{bundle} is not a bundle for a phone; make one with quoth bundle build DIR --recogniser onnx")
    stage(_MOBILE / "staged", bundle)


if __name__ == "__main__":
    main()
