"""Opening the memory in the background, since a first start downloads a model and hosts time out a slow handshake."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor

from mcp.server.mcpserver.exceptions import ToolError

from quoth.aio import AsyncMemory, _close_if_opened
from quoth.errors import QuothError
from quoth.memory import Memory


class MemoryOpener:
    """A context manager that starts to open a Memory on entry, lends it to the tools, and closes it on exit.

    After a failure the next tool call opens afresh, so a host need not be restarted once the cause is mended.
    """

    def __init__(self, open_memory: Callable[[], Memory]) -> None:
        self._open_memory = open_memory
        # With one worker, an old Memory is closed before the next is opened.
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="quoth-open")
        self._opening: Future[Memory] | None = None

    def __enter__(self) -> None:
        self._opening = self._executor.submit(self._open_memory)

    def __exit__(self, *_: object) -> None:
        self._close_memory()
        self._executor.shutdown()

    @contextlib.asynccontextmanager
    async def memory(self) -> AsyncIterator[AsyncMemory]:
        """Wait for the memory to open, and lend it to the block. A QuothError from either becomes the tool's error."""
        if self._opening is None or (self._opening.done() and self._opening.exception()):
            self._opening = self._executor.submit(self._open_memory)
        opening = self._opening

        try:
            # The shield keeps a cancelled tool call from cancelling an opening that other calls share.
            memory = await asyncio.shield(asyncio.wrap_future(opening))
            yield AsyncMemory(memory)
        except QuothError as error:
            # A folder's `quoth serve` may have stopped for good, or come back on another port.
            if error.reason == "UNREACHABLE" and opening is self._opening:
                self._close_memory()
            raise ToolError(str(error)) from None

    def _close_memory(self) -> None:
        """Forget the present Memory, and close it in the background once it has finished opening."""
        if opening := self._opening:
            self._opening = None
            self._executor.submit(_close_if_opened, opening)
