"""Reading which list a question asks for."""

from datetime import date

import pytest

from quoth_server.knowledge.lists.questions import read_question

TODAY = date(2026, 6, 10)

ASKING = {
    ("hobbies", "ana"): """What hobbies does Ana have?|What are Ana's hobbies?|Ana’s hobbies|list Ana's hobbies
        |Can you tell me what hobbies Ana has?|What does Ana do for fun?|What does Ana like to do in her free time?
        |How many hobbies has Ana got?|Does Ana have any hobbies?|What are the hobbies of Ana?|Tell me Ana's hobbies.
        |What kinds of hobbies is Ana into?|What are Ana's hobbies and interests?|Name all of Ana's hobbies, please
        |Does Ana have hobbies?|hobbies of Ana|What hobbies does Ana enjoy doing?|Which hobbies has Ana mentioned?""",
    ("languages", ""): """which languages do I speak|How many languages can I speak?|What languages am I fluent in?
        |List the languages I speak|What language do I speak?|I forget. How many different languages do I know?""",
    ("allergies", ""): """list my allergies|What am I allergic to?|Do I have any allergies?|my allergies
        |Remind me of my allergies|Give me a list of all my allergies|What allergies do I have again?
        |Remind me what I'm allergic to|What are all the allergies I've told you about?""",
    ("pets", ""): """what pets do we have|How many pets do I own?|What are my pets called?|What animals do I have?
        |What are the names of our pets?|What's the total number of pets I have?|What are my pets' names?
        |how many pets do we have at home right now""",
    (
        "siblings",
        "bo",
    ): "how many siblings does Bo have|Who are Bo's siblings?|How many brothers and sisters has Bo got?",
    ("children", "james"): "Who are James' kids?|How many children does James have?",
    ("trips", ""): """how many trips did I take?|How many trips have I been on so far?|List my trips|Count my trips
        |How many times have I travelled?|What trips did we go on?""",
    ("places visited", ""): "where have I travelled?|Which places have I been to?|List all the places I've visited",
    ("countries visited", "bo lindqvist"): "How many countries has Bo Lindqvist visited?",
    ("instruments", ""): "Which instruments do I play?|How many musical instruments can I play?",
    ("medicines", ""): "What medications am I on?|what meds do I currently take",
}


@pytest.mark.parametrize(("title", "name"), ASKING)
def test_many_wordings_ask_for_one_list(title, name):
    wordings = [wording.strip() for wording in ASKING[title, name].split("|")]
    questions = {wording: read_question(wording, TODAY) for wording in wordings}
    assert {wording: question and (question.kind.title, question.name) for wording, question in questions.items()} == (
        dict.fromkeys(wordings, (title, name))
    )


@pytest.mark.parametrize(
    "text",
    [
        "How many model kits did I buy?",
        "How many days ago did I meet Emma?",
        "How many trips have I taken my camera on?",
        "How many trips did I take by train?",
        "How many holidays have I been on?",
        "How many business trips did I take?",
        "How many trips did I take before March?",
        "How many trips will I take?",
        "How many trips do I have?",
        "How many countries have I not visited?",
        "Which languages do I want to speak?",
        "Which programming languages do I know?",
        "What hobbies should I try?",
        "What hobbies does my sister have?",
        "How many kinds of pets do I have?",
        "What do my kids do?",
        "How old are my kids?",
        "Where are my cats?",
        "Feed my cats",
        "I love my cats.",
        "I have two cats.",
        "How many cats are there?",
    ],
)
def test_a_question_that_asks_something_else_gets_no_list(text):
    assert read_question(text, TODAY) is None


@pytest.mark.parametrize(
    ("text", "period", "place"),
    [
        ("where have I travelled this year?", "2026", ""),
        ("In 2025, how many trips did I take?", "2025", ""),
        ("How many trips have I taken since March?", "2026-03-01 to 06-10", ""),
        ("How many trips did I take between January and March?", "2026-01 to 2026-03", ""),
        ("How many trips did I take in the past three months?", "2026-03-10 to 06-10", ""),
        ("How many trips to Italy did I take last year?", "2025", "italy"),
        ("How many trips have I made to New York in total?", "None", "new york"),
        ("How many times have I been to Rome?", "None", "rome"),
        ("How many times did we visit Rome?", "None", "rome"),
        ("Which cities in Spain have I been to?", "None", "spain"),
    ],
)
def test_a_period_and_a_place_narrow_a_list_of_visits(text, period, place):
    question = read_question(text, TODAY)
    assert (str(question.period), question.place, question.name) == (period, place, "")
