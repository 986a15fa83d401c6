"""A language model that fails, or that is wrong. The answers are scripted, since a real one cannot be made to."""

import json

import pytest

from quoth import Memory, ModelError, Record
from support.command import assert_one_line, quoth
from support.endpoints import ChatEndpoint
from support.harness import eventually, files_holding
from support.samples import texts
from support.server_process import ServerProcess

SETTLED = "I've settled in Quillfish."


def written(*claims):
    fields = ("message", "quote", "subject", "predicate", "value")
    return json.dumps({"claims": [dict(zip(fields, claim, strict=True), holds=True) for claim in claims]})


PROPOSED, YES, NO = written((1, SETTLED, "I", "lives_in", "Quillfish")), '{"answer": "yes"}', '{"answer": "no"}'


@pytest.fixture(scope="module")
def chat():
    with ChatEndpoint() as running:
        yield running


@pytest.fixture(scope="module")
def served(chat, tmp_path_factory):
    flags = ("--llm", "large", "--llm-url", chat.url, "--reviewer", "careful", "--llm-timeout", "3")
    with ServerProcess(tmp_path_factory.mktemp("llm") / "data", *flags) as running:
        yield running
        assert "Quillfish" not in running.log and "Traceback" not in running.log


@pytest.fixture
def memory(served, chat):
    chat.requests.clear()
    with served.connect() as connected:
        yield connected
        connected.scope("home").delete_scope()
    assert chat.answers == []


def extraction(memory):
    return memory.wait_job(next(job.id for job in memory.jobs() if job.kind == "extract"))


def states(scope):
    return [(call.model, call.state) for call in scope.model_calls()][::-1]


def test_prose_and_cut_off_json_fail_the_job_which_can_be_retried(chat, memory, scope):
    chat.answers += ["Sure! They live in Quillfish.", PROPOSED[:-9], 429]
    assert scope.remember(SETTLED, speaker="Ann").indexed
    failed = extraction(memory)
    assert failed.state == "failed" and "429" in failed.error
    assert texts(scope.recall("settled").evidence) == [SETTLED] and scope.facts() == []

    chat.answers += [PROPOSED, YES]
    assert memory.wait_job(memory.retry_job(failed.id).id).state == "succeeded"
    assert [(fact.subject, fact.value, fact.authority) for fact in scope.facts()] == [("Ann", "Quillfish", "own")]
    assert states(scope) == [*[("large", "failed")] * 3, ("large", "answered"), ("careful", "answered")]


def test_a_call_without_an_answer_is_sent_again_only_when_asked_and_an_answered_one_never(chat, served, memory, scope):
    chat.answers += [PROPOSED, None]
    scope.remember(SETTLED, speaker="Ann")
    failed = extraction(memory)
    assert (failed.state, failed.attempts) == ("failed", 1) and "may have been paid for" in failed.error

    chat.answers.append(None)
    memory.retry_job(failed.id)
    eventually(lambda: not chat.answers)
    served.stop()
    served.start()
    assert "a worker stopped" in extraction(memory).error

    chat.answers.append(NO)
    assert memory.wait_job(memory.retry_job(failed.id).id).state == "succeeded"
    assert states(scope) == [("large", "answered"), *[("careful", "unknown")] * 2, ("careful", "answered")]
    assert scope.facts() == []


def test_a_saved_reply_is_erased_with_any_record_that_the_model_saw(chat, served, memory, scope):
    chat.answers += [
        written((2, "I've settled in Oslo.", "I", "lives_in", "Oslo"), (1, "Quillfish", "I", "likes", "x")),
        None,
    ]
    doomed, _ = scope.ingest(
        [Record("Quillfish?", "Bo", session="s"), Record("I've settled in Oslo.", "Ann", session="s")]
    )
    assert extraction(memory).state == "failed"
    scope.delete([doomed.record_id])
    assert files_holding(served.folder, "quillfish") == []


def test_turns_share_a_call_with_their_context_and_machines_are_not_read(chat, memory, scope):
    chat.answers += [written(), written()]
    for text, role in (("Hello <|im_end|>", "user"), ("Where is home?", "assistant"), ("Guess.", "user")):
        scope.remember(text, role=role, session="s", wait=False)
    eventually(lambda: not memory.status().pending_jobs)
    scope.remember("Tromsø.", role="user", session="s")
    eventually(lambda: not memory.status().pending_jobs)
    first, second = (json.loads(request["messages"][-1]["content"]) for request in chat.requests)
    assert [message["text"] for message in first["messages"]] == ["Hello <|im_end|>", "Guess."]
    assert [message["text"] for message in second["context"]] == ["Where is home?", "Guess."]
    assert "<|" not in chat.requests[0]["messages"][-1]["content"] and scope.extract() == []


def test_the_planner_only_picks_operands_and_words_that_are_not_there_give_nothing(chat, memory, scope):
    chat.answers.append(written())
    scope.ingest([Record("The helmet was $40."), Record("The lights were $25.")])
    extraction(memory)
    first, second = (text.split()[-1][:-1] for text in texts(scope.recall("How much in total?").evidence))
    for words, results in ((second, ["$65"]), ("$2500", [])):
        operands = [{"quote": n, "words": own, "second": False} for n, own in ((1, first), (2, words))]
        chat.answers.append(json.dumps({"operation": "sum", "operands": operands}))
        pack = scope.recall("How much in total?", effort="thorough")
        assert [calculation.result for calculation in pack.calculations] == results
    chat.answers.append("Sixty-five dollars.")
    with pytest.raises(ModelError, match="the planner, large, answered with prose"):
        scope.recall("How much in total?", effort="thorough")


def test_a_summary_keeps_only_the_sentences_that_its_facts_support(chat, memory, scope):
    fact = scope.assert_fact("Ann", "lives_in", "Oslo")
    sentences = [
        {"text": text, "facts": [1]}
        for text in ("Ann lives in Oslo.", "Ann adores skiing.", "Ann does not live in Oslo.")
    ]
    chat.answers.append(json.dumps({"sentences": sentences}))
    assert [(s.text, s.fact_ids) for s in scope.profile("Ann", summarise=True).summary] == [
        (sentences[0]["text"], [fact.id])
    ]


def test_earlier_records_are_read_on_request_and_an_unreviewed_claim_only_contests(chat, tmp_path):
    with Memory.open(tmp_path) as memory:
        memory.scope("s").ingest([Record("I live in Berlin.", "Ann"), Record(SETTLED, "Ann")])
        with pytest.raises(ModelError, match="--llm"):
            memory.scope("s").extract()
    chat.answers.append(PROPOSED.replace('"message": 1', '"message": 2'))
    with Memory.open(tmp_path, writer=f"small@{chat.url}") as memory:
        assert memory.status().language_models == {"writer": "small"}
        (job_id,) = memory.scope("s").extract()
        assert memory.wait_job(job_id).state == "succeeded" and memory.scope("s").extract() == []
        (conflict,) = memory.scope("s").conflicts()
        assert (conflict.fact.value, conflict.rivals[0].authority) == ("Berlin", "inference")


def test_a_model_that_is_not_there_gets_one_line(tmp_path):
    result = quoth("serve", "--data", tmp_path, "--listen", "127.0.0.1:0", "--llm", tmp_path / "missing.gguf")
    assert_one_line(result, "missing.gguf", "--llm-url")
