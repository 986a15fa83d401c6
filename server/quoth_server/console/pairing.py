"""POST /console/pairing: what `quoth pair` prints."""

import asyncio
from dataclasses import replace
from urllib.parse import urlsplit

from starlette.responses import JSONResponse, Response

from quoth.pairing import DEVICE_NAME, Pairing
from quoth_server.api.http.exchange import Exchange
from quoth_server.console.visits import Visitors, fields
from quoth_server.domain import names


async def pair(visitors: Visitors, exchange: Exchange) -> Response:
    await visitors.admit(exchange)
    given, listener = await fields(exchange, "scope", "address", "name"), visitors.shared.listener
    address, name = names.label(given.get("address", "").strip(), "address"), given.get("name") or DEVICE_NAME
    # A proxy that gives the console its TLS is taken to do the same for gRPC, as deploy/nginx.conf does.
    proxied = not listener.tls and exchange.guard.is_secure(exchange.request)
    if proxied and not address:
        host = exchange.request.headers["host"]
        address = host if urlsplit(f"//{host}").port else f"{host}:443"
    with visitors.client(exchange) as memory:
        pairing = await asyncio.to_thread(Pairing.create, memory, given.get("scope", ""), address=address, name=name)
    pairing = replace(pairing, tls=pairing.tls or proxied)
    qr = await asyncio.to_thread(lambda: pairing.qr_code().png_data_uri(scale=8))
    return JSONResponse({"link": pairing.link, "qr": qr, "key_id": pairing.key_id, "note": pairing.warning})
