"""Replacing a file that others may be reading."""

import os
from pathlib import Path


def replace_file(path: Path, text: str) -> None:
    """Whole or not at all. A link stays a link and a file keeps its mode; a new one is its owner's alone."""
    path = path.resolve()
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{os.getpid()}.new")
    try:
        draft.touch(0o600)
        draft.write_bytes(text.encode())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def make_folder(path: Path) -> None:
    """Unlike `mkdir`, it keeps others out of the parents that it makes too. One may become the data folder."""
    for folder in reversed([folder for folder in (path, *path.parents) if not folder.exists()]):
        folder.mkdir(0o700, exist_ok=True)
