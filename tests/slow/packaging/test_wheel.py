import subprocess
import zipfile

from hatchling.build import build_wheel

from support.harness import ROOT

PACKAGES = ("cli/", "sdk/python/", "server/", "edge/", "mobile/")


def test_the_wheel_holds_every_file_that_the_packages_read(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    listed = subprocess.run(
        ["git", "ls-files", *(f"{p}quoth*" for p in PACKAGES)], capture_output=True, text=True, check=True
    )
    tracked = {path.removeprefix(p) for path in listed.stdout.splitlines() for p in PACKAGES if path.startswith(p)}
    assert {"quoth_server/recall/weights.json", "quoth_server/api/contract.binpb", "quoth/py.typed"} <= held
    assert {name.rpartition("/")[0] for name in tracked - held} == {"quoth_server/console"}  # Its linters' settings.
