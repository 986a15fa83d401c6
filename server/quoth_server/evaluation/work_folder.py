"""The `--work` folder, which keeps labelled sets and their vectors between evaluations and fits.

It is never a memory that is in use, and nothing may have changed its records since they were loaded.
"""

import asyncio
import contextlib
import hashlib
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import ServiceError, invalid_request
from quoth_server.domain.model_specs import WRITER_ROLE
from quoth_server.domain.scopes import Scope
from quoth_server.models.plugins import Plugins
from quoth_server.settings import SETTINGS_FILE_NAME, Settings
from quoth_server.store import scopes

_STORED_NAME = re.compile("[0-9a-f]{32}")  # What `LabelledScope.stored_name` returns.


@contextlib.contextmanager
def open_work_folder(work: Path, settings: Settings, data_folders: Collection[Path]) -> Iterator[Path]:
    """Check and lock the folder within `work` that suits these settings, and yield its path.

    Models that decide what is stored get a subfolder of their own. `work` may not be one of the user's `data_folders`.
    """
    folder = DataFolder(work)
    if folder.path in {DataFolder(path).path for path in data_folders}:
        raise _data_folder_error(folder)
    _require_only_labelled_sets(folder)
    if subfolder := _subfolder_for_models(settings):
        folder = DataFolder(folder.path / subfolder)
        _require_only_labelled_sets(folder)

    folder.prepare("", create=True)
    try:
        lock = FileLock(folder.path / "eval.lock").acquire(timeout=0)
    except Timeout:
        raise invalid_request(
            f"another evaluation or fit is using {work}; wait for it, or give another --work"
        ) from None
    with lock:
        yield folder.path


def _subfolder_for_models(settings: Settings) -> str | None:
    """Return a name that is unique to the models which decide what is stored, or None if the settings name none."""
    embedder = settings.embedder_spec
    writer = settings.llm_specs.get(WRITER_ROLE)
    plugins = settings.plugins_by_kind
    models = [
        embedder.fingerprint if embedder else None,
        writer.name if writer else None,
        settings.llm_importance,
        Plugins.name_of(plugins.scorer),
        Plugins.name_of(plugins.extractor),
    ]
    if not any(models):
        return None
    return f"models-{hashlib.sha256(json.dumps(models).encode()).hexdigest()[:12]}"


def _require_only_labelled_sets(folder: DataFolder) -> None:
    """Fail unless a folder is new, or holds nothing but labelled sets as they were loaded."""
    uses_postgresql = folder.key_file.exists() and not folder.database_file.exists()
    if uses_postgresql or (folder.path / SETTINGS_FILE_NAME).exists() or folder.running_server():
        raise _data_folder_error(folder)

    stored_scopes = asyncio.run(_read_scopes(folder)) if folder.database_file.exists() else []
    if not all(_STORED_NAME.fullmatch(scope.name) for scope in stored_scopes):
        raise _data_folder_error(folder)
    if any(scope.consolidated_seq or scope.ranker for scope in stored_scopes):
        raise invalid_request(f"something else has consolidated or tuned {folder.path}; give --work a new folder")


async def _read_scopes(folder: DataFolder) -> list[Scope]:
    async with folder.open(create=False, with_admin_key=False) as database:
        return await scopes.list_all(database)


def _data_folder_error(folder: DataFolder) -> ServiceError:
    return invalid_request(
        f"{folder.path} is a data folder, which an evaluation or a fit never uses; give --work a new folder"
    )
