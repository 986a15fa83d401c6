"""Tests of webhooks: signed deliveries, retries, replays, permissions and the commands."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from quoth import NotFoundError, PermissionDeniedError
from support.command import quoth
from support.harness import eventually

HANG_UP = None
"""In place of a status: close the connection without answering."""


class Receiver(ThreadingHTTPServer):
    """A webhook receiver that records each post, and answers with the next of `statuses`, or else 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?t=1"
        self.statuses = []
        self.posts = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((self.path, body, dict(self.headers)))

        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if status is HANG_UP:
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
        running.shutdown()


def test_changes_arrive_signed_with_ids_and_no_text(memory, receiver):
    hook = memory.create_webhook(receiver.url, scopes=["team/*"], kinds=["stored", "erased", "scope_deleted"])
    memory.scope("private").remember("Not for the hook.", wait=False)
    scope = memory.scope("team/a")
    ack = scope.remember("The samphire is salted.", external_id="samphire")
    scope.delete([ack.record_id])
    scope.delete_scope()
    eventually(lambda: len(list(memory.deliveries(hook.id, "delivered"))) == 3)

    events = [Webhook(hook.secret).verify(body, headers) for _, body, headers in receiver.posts]
    assert [event["type"] for event in events] == ["records.stored", "records.erased", "scope.deleted"]
    assert events[0]["data"] == {"scope": "team/a", "revision": ack.revision, "record_ids": [ack.record_id]}
    assert "samphire" not in repr(receiver.posts)
    assert receiver.posts[0][0] == "/hook?t=1"
    assert memory.webhooks()[0].secret is None


def test_a_redirect_is_a_failure_that_is_tried_again_and_a_delivery_can_be_replayed(memory, scope, receiver):
    hook = memory.create_webhook(receiver.url, kinds=["stored"])
    receiver.statuses = [307, 500]

    scope.remember("One.", wait=False)
    failed = eventually(
        lambda: next((delivery for delivery in memory.deliveries(hook.id) if "500" in (delivery.error or "")), None)
    )
    assert (failed.state, failed.attempts) == ("pending", 2)
    assert failed.next_attempt_at > failed.created_at

    assert memory.replay_deliveries(hook.id) == 0
    assert memory.replay_deliveries(hook.id, [failed.id]) == 1
    eventually(lambda: list(memory.deliveries(hook.id, "delivered")))
    assert {(path, headers["webhook-id"]) for path, _, headers in receiver.posts} == {("/hook?t=1", failed.id)}

    memory.delete_webhook(hook.id)
    assert memory.webhooks() == []


def test_a_receiver_that_hangs_up_is_not_reported_as_slow(memory, scope, receiver):
    hook = memory.create_webhook(receiver.url, kinds=["stored"])
    receiver.statuses = [HANG_UP] * 10

    scope.remember("One.", wait=False)
    error = eventually(
        lambda: next((delivery.error for delivery in memory.deliveries(hook.id) if delivery.error), None)
    )
    memory.delete_webhook(hook.id)
    assert "closed the connection" in error


def test_a_webhook_needs_an_allowed_address_and_is_limited_to_the_keys_scopes(server, memory, new_tenant, receiver):
    with pytest.raises(PermissionDeniedError, match="--webhook-allow"):
        memory.create_webhook(receiver.url.replace("127.0.0.1", "localhost"))

    hook = memory.create_webhook(receiver.url)
    narrow = memory.create_key(permissions=["read", "admin"], scopes=["u1"]).secret
    for secret in (narrow, new_tenant()):
        with server.connect(key=secret) as other:
            assert other.webhooks() == []
            for call in (other.delete_webhook, other.replay_deliveries):
                with pytest.raises(NotFoundError):
                    call(hook.id)
            with pytest.raises(NotFoundError):
                list(other.deliveries(hook.id))

    with server.connect(key=narrow) as other, pytest.raises(PermissionDeniedError):
        other.create_webhook(receiver.url, scopes=["u10"])


def test_the_commands_create_and_list(sqlite_server, receiver):
    def run(*arguments):
        return quoth("webhooks", *arguments, "--data", sqlite_server.folder, "--json").stdout

    created = json.loads(run("create", receiver.url, "--scope", "never", "--kind", "erased"))
    assert created["secret"].startswith("whsec_")
    assert json.loads(run())["kinds"] == ["erased"]
