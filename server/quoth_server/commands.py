"""The work behind the operator's commands."""

import asyncio
import contextlib
import gc
import logging
import signal
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from quoth_server import logs, serving
from quoth_server.core import open_core
from quoth_server.domain.errors import first_line, invalid
from quoth_server.fitting import examples, model, work_folder
from quoth_server.fitting.intervals import Estimate
from quoth_server.fitting.sets import read_set
from quoth_server.folder import Folder
from quoth_server.ingest import reindex as reindexing
from quoth_server.models.meter import Meter
from quoth_server.recall.ranking import Ranker
from quoth_server.settings import Settings

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
"""Takes how much is done, and the total."""


def serve(path: Path, flags: Mapping[str, Any]) -> None:
    """Serve until SIGINT or SIGTERM."""
    folder = Folder(path)
    settings = Settings.load(folder.path, **flags)
    logs.start(settings.log_format)

    async def run() -> None:
        async with serving.serve(folder, settings) as server:
            stop, loop = asyncio.Event(), asyncio.get_running_loop()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
            gc.freeze()  # The collector need never walk the imported libraries again.
            gc.set_threshold(10_000)  # A batch then comes and goes between collections, which took a fifth of storing.
            sys.setswitchinterval(0.0005)  # Or each hand-over of a recall waits 5 ms for a thread that is indexing.
            encoder = server.core.model.loaded.encoder
            with folder.advertised(server.local_address) if server.address else contextlib.nullcontext():
                log.info(
                    "Embedding with %s (%s on %s)", encoder.spec, encoder.placement.runtime, encoder.placement.device
                )
                if server.http_url:
                    log.info("HTTP is at %s", server.http_url)
                if server.http_url and server.address:
                    log.info("So is the console, to which quoth console gives a link")
                if server.address:
                    log.info("The admin key is in %s", folder.key_file)
                    log.info("Listening on %s%s", server.address, " with TLS" * bool(settings.tls or settings.tls_cert))
                else:
                    log.info("Working on the jobs of %s", server.core.database.name)
                await stop.wait()
            log.info("Stopping")

    with asyncio.Runner(loop_factory=serving.new_event_loop) as runner:
        runner.run(run())


def reindex(path: Path, flags: Mapping[str, Any], progress: Progress) -> tuple[str, int]:
    """Return the new model's name, and how many records were embedded."""
    folder = Folder(path)
    settings = Settings.load(folder.path, **flags)
    if (spec := settings.model_spec) is None:
        raise invalid("name the new model with --embedder or --plugin")

    async def run() -> int:
        async with (
            folder.open(settings.database.get_secret_value(), create=False, keyed=False) as database,
            contextlib.AsyncExitStack() as stack,
        ):
            stack.push_async_callback((meter := Meter(database, settings.prices)).close)
            return await reindexing.reindex(database, spec, settings.host, meter, progress)

    return str(spec), asyncio.run(run())


def fit_ranker(
    sets: Sequence[Path],
    out: Path,
    work: Path | None,
    flags: Mapping[str, Any],
    progress: Progress,
    private: Collection[Path] = (),
) -> dict[str, dict[int, Estimate]]:
    """Write the weights, and return each set's cross-validated share of evidence by budget.

    `private` are the user's data folders, which `work` may not be.
    """
    labelled = [scope for path in sets for scope in read_set(path)]
    if not out.parent.is_dir():
        raise invalid(f"cannot write {out}: there is no such folder")

    async def collect(folder: Folder, settings: Settings) -> list[examples.Example]:
        async with folder.open(create=True) as database, open_core(database, settings) as core:
            key, found = await core.keyring.authenticate(folder.admin_key()), []
            for done, scope in enumerate(labelled, 1):
                found += await examples.from_scope(core, key, scope)
                progress(done, len(labelled))
            return found

    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.load(Path(scratch), **flags, role="all", schedule="")
        with work_folder.kept(work or Path(scratch), settings, private) as kept:
            collected = asyncio.run(collect(Folder(kept), settings))
    try:
        model.fit(collected, Ranker.load()).save(out)
    except OSError as error:
        raise invalid(f"cannot write {out}: {first_line(error)}") from None
    return model.cross_validate(collected, Ranker.load())
