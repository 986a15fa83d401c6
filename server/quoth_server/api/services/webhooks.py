"""quoth.v1.WebhookService."""

from quoth.v1 import webhook_service_pb2 as pb
from quoth_server.access.keys import narrowed
from quoth_server.api.convert import records
from quoth_server.api.middleware import Servicer
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.scopes import ChangeKind
from quoth_server.domain.webhooks import Delivery, DeliveryState, Webhook
from quoth_server.store import webhooks
from quoth_server.webhooks import sender
from quoth_server.webhooks.allowlist import Target


class WebhookService(Servicer):
    async def CreateWebhook(self, request: pb.CreateWebhookRequest, key: Key) -> pb.CreateWebhookResponse:
        _require(key)
        url, patterns = identifiers.required_label(request.url, "url"), list(narrowed(key, request.scopes))
        kinds = sorted({records.enum_from(ChangeKind, kind, "kinds").value for kind in request.kinds})
        await sender.addresses(self.app.webhook_rules, Target.of(url))
        hook = Webhook(identifiers.new_id(), key.tenant_id, url, sender.new_secret(), patterns, kinds, times.now())
        await webhooks.add(self.app.database, hook, key.id)
        return pb.CreateWebhookResponse(webhook=_webhook(hook), secret=hook.secret)

    async def ListWebhooks(self, request: pb.ListWebhooksRequest, key: Key) -> pb.ListWebhooksResponse:
        return pb.ListWebhooksResponse(webhooks=map(_webhook, await self._managed(key)))

    async def DeleteWebhook(self, request: pb.DeleteWebhookRequest, key: Key) -> pb.DeleteWebhookResponse:
        await webhooks.remove(self.app.database, await self._one(key, request.id), key.id)
        return pb.DeleteWebhookResponse()

    async def ListDeliveries(self, request: pb.ListDeliveriesRequest, key: Key) -> pb.ListDeliveriesResponse:
        hook, before = await self._one(key, request.webhook_id), identifiers.label(request.page_token, "page_token")
        state = request.state and records.enum_from(DeliveryState, request.state, "state").value
        found, more = await webhooks.page(self.app.database, hook, state, before, limits.page_size(request.page_size))
        return pb.ListDeliveriesResponse(
            deliveries=map(_delivery, found), next_page_token=found[-1].id if more and found else ""
        )

    async def ReplayDeliveries(self, request: pb.ReplayDeliveriesRequest, key: Key) -> pb.ReplayDeliveriesResponse:
        hook, ids = await self._one(key, request.webhook_id), identifiers.labels(request.ids, "ids", limits.BATCH)
        return pb.ReplayDeliveriesResponse(replayed=await webhooks.replay(self.app.database, hook, ids))

    async def _managed(self, key: Key) -> list[Webhook]:
        _require(key)
        own = await webhooks.of_tenant(self.app.database, key.tenant_id)
        return [hook for hook in own if all(map(key.covers, hook.patterns))]

    async def _one(self, key: Key, webhook_id: str) -> Webhook:
        if found := next((hook for hook in await self._managed(key) if hook.id == webhook_id), None):
            return found
        raise ServiceError(Reason.NOT_FOUND, "there is no such webhook among those that this key manages")


def _require(key: Key) -> None:
    key.require(Permission.ADMIN)
    key.require(Permission.READ)


def _webhook(hook: Webhook) -> pb.Webhook:
    kinds = map(records.wire, hook.kinds)
    return pb.Webhook(id=hook.id, url=hook.url, scopes=hook.patterns, kinds=kinds, created_at=times.text(hook.created))


def _delivery(one: Delivery) -> pb.Delivery:
    return pb.Delivery(
        id=one.id,
        state=records.wire(one.state),
        body=one.body,
        attempts=one.attempts,
        error=one.error,
        created_at=times.text(one.created),
        next_attempt_at=times.text(one.due) if one.state == DeliveryState.PENDING else "",
    )
