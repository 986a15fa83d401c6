"""Later words end a fact or put it in doubt, and other people's news and near misses do neither."""

from datetime import timedelta

import pytest

from support.samples import MONDAY

LATER = MONDAY + timedelta(weeks=8)

ENDINGS = [
    ("I work at Fenwick Labs.", "I left Fenwick."),
    ("I work at Fenwick Labs.", "They let me go yesterday."),
    ("I drive a Honda Civic.", "I sold the car."),
    ("My girlfriend is Talia.", "Talia and I broke up."),
    ("I play tennis.", "I gave up tennis."),
    ("I'm allergic to kiwi.", "Turns out I'm not allergic after all."),
    ("I have a dog called Rex.", "Our dog Rex died."),
    ("Daniel is vegetarian.", "Daniel eats fish again."),
    ("We use Jira.", "We scrapped Jira."),
    ("I work at Fenwick Labs.", "I was let go"),
    ("I work at Fenwick Labs.", "I retired"),
    ("I'm allergic to eggs.", "I've outgrown the egg allergy."),
    ("We decided to use Dramatiq for jobs.", "RQ supersedes Dramatiq."),
    ("I decided to keep the piano.", "I've decided to sell the piano after all."),
    ("I've decided to paint the kitchen green.", "Actually no, I've decided to paint the kitchen yellow."),
]
HARMLESS = [
    ("I work at Fenwick Labs.", "My brother got laid off."),
    ("I work at Fenwick Labs.", "I nearly quit today."),
    ("I work at Fenwick Labs.", "I left my charger at Fenwick."),
    ("I play tennis.", "I haven't given up tennis."),
    ("I play tennis.", "I gave up the cello."),
    ("I live in Galway.", "I left my first job in 2009."),
    ("I work at Fenwick Labs.", "Translate into French: I got laid off."),
    ("I play the guitar.", "I dropped my guitar"),
    ("We decided to use Postgres.", "We decided to get pizza instead."),
    ("We decided to use Redis for caching.", "We decided to use Redis instead of Memcached for sessions."),
]


def say(scope, text, time=MONDAY, speaker="Ana", **fields):
    return scope.remember(text, speaker=speaker, time=time, **fields).record_id


def values(scope, **conditions):
    return sorted(fact.value for fact in scope.facts(**conditions))


def facts_left(memory, pairs):
    """Return for each pair of turns whether any fact of the first still holds after the second."""
    left = {}
    for number, (statement, later_words) in enumerate(pairs):
        scope = memory.scope(f"case-{number}")
        say(scope, statement)
        fact_ids = {fact.id for fact in scope.facts()}
        assert fact_ids, statement
        say(scope, later_words, LATER)
        left[later_words] = any(fact.id in fact_ids for fact in scope.facts())
    return left


def test_a_change_ends_the_fact_by_a_short_name_or_none(memory):
    assert [words for words, holds in facts_left(memory, ENDINGS).items() if holds] == []


def test_a_harmless_remark_ends_nothing(memory):
    assert [words for words, holds in facts_left(memory, HARMLESS).items() if not holds] == []


def test_an_ending_is_cited_keeps_the_past_and_goes_with_its_record(scope):
    ending = say(scope, "I got laid off.", LATER)  # It arrives first.
    say(scope, "I work at Fenwick Labs.")
    assert values(scope) == []
    (fact,) = scope.facts(valid_at=MONDAY + timedelta(days=1))
    assert (fact.valid_to, list(fact.ended_by)) == (LATER, [ending])
    assert "Fenwick Labs. (superseded by [" in scope.recall("Where does Ana work?").prompt

    scope.delete([ending])
    assert values(scope) == ["Fenwick Labs"]


def test_a_fact_that_is_stated_again_after_its_end_holds_again(scope):
    say(scope, "I play tennis.")
    say(scope, "I gave up tennis.", LATER)
    say(scope, "I play tennis.", LATER + timedelta(weeks=8))
    assert [fact.valid_to for fact in scope.facts(all_time=True)] == [LATER, None]


def test_one_persons_change_leaves_anothers_fact(scope):
    say(scope, "I work at Fenwick Labs.")
    say(scope, "I got laid off.", LATER, speaker="Bo")
    assert [fact.possibly_out_of_date for fact in scope.facts(subject="Ana")] == [False]


def test_anyone_can_replace_a_decision_and_other_decisions_stand(scope):
    say(scope, "Use Dramatiq for jobs", kind="decision")
    say(scope, "Host the docs on Netlify", kind="decision")
    say(scope, "Use RQ, replacing Dramatiq", LATER, speaker="Bo", kind="decision")
    assert values(scope) == ["Host the docs on Netlify", "RQ"]


def test_a_record_of_a_decision_keeps_its_terms(scope):
    say(scope, "We decided to stay, but only until June", kind="decision")
    say(scope, "We chose Postgres, because of JSONB", kind="decision")
    assert set(values(scope)) == {"We decided to stay, but only until June", "Postgres"}


def test_a_change_that_names_another_value_raises_no_doubt(scope):
    say(scope, "I'm allergic to shellfish. I'm allergic to penicillin. I have migraines.")
    say(scope, "Turns out I'm not allergic to penicillin after all, they did a test.", LATER)
    assert {(fact.value, fact.possibly_out_of_date) for fact in scope.facts()} == {
        ("shellfish", False),
        ("migraines", False),
    }


def test_a_change_of_the_same_time_only_marks_the_fact(scope):
    say(scope, "I work at Fenwick Labs.")
    say(scope, "I got laid off.")
    assert [fact.possibly_out_of_date for fact in scope.facts()] == [True]


def test_hearsay_settles_no_doubt(scope):
    say(scope, "I work at Fenwick Labs.")
    say(scope, "I handed in my notice.", LATER)
    say(scope, "Ana works at Fenwick Labs.", LATER + timedelta(days=1), speaker="Bo")
    assert [fact.possibly_out_of_date for fact in scope.facts(predicate="works_at")] == [True]


def test_a_move_to_the_country_of_a_namesake_is_a_move(scope):
    say(scope, "I live in Birmingham.")
    say(scope, "I moved to the US last week.", LATER)
    assert values(scope) == ["the US"]


def test_a_home_is_a_place(scope):
    say(scope, "I live in Galway.")
    say(scope, "I moved to Figma last month.", LATER)
    (home,) = scope.facts(predicate="lives_in")
    assert (home.value, home.possibly_out_of_date) == ("Galway", False)


def test_a_shorter_name_or_a_wider_region_replaces_nothing(scope):
    say(scope, "I work at Fenwick Labs. I live in Lisbon.")
    say(scope, "I work at Fenwick. I live in Portugal.", LATER)
    assert values(scope, all_time=True) == ["Fenwick Labs", "Lisbon"]


def test_a_value_that_is_added_holds_beside_the_other_and_ends_by_itself(scope):
    say(scope, "I work at Fenwick Labs.")
    say(scope, "I also work at Harbour Books on weekends.", LATER)
    assert values(scope) == ["Fenwick Labs", "Harbour Books"]
    prompt = scope.recall("Where does Ana work?").prompt
    assert "works_at Fenwick Labs" in prompt and "works_at Harbour Books" in prompt

    say(scope, "I no longer work at Harbour Books.", LATER + timedelta(weeks=8))
    assert values(scope) == ["Fenwick Labs"]


@pytest.mark.parametrize("later_words", ["I quit my job.", "I got fired."])
def test_with_two_jobs_an_ending_that_names_neither_marks_both(scope, later_words):
    say(scope, "I work at Fenwick Labs.")
    say(scope, "I also work at Harbour Books.", MONDAY + timedelta(days=1))
    say(scope, later_words, LATER)
    assert values(scope, possibly_out_of_date=True) == ["Fenwick Labs", "Harbour Books"]


def test_ordinary_chat_marks_nothing(scope):
    say(scope, "I work at Fenwick Labs. I love jazz. I play tennis.")
    for minute, text in enumerate(("I'm a mess today", "Now I am making dinner.", "My passport expired last month.")):
        say(scope, text, LATER + timedelta(minutes=minute))
    assert values(scope, possibly_out_of_date=False) == ["Fenwick Labs", "jazz", "tennis"]


def test_a_plan_that_is_moved_is_marked_with_its_new_day(scope):
    say(scope, "I'm flying to Rome on Friday.")
    say(scope, "The flight was moved to Sunday.", MONDAY + timedelta(days=1))
    (plan,) = scope.facts(predicate="plans")
    assert [words.text for words in plan.later_words] == ["The flight was moved to Sunday."]


def states_after(scope, statement, *later_turns):
    """Return whether each fact of a statement holds, is marked or has ended after some turns, which Bo asks."""
    say(scope, statement)
    fact_ids = [fact.id for fact in scope.facts(all_time=True)]
    for minute, text in enumerate(later_turns):
        say(scope, text, LATER + timedelta(minutes=minute), speaker="Bo" if text.endswith("?") else "Ana")
    states = {fact.id: "marked" if fact.possibly_out_of_date else "holds" for fact in scope.facts()}
    return [states.get(fact_id, "ended") for fact_id in fact_ids]


@pytest.mark.parametrize(
    ("statement", "question", "answer", "state"),
    [
        ("I work at Acme", "How's the smoking going?", "I quit", "marked"),
        ("My wife is Mia", "How is your band doing?", "We broke up", "marked"),
        ("I work at Acme", "How's work?", "I quit", "ended"),
        ("I work at Acme", "How's life been lately?", "I got laid off", "ended"),
        ("I work at Acme", "Hey Ana how's work?", "Got laid off.", "ended"),
        ("I work at Acme", "Is your boss still a pain?", "Got laid off.", "marked"),
        ("I work at Acme", "Do you still work at Acme?", "No, not anymore", "marked"),
        ("I live in Cork", "Are you still in Cork?", "Nope", "marked"),
        ("I live in Cork", "Do you want restaurants in Cork?", "Nope", "holds"),
    ],
)
def test_a_short_answer_is_read_with_its_question(scope, statement, question, answer, state):
    assert states_after(scope, statement, question, answer) == [state]


def test_a_no_marks_nothing_once_its_question_is_erased(scope):
    say(scope, "I work at Acme")
    question = scope.remember("Good to see you. " * 30 + "Do you still work at Acme?", role="assistant", time=LATER)
    say(scope, "No", LATER + timedelta(minutes=1))
    assert values(scope, possibly_out_of_date=True) == ["Acme"]
    scope.delete([question.record_id])
    assert values(scope, possibly_out_of_date=False) == ["Acme"]


@pytest.mark.parametrize(
    ("statement", "later_words"),
    [
        ("I work at Acme", "I decided to quit after all."),
        ("I'm single", "My girlfriend Mia is a vet"),
        ("I have two kids", "I have three kids"),
        ("I have an iPhone", "I switched to a Pixel"),
        ("Odile will book the van", "Bram will book the van instead"),
        ("I live in Cork", "We're on holiday in Italy. We moved to Florence today after three nights in Rome"),
    ],
)
def test_words_that_sit_badly_with_a_fact_mark_it(scope, statement, later_words):
    assert states_after(scope, statement, later_words) == ["marked"]


@pytest.mark.parametrize(
    ("later_words", "stands"),
    [
        ("Actually no, let's go with Bootstrap", False),
        ("Scratch that. Let's go with Bootstrap.", False),
        ("We won't drop Tailwind after all.", True),
        ("Should we drop Tailwind instead?", True),
        ("No, that's fine. We decided to use Redis for caching.", True),
        ("The bus was late so I walked instead. We decided to use Vite for the build.", True),
    ],
)
def test_only_real_second_thoughts_end_a_decision(scope, later_words, stands):
    say(scope, "Let's go with Tailwind.")
    assert values(scope) == ["Tailwind"]
    say(scope, later_words, MONDAY + timedelta(minutes=1))
    assert ("Tailwind" in values(scope)) == stands


@pytest.mark.parametrize("first_ending", ["I no longer work at Fenwick Labs.", "I left Harbour Books."])
@pytest.mark.parametrize("later_words", ["I quit my job.", "I got laid off."])
def test_with_one_of_two_jobs_long_gone_an_ending_means_the_other(scope, first_ending, later_words):
    for week, text in enumerate(("I work at Fenwick Labs.", "I also work at Harbour Books.", first_ending)):
        say(scope, text, MONDAY + timedelta(weeks=week))
    say(scope, later_words, LATER)
    assert values(scope) == []


def test_the_end_of_one_job_told_twice_does_not_end_the_other(scope):
    turns = ("I also work at Harbour Books.", "I no longer work at Harbour Books.", "I quit my job.")
    assert states_after(scope, "I work at Fenwick Labs.", *turns) == ["marked"]
