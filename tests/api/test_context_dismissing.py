"""Tests of listing and dismissing instructions and pins, and of what else takes one out of a block."""

import io
from datetime import timedelta

import pytest

from quoth import NotFoundError
from support.chats import ALLERGY, METRIC, SATAY, STOPCOCK, quoted, told
from support.samples import MONDAY, texts

EMOJIS = "Never use emojis in your replies."
IMPERIAL = "From now on, always answer in imperial units."


def in_every_block(scope):
    """Return the quotes in the block for a "thanks", which are also those that the scope lists."""
    in_block = texts(scope.context("thanks!").evidence)
    assert in_block == texts(scope.instructions())
    return in_block


def test_the_list_has_the_instructions_oldest_first_and_then_the_pins(scope):
    pin = scope.remember(STOPCOCK, time=MONDAY - timedelta(days=9)).record_id
    scope.pin(pin)
    later, _, earlier, _ = scope.ingest([*told(EMOJIS, first_day=1, speaker="Ann"), *told(METRIC, speaker="Ann")])
    assert [(item.text, item.record_id, item.speaker, item.time, item.pinned) for item in scope.instructions()] == [
        (METRIC, earlier.record_id, "Ann", MONDAY, False),
        (EMOJIS, later.record_id, "Ann", MONDAY + timedelta(days=1), False),
        (STOPCOCK, pin, None, MONDAY - timedelta(days=9), True),
    ]


def test_one_instruction_of_a_message_is_dismissed_and_can_still_be_recalled(scope):
    scope.ingest(told(f"{METRIC} {EMOJIS}"))
    metric, _ = scope.instructions()
    for _ in range(2):
        scope.dismiss_instruction(metric)
        assert in_every_block(scope) == [EMOJIS]
    assert METRIC in scope.recall("metric units").prompt

    scope.dismiss_instruction(metric, undo=True)
    assert in_every_block(scope) == [METRIC, EMOJIS]


def test_dismissing_a_pin_unpins_its_record(scope):
    scope.pin(scope.remember(STOPCOCK).record_id)
    (pin,) = scope.instructions()
    scope.dismiss_instruction(pin)
    assert in_every_block(scope) == list(scope.records(pinned=True)) == []

    scope.dismiss_instruction(pin, undo=True)
    assert in_every_block(scope) == [STOPCOCK]


def test_a_dismissal_brings_no_replaced_instruction_back_and_yields_to_saying_it_again(scope):
    scope.ingest(told(METRIC, IMPERIAL))
    scope.dismiss_instruction(*scope.instructions())
    assert in_every_block(scope) == []

    scope.ingest(told(IMPERIAL, first_day=2))
    assert in_every_block(scope) == [IMPERIAL]


def test_an_id_that_names_no_sentence_of_this_scope_is_not_found(memory, scope):
    scope.ingest(told(METRIC))
    memory.scope("work").ingest(told(METRIC))
    (listed,) = scope.instructions()
    record_id = listed.record_id
    for wrong_id in (
        "",
        ":",
        "0" * 28,
        f"{record_id}:",
        f"{record_id}:3",
        f"{record_id}:-1",
        f"{record_id}:{'9' * 99}",
    ):
        with pytest.raises(NotFoundError):
            scope.dismiss_instruction(wrong_id)
    for other_scope in ("work", "never-written"):
        with pytest.raises(NotFoundError):
            memory.scope(other_scope).dismiss_instruction(listed)
    assert in_every_block(scope) == in_every_block(memory.scope("work")) == [METRIC]


def test_an_export_keeps_instructions_constraints_pins_and_dismissals(server, new_tenant, scope):
    scope.ingest(told(METRIC, f"{EMOJIS} Please call me Sam.", IMPERIAL, ALLERGY, speaker="Ann"))
    scope.pin(scope.remember(STOPCOCK).record_id)
    dismissed = next(item for item in scope.instructions() if item.text == EMOJIS)
    scope.dismiss_instruction(dismissed)
    file = io.BytesIO()
    scope.export(file)
    file.seek(0)

    with server.connect(key=new_tenant()) as other:
        copy = other.scope("home")
        copy.restore(file)
        assert in_every_block(copy) == ["Please call me Sam.", IMPERIAL, STOPCOCK]
        assert copy.instructions() == scope.instructions()
        assert quoted(copy.context(SATAY), "constraints") == [ALLERGY]

        copy.dismiss_instruction(dismissed, undo=True)
        assert EMOJIS in in_every_block(copy)
    assert EMOJIS not in in_every_block(scope)


def test_a_record_that_the_caller_archives_or_marks_stale_leaves_the_block(scope):
    archived, _, stale, _, allergy, _ = (ack.record_id for ack in scope.ingest(told(METRIC, EMOJIS, ALLERGY)))
    scope.archive([archived, allergy])
    scope.feedback("emojis", stale=stale)
    assert in_every_block(scope) == []
    assert ALLERGY not in scope.prepare_context(SATAY)

    with_archive = scope.context(SATAY, include_archived=True)
    assert (quoted(with_archive, "instructions"), quoted(with_archive, "constraints")) == ([METRIC], [ALLERGY])


def test_forgetting_spares_instructions_and_constraints(scope):
    wheelchair = "Stairs are impossible in my wheelchair."
    peanuts = "Peanuts make my throat swell up."
    scope.ingest(told(METRIC, EMOJIS, wheelchair, peanuts, STOPCOCK))
    scope.forget(dry_run=False, as_of=MONDAY.replace(year=2100))
    assert STOPCOCK in texts(scope.records(archived=True))

    assert in_every_block(scope) == [METRIC, EMOJIS]
    assert peanuts in quoted(scope.context(SATAY), "constraints")
    assert wheelchair in quoted(scope.context("Find me a hotel in Rome."), "constraints")
