"""A folder of models with a manifest that lists each file's size and checksum."""

import hashlib
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Self

from quoth.errors import QuothError, for_reason

MANIFEST = "manifest.json"
RECOGNISERS = ("faster-whisper", "onnx")
FORMAT = 1

_MANIFEST_BYTES = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Bundle:
    folder: Path
    model: str
    """The Whisper model that it was built from."""
    recognisers: tuple[str, ...]
    files: dict[str, tuple[int, str]]
    """The size and SHA-256 of each, by its path in the folder."""

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        """Checks that every file is there at its size. `verify` reads them through."""
        folder = Path(folder).expanduser()
        try:
            with (folder / MANIFEST).open("rb") as file:
                bundle = cls._read(folder, file, folder)
            for name, (size, _) in bundle.files.items():
                if (folder / name).stat().st_size != size:
                    raise _unusable(folder, f"{name} is cut short or has been changed")
        except OSError as error:
            raise _unusable(folder, f"{Path(error.filename or '').name}: {error.strerror}") from None
        return bundle

    @classmethod
    def seal(cls, folder: Path, model: str, recognisers: Sequence[str]) -> Self:
        """Write the manifest of all that a folder holds."""
        files = {
            path.relative_to(folder).as_posix(): {"size": path.stat().st_size, "sha256": _checksum(path)}
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        }
        manifest = {"format": FORMAT, "model": model, "recognisers": list(recognisers), "files": files}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), "utf-8")
        return cls.open(folder)

    @classmethod
    def install(cls, archive: str | Path, folder: str | Path) -> Self:
        """Unpack a zipped bundle. What `folder` held is replaced only once every checksum has passed."""
        archive, folder = Path(archive), Path(folder)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(archive) as zipped, tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                # Zipping a folder by hand puts its name before every path.
                manifests = [name for name in zipped.namelist() if PurePosixPath(name).name == MANIFEST]
                if not manifests:
                    raise _unusable(archive, f"it holds no {MANIFEST}")
                prefix, draft = min(manifests, key=len).removesuffix(MANIFEST), Path(scratch, "new")
                with zipped.open(prefix + MANIFEST) as file:
                    bundle = cls._read(draft, file, archive)
                for name in (MANIFEST, *bundle.files):
                    if name != MANIFEST and zipped.getinfo(prefix + name).file_size != bundle.files[name][0]:
                        raise _unusable(archive, f"{name} is cut short or has been changed")
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    with zipped.open(prefix + name) as source, (draft / name).open("wb") as target:
                        shutil.copyfileobj(source, target)
                bundle._verify(archive)
                return bundle.move(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
            raise _unusable(archive, f"it is not a whole zip of one ({error})") from None
        except OSError as error:
            raise _unusable(archive, error.strerror or str(error)) from None

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.files.values())

    def verify(self) -> None:
        try:
            self._verify(self.folder)
        except OSError as error:
            raise _unusable(self.folder, f"{Path(error.filename or '').name}: {error.strerror}") from None

    def move(self, folder: Path) -> Self:
        """Into a folder that is missing, is empty or holds a bundle."""
        check_replaceable(folder)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            self.folder.rename(folder)
        return self.open(folder)

    def write_zip(self, archive: Path) -> None:
        with zipfile.ZipFile(archive, "w") as zipped:
            for name in (MANIFEST, *self.files):
                zipped.write(self.folder / name, name)

    def _verify(self, origin: Path) -> None:
        for name, (_, checksum) in self.files.items():
            if _checksum(self.folder / name) != checksum:
                raise _unusable(origin, f"{name} does not match its checksum")

    @classmethod
    def _read(cls, folder: Path, file: IO[bytes], origin: Path) -> Self:
        try:
            manifest = json.loads(file.read(_MANIFEST_BYTES))
            if manifest["format"] > FORMAT:
                raise _unusable(origin, "a newer release of Quoth built it")
            files = {name: (int(entry["size"]), str(entry["sha256"])) for name, entry in manifest["files"].items()}
            if any(Path(name).anchor or ".." in Path(name).parts for name in files):
                raise ValueError
            if not (recognisers := tuple(name for name in manifest["recognisers"] if name in RECOGNISERS)):
                raise _unusable(origin, "it has no recogniser that this release of Quoth knows")
            return cls(folder, str(manifest["model"]), recognisers, files)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise _unusable(origin, f"its {MANIFEST} is damaged, or is not a bundle's") from None


def check_replaceable(folder: Path) -> None:
    """Raise unless replacing the folder would lose nothing but an earlier bundle."""
    if not folder.exists():
        return
    known = set()
    if (folder / MANIFEST).is_file():
        with (folder / MANIFEST).open("rb") as file:
            known = {MANIFEST, *Bundle._read(folder, file, folder).files}
    if folder.is_file() or any(
        p.is_file() and p.relative_to(folder).as_posix() not in known for p in folder.rglob("*")
    ):
        raise for_reason("INVALID_REQUEST", f"{folder} holds other things than a bundle; name a new folder")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unusable(origin: Path, cause: str) -> QuothError:
    message = f"cannot use {origin} as a bundle of models: {cause}; make one with quoth bundle build"
    return for_reason("MODEL_UNAVAILABLE", message)
