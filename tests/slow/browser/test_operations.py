"""Tests the console's pages for health, keys, quotas, jobs, webhooks, export and pairing in a real browser."""

import pytest
from playwright.sync_api import expect

from quoth import AuthenticationError
from quoth.pairing import Pairing
from support.endpoints import ChatEndpoint
from support.harness import eventually
from support.samples import texts
from support.server_process import ServerProcess


def test_health_and_usage_chart_what_the_tenant_did(console, scope):
    scope.remember("The quince jam is in the cellar.")
    console.open("operations")
    expect(console.main.get_by_role("img", name="Latency by minute").locator("circle").first).to_be_visible()
    console.field("Call").select_option("Write")
    expect(console.main.get_by_role("img", name="Calls by minute, at most 1")).to_be_visible()
    console.follow("Usage")
    expect(console.main.get_by_role("img", name="Tokens by day")).to_be_visible()
    expect(console.row("MiniLM")).to_contain_text("embedder")


def test_a_key_is_made_shown_once_and_revoked(console, server):
    console.open("operations/keys")
    console.press("New key")
    console.field("Name").fill("support bot")
    console.field("Scopes").fill("team/*, home")
    console.confirm("Create")
    console.press("Copy")
    secret = console.clipboard()
    console.confirm("Done")
    expect(console.page.locator("body")).not_to_contain_text(secret)

    with server.connect(key=secret) as bot:
        assert list(bot.status().key.permissions) == ["read"]
        assert set(bot.status().key.scopes) == {"team/*", "home"}
        console.press("Revoke", console.row("support bot"))
        console.confirm("Revoke the key")
        expect(console.row("support bot")).to_contain_text("revoked")
        with pytest.raises(AuthenticationError):
            bot.status()
    console.follow("Audit")
    expect(console.row("key.revoke")).to_contain_text("support bot")


def test_an_operator_sets_quotas_and_retries_and_stops_jobs(new_console, endpoint, tmp_path):
    """On a server of its own, whose embedder can be broken."""
    flags = ("--http", "127.0.0.1:0", "--embedder", "counted-words", "--embedder-url", endpoint.url)
    with ServerProcess(tmp_path / "data", *flags) as server, server.connect() as memory:
        endpoint.fault = 400
        job_id = memory.scope("home").remember("The mast needs varnish.", wait=False).job_id
        console = new_console(server.url).sign_in(server.key)
        console.open("operations/quotas")
        for limit, shown in ("4", "25%"), ("", "none"):
            console.press("Edit quotas")
            console.field("Records").fill(limit)
            console.confirm("Save")
            expect(console.row("Records")).to_contain_text(shown)

        error = memory.wait_job(job_id).error
        endpoint.fault = None
        console.follow("Health")
        expect(console.main).to_contain_text("Serving, with failed jobs")

        console.follow("1")
        expect(console.row("index")).to_contain_text(error)
        console.press("Retry")
        expect(console.main).to_contain_text("No failed jobs")
        assert memory.wait_job(job_id).state == "succeeded"

        memory.scope("home").assert_fact("Ana", "lives_in", "Faro")
        memory.set_quotas(memory.status().key.tenant, requests_per_second=2)
        console.provokes(429)
        console.open("knowledge", scope="home")
        expect(console.main).to_contain_text("lives in Faro")
        assert console.main.locator(".failure").count() == 0
        assert any("429" in error for error in console.errors)
        memory.set_quotas(memory.status().key.tenant, requests_per_second=None)

        console.open("operations/jobs")
        endpoint.stall_on = "keel"
        memory.scope("home").remember("The keel is sound.", wait=False)
        console.field("State").select_option("Any")
        console.press("Stop")
        console.confirm("Stop the job")
        expect(console.row("cancelled")).to_contain_text("Retry")
        console.page.close()


def test_a_webhook_is_made_replayed_and_deleted(console, memory, scope):
    console.open("operations/webhooks")
    console.press("New webhook")
    with ChatEndpoint() as receiver:
        receiver.answers = [200, 200]
        console.field("URL").fill(receiver.url)
        console.field("stored").check()
        console.confirm("Create")
        expect(console.field("Secret")).to_contain_text("whsec_")

        console.confirm("Done")
        scope.remember("The quince jam is in the cellar.", wait=False)
        eventually(lambda: list(memory.deliveries(memory.webhooks()[0].id, "delivered")))
        console.follow("Deliveries")
        expect(console.row("records.stored")).to_contain_text("delivered")

        console.press("Send again")
        expect(console.toast).to_contain_text("Queued 1 delivery again")
        eventually(lambda: len(receiver.requests) == 2)
    console.follow("Webhooks")
    console.press("Delete")
    console.confirm("Delete the webhook")
    expect(console.main).to_contain_text("No webhooks")


def test_a_scope_is_exported_given_a_retention_and_erased(console, memory, scope):
    scope.remember("The quince jam is in the cellar.")
    console.open("operations/export")
    with console.page.expect_download() as download:
        console.press("Download the export")
    assert download.value.suggested_filename == "home.quoth.jsonl"
    exported = download.value.path()

    console.field("Days to keep").fill("30")
    console.press("Preview")
    expect(console.dialog).to_contain_text("erases 0 records now, and keeps 1 record")
    console.confirm("Set retention")
    expect(console.main).to_contain_text("kept for 30 days")

    console.press("Erase this scope")
    console.field("Type the scope's name").fill("house")
    console.press("Erase the scope")
    expect(console.dialog).to_contain_text("not this scope's name")

    console.field("Type the scope's name").fill("home")
    console.confirm("Erase the scope")
    expect(console.main).to_contain_text("Nothing is remembered yet")
    memory.scope("again").restore(exported)
    assert texts(memory.scope("again").records()) == ["The quince jam is in the cellar."]


def test_a_phone_is_paired_by_a_code_that_can_be_revoked(console, server):
    console.open("operations/pairing", scope="home")
    console.press("Make a code")
    expect(console.main.get_by_role("img", name="QR code")).not_to_have_js_property("naturalWidth", 0)
    console.press("Copy the link")
    with server.connect(key=Pairing.parse(console.clipboard()).key) as phone:
        assert list(phone.status().key.scopes) == ["home"]
        console.press("Revoke")
        console.confirm("Revoke the code")
        with pytest.raises(AuthenticationError):
            phone.status()
