"""Opening the memory in the background, since a first start downloads a model and hosts time the handshake."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor

from mcp.server.mcpserver.exceptions import ToolError

from quoth.aio import AsyncMemory, _close_if_opened
from quoth.errors import QuothError
from quoth.memory import Memory


class Opener:
    """After a failure the next call opens afresh, so a host need not be restarted once the cause is mended."""

    def __init__(self, open_memory: Callable[[], Memory]) -> None:
        self._open, self._thread = open_memory, ThreadPoolExecutor(1, "quoth-open")
        self._opening: Future[Memory] | None = None

    def __enter__(self) -> None:
        self._opening = self._thread.submit(self._open)

    def __exit__(self, *_: object) -> None:
        self._discard()
        self._thread.shutdown()

    @contextlib.asynccontextmanager
    async def memory(self) -> AsyncIterator[AsyncMemory]:
        """The open memory. A QuothError, from opening it or from the block, becomes the tool's error."""
        if self._opening is None or (self._opening.done() and self._opening.exception()):
            self._opening = self._thread.submit(self._open)
        opening = self._opening
        try:
            yield AsyncMemory(await asyncio.shield(asyncio.wrap_future(opening)))
        except QuothError as error:
            # A folder's `quoth serve` may have stopped for good, or come back on another port.
            if error.reason == "UNREACHABLE" and opening is self._opening:
                self._discard()
            raise ToolError(str(error)) from None

    def _discard(self) -> None:
        if opening := self._opening:
            self._opening = None
            self._thread.submit(_close_if_opened, opening)
