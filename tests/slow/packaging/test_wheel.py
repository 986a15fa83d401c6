"""Checks that the built wheel holds the packages' tracked files."""

import subprocess
import zipfile

from hatchling.build import build_wheel

from support.harness import ROOT

PACKAGES = ("cli/", "sdk/python/", "server/", "edge/", "mobile/")


def test_the_wheel_holds_every_file_that_the_packages_read(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        in_wheel = {name for name in wheel.namelist() if ".dist-info/" not in name}

    command = ["git", "ls-files", *(f"{folder}quoth*" for folder in PACKAGES)]
    paths = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    tracked = {path.removeprefix(folder) for path in paths for folder in PACKAGES if path.startswith(folder)}

    assert {"quoth_server/recall/weights.json", "quoth_server/api/contract.binpb", "quoth/py.typed"} <= in_wheel
    assert {"quoth_server/classifiers/classifiers.npz", "quoth_server/context/weights.json"} <= in_wheel
    assert any(name.startswith("quoth_server/fitting/labelled/") for name in in_wheel)
    # Only the settings of the console's linters are left out.
    assert {name.rpartition("/")[0] for name in tracked - in_wheel} == {"quoth_server/console"}
