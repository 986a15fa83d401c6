"""The rules that find statements in a text, and the modality of a clause."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth_server.domain.claims import FactKind
from quoth_server.knowledge.rules import Modality, extract_statements, modality_of
from support.statements import TODAY, describe, table

STATED = table("""
    I live in Tartu. => lives_in Tartu
    i live in tartu => lives_in tartu
    By the way, I’m based in São Paulo these days. => lives_in São Paulo
    We moved to Ghent last week. => lives_in Ghent @2026-06-01 to 06-07
    Last March, I moved from Leeds to The Hague. => lives_in The Hague @2026-03
    I've lived in Cork since 2019. => lives_in Cork @2019
    I live in Tartu, so what should I wear in April? => lives_in Tartu
    I live in Tartu and work at Halden Labs. => lives_in Tartu; works_at Halden Labs
    I love chess but I hate poker. => likes chess; dislikes poker
    Actually I now work for Nortek. => works_at Nortek
    I just started working at Nortek. => works_at Nortek
    I'm a night nurse at Mercy Hospital. => works_at Mercy Hospital; works_as night nurse
    I work as a surveyor. => works_as surveyor
    Hi, my name is Ines Duarte and I'm 41 years old. => name Ines Duarte; age 41
    My birthday is on 3 May. => birthday 3 May
    I'm originally from Ghana. => comes_from Ghana
    I really enjoy fencing. => likes fencing
    I like figs, plums and pears. => likes figs; likes plums; likes pears
    I love fish and chips. => likes fish and chips
    I don't like olives. => dislikes olives
    I prefer tea to coffee. => prefers tea to coffee
    My favourite colour is teal. => favorite_color teal
    My favorite board game is Azul. => favorite_board_game Azul
    I own an orchard. => owns an orchard
    We have two cats and a dog. => has_pet a dog; has_pet two cats
    I have a dog named Biscuit. => has_pet a dog; pet_name Biscuit
    I'm allergic to walnuts and kiwi. => allergic_to walnuts; allergic_to kiwi
    im vegan => diet vegan
    I had lunch with my wife Dana. => married_to Dana
    My mum's name is Ruth. => mother Ruth
    I'm studying geology at Leiden University. => studies geology; studies_at Leiden University
    I speak Welsh and French. => speaks Welsh; speaks French
    I drive a green Skoda. => drives a green Skoda
    I use Inkscape for posters. => uses Inkscape
    I no longer enjoy fencing. => not likes fencing
    I don't like olives any more. => not likes olives
    I don’t work at Nortek anymore. => not works_at Nortek
    I used to live in Tartu, but now I live in Ghent. => not lives_in Tartu; lives_in Ghent
    I quit my job at Nortek yesterday. => not works_at Nortek @2026-06-09
    I quit my job. => not works_at
    I sold my orchard. => not owns orchard
    I sold my Skoda. => not owns Skoda; not drives Skoda
    I sold my car yesterday. => not owns car @2026-06-09; not drives @2026-06-09
    I don't love fencing anymore. => not likes fencing
    I'm no longer vegan. => not diet vegan
    Payroll uses Kafka. => Payroll: uses Kafka
    Payroll dropped Kafka. => Payroll: not uses Kafka
    Checkout switched from Kafka to Pulsar. => Checkout: uses Pulsar; Checkout: not uses Kafka
    Gate 7 is shut. Gate 8 is open. => Gate 7: status shut; Gate 8: status open
    Project Marlin is paused. => Project Marlin: status paused
    Tomas lives in Bergen and works at Nortek. => Tomas: lives_in Bergen; Tomas: works_at Nortek
    Tomas moved to Riga in 2024. => Tomas: lives_in Riga @2024
    We decided to keep the old boiler. => decided keep the old boiler
    We decided to launch next week. => decided launch next week
    We're going with the oak panels. => decided the oak panels
    Decision: invoices go out monthly. => decided invoices go out monthly
    I'll send the drawings by Friday. => will send the drawings due 2026-06-12
    I'll paint the gate tomorrow. => will paint the gate due 2026-06-11
    I promise to water the ferns. => will water the ferns
    TODO: renew the permit => will renew the permit
    To reset the alarm, hold the grey key. => procedure To reset the alarm, hold the grey key
    Handoff: tests pass. The docs are left. => handoff tests pass. The docs are left
    Oiled the hinges yesterday. => did Oiled the hinges @2026-06-09
    Yesterday we planted six birches. => did planted six birches @2026-06-09
    i moved to madrid last month => lives_in madrid @2026-05
    Dr. Holt works at Nortek. => Dr. Holt: works_at Nortek
    As a pastry chef at Lumen, I am busy. => works_at Lumen; works_as pastry chef
    Hi, I'm Ines. => name Ines
    My favorite color is red. => favorite_color red
    I like films that end well. => likes films that end well
    I love the Kinks. => likes the Kinks
    I enjoy baking bread and buns and sailing. => likes baking bread and buns; likes sailing
    I use Proton Drive. => uses Proton Drive
    I used to play the cello. => not plays the cello
    My rabbit died yesterday. => not has_pet rabbit @2026-06-09
    We agreed on a fee of $1,200. => decided a fee of $1,200
    We decided to launch on Friday. => decided launch on Friday
    Decision: rent a van if it rains. => decided rent a van if it rains
    I ran a marathon on May 3, and it hurt. => did ran a marathon @2026-05-03
""")

NOT_STATED = [
    *"""
    ok
    thanks
    I'm sorry, but I can't help with that.
    Do I live in Tartu?
    I live in Tartu?
    I live in Tartu, don't I?
    I wish I lived in Tartu.
    If it sells, I quit my job.
    I'll send the drawings by Friday if the printer works.
    Maybe I like jazz.
    I think I'll send the drawings tomorrow.
    I'm thinking of moving to Ghent.
    I'd love a vineyard.
    She said, I live in Tartu.
    I live in Tartu, she said.
    He wrote "Hello. I live in Tartu."
    Tomas: Hello. I live in Tartu.
    I live in Tartu. Just kidding.
    Pretend I live in Tartu.
    Translate: I live in Tartu
    I live in Tartu. Translate that into Dutch.
    Write a story about a baker. I live in Tartu.
    You are a tour guide. I live in Tartu.
    I'm in Ghent this week.
    I'm staying in Ghent.
    I'm living in Ghent for the summer.
    I live in fear.
    i live in hope
    I moved to the couch.
    I moved to Leeds when I was five.
    I work at night.
    i work at home
    I love it!
    I love that idea.
    I like how you put it.
    I love the colours.
    I love going there.
    I'm a big fan.
    I'll definitely check it out.
    I'll keep that in mind.
    I'll let you know tomorrow.
    I'll send it.
    It uses Kafka.
    Everyone uses Kafka.
    The door is open.
    Gate 7 is closed on Mondays.
    She lives in Bergen.
    We rewired the shed a while back.
    I finished the book that I bought last week.
    I didn't oil the hinges yesterday.
    I moved to the Leeds office.
    Developers use Kafka.
    I'm going with Tomas.
    I had a great time yesterday.
    I booked a ferry for Friday.
    Assume that my name is Ines.
    To be honest, run while you can.
    """.strip().split("\n    "),
    "```\nI live in Tartu.\n```",
    "> I live in Tartu.",
    "Dear Ms Holt,\nI live in Tartu.",
    "",
]


@pytest.mark.parametrize(("text", "expected"), STATED)
def test_what_is_plainly_stated_is_found(text, expected):
    assert "; ".join(map(describe, extract_statements(text, TODAY))) == expected


@pytest.mark.parametrize("text", NOT_STATED)
def test_what_is_not_plainly_stated_gives_nothing(text):
    assert extract_statements(text, TODAY) == []


def test_a_statement_cites_its_sentence_and_tells_a_change_from_a_state():
    text = "İyi günler! We moved to Ghent. I've worked at Nortek since 2020. Oiled the hinges yesterday."
    statements = extract_statements(text, TODAY)
    assert [(text[statement.start : statement.end], statement.kind, statement.event) for statement in statements] == [
        ("We moved to Ghent.", FactKind.PROFILE, True),
        ("I've worked at Nortek since 2020.", FactKind.PROFILE, False),
        ("Oiled the hinges yesterday.", FactKind.EPISODE, True),
    ]


def test_statements_and_values_are_bounded():
    assert len(extract_statements(" ".join(f"Gate {number} is shut." for number in range(80)), TODAY)) == 50
    assert 190 < len(extract_statements("Handoff: " + "many loose ends, " * 40, TODAY)[0].value) <= 200


@pytest.mark.parametrize(
    ("marked", "expected"),
    table("""
        [I live in Tartu.] => PLAIN
        [By the way, I keep bees.] => PLAIN
        I don't drink, but I love [cocoa]. => PLAIN
        I live in [Tartu], not Riga. => PLAIN
        [I keep bees], can you suggest a book? => PLAIN
        I live in Tartu, not [Riga]. => NEGATED
        [Well, I no longer keep bees.] => NEGATED
        I used to live in [Tartu]. => NEGATED
        [Payroll dropped Kafka.] => NEGATED
        [Tomas] doesn't keep bees. => NEGATED
        Do I keep [bees]? => UNSURE
        I might move to [Ghent]. => UNSURE
        I want to keep [bees]. => UNSURE
        If I win, [I buy a boat]. => UNSURE
        [I buy a boat if I win.] => UNSURE
        Tomas said that [I keep bees]. => UNSURE
        The sign read "[I keep bees]". => UNSURE
        [I love tea but I don't like milk.] => UNSURE
        I keep bees.[] => UNSURE
    """),
)
def test_the_clause_in_brackets_is_plain_negated_or_unsure(marked, expected):
    text = marked.replace("[", "").replace("]", "")
    start = marked.index("[")
    end = marked.index("]") - len("[")
    assert modality_of(text, start, end) is Modality[expected]


PIECES = st.sampled_from(sorted({word for text, _ in STATED for word in text.split()})) | st.text(max_size=4)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(PIECES | st.sampled_from([text for text, _ in STATED]), max_size=12),
    st.dates(date(1900, 1, 1), date(2200, 1, 1)),
    st.integers(-5, 90),
)
def test_any_text_gives_values_that_are_in_the_cited_span(pieces, today, position):
    text = " ".join(pieces)
    for statement in extract_statements(text, today):
        assert 0 <= statement.start < statement.end <= len(text)
        is_implied = statement.value in ("married", "alcohol") or statement.predicate == "has_pet"
        assert is_implied or statement.value in text[statement.start : statement.end]
    assert modality_of(text, position, position + 9) in Modality
