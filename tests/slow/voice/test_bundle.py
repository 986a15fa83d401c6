"""Tests building, checking, installing and loading a bundle of speech models."""

import json
import zipfile

import pytest

from quoth import InvalidRequestError, ModelError
from quoth_edge.bundle import MANIFEST, Bundle
from quoth_edge.desktop.bundle_builder import build_bundle
from quoth_edge.models import Models
from support.command import assert_one_line, quoth


@pytest.fixture
def small_bundle(tmp_path):
    """A bundle whose one file is not a real model."""
    (tmp_path / "small/inner").mkdir(parents=True)
    (tmp_path / "small/inner/a.onnx").write_bytes(b"weights" * 100)
    return Bundle.create(tmp_path / "small", "tiny", ["onnx"])


def test_a_built_bundle_matches_its_checksums_and_credits_its_makers(bundle):
    bundle.verify()
    notice = (bundle.folder / "NOTICE.txt").read_text()
    assert all(maker in notice for maker in ("OpenAI", "pyannote", "Silero", "Resemble", "Apache License"))


def test_a_changed_or_missing_file_is_named(small_bundle):
    file = small_bundle.folder / "inner/a.onnx"
    file.write_bytes(b"WEIGHTS" * 100)
    with pytest.raises(ModelError, match=r"a\.onnx does not match"):
        Bundle.open(small_bundle.folder).verify()

    file.write_bytes(b"weights")
    with pytest.raises(ModelError, match=r"a\.onnx is cut short"):
        Bundle.open(small_bundle.folder)
    file.unlink()
    with pytest.raises(ModelError, match=r"a\.onnx: No such file"):
        Bundle.open(small_bundle.folder)


def test_a_zip_installs_also_as_a_file_manager_makes_it(small_bundle, tmp_path):
    small_bundle.write_zip(tmp_path / "ours.zip")
    with zipfile.ZipFile(tmp_path / "theirs.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr(f"__MACOSX/models/._{MANIFEST}", "resource fork")
        for name in (MANIFEST, *small_bundle.files):
            zipped.write(small_bundle.folder / name, f"models/{name}")
    for archive in ("ours.zip", "theirs.zip"):
        assert Bundle.install(tmp_path / archive, tmp_path / "installed").files == small_bundle.files


def test_a_bad_zip_leaves_the_installed_bundle_and_all_else_alone(small_bundle, tmp_path):
    archive = tmp_path / "a.zip"
    manifest = json.loads((small_bundle.folder / MANIFEST).read_text())
    entry = manifest["files"]["inner/a.onnx"]

    def assert_refused(cause):
        """Assert that installing the archive fails for this cause, and changes nothing."""
        with pytest.raises(ModelError, match=cause):
            Bundle.install(archive, small_bundle.folder)
        small_bundle.verify()
        assert sorted(path.name for path in tmp_path.iterdir()) == ["a.zip", "small"]

    small_bundle.write_zip(archive)
    archive.write_bytes(archive.read_bytes()[:-100])
    assert_refused("not a whole zip")
    for change, name, cause in (
        ({}, "inner/a.onnx", "checksum"),
        ({"files": {"../outside": entry}}, "../outside", "damaged"),
        ({"recognisers": ["parakeet"]}, "inner/a.onnx", "no recogniser"),
        ({"format": 99}, "inner/a.onnx", "newer release"),
    ):
        with zipfile.ZipFile(archive, "w") as zipped:
            zipped.writestr(MANIFEST, json.dumps(manifest | change))
            zipped.writestr(name, b"WEIGHTS" * 100)
        assert_refused(cause)


def test_building_never_replaces_other_files_and_names_a_wrong_model(tmp_path):
    (tmp_path / "notes.txt").write_text("Keep me.")
    assert_one_line(quoth("bundle", "build", tmp_path), "other things")
    with pytest.raises(ModelError, match="not a Whisper model"):
        build_bundle(tmp_path / "new", str(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_models_that_cannot_load_say_why(bundle, small_bundle):
    with pytest.raises(InvalidRequestError, match="only onnx"):
        Models.load(small_bundle, "faster-whisper")
    with pytest.raises(ModelError, match="cannot load the models"):
        Models.load(small_bundle)
    with pytest.raises(ModelError, match="cannot load ONNX Runtime"):
        Models.load(bundle, library=str(small_bundle.folder / "inner/a.onnx"))
