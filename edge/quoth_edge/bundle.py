"""Bundles: folders of speech models, with a manifest that lists each file's size and checksum."""

import hashlib
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, Self

from quoth.errors import QuothError, for_reason

MANIFEST = "manifest.json"
RECOGNISERS = ("faster-whisper", "onnx")
"""The engines that can run Whisper, in a desktop's order of preference."""
FORMAT = 1
"""The version of the manifest that this release writes, and the newest that it reads."""

_MAX_MANIFEST_BYTES = 1024 * 1024


class ManifestEntry(NamedTuple):
    """What the manifest says about one file."""

    size: int
    sha256: str


@dataclass(frozen=True, slots=True)
class Bundle:
    """A folder of speech models, as its manifest describes it."""

    folder: Path
    model: str
    """The Whisper model that the bundle was built from."""
    recognisers: tuple[str, ...]
    """The members of `RECOGNISERS` that the bundle has models for."""
    files: dict[str, ManifestEntry]
    """Every file but the manifest, by its path within the folder."""

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        """Read a bundle's manifest, and check that every file exists and has the right size.

        The files' contents are not read. `verify` does that.
        """
        folder = Path(folder).expanduser()
        try:
            with (folder / MANIFEST).open("rb") as file:
                bundle = cls._read_manifest(file, folder, origin=folder)
            for name, entry in bundle.files.items():
                if (folder / name).stat().st_size != entry.size:
                    raise _bundle_error(folder, f"{name} is cut short or has been changed")
        except OSError as error:
            raise _file_error(folder, error) from None
        return bundle

    @classmethod
    def create(cls, folder: Path, model: str, recognisers: Sequence[str]) -> Self:
        """Make a folder into a bundle, by writing a manifest of every file in it."""
        files = {}
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                name = path.relative_to(folder).as_posix()
                files[name] = {"size": path.stat().st_size, "sha256": _sha256(path)}

        manifest = {"format": FORMAT, "model": model, "recognisers": list(recognisers), "files": files}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), "utf-8")
        return cls.open(folder)

    @classmethod
    def install(cls, archive: str | Path, folder: str | Path) -> Self:
        """Unpack a zipped bundle into a folder.

        An earlier bundle in the folder is replaced only once every checksum has passed.
        """
        archive = Path(archive)
        folder = Path(folder)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(archive) as zip_file, tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                bundle = cls._extract(zip_file, Path(scratch, "new"), origin=archive)
                bundle._verify_checksums(origin=archive)
                return bundle.move(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
            raise _bundle_error(archive, f"it is not a whole zip of one ({error})") from None
        except OSError as error:
            raise _bundle_error(archive, error.strerror or str(error)) from None

    @property
    def size(self) -> int:
        """The total size of the listed files, in bytes."""
        return sum(entry.size for entry in self.files.values())

    def verify(self) -> None:
        """Read every file, and raise if one does not match its checksum."""
        try:
            self._verify_checksums(origin=self.folder)
        except OSError as error:
            raise _file_error(self.folder, error) from None

    def move(self, folder: Path) -> Self:
        """Move the bundle to a folder that is missing, is empty or holds an earlier bundle."""
        check_replaceable(folder)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            self.folder.rename(folder)
        return self.open(folder)

    def write_zip(self, archive: Path) -> None:
        """Write the bundle as one zip file, which `install` can unpack."""
        with zipfile.ZipFile(archive, "w") as zip_file:
            for name in (MANIFEST, *self.files):
                zip_file.write(self.folder / name, name)

    def _verify_checksums(self, origin: Path) -> None:
        """Raise if a file does not match its checksum. The error names `origin` as the bundle."""
        for name, entry in self.files.items():
            if _sha256(self.folder / name) != entry.sha256:
                raise _bundle_error(origin, f"{name} does not match its checksum")

    @classmethod
    def _extract(cls, zip_file: zipfile.ZipFile, folder: Path, origin: Path) -> Self:
        """Unpack the manifest and the files that it lists, and nothing else."""
        manifests = [name for name in zip_file.namelist() if PurePosixPath(name).name == MANIFEST]
        if not manifests:
            raise _bundle_error(origin, f"it holds no {MANIFEST}")

        # Zipping a folder in a file manager puts the folder's name before every path.
        prefix = min(manifests, key=len).removesuffix(MANIFEST)
        with zip_file.open(prefix + MANIFEST) as file:
            bundle = cls._read_manifest(file, folder, origin)

        for name in (MANIFEST, *bundle.files):
            if name != MANIFEST and zip_file.getinfo(prefix + name).file_size != bundle.files[name].size:
                raise _bundle_error(origin, f"{name} is cut short or has been changed")
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with zip_file.open(prefix + name) as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
        return bundle

    @classmethod
    def _read_manifest(cls, file: IO[bytes], folder: Path, origin: Path) -> Self:
        """Parse the manifest of the bundle in `folder`. Errors name `origin`, the path that the user gave."""
        try:
            manifest = json.loads(file.read(_MAX_MANIFEST_BYTES))
            if manifest["format"] > FORMAT:
                raise _bundle_error(origin, "a newer release of Quoth built it")

            files = {
                name: ManifestEntry(int(entry["size"]), str(entry["sha256"]))
                for name, entry in manifest["files"].items()
            }
            if any(Path(name).anchor or ".." in Path(name).parts for name in files):
                raise ValueError("a path leads out of the bundle's folder")

            recognisers = tuple(name for name in manifest["recognisers"] if name in RECOGNISERS)
            if not recognisers:
                raise _bundle_error(origin, "it has no recogniser that this release of Quoth knows")
            return cls(folder, str(manifest["model"]), recognisers, files)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise _bundle_error(origin, f"its {MANIFEST} is damaged, or is not a bundle's") from None


def check_replaceable(folder: Path) -> None:
    """Raise unless replacing the folder would lose nothing but an earlier bundle."""
    if not folder.exists():
        return

    bundle_files = set()
    if (folder / MANIFEST).is_file():
        with (folder / MANIFEST).open("rb") as file:
            bundle = Bundle._read_manifest(file, folder, origin=folder)
        bundle_files = {MANIFEST, *bundle.files}

    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    if folder.is_file() or any(name not in bundle_files for name in names):
        raise for_reason("INVALID_REQUEST", f"{folder} holds other things than a bundle; name a new folder")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_error(origin: Path, error: OSError) -> QuothError:
    file_name = Path(error.filename or "").name
    return _bundle_error(origin, f"{file_name}: {error.strerror}")


def _bundle_error(origin: Path, cause: str) -> QuothError:
    message = f"cannot use {origin} as a bundle of models: {cause}; make one with quoth bundle build"
    return for_reason("MODEL_UNAVAILABLE", message)
