"""Naming the scope that holds a project's memory."""

import re
from pathlib import Path

from quoth.coding_agents.turn_tracker import hash_strings

PROJECT_SCOPE_PREFIX = "project/"

_MAX_NAME_CHARACTERS = 60


def project_scope(folder: Path) -> str:
    """Return the scope of the project that a folder is in, such as project/shop-3f2a91c0.

    All the subfolders and worktrees of a repository share one scope. The hash of its path sets it apart from another
    repository of the same name.
    """
    root = _find_project_root(folder.resolve())
    name = re.sub(r"[^\w.-]+", "-", root.name)[:_MAX_NAME_CHARACTERS]
    return f"{PROJECT_SCOPE_PREFIX}{name}-{hash_strings(str(root))[:8]}"


def _find_project_root(folder: Path) -> Path:
    """Return the main folder of the Git repository that a folder is in, or else the folder itself.

    It reads Git's files and does not run git, since a repository's settings can name programs for git to run.
    """
    home = Path.home().resolve()
    for candidate in (folder, *folder.parents):
        if candidate == home:  # A repository of dotfiles is not the project of everything below it.
            break
        dot_git = candidate / ".git"
        if dot_git.is_dir():
            return candidate
        if dot_git.is_file():
            return _follow_git_file(dot_git)
    return folder


def _follow_git_file(dot_git: Path) -> Path:
    """Return the project of a folder whose .git is a file: a worktree's main repository, or a submodule itself."""
    git_folder = dot_git.parent / _read_line(dot_git).removeprefix("gitdir: ")
    commondir_file = git_folder / "commondir"
    if not commondir_file.is_file():  # Only a worktree has one.
        return dot_git.parent

    main_git_folder = (git_folder / _read_line(commondir_file)).resolve()
    if main_git_folder.name == ".git":
        return main_git_folder.parent
    return main_git_folder  # A bare repository.


def _read_line(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="surrogateescape").rstrip("\r\n")
