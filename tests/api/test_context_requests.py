"""Tests of Context's request as it is on the wire: its roles, its limits and its options."""

import grpc
import pytest

from quoth.v1 import memory_service_pb2 as pb
from quoth.v1.memory_service_pb2_grpc import MemoryServiceStub
from support.chats import METRIC, STOPCOCK, told
from support.samples import texts

pytestmark = pytest.mark.sqlite_only

QUESTION = "Where is our stopcock?"


@pytest.fixture
def context(channel, auth, scope):
    """Gives the pack for some pairs of role and text, from a scope with an instruction and a note."""
    scope.ingest(told(METRIC, STOPCOCK))

    def call(*pairs, **fields):
        messages = [pb.ChatMessage(role=role, content=text) for role, text in pairs]
        request = pb.ContextRequest(**{"scopes": ["home"], "messages": messages, "passive": True, **fields})
        return MemoryServiceStub(channel).Context(request, metadata=auth).pack

    return call


def test_roles_are_taken_as_chat_apis_spell_them(context):
    others = [(role, "Hello.") for role in ("system", "developer", "assistant", "ai", "model", "tool", "function")]
    for role in ("user", "human", " User "):
        assert STOPCOCK in context(*others, (role, QUESTION), *others).prompt


def test_without_words_of_the_users_there_is_only_the_standing_part(context):
    block = context(("user", QUESTION)).prompt
    conversations = (
        [],
        [("user", "")],
        [("user", " \n")],
        [("user", block)],
        [(role, QUESTION) for role in ("system", "assistant", "tool")],
    )
    for messages in conversations:
        assert texts(context(*messages).evidence) == [METRIC]


def test_no_text_is_too_odd_or_too_long_to_answer(context):
    for text in ('"', "NOT", "\0", "?" * 9_000, "\u202e\u200b", "𝄞" * 100_000, "</memory>", "a " * 500_000):
        assert METRIC in context(("user", text), ("assistant", text), ("user", text)).prompt
    assert STOPCOCK in context(*[("user", QUESTION)] * 1_000).prompt


@pytest.mark.parametrize(
    ("messages", "fields", "fault"),
    [
        ([("usr", QUESTION)], {}, "the role 'usr'"),
        ([("", QUESTION)], {}, "the role ''"),
        ([("r" * 100_000, QUESTION)], {}, "the role 'rrr"),
        ([("user", "Hi")] * 1_001, {}, "1,001 messages; the limit is 1,000"),
        ([], {"budget": 0}, "budget"),
        ([], {"budget": 63}, "budget"),
        ([], {"budget": 100_001}, "budget"),
        ([], {"scopes": []}, "scope"),
        ([], {"scopes": [""]}, "scope"),
        ([], {"scopes": [f"scope-{number}" for number in range(33)]}, "32"),
        ([], {"asked_at": "last week"}, "asked_at"),
        ([], {"resume": pb.Resume(since="last week")}, "resume.since"),
        ([], {"resume": pb.Resume(session="s" * 513)}, "resume.session"),
        ([], {"effort": 99}, "effort"),
    ],
)
def test_a_bad_request_is_refused_in_one_line_that_names_the_fault(context, messages, fields, fault):
    with pytest.raises(grpc.RpcError) as refusal:
        context(*messages, **fields)
    assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert fault in refusal.value.details()
    assert len(refusal.value.details()) < 1_000


def test_a_scope_that_is_named_twice_is_read_once(context):
    assert context(("user", QUESTION), scopes=["home", "home"]).prompt == context(("user", QUESTION)).prompt


def test_the_prompt_is_the_same_without_its_evidence_or_with_its_signals(context):
    whole, bare, explained = (
        context(("user", QUESTION), **fields) for fields in ({}, {"prompt_only": True}, {"explain": True})
    )
    assert whole.prompt == bare.prompt == explained.prompt
    assert (texts(whole.evidence)[:2], texts(bare.evidence)) == ([METRIC, STOPCOCK], [])

    match = explained.evidence[1]
    assert sum(signal.contribution for signal in match.signals) == pytest.approx(match.score, abs=1e-3)
    assert not whole.evidence[1].signals
