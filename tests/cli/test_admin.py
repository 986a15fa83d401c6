"""The operator's commands: backup, restore, move, replicas, verify, doctor and quotas."""

import contextlib
import json
import shutil
import sqlite3
import threading
from types import SimpleNamespace

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from quoth import AckStatus, AuthenticationError, Memory, QuotaExceededError, QuothError, Record, UnavailableError
from quoth_server.admin import backup, doctor, verify
from quoth_server.domain.errors import ServiceError
from support.command import assert_one_line, quoth
from support.endpoints import ChatEndpoint
from support.harness import eventually
from support.postgres import Postgres
from support.samples import MONDAY, PUMP, filler, texts
from support.server_process import ServerProcess

QUESTIONS = ("Where does Ann live?", "which things were repainted", "ladder")


def ignore_progress(*_):
    pass


def recall_prompts(memory):
    return [memory.scope("home").recall(question, reinforce=False).prompt for question in QUESTIONS]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A data `folder` with 31 records, an erased record and a deleted scope, and the `prompts` that it recalls."""
    folder = tmp_path_factory.mktemp("original")
    with Memory.open(folder) as memory:
        scope = memory.scope("home")
        scope.ingest(filler(30))
        scope.remember("I live in Oslo.", speaker="Ann")
        scope.delete([scope.remember("Gone.", external_id="gone").record_id])
        memory.scope("last").remember("Its id must not be used again.")
        memory.scope("last").delete_scope()
        return SimpleNamespace(folder=folder, prompts=recall_prompts(memory))


@pytest.fixture
def folder(original, tmp_path):
    """A copy of the original data folder, which the test may change."""
    return shutil.copytree(original.folder, tmp_path / "data")


def run_sql(folder, script):
    with contextlib.closing(sqlite3.connect(folder / "quoth.db")) as connection:
        connection.executescript(script)


def test_a_backup_taken_during_writes_is_whole_and_restores_with_its_keys(original, folder, tmp_path):
    with Memory.open(folder) as memory:
        key = memory.create_key().secret
        stop = threading.Event()

        def write():
            while not stop.is_set():
                memory.scope("busy").remember("More.", wait=False)

        writer = threading.Thread(target=write)
        writer.start()
        result = quoth("backup", tmp_path / "copy.db", "--data", folder)
        stop.set()
        writer.join()
    assert result.stdout.startswith("Backed up")
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0

    assert quoth("restore", tmp_path / "copy.db", "--data", tmp_path / "new").returncode == 0
    assert verify.verify(tmp_path / "new", {}, sample_size=10, rebuild=False, progress=ignore_progress).problems == []
    with Memory.open(tmp_path / "new") as memory, Memory.connect(memory._connection.address, key) as with_old_key:
        assert recall_prompts(with_old_key) == original.prompts


def test_a_backup_or_restore_never_overwrites_and_a_newer_or_damaged_file_is_refused(folder, tmp_path):
    file = tmp_path / "kept/quoth.db"
    new_folder = tmp_path / "new"
    file.parent.mkdir()
    backup.backup(folder, {}, file, ignore_progress)
    with pytest.raises(ServiceError, match="exists"):
        backup.backup(folder, {}, file, ignore_progress)
    with pytest.raises(ServiceError, match="already holds"):
        backup.restore(folder, {}, file, ignore_progress)

    run_sql(file.parent, "UPDATE alembic_version SET version_num = '9999'")
    before = file.read_bytes()
    with pytest.raises(ServiceError, match="newer release"):
        backup.restore(new_folder, {}, file, ignore_progress)
    assert file.read_bytes() == before

    for content in (before[: len(before) // 2], b"", b'{"format": "quoth-export"}'):
        file.write_bytes(content)
        with pytest.raises(ServiceError, match="not a whole file"):
            backup.restore(new_folder, {}, file, ignore_progress)
    assert list(new_folder.iterdir()) == []


def test_a_folder_moves_to_postgresql_with_the_same_packs_and_comes_back_by_a_backup(
    original, folder, postgres, tmp_path
):
    url = postgres.new_database()
    key = (folder / "admin.key").read_text()
    with pytest.raises(QuothError, match="quoth move"):
        Memory.open(folder, database=url)
    with Memory.open(folder), pytest.raises(ServiceError, match=r"has .* open"):
        backup.move(folder, {"database": url}, ignore_progress)

    assert quoth("move", "--data", folder, "--database", url).stdout.startswith("Moved 31 records")
    with pytest.raises(UnavailableError, match=r"is in postgresql://127\.0\.0\.1"):
        Memory.open(folder)
    with Memory.open(folder, database=url) as memory:
        assert recall_prompts(memory) == original.prompts
        assert (folder / "admin.key").read_text() == key
        assert memory.scope("home").remember("Gone.", external_id="gone").status is AckStatus.ERASED
        memory.scope("next").remember("New.")
    assert postgres.sql(url, "SELECT id FROM scopes WHERE name = 'next'") == "3"
    verified = verify.verify(folder, {"database": url}, sample_size=10, rebuild=True, progress=ignore_progress)
    assert verified.problems == []

    assert backup.backup(folder, {"database": url}, tmp_path / "copy.db", ignore_progress) == 32
    with pytest.raises(ServiceError, match="already holds"):
        backup.restore(tmp_path / "a", {"database": url}, tmp_path / "copy.db", ignore_progress)
    assert backup.restore(tmp_path / "b", {}, tmp_path / "copy.db", ignore_progress) == 32


def test_a_wrong_database_is_named_without_its_password(postgres, tmp_path):
    for url, cause in (
        (f"{postgres.url}/missing".replace("quoth@", "quoth:hunter2@"), "missing"),
        ("hunter2", "URL"),
        (f"{postgres.url}/x".replace("quoth@", "quoth:/hunter2@"), "%2F"),
    ):
        with pytest.raises(QuothError, match=cause) as refusal:
            Memory.open(tmp_path, database=url)
        assert "hunter2" not in str(refusal.value)


def test_replicas_share_one_memory_a_worker_does_their_jobs_and_readiness_follows_the_database(tmp_path):
    flags = ("--role", "api", "--http", "127.0.0.1:0", "--log-format", "json", "--log-calls")
    with (
        Postgres() as postgres,
        ServerProcess(tmp_path / "a", *flags, postgres=postgres) as replica,
        replica.connect() as first,
    ):
        ack = first.scope("s").remember("I live in Quillfish.", wait=False)
        assert first.job(ack.job_id).state == "queued"
        with ServerProcess(tmp_path / "w", "--role", "worker", database=replica.database, forked=False):
            assert first.wait_job(ack.job_id).state == "succeeded"
            assert not (tmp_path / "w/admin.key").exists()

        key = first.create_key(permissions=["read"])
        with (
            Memory.open(tmp_path / "b", database=replica.database, role="api") as second,
            Memory.connect(second._connection.address, key.secret) as reader,
        ):
            assert reader.scope("s").recall("where do I live?", min_revisions={"s": ack.revision}).facts
            first.scope("s").delete([ack.record_id])
            assert reader.scope("s").recall("Quillfish").prompt == ""
            assert replica.holding("quillfish") == []
            first.revoke_key(key.id)
            with pytest.raises(AuthenticationError):
                reader.status()

        response = httpx.post(f"{replica.url}/quoth.v1.AdminService/GetStatus", headers={"X-Request-Id": "mine-1"})
        log_entries = map(json.loads, replica.log.splitlines())
        [entry] = [entry for entry in log_entries if entry.get("request_id") == "mine-1"]
        assert response.headers["x-request-id"] == "mine-1"
        assert entry["method"] == "GetStatus"
        assert entry["outcome"] == "BAD_KEY"

        families = text_string_to_metric_families(httpx.get(f"{replica.url}/metrics").text)
        samples = {}
        for family in families:
            for sample in family.samples:
                samples[sample.name, *sample.labels.values()] = sample.value
        assert samples["quoth_calls_total", "Write", "OK"] == samples["quoth_database_up",] == 1

        with grpc.insecure_channel(replica.address) as channel:

            def is_serving(service):
                answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
                return answer.status == answer.SERVING

            postgres.crash()
            assert [httpx.get(replica.url + path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
            eventually(lambda: is_serving("liveness") and not is_serving(""))
            postgres.start()
            eventually(lambda: is_serving("") and httpx.get(f"{replica.url}/readyz").is_success)
        assert first.scope("s").remember("Back.", wait=False).status is AckStatus.STORED


def test_verify_finds_planted_damage_and_rebuild_mends_it(original, folder):
    run_sql(
        folder,
        """UPDATE vectors SET data = (SELECT data FROM vectors WHERE scope_id = 1 AND seq = 31) WHERE seq = 2;
        DELETE FROM vectors WHERE seq = 3; UPDATE scopes SET record_count = 7; DELETE FROM changes WHERE revision = 2;
        DELETE FROM claims;""",
    )

    result = quoth("verify", "--data", folder)
    assert result.returncode == 1
    for fault in ("wrong totals", "gap in their log", "outlive their source", "no vectors", "1 of 30 sampled"):
        assert fault in result.stdout

    assert verify.verify(folder, {}, sample_size=200, rebuild=True, progress=ignore_progress) == (1, 31, 31, [])
    with Memory.open(folder) as memory:
        assert [fact.value for fact in memory.scope("home").facts()] == ["Oslo"]
        assert texts(memory.scope("home").recall("ladder was moved upstairs").evidence)[0] == filler(2)[1].text


def test_a_rebuild_leaves_the_summaries_to_be_written_again(tmp_path):
    with Memory.open(tmp_path) as memory:
        memory.scope("s").ingest(map(Record, PUMP))
        (before,) = memory.scope("s").consolidate().summaries
    assert verify.verify(tmp_path, {}, sample_size=1, rebuild=True, progress=ignore_progress).problems == []
    with Memory.open(tmp_path) as memory:
        assert not list(memory.scope("s").summaries())
        assert memory.scope("s").consolidate().summaries[0].lines == before.lines


def test_doctor_writes_and_recalls_a_marker_record_and_makes_no_paid_call(folder, endpoint, tmp_path):
    with ChatEndpoint() as chat:
        result = quoth("doctor", "--data", folder, "--json", QUOTH_LLM="large", QUOTH_LLM_URL=chat.url)
    findings = {finding["check"]: finding for finding in map(json.loads, result.stdout.splitlines())}
    assert result.returncode == 0
    assert chat.requests == []
    assert [findings[check]["result"] for check in ("database", "embedder", "marker", "language model")] == ["ok"] * 4
    assert "recalled" in findings["marker"]["detail"]

    Memory.open(tmp_path / "remote", **endpoint.settings).close()
    endpoint.requests.clear()
    remote_findings = []
    doctor.run_checks(tmp_path / "remote", {}, remote_findings.append)
    assert endpoint.requests == []
    assert remote_findings[-1] == ("marker", "ok", "written, found by its words and erased")

    missing_findings = []
    doctor.run_checks(tmp_path / "missing", {}, missing_findings.append)
    assert [finding.check for finding in missing_findings if finding.result == "failed"] == ["paths", "database"]


def test_spend_is_priced_and_past_its_quota_jobs_wait_without_a_call(tmp_path, endpoint):
    with ChatEndpoint() as chat:
        settings = {"llm": "large", "llm_url": chat.url, "prices": ["large=2,10"], **endpoint.settings}
        with Memory.open(tmp_path, **settings) as memory:
            scope = memory.scope("s")
            chat.answers = ['{"sentences": []}', '{"claims": []}']
            memory.set_quotas(daily_spend=0.002)
            scope.assert_fact("Ann", "drives", "a van")
            scope.profile("Ann", summarise=True)
            cost_by_role = {usage.role: usage.cost for usage in memory.usage()}
            assert cost_by_role["summariser"] == pytest.approx(0.003)
            with pytest.raises(QuotaExceededError, match="midnight") as refusal:
                scope.profile("Ann", summarise=True)
            assert 0 < refusal.value.retry_after <= 86_400

            scope.remember("Hello.")
            job = eventually(lambda: next((job for job in memory.jobs() if job.error), None))
            assert job.state == "queued"
            assert job.attempts == 0
            assert len(chat.requests) == 1
            memory.set_quotas(daily_spend=None)
            assert memory.wait_job(job.id).state == "succeeded"


def test_the_commands_set_quotas_and_show_usage_and_retention(server, key):
    def run(*arguments, secret=key):
        return quoth(*arguments, "--server", server.address, QUOTH_KEY=secret)

    with server.connect(key=key) as memory:
        memory.scope("default").remember("Old.", time=MONDAY.replace(year=2020))
        tenant = memory.status().key.tenant

    assert run("quotas", "set", "records=5", "--tenant", tenant, secret=server.key).stdout == "records=5\n"
    assert_one_line(run("quotas", "set", "record=5"), "records=100000")
    assert run("usage", "--by", "role").stdout.split()[-5:] == ["embedder", "1", "1", "0", "unpriced"]
    assert run("retention", "30", "--preview").stdout.startswith("It would erase 1 record from before")
