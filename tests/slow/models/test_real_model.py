"""A real GGUF, too small to be right often, so these check that the schema holds it and that its calls are counted."""

import contextlib
import json
import subprocess

import httpx
import pytest

from quoth import Memory, ModelError, Record
from support.gguf_model import converted
from support.harness import PUMP, ROOT, ChatEndpoint, eventually, free_port, program

TEXT = "I've settled in Bergen for good."


@pytest.fixture(params=["in process", "llama-server"])
def settings(request):
    if request.param == "in process":
        yield {"llm": str(converted())}
        return
    port, server = free_port(), program("llama-server", ROOT / ".tools/llama/bin")
    command = [server, "-m", converted(), "--host", "127.0.0.1", "--port", str(port), "-c", "4096", "-t", "1"]

    def ready():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(ready)
            yield {"llm": "smol", "llm_url": f"http://127.0.0.1:{port}/v1"}
        finally:
            process.kill()


def test_each_role_answers_within_its_schema_and_its_tokens_are_counted(settings, tmp_path):
    with Memory.open(tmp_path, llm_importance=True, llm_timeout=600, **settings) as memory:
        scope = memory.scope("s")
        ack = scope.remember(TEXT, speaker="Ann")
        job = memory.wait_job(next(job.id for job in memory.jobs() if job.kind == "extract"))
        assert (job.state, job.attempts) == ("succeeded", 1), job.error
        *_, call = scope.model_calls()
        assert (call.role, call.state, call.model) == ("writer", "answered", memory.status().language_models["writer"])
        assert call.prompt_tokens > 200 > call.completion_tokens > 3
        assert scope.inspect(ack.record_id).importance_from == call.model

        fact = scope.assert_fact("Ann", "drives", "a van")
        assert all(fact.id in sentence.fact_ids for sentence in scope.profile("Ann", summarise=True).summary)
        assert scope.recall("How many homes?", effort="thorough").evidence[0].text == TEXT
        assert [(call.role, call.state) for call in scope.model_calls()][:2] == [
            ("planner", "answered"),
            ("summariser", "answered"),
        ]


def test_a_real_reviewer_gives_its_verdict_on_a_doubtful_claim(tmp_path):
    """The writer is scripted, since a model this small seldom proposes a claim that passes the checks."""
    claim = {"message": 1, "quote": TEXT, "subject": "I", "predicate": "lives_in", "value": "Bergen", "holds": True}
    with ChatEndpoint() as chat, Memory.open(tmp_path, writer=f"w@{chat.url}", reviewer=str(converted())) as memory:
        chat.answers.append(json.dumps({"claims": [claim]}))
        scope = memory.scope("s")
        scope.remember(TEXT, speaker="Ann")
        assert memory.wait_job(next(job.id for job in memory.jobs() if job.kind == "extract")).state == "succeeded"
        verdict, _ = scope.model_calls()
        assert (verdict.role, verdict.state) == ("reviewer", "answered") and 0 < verdict.completion_tokens < 40
        assert all(fact.authority == "own" for fact in scope.facts())  # Approved or dropped, never left an inference.


def test_a_real_model_is_asked_for_a_summary(tmp_path):
    with Memory.open(tmp_path / "summed", summariser=str(converted())) as memory:
        scope = memory.scope("s")
        ids = {ack.record_id for ack in scope.ingest(map(Record, PUMP[:3]))}
        (summary,), (call,) = scope.consolidate().summaries, scope.model_calls()
        assert (call.role, call.state) == ("summariser", "answered")
        assert all(ids.issuperset(line.record_ids) for line in summary.lines)


def test_a_file_that_is_not_a_whole_model_is_named(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    with pytest.raises(ModelError, match=r"cut\.gguf.*whole GGUF"):
        Memory.open(tmp_path / "data", llm=str(tmp_path / "cut.gguf"))
