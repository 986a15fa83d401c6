"""The folder that keeps labelled sets between evaluations and fits. Never a memory that is in use.

The settings that a run opens its data with.
"""

import asyncio
import contextlib
import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import SecretStr

from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import ServiceError, invalid
from quoth_server.domain.models import WRITER
from quoth_server.domain.scopes import Scope
from quoth_server.models.plugins import Plugins
from quoth_server.settings import FILE_NAME, Settings
from quoth_server.store import scopes


@contextlib.contextmanager
def kept(work: Path, settings: Settings, private: Collection[Path]) -> Iterator[Path]:
    """The folder in `work` for these settings. Models that decide what is stored have one of their own."""
    folder = DataFolder(work)
    if folder.path in {DataFolder(path).path for path in private}:
        raise _in_use(folder)
    _require_plain(folder)
    embedder, writer, plugged = settings.model_spec, settings.language_specs.get(WRITER), settings.plugged
    models = [embedder and embedder.fingerprint, writer and writer.name, settings.llm_importance]
    if any(stored_by := [*models, *map(Plugins.name_of, (plugged.scorer, plugged.extractor))]):
        folder = DataFolder(folder.path / f"models-{hashlib.sha256(json.dumps(stored_by).encode()).hexdigest()[:12]}")
        _require_plain(folder)
    folder.prepare("", create=True)
    try:
        held = FileLock(folder.path / "eval.lock").acquire(timeout=0)
    except Timeout:
        raise invalid(f"another evaluation or fit is using {work}; wait for it, or give another --work") from None
    with held:
        yield folder.path


def _require_plain(folder: DataFolder) -> None:
    """That it holds nothing but labelled sets as they were loaded."""

    async def read() -> list[Scope]:
        async with folder.open(create=False, keyed=False) as database:
            return await scopes.every(database)

    elsewhere = folder.key_file.exists() and not folder.database_file.exists()  # In PostgreSQL.
    if elsewhere or (folder.path / FILE_NAME).exists() or folder.running_server():
        raise _in_use(folder)
    found = asyncio.run(read()) if folder.database_file.exists() else []
    if not all(re.fullmatch("[0-9a-f]{32}", scope.name) for scope in found):
        raise _in_use(folder)
    if any(scope.consolidated_seq or scope.ranker for scope in found):
        raise invalid(f"something else has consolidated or tuned {folder.path}; give --work a new folder")


def _in_use(folder: DataFolder) -> ServiceError:
    return invalid(f"{folder.path} is a data folder, which an evaluation or a fit never uses; give --work a new folder")


_FIXED = {"database": "", "role": "all"}
_OF_SERVING = {*_FIXED, "listen", "http", "tls", "tls_cert", "tls_key", "insecure", "log_format", "log_calls"}
_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/]*@|\?.*")


def load(given: Mapping[str, str], llm_url: str | None, scratch: Path) -> Settings:
    """What was given, then the `QUOTH_*` variables, but for those that would lead to other data or change it."""
    if fixed := given.keys() & _FIXED:
        raise invalid(f"--set cannot change {min(fixed)}: an evaluation runs in a folder of its own")
    if unknown := given.keys() - Settings.model_fields:
        known = ", ".join(name for name in Settings.model_fields if name not in _OF_SERVING)
        raise invalid(f"there is no setting {min(unknown)!r}; the settings are {known}")
    chosen: dict[str, Any] = {"schedule": "", **given, **_FIXED}
    settings = Settings.load(scratch, **chosen)
    return Settings.load(scratch, **chosen | {"llm_url": llm_url}) if llm_url and settings.language_specs else settings


def described(settings: Settings) -> dict[str, str]:
    """Those that are not at their defaults, without keys."""
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    defaults["schedule"] = []
    values = dict(settings) | {"plugins": list(map(Plugins.name_of, settings.plugins))}
    changed = {
        name: (",".join(value) or "none") if isinstance(value, list) else str(value)
        for name, value in values.items()
        if value != defaults[name] and name not in _OF_SERVING and not isinstance(value, SecretStr)
    }
    return {name: _LOGIN_OR_QUERY.sub("", text) if "://" in text else text for name, text in changed.items()}
