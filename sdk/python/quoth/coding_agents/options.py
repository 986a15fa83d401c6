"""What `quoth connect` writes on a hook's command line, and the hook reads from it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from quoth.coding_agents.project import project_scope
from quoth.coding_agents.turns import digest

HOSTS = ("claude-code", "codex")
HOME = Path("~/.quoth")
BUDGET = 1_500
LARGEST_BUDGET = 2_400
"""Past 2,500 tokens in Codex, or 10,000 characters in Claude Code, the model gets only a preview of a hook's text."""


class HookError(Exception):
    """Its message is one line for the person at the host."""


class Options(NamedTuple):
    """Each field after the first is a flag. None is a secret."""

    host: str
    data: str = ""
    server: str = ""
    ca: str = ""
    server_name: str = ""
    tls: str = ""
    """On or off; by default on unless the server is loopback."""
    scope: str = "default"
    project_scope: str = ""
    budget: str = str(BUDGET)
    state: str = ""

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        """The variables count only if no flag says where the memory is, so a project's own cannot redirect a hook."""
        names = {f"--{name.replace('_', '-')}": name for name in cls._fields[1:]}
        flags, values = arguments[1::2], arguments[2::2]
        if not arguments or arguments[0] not in HOSTS or len(flags) != len(values) or set(flags) - set(names):
            raise HookError("its command line is wrong; run quoth connect again, or see quoth hook --help")
        given = {names[flag]: value for flag, value in zip(flags, values, strict=True)}
        if not given.keys() & {"data", "server"}:
            variables = ("data", "server", "ca", "server_name", "scope")
            given = {name: value for name in variables if (value := os.environ.get(f"QUOTH_{name.upper()}"))} | given
        if given.keys() >= {"data", "server"}:
            raise HookError("both a data folder and a server are given; keep one of --data and --server")
        return cls(arguments[0], **given)

    def arguments(self) -> list[str]:
        changed = [name for name in self._fields[1:] if getattr(self, name) != self._field_defaults[name]]
        return [self.host, *(word for name in changed for word in (f"--{name.replace('_', '-')}", getattr(self, name)))]

    @property
    def data_folder(self) -> Path:
        return Path(self.data or HOME).expanduser()

    @property
    def state_folder(self) -> Path:
        """It belongs to one destination, so that what waits in its outbox never goes to another."""
        name = f"{self.host}-{digest(self.server)[:8]}" if self.server else self.host
        return Path(self.state) if self.state else self.data_folder / "agents" / name

    @property
    def key_file(self) -> Path:
        return self.state_folder / "key" if self.server else self.data_folder / "admin.key"

    @property
    def outbox_file(self) -> Path:
        return self.state_folder / "outbox.db"

    def key(self) -> str:
        file = self.key_file
        return (file.read_text("utf-8-sig", "replace") if file.exists() else os.environ.get("QUOTH_KEY", "")).strip()

    def scopes(self, cwd: str = "") -> list[str]:
        """The project's, then the global one."""
        # Claude Code's working folder follows its shell's.
        start = os.environ.get("CLAUDE_PROJECT_DIR") if self.host == "claude-code" else None
        return list(dict.fromkeys([self.project_scope or project_scope(Path(start or cwd)), self.scope]))
