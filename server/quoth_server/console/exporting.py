"""GET /console/export?scope=NAME&half=SECRET: ExportScope as a download."""

import re
from typing import Any
from urllib.parse import quote

from quoth.v1.memory_service_pb2 import DESCRIPTOR, ExportScopeRequest
from quoth_server.access.sessions import Halves
from quoth_server.api.http.exchange import Exchange
from quoth_server.api.listener import Listening
from quoth_server.domain.errors import ServiceError

_SERVICE = DESCRIPTOR.services_by_name["MemoryService"]
_NOT_IN_FILE_NAMES = re.compile(r"[^\w .-]|^\.")


class Download(Exchange):
    def session(self) -> Halves:
        """A link can send no header. The server logs no query."""
        return self.guard.session(self.request)._replace(page=self.request.query_params.get("half", ""))

    async def write(self, message: Any) -> None:
        await self.chunk("".join(f"{line}\n" for line in message.lines))

    async def keep_alive(self) -> None:
        """Whatever it sent would be in the file."""

    async def break_off(self, error: ServiceError) -> None:
        """The response is left unfinished, so that the browser calls the download failed."""


async def export(listening: Listening, download: Exchange) -> None:
    scope = download.request.query_params.get("scope", "")
    name = _NOT_IN_FILE_NAMES.sub("_", scope)
    download.headers = {
        "content-type": "application/x-ndjson",
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name)}.quoth.jsonl",
        "cross-origin-resource-policy": "same-origin",
    }

    async def request() -> ExportScopeRequest:
        await download.body(0)
        download.begin()
        return ExportScopeRequest(scope=scope)

    await listening.servicers[_SERVICE].serve(_SERVICE.methods_by_name["ExportScope"], download, request)
