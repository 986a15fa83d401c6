"""Writing files atomically, and creating files and folders that only their owner can read."""

import os
from pathlib import Path


def replace_file(path: Path, text: str) -> None:
    """Write a file whole or not at all, so that no other process can read half of it.

    A symbolic link stays a link, and an existing file keeps its mode. A new file can be read only by its owner.
    """
    path = path.resolve()
    make_private_folder(path.parent)

    draft = path.with_name(f".{path.name}.{os.getpid()}.new")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(text.encode())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def make_private_folder(path: Path) -> None:
    """Create a folder and its missing parents, each open only to its owner.

    `Path.mkdir` would give the parents the default mode, and one of them may later become the data folder.
    """
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    for folder in reversed(missing):
        folder.mkdir(mode=0o700, exist_ok=True)
