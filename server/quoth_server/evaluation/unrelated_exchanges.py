"""Open each question's conversation with an exchange on another subject, for `quoth eval --after-unrelated`."""

import itertools
import random
from collections.abc import Iterator, Sequence

from quoth_server.domain.errors import invalid_request
from quoth_server.evaluation.datasets import ChatMessage, LabelledScope, Question

_REPLY_CHARACTERS = 300  # A short reply of a few sentences.


def add_unrelated_exchanges(scopes: Sequence[LabelledScope]) -> None:
    """Put another question, and a reply to it, at the start of each question's `before`. Every run picks the same.

    The other question is of the same scope and on other evidence. Failing that, it is of the next scope.
    """
    for number, scope in enumerate(scopes):
        next_scope = scopes[(number + 1) % len(scopes)]
        for question in scope.questions:
            question.before = [*_pick_exchange(question, scope, next_scope), *question.before]


def _pick_exchange(question: Question, scope: LabelledScope, next_scope: LabelledScope) -> list[ChatMessage]:
    said_already = {message["content"] for message in question.conversation}
    for other in _from_random_start(scope.questions, seed=question.text):
        if other.text not in said_already and set(other.evidence).isdisjoint(question.evidence):
            return _to_exchange(other, scope)

    if next_scope is scope:
        raise invalid_request("--after-unrelated needs a second scope, or two questions on different evidence")
    return _to_exchange(next(_from_random_start(next_scope.questions, seed=question.text)), next_scope)


def _from_random_start(questions: Sequence[Question], seed: str) -> Iterator[Question]:
    """Yield every question once, from a random one on, since a set's neighbours are often on one subject."""
    start = random.Random(seed).randrange(len(questions))
    return itertools.chain(questions[start:], questions[:start])


def _to_exchange(question: Question, scope: LabelledScope) -> list[ChatMessage]:
    """Return a question and a reply, which is its answer, or else the start of its evidence."""
    evidence_texts = (record.text for record in scope.records if record.id in question.evidence)
    reply = question.answer or next(evidence_texts, "I don't know.")
    return [
        ChatMessage(role="user", content=question.text),
        ChatMessage(role="assistant", content=reply[:_REPLY_CHARACTERS]),
    ]
