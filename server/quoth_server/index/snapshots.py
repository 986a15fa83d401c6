"""An index on disk, so that a large scope need not be analysed again after a restart.

It is only a cache. One that is damaged, or was made by other code or from another database, is passed over.
"""

import asyncio
import hashlib
import logging
import os
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import Stemmer
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from quoth_server import dates, domain
from quoth_server.domain.errors import loggable
from quoth_server.domain.scopes import Scope
from quoth_server.index.columns import State
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.models.interface import CORES
from quoth_server.store import records, snapshot_files
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

# A digest of all that decides what an index holds, so that no change needs a version to be raised. It is taken at
# once, since an upgrade may replace the files under a running server.
_SOURCES = sorted(file for own in (__file__, dates.__file__, domain.__file__) for file in Path(own).parent.glob("*.py"))
_VERSIONS = f"{Stemmer.version()} {unicodedata.unidata_version}"
_MAKER = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES)) + _VERSIONS.encode()).digest()


async def save(database: Database, scope: Scope, state: Mapping[str, State]) -> None:
    """`state` is that of the index at the scope's revision. If another process is saving, this does nothing."""
    if (file := snapshot_files.place(database, scope)) is None:
        return
    arrays = {f"{part}.{name}": array for part, own in state.items() for name, array in own.items()}
    arrays["seal.digest"] = np.frombuffer(await _seal(database, scope, state), np.uint8)
    draft = file.with_suffix(snapshot_files.DRAFT_SUFFIX)

    def write(handle: BinaryIO) -> None:
        with handle:
            np.savez(handle, allow_pickle=False, **arrays)
        draft.replace(file)

    try:
        file.parent.mkdir(mode=0o700, exist_ok=True)
        with FileLock(file.with_name("saving.lock"), timeout=0):
            try:
                with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as handle:
                    await snapshot_files.remove_stale(database)
                    if draft.exists():
                        await asyncio.to_thread(write, handle)
            finally:
                draft.unlink(missing_ok=True)
    except (Timeout, FileNotFoundError):  # The second means that an erasure has taken the draft away.
        pass
    except OSError as error:
        log.warning("The index of scope %d could not be saved: %s", scope.id, loggable(error))


async def load(database: Database, scope: Scope, dimensions: int) -> ScopeIndex | None:
    if (file := snapshot_files.place(database, scope)) is None or not file.exists():
        return None
    index = ScopeIndex(scope.model_id, dimensions)
    try:
        state = await asyncio.to_thread(_read, file)
        if state["seal"]["digest"].tobytes() != await _seal(database, scope, state):
            raise ValueError("it is from another release or database")
        await asyncio.to_thread(index.restore, state)
    except Exception as error:  # A damaged header can raise nearly anything, since NumPy parses it as Python.
        log.info("The saved index of scope %d is passed over: %s", scope.id, loggable(error))
        return None
    return index


def _read(file: Path) -> dict[str, State]:
    """On several threads, since the time goes into checksums and fresh pages."""
    state: dict[str, State] = defaultdict(dict)

    def read(name: str) -> NDArray[Any]:
        with saved.open(name) as member:
            array = np.lib.format.read_array(member)
            member.read()  # The checksum is compared at the end, which a damaged shape would stop short of.
        return array

    with zipfile.ZipFile(file) as saved, ThreadPoolExecutor(CORES) as readers:
        for name, array in zip(saved.namelist(), readers.map(read, saved.namelist()), strict=True):
            part, own, _ = name.split(".")
            state[part][own] = array
    return state


async def _seal(database: Database, scope: Scope, state: Mapping[str, State]) -> bytes:
    """The id of the last record is random, so it tells this history from that of an older copy which went on."""
    rows = state["rows"]
    ids = await records.ids_of(database, scope, rows["seq"][np.flatnonzero(rows["alive"])[-1:]].tolist())
    return hashlib.sha256(_MAKER + repr(ids).encode()).digest()
