"""Tests of the console's routes: static files, importing, exporting and pairing."""

import base64
import contextlib
import gzip
import io
import json
import socket
import zipfile
from pathlib import Path
from urllib.parse import unquote

import httpx
import pytest

from quoth import AuthenticationError
from quoth.pairing import Pairing
from support.browsing import HEADER, Tab, events
from support.harness import ROOT, eventually
from support.samples import texts
from support.server_process import ServerProcess

STATIC = ROOT / "server/quoth_server/console/static"
CHAT = """03/04/2026, 09:00 - Messages and calls are end-to-end encrypted.
03/04/2026, 09:01 - Ana: The quince jam is in the cellar.
03/04/2026, 09:02 - Rui: <Media omitted>
03/04/2026, 09:03 - Rui: Thanks!
"""


@pytest.fixture
def tab(server, key):
    """A browser tab that is signed in with the tenant's admin key."""
    with Tab(server.url) as opened:
        opened.sign_in(key=key)
        yield opened


def import_file(tab, content, name="file.jsonl", **parameters):
    """Import a file into the scope `home`, and return the last event as (name, data)."""
    response = tab.post("/console/import", params={"scope": "home", "name": name, **parameters}, content=content)
    *progress, last = events(response)
    assert {name for name, _ in progress} == {"progress"}
    return last


def jsonl_notes(count):
    """Return a JSON Lines file of `count` numbered notes."""
    return "".join(json.dumps({"text": f"Note {n}.", "external_id": str(n)}) + "\n" for n in range(count)).encode()


def open_temp_files(server):
    """Return the unlinked files that the server has open in its data folder, which is where uploads are held."""
    opened = []
    for descriptor in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # It has just been closed.
            opened.append(descriptor.readlink())
    return [path for path in opened if path.parent == server.folder and "(deleted)" in path.name]


def test_every_file_is_served_with_its_type_and_the_policy_and_is_revalidated(tab):
    types = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
    files = {f"/console/static/{file.relative_to(STATIC)}": file for file in STATIC.rglob("*") if file.is_file()}
    for path, file in {"/": STATIC / "index.html", **files}.items():
        response = tab.get(path)
        assert response.content == file.read_bytes()
        assert response.headers["content-type"].startswith(types[file.suffix])
        assert response.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        header_names = ("cache-control", "x-content-type-options", "referrer-policy")
        assert [response.headers[name] for name in header_names] == ["no-cache", "nosniff", "no-referrer"]
        assert tab.get(path, headers={"If-None-Match": response.headers["etag"]}).status_code == 304


def test_nothing_outside_the_folder_is_served(tab, tmp_path):
    outside = tmp_path / "outside.js"
    outside.write_text("secret")
    for name in (outside, "..%2F" * 20 + str(outside), "..%2Fpages.py", "", "a%00.js", "x" * 5000 + ".js", "none.js"):
        assert tab.get(f"/console/static/{name}").json()["reason"] == "NOT_FOUND"


def test_an_archive_can_be_dry_run_is_imported_only_once_and_leaves_no_copy(server, tab, scope):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        zip_file.writestr("WhatsApp Chat with Rui.txt", CHAT)
        zip_file.writestr("unstored-photo.jpg", "unstored pixels")
    options = {"timezone": "Asia/Tokyo", "date_order": "dmy"}

    name, dry_run = import_file(tab, archive.getvalue(), "chat.zip", dry_run="1", **options)
    assert name == "done"
    assert dry_run["stored"] == 2
    assert dry_run["dry_run"] is True
    assert list(scope.records()) == []

    _, first = import_file(tab, archive.getvalue(), "chat.zip", **options)
    _, again = import_file(tab, archive.getvalue(), "chat.zip", **options)
    assert first["stored"] == 2
    assert first["formats"] == ["whatsapp"]
    assert again["stored"] == 0
    assert again["duplicate"] == 2
    assert first["skipped"] == sum(first["reasons"].values()) == 3
    assert first["files_skipped"] == ["unstored-photo.jpg"]
    assert next(scope.records()).time.isoformat() == "2026-04-03T09:01:00+09:00"
    assert not server.holding("unstored")
    assert not open_temp_files(server)


def test_a_bad_line_is_reported_and_a_bad_file_is_an_error(tab):
    _, done = import_file(tab, jsonl_notes(2) + b"{broken\n")
    assert (done["stored"], done["rejected"], done["errors"][0]["place"]) == (2, 1, "line 3")

    for content, name, cause in (
        (b"Prose.", "a.txt", "not recognised"),
        (b"PK\3\4", "a.zip", "zip"),
        (b"x", "a.gz", "gzip"),
    ):
        event, error = import_file(tab, content, name)
        assert event == "error"
        assert error["reason"] == "INVALID_REQUEST"
        assert cause in error["message"]


@pytest.mark.parametrize(
    "wrong",
    [{"scope": ""}, {"timezone": "../etc"}, {"date_order": "x"}, {"dry_run": "maybe"}, {"name": "a\nb"}],
    ids=str,
)
def test_a_wrong_parameter_is_refused_at_once(tab, wrong):
    assert tab.post("/console/import", params={"scope": "home"} | wrong, content=jsonl_notes(1)).status_code == 400


def test_an_import_has_the_callers_rights_and_quotas(tab, memory, operator, scope):
    for rights in ({"permissions": ["read"]}, {"scopes": ["work"]}):
        tab.sign_in(key=memory.create_key(**rights).secret)
        assert tab.post("/console/import?scope=home", content=jsonl_notes(1)).status_code == 403

    tab.sign_in(key=memory.mint_token().secret)
    operator.set_quotas(memory.status().key.tenant, records=2)
    assert import_file(tab, jsonl_notes(3))[1]["reason"] == "QUOTA_EXCEEDED"
    assert import_file(tab, jsonl_notes(2))[1]["stored"] == len(list(scope.records())) == 2


def test_large_files_and_too_many_at_once_are_refused_before_they_are_sent(server, tab):
    def start_upload(size):
        """Send only the headers of an import of `size` bytes, and return the open socket."""
        connection = socket.create_connection((tab.base_url.host, tab.base_url.port), 60)
        headers = {"Host": tab.base_url.netloc.decode(), "Cookie": "=".join(*tab.cookies.items())}
        headers |= {HEADER: tab.half, "Content-Length": size}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        connection.sendall(f"POST /console/import?scope=home HTTP/1.1\r\n{head}\r\n".encode())
        return connection

    with start_upload(200 * 2**20 + 1) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 400")

    with start_upload(100), start_upload(100):
        eventually(lambda: len(open_temp_files(server)) == 2)
        assert tab.post("/console/import?scope=home", content=jsonl_notes(1)).headers["retry-after"] == "5"
    eventually(lambda: not open_temp_files(server))
    assert import_file(tab, jsonl_notes(1))[0] == "done"


def test_an_import_stops_when_its_page_goes_or_the_server_stops(tmp_path, endpoint):
    flags = ("--http", "127.0.0.1:0", "--embedder", "counted-words", "--embedder-url", endpoint.url)
    with ServerProcess(tmp_path / "data", *flags) as server, server.connect() as memory, Tab(server.url) as tab:
        tab.sign_in(key=server.key)
        endpoint.stall_on = "Note"

        with tab.stream("POST", "/console/import?scope=home", content=jsonl_notes(6000)) as response:
            next(data for _, data in events(response) if data["records"] and data["read"])
        eventually(lambda: not open_temp_files(server) and not memory.quotas().used.open_streams)
        assert memory.status().record_count < 6000

        with tab.stream("POST", "/console/import?scope=home", content=jsonl_notes(6000)) as response:
            stream = events(response)
            next(stream)
            server.process.terminate()
            assert [*stream][-1][1]["reason"] == "STOPPING"
        endpoint.released.set()
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log


@pytest.mark.parametrize("gzipped", [False, True])
def test_a_download_is_the_export_and_can_be_imported(tab, memory, gzipped):
    source = memory.scope('../é"; x=<b>')
    source.remember("Quince.")
    source.assert_fact("Ana", "likes", "quince")

    request = httpx.Request(
        "GET",
        tab.base_url.join("/console/export"),
        params={"scope": source.name, "half": tab.half},
        cookies=tab.cookies,
    )
    response = tab.send(request)
    assert unquote(response.headers["content-disposition"]) == "attachment; filename*=UTF-8''_._é__ x__b_.quoth.jsonl"
    assert next(memory.audit()).action == "scope.export"
    assert response.headers["cache-control"] == "no-store"

    content = gzip.compress(response.content) if gzipped else response.content
    name = "a.jsonl.gz" if gzipped else "a.jsonl"
    assert import_file(tab, content, name, dry_run="true")[0] == "error"
    _, done = import_file(tab, content, name)
    assert (done["stored"], done["errors"], done["formats"]) == (1, [], ["quoth-export"])
    home = memory.scope("home")
    assert texts(home.records()) == ["Quince."]
    assert [fact.value for fact in home.facts()] == ["quince"]


def test_a_download_needs_a_session_that_may_read_the_scope(tab, memory):
    tab.sign_in(key=memory.create_key(scopes=["work"]).secret)
    refused = tab.get(f"/console/export?scope=home&half={tab.half}")
    assert refused.status_code == 403
    assert "content-disposition" not in refused.headers
    tab.delete("/console/session")
    assert tab.get(f"/console/export?scope=work&half={tab.half}").status_code == 401


def test_a_pairing_is_a_key_to_one_scope_which_only_an_admin_can_make(tab, memory):
    pairing = tab.post("/console/pairing", json={"scope": "home", "name": "Ana's phone", "address": None}).json()
    kind, _, image = pairing["qr"].partition(",")
    assert kind == "data:image/png;base64"
    assert base64.b64decode(image).startswith(b"\x89PNG")
    assert "Only this machine" in pairing["note"]

    with Pairing.parse(pairing["link"]).connect() as phone:
        phone_key = phone.status().key
        assert (phone_key.id, phone_key.name, phone_key.scopes, phone_key.expires_at) == (
            pairing["key_id"],
            "Ana's phone",
            ["home"],
            None,
        )
        memory.revoke_key(phone_key.id)
        with pytest.raises(AuthenticationError):
            phone.status()

    for wrong in ({"scope": "*"}, {}, {"scope": "home", "address": "nowhere"}):
        assert tab.post("/console/pairing", json=wrong).status_code == 400

    tab.sign_in(key=memory.create_key().secret)
    assert tab.post("/console/pairing", json={"scope": "home"}).status_code == 403
