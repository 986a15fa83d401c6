"""Tests that "where did we leave off?" gets the end of the last session, from the records as they now stand."""

from datetime import timedelta

import pytest

from quoth import Record
from quoth.v1 import memory_service_pb2 as pb
from quoth.v1.memory_service_pb2_grpc import MemoryServiceStub
from support.chats import METRIC, chat, quoted, told
from support.samples import MONDAY, assistant, texts, user

QUESTION = "Where did we leave off?"
SHED = ("Help me plan the new shed.", "Start with the base, and then choose the timber.")
PARSER = ("Port the parser to Rust.", "The lexer is done.", "Project Tumbleweed is paused.", "Next is the grammar.")


@pytest.fixture
def record_ids(scope):
    """The ids of the turns of `PARSER`, which is the later of the scope's two sessions."""
    return [ack.record_id for ack in scope.ingest([*chat(1, *PARSER), *chat(0, *SHED)])][: len(PARSER)]


def in_order_said(pack):
    return texts(
        sorted((quote for quote in pack.evidence if quote.reason == "last_session"), key=lambda quote: quote.time)
    )


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "question", [QUESTION, "what were we working on last time", "Let's pick up where we stopped.", "Where were we?"]
)
def test_the_question_gets_the_end_of_the_session_that_was_held_last(scope, record_ids, question):
    pack = scope.context(question)
    assert (pack.need, in_order_said(pack)) == ("last_session", list(PARSER))


@pytest.mark.sqlite_only
def test_the_chat_at_hand_a_greeting_and_a_later_note_are_not_the_last_session(scope, record_ids):
    at_hand = ("Good morning, I hope that you slept well.", "Good morning! What shall we do today?")
    scope.ingest([*chat(2, "Hi", "Hello!"), *chat(3, *at_hand)])
    scope.ingest([Record("The nightly backup finished, and took eleven minutes.", time=MONDAY + timedelta(days=4))])
    scope.put_document("notes/later.md", "# A document that was stored after all of that")
    assert in_order_said(scope.context([user(at_hand[0]), assistant(at_hand[1]), user(QUESTION)])) == list(PARSER)


@pytest.mark.sqlite_only
def test_a_long_last_reply_gives_its_start_and_its_end_beside_the_request(scope):
    reply = f"The lexer is done. {'One more file was moved. ' * 400}Next is the grammar."
    scope.ingest(chat(0, PARSER[0], reply))
    pack = scope.context(QUESTION, 300)
    assert [text in pack.prompt for text in (PARSER[0], "The lexer is done.", "Next is the grammar.")] == [True] * 3
    assert pack.tokens <= 300


@pytest.mark.sqlite_only
def test_an_instruction_of_the_last_session_is_quoted_once(scope):
    scope.ingest(chat(0, METRIC, "Noted.", *SHED))
    pack = scope.context(QUESTION)
    assert (quoted(pack, "instructions"), pack.prompt.count(METRIC)) == ([METRIC], 1)


def test_without_an_earlier_session_the_question_is_told_so_and_a_resume_gets_nothing(scope):
    assert "no earlier session" in scope.prepare_context(QUESTION)
    assert scope.prepare_context(resume=True) == ""


def test_a_resume_gives_nothing_of_a_session_that_ended_before_a_time(channel, auth, record_ids):
    def resumed(since):
        request = pb.ContextRequest(scopes=["home"], resume=pb.Resume(since=since.isoformat()))
        return texts(MemoryServiceStub(channel).Context(request, metadata=auth).pack.evidence)

    assert sorted(resumed(MONDAY + timedelta(days=1))) == sorted(PARSER)
    assert resumed(MONDAY + timedelta(days=2)) == []


def test_only_the_first_scope_of_a_call_is_resumed(memory, record_ids):
    memory.scope("global").ingest(told(METRIC, first_day=5))
    assert in_order_said(memory.context(scopes=["home", "global"], resume=True)) == list(PARSER)
    assert texts(memory.context(scopes=["new-project", "home", "global"], resume=True).evidence) == [METRIC]


def test_a_deleted_turn_is_in_no_later_ending_and_no_ending_is_stored(scope, record_ids):
    assert "Tumbleweed" in scope.prepare_context(resume="day-1")
    scope.delete([record_ids[2]])
    rest = [text for text in PARSER if "Tumbleweed" not in text]
    for pack in (scope.context(QUESTION), scope.context(resume=True), scope.context(resume="day-1")):
        assert in_order_said(pack) == rest
        assert "Tumbleweed" not in pack.prompt
    assert sorted(texts(scope.records())) == sorted([*SHED, *rest])

    scope.delete_session("day-1")
    assert in_order_said(scope.context(QUESTION)) == list(SHED)
