"""The checks on a model's claims. A proposal is written as quote|subject|predicate|value, and then |denied if so."""

from datetime import date

import pytest

from quoth_server.knowledge import predicates
from quoth_server.knowledge.llm.grounding import SUPPORTED_CONFIDENCE, UNSUPPORTED_CONFIDENCE, Proposal, ground_proposal


@pytest.mark.parametrize(
    ("text", "proposed", "expected"),
    [
        ("Hi. Our home is Tromsø now.", "our home is tromsø|Ann|lives_in|TROMSØ", ("", "Tromsø", SUPPORTED_CONFIDENCE)),
        ("I've settled in Oslo.", "I’ve settled in Oslo.|I|lives_in|Oslo", ("", "Oslo", UNSUPPORTED_CONFIDENCE)),
        ("Bob settled in Oslo.", "Bob settled|bob|lives_in|Oslo", ("Bob", "Oslo", UNSUPPORTED_CONFIDENCE)),
        ("I don't live in Oslo.", "in Oslo|I|lives_in|Oslo|denied", ("", "Oslo", SUPPORTED_CONFIDENCE)),
        ("I don't live in Oslo.", "live in Oslo|I|lives_in|Oslo", None),
        ("I live in Oslo.", "I live in Oslo|I|lives_in|Oslo|denied", None),
        ("I live in Oslo.", "I reside in Oslo|I|lives_in|Oslo", None),
        ("I live in Oslo.", "I live in Oslo|I|lives_in|Norway", None),
        ("I live in Oslo.", "I live in Oslo|Bob|lives_in|Oslo", None),
        ("Bob lives in Oslo.", "Bob lives in Oslo|I|lives_in|Oslo", None),
        ("My sister lives in Oslo.", "lives in Oslo|I|lives_in|Oslo", None),
        ("I know that Bob lives in Oslo.", "lives in Oslo|I|lives_in|Oslo", None),
        ("Bob's sister lives in Oslo.", "lives in Oslo|Bob|lives_in|Oslo", None),
        ("Bob met Ann, who works at Orbis.", "works at Orbis|Bob|works_at|Orbis", None),
        ("I'm living in Porto this week.", "living in Porto|I|lives_in|Porto", None),
        ("I lived in Oslo as a child.", "I lived in Oslo|I|lives_in|Oslo", None),
        ("I think Bob lives in Oslo.", "lives in Oslo|I|lives_in|Oslo", None),
        ("She lives in Oslo.", "She lives in Oslo|She|lives_in|Oslo", None),
        ("I wish I lived in Oslo.", "I lived in Oslo|I|lives_in|Oslo", None),
        ("I'm going to live in Oslo.", "live in Oslo|I|lives_in|Oslo", None),
        ("Do I live in Oslo?", "I live in Oslo|I|lives_in|Oslo", None),
        ("I love it.", "I love it|I|likes|it", None),
        ("I fixed the gate a while back.", "I fixed the gate|I|did|fixed the gate", None),
        ("I live in Oslo.", " |I|lives_in|Oslo", None),
    ],
)
def test_a_claim_needs_its_quote_subject_value_polarity_and_modality(text, proposed, expected):
    quote, subject, predicate, value, *denied = proposed.split("|")
    proposal = Proposal(message=1, quote=quote, subject=subject, predicate=predicate, value=value, holds=not denied)

    statement = ground_proposal(proposal, text, speaker="Ann", today=date(2026, 6, 10), predicates=predicates.DEFAULTS)

    if expected is None:
        assert statement is None
    else:
        assert (statement.subject, statement.value, statement.confidence) == expected
