"""One RPC over HTTP: JSON in, and JSON or server-sent events out."""

import asyncio
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from quoth_server.api.calls import Servicer
from quoth_server.api.http.browsers import Guard
from quoth_server.api.http.exchange import INLINE_BYTES, Exchange, as_json
from quoth_server.domain import limits
from quoth_server.domain.errors import first_line, invalid


class Gateway:
    def __init__(self, servicer: Servicer, method: MethodDescriptor, guard: Guard) -> None:
        self._servicer, self._method, self._guard = servicer, method, guard

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(Request(scope, receive), send, self._guard)

        async def request() -> Message:
            exchange.begin(messages := await self._messages(exchange))
            return messages[0]

        async def serve() -> Response | None:
            response = await self._servicer.serve(self._method, exchange, request)
            return Response(await as_json(response), media_type="application/json") if response else None

        await exchange.run(serve)

    async def _messages(self, exchange: Exchange) -> list[Message]:
        body = await exchange.body(limits.MESSAGE_BYTES // 2**20)
        texts = body.splitlines() if self._method.client_streaming else [body]

        def parse() -> list[Message]:
            return [self._parse(text) for text in [text for text in texts if text.strip()] or [b"{}"]]

        messages: list[Any] = parse() if len(body) < INLINE_BYTES else await asyncio.to_thread(parse)
        if (resumed := exchange.request.headers.get("last-event-id")) and hasattr(messages[0], "cursor"):
            messages[0].cursor = resumed
        return messages

    def _parse(self, text: bytes) -> Message:
        kind = self._method.input_type
        try:
            if not (decoded := text.decode("utf-8-sig")).lstrip().startswith("{"):
                raise ValueError("it must be one JSON object")
            return json_format.Parse(decoded, GetMessageClass(kind)())
        except (json_format.ParseError, ValueError) as error:
            place = "a line of the body" if self._method.client_streaming else "the body"
            raise invalid(f"{place} is not a {kind.name}: {first_line(error)}; see /openapi.json") from None
