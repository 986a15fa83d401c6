"""Which scope holds a project's memory."""

import re
from pathlib import Path

from quoth.coding_agents.turns import digest

PREFIX = "project/"


def project_scope(folder: Path) -> str:
    """One name for all the subfolders and worktrees of a repository, and another for its namesake elsewhere."""
    root = _root(folder.resolve())
    name = re.sub(r"[^\w.-]+", "-", root.name)[:60]
    return f"{PREFIX}{name}-{digest(str(root))[:8]}"


def _root(folder: Path) -> Path:
    """Git's files are read, not git run, since a repository's settings can name programs."""
    home = Path.home().resolve()
    for candidate in (folder, *folder.parents):
        if candidate == home:  # A repository of dotfiles is not the project of everything below it.
            break
        if (mark := candidate / ".git").is_dir():
            return candidate
        if mark.is_file():
            own = candidate / _line(mark).removeprefix("gitdir: ")
            if not (own / "commondir").is_file():  # A submodule.
                return candidate
            common = (own / _line(own / "commondir")).resolve()
            return common.parent if common.name == ".git" else common
    return folder


def _line(file: Path) -> str:
    return file.read_text("utf-8", "surrogateescape").rstrip("\r\n")
