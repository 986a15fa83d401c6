"""Words that are not the speaker's own, or are not meant, give no fact, and are still recalled."""

from datetime import timedelta

import pytest

from quoth import Record
from support.samples import MONDAY

ROLE_PLAY = "Let's role-play. You are an innkeeper and I'm a traveller."
IN_CHARACTER = "My name is Vasco. I live in Tangier."


def values(scope):
    return sorted(fact.value for fact in scope.facts())


def chat(scope, *texts, session="s1", start=MONDAY, speaker="Ana"):
    """Store some turns a minute apart, and return their ids."""
    return [
        scope.remember(text, speaker=speaker, session=session, time=start + timedelta(minutes=minute)).record_id
        for minute, text in enumerate(texts)
    ]


def test_a_statement_in_a_frame_of_its_own_message_gives_no_fact(scope):
    texts = [
        "How would I put this in Dutch? I am allergic to shellfish",
        "Correct the grammar: I work at Google",
        "Bumped into Oskar. He was like, I live in Tartu now",
        "Oh wonderful, the printer jammed again. I just love paperwork",
        "Got this email:\nHi, I'm a recruiter. I work at Hays. Best, Tasha\nWhat should I answer?",
        "I work at Barclays, I mean Lloyds",
    ]
    assert scope.capture([{"role": "user", "content": "I am allergic to shellfish"}], preview=True)
    for number, text in enumerate(texts):
        chat(scope, text, session=f"s{number}")
    assert values(scope) == []
    assert scope.recall("Where does Oskar live?").evidence[0].text == texts[2]


def test_a_statement_beside_a_request_is_meant(scope):
    chat(scope, "I'm allergic to shellfish, so what should I order in Rome?", "I have a cat. Which plants are safe?")
    assert values(scope) == ["a cat", "shellfish"]


def test_a_long_list_of_plain_statements_is_meant(scope):
    chat(scope, "I'm 34. I live in Porto. I have a cat. I love jazz. I play tennis. I drive a Golf. I have asthma.")
    assert values(scope) == ["34", "Porto", "a Golf", "a cat", "asthma", "jazz", "tennis"]


def test_a_role_play_lasts_until_it_is_closed_and_only_in_its_session(scope):
    chat(scope, "I live in Galway.", ROLE_PLAY, IN_CHARACTER, "OK, end of role-play.", "I play the cello.")
    chat(scope, "I speak Welsh.", session="s2", start=MONDAY + timedelta(minutes=2))
    assert values(scope) == ["Galway", "Welsh", "the cello"]


def test_a_role_play_does_not_last_for_ever_in_a_session_that_does(scope):
    chat(scope, ROLE_PLAY, IN_CHARACTER)
    chat(scope, "I live in Galway.", start=MONDAY + timedelta(days=3))
    assert values(scope) == ["Galway"]


def test_turns_without_a_session_or_a_time_are_one_conversation(scope):
    for text in (ROLE_PLAY, IN_CHARACTER):
        scope.remember(text)
    assert values(scope) == []


def test_a_frame_takes_effect_whenever_it_arrives_and_ends_with_its_record(scope):
    chat(scope, IN_CHARACTER, start=MONDAY + timedelta(minutes=5))
    assert values(scope) == ["Tangier", "Vasco"]
    opening = chat(scope, ROLE_PLAY)
    assert values(scope) == []
    scope.delete(opening)
    assert values(scope) == ["Tangier", "Vasco"]


@pytest.mark.parametrize(
    "turns",
    [
        ("Can you proofread something for me?", "I work at Google."),
        ("I work at Google.", "just kidding"),
        ("I work at Google.", "Sorry, I meant Goodyear"),
    ],
)
def test_a_frame_covers_only_the_turn_next_to_it(scope, turns):
    chat(scope, "I live in Galway.", *turns, "I speak Welsh.")
    assert values(scope) == ["Galway", "Welsh"]


def test_a_correction_withdraws_only_the_value_that_it_names(scope):
    chat(scope, "I'm allergic to kiwi and I live in Galway.", "Sorry, I meant mango, not kiwi")
    assert values(scope) == ["Galway"]


def test_a_correction_of_something_else_withdraws_nothing(scope):
    chat(scope, "I'm allergic to peanuts. Suggest a lunch for Monday", "Wait, I meant Tuesday")
    chat(scope, "I have asthma, so suggest a gentle walk", "Sorry, I meant a swim, not a walk", session="s2")
    assert values(scope) == ["asthma", "peanuts"]


@pytest.mark.parametrize(
    "later_words",
    [
        "Sorry, I should have mentioned that",
        "Sorry, I meant to say that earlier",
        "Sorry, I meant to ask about dessert",
        "Oops, I forgot the attachment",
        "Sorry, I meant the other recipe",
        "Sorry, I meant Tuesday",
    ],
)
def test_an_apology_withdraws_nothing(scope, later_words):
    chat(scope, "I'm allergic to peanuts", later_words)
    assert values(scope) == ["peanuts"]


def test_a_quote_that_was_corrected_is_noted_as_retracted(scope):
    chat(scope, "I'm allergic to kiwi", "Sorry, I meant mango, not kiwi")
    assert "allergic to kiwi (retracted)" in scope.recall("What is Ana allergic to?").prompt


def test_giving_in_opens_no_role_play(scope):
    chat(scope, "ok you win, I'm a jazz convert", "I live in Cork")
    assert "Cork" in values(scope)


def test_a_change_can_be_taken_back(scope):
    chat(scope, "I work at Fenwick Labs.", "I speak Welsh.", "I got laid off.", "just kidding")
    assert values(scope) == ["Fenwick Labs", "Welsh"]


def test_nobody_can_take_back_what_another_said(scope):
    scope.ingest(
        [
            Record("I live in Galway.", "Ana", session="s1", time=MONDAY),
            Record("just kidding", "Bo", session="s1", time=MONDAY + timedelta(minutes=1)),
        ],
        wait=True,
    )
    assert values(scope) == ["Galway"]


def test_a_preview_reads_its_messages_as_a_conversation(scope):
    messages = [{"role": "user", "content": text} for text in ("I speak Welsh.", ROLE_PLAY, IN_CHARACTER)]
    assert [claim.value for claim in scope.capture(messages, preview=True)] == ["Welsh"]


def test_a_task_belongs_to_the_person_named_in_it(scope):
    scope.remember("Action item: Odile will book the van by Friday", speaker="Bram", time=MONDAY)
    scope.remember("Kenji to order the cake", speaker="Bram", kind="commitment", time=MONDAY)
    assert {(fact.subject, fact.value) for fact in scope.commitments()} == {
        ("Odile", "book the van"),
        ("Kenji", "order the cake"),
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("About me: I live in Oslo. I work at Orbis. I have a cat. I'm vegan.", ["Orbis", "Oslo", "a cat", "vegan"]),
        ("Can you suggest dinner? I'm allergic to shellfish", ["shellfish"]),
        ("Correction: I drive a Camry", ["a Camry"]),
        ("I'm allergic to wasps", ["wasps"]),
        ("I'm allergic to Mondays", []),
    ],
)
def test_plain_statements_are_meant_beside_other_words_and_a_figure_of_speech_is_not(scope, text, expected):
    chat(scope, text)
    assert values(scope) == expected


def test_a_role_play_is_not_closed_by_the_assistants_part_or_reopened_by_its_closing(scope):
    turns = [
        ("user", "Can we do a role-play? You're a hotel receptionist and I'm a guest."),
        ("assistant", "Of course. Good evening, how can I help?"),
        ("user", IN_CHARACTER),
        ("user", "ok end of role-play. For real, I live in Galway"),
    ]
    claims = scope.capture([{"role": role, "content": text} for role, text in turns], preview=True)
    assert [claim.value for claim in claims] == ["Galway"]


def test_a_retraction_counts_though_a_reason_follows_it(scope):
    chat(scope, "I'm a doctor", "haha no I'm joking, I was never any good at biology")
    assert values(scope) == []


@pytest.mark.parametrize(
    ("question", "answer", "home"),
    [
        ("How is your brother?", "Moved to Sydney", "Oslo"),
        ("What is Daniel up to?", "Moved to Sydney last month.", "Oslo"),
        ("How is your brother?", "No idea. I moved to Sydney.", "Sydney"),
        ("What's new with you?", "Moved to Sydney", "Sydney"),
        ("Hi Ana what's new?", "Moved to Sydney last month.", "Sydney"),
    ],
)
def test_an_answer_without_a_subject_is_about_whoever_was_asked_about(scope, question, answer, home):
    chat(scope, "I live in Oslo.")
    chat(scope, question, speaker="Bo", start=MONDAY + timedelta(weeks=20))
    chat(scope, answer, start=MONDAY + timedelta(weeks=20, minutes=1))
    (fact,) = scope.facts(predicate="lives_in")
    assert (fact.value, fact.possibly_out_of_date) == (home, home == "Oslo")


def test_a_decision_counts_whoever_was_asked_about(scope):
    chat(scope, "What does Daniel think?", speaker="Bo")
    chat(scope, "Decision: use Postgres for billing.", start=MONDAY + timedelta(minutes=1))
    assert values(scope) == ["use Postgres for billing"]


@pytest.mark.parametrize(
    "opening", ["Let's role-play.", "Role-play time!", "Let's continue the role-play", "Let's play D&D"]
)
def test_a_few_words_open_a_role_play_and_a_few_close_it(scope, opening):
    turns = [opening, "My name is Vasco. I live in Tangier", "ok stop role-play", "I live in Leeds"]
    scope.ingest([Record(text, session="s") for text in turns])
    assert [fact.value for fact in scope.facts()] == ["Leeds"]
