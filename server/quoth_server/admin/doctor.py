"""quoth doctor. It runs no jobs, and asks an endpoint only for its list of models, so it never makes a paid call."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import httpx

from quoth_server.api import tls
from quoth_server.app import App, open_app
from quoth_server.data_folder import DataFolder
from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.jobs import JobState
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.models import ModelSpec
from quoth_server.domain.records import Record
from quoth_server.index import postings, tokenizer
from quoth_server.index.cache import IndexCache
from quoth_server.models import openai_api
from quoth_server.models.interface import LanguageSpec
from quoth_server.models.loader import DEFAULT_EMBEDDER, load_language_model
from quoth_server.recall.types import RecallRequest
from quoth_server.records.delete import RecordDeleter
from quoth_server.records.index_job import embed_range
from quoth_server.settings import Settings
from quoth_server.store import ingest, integrity, jobs, keys, records, scopes, vectors
from quoth_server.store.database import Database

_LOW_DISK = 2**30
_ENDPOINT_SECONDS = 10


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "warning", "failed"]
    detail: str


class DoctorWarning(Exception):
    """It works, but someone should look."""


def examine(path: Path, flags: Mapping[str, Any], report: Callable[[Finding], None]) -> None:
    folder = DataFolder(path)
    asyncio.run(_Examination(folder, Settings.load(folder.path, **flags), report).run())


class _Examination:
    def __init__(self, folder: DataFolder, settings: Settings, report: Callable[[Finding], None]) -> None:
        self._folder, self._settings, self._report = folder, settings, report
        self._stack = contextlib.AsyncExitStack()
        self._core: App | None = None

    async def run(self) -> None:
        async with self._stack:
            await self._check("paths", self._paths())
            await self._check("disk", self._disk())
            if await self._check("database", self._open()):
                await self._check("jobs", self._jobs())
                await self._check("embedder", self._embedder())
                await self._check("marker", self._marker())
            for spec in dict.fromkeys(self._settings.language_specs.values()):
                await self._check("language model", self._language_model(spec))

    async def _check(self, name: str, work: Awaitable[str]) -> bool:
        try:
            self._report(Finding(name, "ok", await work))
        except DoctorWarning as worry:
            self._report(Finding(name, "warning", str(worry)))
        except ServiceError as error:
            self._report(Finding(name, "failed", str(error)))
            return False
        return True

    async def _paths(self) -> str:
        folder, settings = self._folder, self._settings
        if not os.access(folder.path, os.W_OK | os.X_OK):
            raise _failed(f"{folder.path} is missing or cannot be written; check --data, or make it with quoth serve")
        if settings.tls_cert and settings.tls_key:
            tls.from_files(settings.tls_cert, settings.tls_key)
        for file in (folder.key_file, folder.database_file) if os.name == "posix" else ():
            if file.exists() and file.stat().st_mode & 0o077:
                raise DoctorWarning(f"others can read {file}; run chmod 600 on it")
        return f"{folder.path}, {'which a server is using' if folder.running_server() else 'with no server running'}"

    async def _disk(self) -> str:
        folder = self._folder
        free = shutil.disk_usage(next(path for path in (folder.path, *folder.path.parents) if path.exists())).free
        size = folder.database_file.stat().st_size if folder.database_file.exists() else 0
        if free < max(_LOW_DISK, 2 * size):
            raise DoctorWarning(
                f"only {free / 1e9:.1f} GB is free; keep 1 GB, and twice the database's size for compacting"
            )
        return f"{free / 1e9:.1f} GB free"

    async def _open(self) -> str:
        opened = self._folder.inspect(self._settings.database.get_secret_value())
        self._database: Database = await self._stack.enter_async_context(opened)
        if risks := await integrity.risks(self._database):
            raise DoctorWarning(f"PostgreSQL has {' and '.join(risks)} off, so a crash can lose acknowledged writes")
        return f"{self._database.name}, {self._database.kind} {await integrity.version(self._database)}"

    async def _jobs(self) -> str:
        backlog = await jobs.backlog(self._database)
        if failed := sum(count for (_, state), count in backlog.items() if state is JobState.FAILED):
            raise DoctorWarning(f"{failed:,} have failed; see quoth jobs --state failed")
        return f"{sum(backlog.values()):,} waiting or running"

    async def _embedder(self) -> str:
        settings, stored = self._settings, await vectors.active_model(self._database)
        spec = settings.model_spec or (stored.spec if stored else ModelSpec(DEFAULT_EMBEDDER))
        if spec.url:
            return await _listed(
                openai_api.Route.of(spec.url, openai_api.EMBEDDINGS, settings.runtime_options.endpoint_key), spec.name
            )
        unasked = dict.fromkeys(("llm", "writer", "reviewer", "planner", "summariser"), "")
        idle = settings.model_copy(update={"role": "api", "llm_importance": False, **unasked})
        self._core = await self._stack.enter_async_context(open_app(self._database, idle))
        where = self._core.embedder.loaded.encoder.placement
        reranker = f", and {settings.reranker}" if settings.reranker else ""
        return f"{spec.name}{reranker}: {where.runtime} on {where.device}, {where.precision}"

    async def _marker(self) -> str:
        """With an endpoint for an embedder, it is found by its words alone."""
        database, core, word = self._database, self._core, f"marker{identifiers.new_id()}"
        if not (tenants := await keys.all_tenants(database)):
            raise DoctorWarning("there is no tenant to write for yet; start quoth serve once")
        tenant = min(tenants)
        key = Key("doctor", tenant.id, tenant.name, "doctor", frozenset(Permission), ("*",), 0)
        grant, indexes = key.grant(f"quoth-doctor-{word}"), IndexCache(database, 2**20)
        try:
            await ingest.append(database, [ingest.Batch(grant, [Record(word)], index=False)])
            if not (scope := await scopes.find(database, grant)):
                raise _failed("a record was acknowledged, and then its scope was not there")
            if core:
                async for _ in embed_range(database, scope, core.embedder.loaded, 1, 1):
                    pass
                quotes = await core.recall_pipeline.best(key, RecallRequest((scope.name,), word, datetime.now(UTC)), 1)
                found = [quote.text for quote in quotes]
            else:
                index = await indexes.get(scope, 1)
                seqs = index.rows.seq[index.postings.find(postings.ids(tokenizer.of_text(word)))[1]].tolist()
                found = [record.text for record in (await records.by_seq(database, scope, seqs)).values()]
        finally:
            await RecordDeleter(database, indexes).scope(key, grant.scope)
        if found != [word] or await records.by_seq(database, scope, [1]):
            raise _failed("a record was not found again, or not erased; run quoth verify")
        return f"written, {'recalled' if core else 'found by its words'} and erased"

    async def _language_model(self, spec: LanguageSpec) -> str:
        if spec.url:
            return await _listed(openai_api.Route.of(spec.url, openai_api.CHAT, spec.key), spec.name)
        await (await load_language_model(spec, self._settings.device)).close()
        return f"{spec.name} loads"


async def _listed(route: openai_api.Route, model: str) -> str:
    shown = openai_api.shown(route.base)
    try:
        async with httpx.AsyncClient(timeout=_ENDPOINT_SECONDS) as client:
            response = await client.get(f"{route.base}/models", headers=route.headers)
    except httpx.HTTPError as error:
        raise _failed(f"{shown} does not answer ({type(error).__name__}); check that it is running") from None
    if response.status_code in (401, 403):
        raise _failed(f"{shown} answers HTTP {response.status_code}; check its key")
    if not response.is_success or model not in response.text:
        raise DoctorWarning(f"{shown} answers, but does not list {model}; only a paid call could tell more")
    return f"{shown} lists {model}"


def _failed(message: str) -> ServiceError:
    return ServiceError(Reason.INTERNAL, message)
