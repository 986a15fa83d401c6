"""One attempt at a delivery, signed as Standard Webhooks has it.

Sending what is due, one delivery at a time for each webhook, so that a slow receiver holds up only itself.
"""

import asyncio
import base64
import hmac
import ipaddress
import logging
import random
import secrets
import socket
import time
from collections.abc import Collection

import httpx

from quoth._version import __version__
from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError, loggable, not_permitted
from quoth_server.domain.webhooks import Delivery, DeliveryState, Webhook
from quoth_server.store import webhooks
from quoth_server.store.database import Database
from quoth_server.webhooks.allowlist import Address, AllowRule, Target, allowed

TIMEOUT_SECONDS = 15
_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def new_client() -> httpx.AsyncClient:
    """With no proxy, which would resolve the name again. Connections are pooled by address and not by the name that
    their certificate was checked for, so none is kept."""
    return httpx.AsyncClient(
        transport=httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None, max_keepalive_connections=0)),
        trust_env=False,
        follow_redirects=False,
        timeout=httpx.Timeout(TIMEOUT_SECONDS, connect=5),
    )


async def addresses(rules: Collection[AllowRule], target: Target) -> list[Address]:
    """A name that does not resolve is refused in the same words, so that a tenant cannot map the private ones."""
    resolved: list[Address] = []
    if any(rule.may_allow(target) for rule in rules):
        try:
            found = await asyncio.get_running_loop().getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
            resolved = [ipaddress.ip_address(entry[4][0]) for entry in found]
        except (OSError, ValueError):
            pass
    if usable := allowed(rules, target, dict.fromkeys(resolved)):
        return usable
    advice = "check its name, or ask the operator to add it to --webhook-allow"
    raise not_permitted(f"{target.host} has no address that webhooks may call; {advice}")


async def post(client: httpx.AsyncClient, rules: Collection[AllowRule], hook: Webhook, delivery: Delivery) -> str:
    """Why it failed, or nothing. It calls the very address that was checked, whatever the name resolves to later."""
    url, target, error = httpx.URL(hook.url), Target.of(hook.url), ""
    headers = {"host": url.netloc.decode(), **_headers(hook.secret, delivery)}
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            for address in await addresses(rules, target):
                request = httpx.Request(
                    "POST", url.copy_with(host=str(address)), content=delivery.body, headers=headers
                )
                request.extensions.update(sni_hostname=target.host, timeout=client.timeout.as_dict())
                try:
                    response = await client.send(request, stream=True)
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    error = "it could not be reached, or its certificate is not trusted"
                    continue
                await response.aclose()  # Unread, since it may be endless.
                redirect = "; redirects are not followed" if response.is_redirect else ""
                return "" if response.is_success else f"it answered HTTP {response.status_code}{redirect}"
    except ServiceError as refusal:
        return str(refusal)
    except (TimeoutError, httpx.TimeoutException):
        return f"it gave no answer within {TIMEOUT_SECONDS} seconds"
    except httpx.HTTPError:
        return "it closed the connection, or did not answer in HTTP"
    return error


def _headers(secret: str, delivery: Delivery) -> dict[str, str]:
    now, key = str(int(time.time())), base64.b64decode(secret.removeprefix(_PREFIX))
    signature = hmac.digest(key, f"{delivery.id}.{now}.{delivery.body}".encode(), "sha256")
    return {
        "content-type": "application/json",
        "user-agent": f"quoth/{__version__}",
        "webhook-id": delivery.id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


log = logging.getLogger(__name__)

_DELAYS = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 36_000)
"""Seconds before each further attempt: a little over a day in all."""
_LEASE = 2 * TIMEOUT_SECONDS * times.SECOND


class Sender:
    def __init__(self, database: Database, rules: Collection[AllowRule]) -> None:
        self._database, self._rules, self._client = database, rules, new_client()
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._watching = asyncio.create_task(self._watch())

    async def close(self) -> None:
        tasks = [self._watching, *self._sending.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.aclose()

    async def _watch(self) -> None:
        with self._database.notifier.listen(webhooks.TOPIC) as wait:
            while True:
                try:
                    for hook in await webhooks.waiting(self._database):
                        if hook.id not in self._sending:
                            self._sending[hook.id] = asyncio.create_task(self._send(hook))
                except Exception as error:  # It must outlive a lost connection.
                    log.error("Webhooks will be tried again: %s", loggable(error))
                await wait()

    async def _send(self, hook: Webhook) -> None:
        try:
            while delivery := await webhooks.lease(self._database, hook, _LEASE):
                error = await post(self._client, self._rules, hook, delivery)
                again = error and delivery.attempts <= len(_DELAYS)
                state = DeliveryState.PENDING if again else DeliveryState.FAILED if error else DeliveryState.DELIVERED
                delay = _DELAYS[delivery.attempts - 1] * random.uniform(0.8, 1.2) if again else 0
                await webhooks.finish_delivery(self._database, delivery, state, error, int(delay * times.SECOND))
        except Exception as error:  # The lease runs out, and it is sent again.
            log.error("Webhook %s will be tried again: %s", hook.id, loggable(error))
        finally:
            del self._sending[hook.id]
