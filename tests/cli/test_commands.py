import json
import os
import subprocess
import sys

import pytest

from quoth import Record
from support.harness import ROOT, ServerProcess, assert_one_line, free_port, quoth

SAMPLE = ROOT / "examples/conversation.jsonl"


@pytest.fixture
def run(server, key):
    return lambda *arguments, **options: quoth(*arguments, "--server", server.address, QUOTH_KEY=key, **options)


def rows(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_folder_alone_is_enough_to_import_and_recall(tmp_path):
    count = len(SAMPLE.read_text().splitlines())
    where = ("--scope", "home", "--data", tmp_path / "data")
    assert quoth("import", SAMPLE, *where).stdout == f"Stored {count} records in home.\n"
    assert quoth("import", SAMPLE, *where).stdout == f"Stored 0 records in home, {count} already there.\n"
    lines = quoth("recall", "What is Tomas allergic to?", *where).stdout.splitlines()
    assert lines[0].startswith("[1] Tomas: ")
    assert "walnuts" in lines[0]
    assert lines[1].startswith("    2026-")


def test_import_stores_the_good_lines_and_names_the_bad(run, scope, tmp_path):
    file = tmp_path / "in.jsonl"
    file.write_bytes(
        b'{"text": "one", "time": "2026-03-02 09:00"}\nnonsense\n{"text": ""}\n'
        b'{"text": "caf\xe9"}\n{"text": "a", "role": "x"}\n'
    )
    result = run("import", file, "-s", "home", TZ="Asia/Tokyo")
    assert (result.returncode, result.stdout) == (1, "Stored 1 record in home, 4 rejected.\n")
    assert "Asia/Tokyo" in result.stderr
    assert [line[:7] for line in result.stderr.splitlines()[1:]] == ["Line 2:", "Line 3:", "Line 4:", "Line 5:"]
    assert next(scope.records()).time.isoformat() == "2026-03-02T09:00:00+09:00"


def test_records_as_json_can_be_imported_again(run, memory, scope):
    scope.remember("One\nline\u2028more", speaker="Ann", role="user", tags=["t"], metadata={"n": 1}, importance=0.0)
    listed = run("records", "-s", "home", "--json")
    assert rows(run("import", "-", "-s", "copy", "--json", stdin=listed.stdout))[0]["stored"] == 1
    original, copy = (next(memory.scope(name).records()) for name in ("home", "copy"))
    assert [getattr(copy, name) for name in Record.__slots__] == [getattr(original, name) for name in Record.__slots__]


def test_remember_recall_and_delete(run, scope):
    (ack,) = rows(
        run("remember", "The gate code is 1234.", "-s", "home", "--speaker", "Ann", "--tag", "door", "--json")
    )
    (pack,) = rows(run("recall", "gate", "-s", "home", "--tag", "door", "--explain", "--json"))
    assert (ack["indexed"], pack["evidence"][0]["record_id"]) == (True, ack["record_id"])
    assert run("recall", "-s", "home", "--prompt").stdout == pack["prompt"] + "\n"
    assert_one_line(run("delete", "-s", "home"), "exactly one")
    assert run("delete", "-s", "home", "--all", stdin="n\n").returncode == 1
    assert run("delete", ack["record_id"], "-s", "home").stdout == "Erased 1 record.\n"
    assert list(scope.records()) == []


def test_stored_text_is_neither_markup_nor_terminal_codes(run, scope):
    scope.remember("[bold]x[/red] \x1b[2J", speaker="[/dim]")
    assert run("recall", "x", "-s", "home").stdout.startswith("[1] [/dim]: [bold]x[/red] \\x1b[2J\n")
    assert "[/dim]" in run("speakers", "-s", "home").stdout


def test_a_scope_never_written_is_pointed_out(run):
    for command in (("recall", "x"), ("records",)):
        result = run(*command, "-s", "hoem")
        assert (result.returncode, result.stdout) == (0, "")
        assert "Nothing has been written to the scope 'hoem'" in result.stderr


def test_keys_can_be_made_used_and_revoked(run, server):
    secret = run("keys", "create", "reader", "-p", "read", "-s", "team/*").stdout.strip()
    (status,) = rows(quoth("status", "--json", "--server", server.address, QUOTH_KEY=secret))
    assert (status["key"]["permissions"], status["key"]["scopes"]) == (["read"], ["team/*"])
    assert status["key"]["id"] in run("keys").stdout
    run("keys", "revoke", status["key"]["id"])
    assert_one_line(quoth("status", "--server", server.address, QUOTH_KEY=secret), "revoked")
    assert rows(run("keys", "token", "--ttl", "60", "--json"))[0]["parent_id"]


def test_jobs_speakers_scopes_and_changes_are_shown(run, server, key, scope):
    ack = scope.remember("x", speaker="v1", wait=False)
    assert rows(run("jobs", "wait", ack.job_id, "--json"))[0]["state"] == "succeeded"
    assert ack.job_id in run("jobs").stdout
    assert rows(run("speakers", "name", "v1", "Ann", "-s", "home", "--json"))[0]["name"] == "Ann"
    assert run("scopes").stdout.splitlines()[1].split()[:2] == ["home", "1"]
    command = [
        sys.executable,
        "-m",
        "quoth",
        "watch",
        "-s",
        "home",
        "--cursor",
        "start",
        "--json",
        "--server",
        server.address,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"QUOTH_KEY": key}) as watching:
        first = watching.stdout.readline()
        watching.kill()
    assert json.loads(first)["record_ids"] == [ack.record_id]


def test_a_command_uses_the_server_on_its_folder_until_that_dies(tmp_path, endpoint):
    with ServerProcess(tmp_path / "data", "--embedder", "m", "--embedder-url", endpoint.url) as server:
        assert "device    remote" in quoth("status", "--data", server.folder).stdout
        assert len(endpoint.requests) == 1  # A second server would have tried the model out too.
        server.kill()
        assert quoth("status", "--data", server.folder).returncode == 0
        assert len(endpoint.requests) == 2


def test_common_faults_get_one_line_that_says_what_to_do(server, tmp_path):
    assert_one_line(quoth("status", "--server", f"127.0.0.1:{free_port()}"), "cannot reach", "quoth serve")
    assert_one_line(quoth("status", "--server", server.address, QUOTH_KEY="wrong"), "admin.key")
    assert_one_line(quoth("status", "--server", server.address), "QUOTH_KEY")
    assert_one_line(quoth("serve", "--data", tmp_path / "a", "--listen", server.address), "already in use", "--listen")
    assert_one_line(quoth("recall", "x", "--data", tmp_path / "a"), "no memory")
    assert not (tmp_path / "a").exists()
    assert_one_line(quoth("remember", "x", "--data", SAMPLE), "as a data folder")
    (tmp_path / "model.onnx").touch()
    broken = quoth("serve", "--data", tmp_path / "b", "--listen", "127.0.0.1:0", "--embedder", tmp_path)
    assert_one_line(broken, "cannot load the embedder")
