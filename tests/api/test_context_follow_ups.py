"""Tests that a message is read in the light of the exchange before it, unless the subject has changed."""

import pytest

from support.chats import STOPCOCK, everyday_chats, quoted, told
from support.samples import assistant, user

pytestmark = pytest.mark.sqlite_only

LEAH = "Leah has been a strict vegan since university."
OMAR = "Omar only eats halal meat."
BOILER = "The boiler was last serviced by Okafor and Sons."
CAR = "The car was last serviced by Brandt Motors."
ABOUT_LEAH = [user("When is Leah coming to stay?"), assistant("Leah arrives on Friday.")]
ABOUT_OMAR = [user("When is Omar coming to stay?"), assistant("Omar arrives in June.")]


@pytest.fixture(scope="module")
def long_history(module_scope):
    visits = ("My sister Leah is coming to stay on Friday.", "My friend Omar is coming to stay in June.")
    module_scope.ingest([*told(LEAH, OMAR, BOILER, CAR, STOPCOCK, *visits), *everyday_chats(first_day=7)])
    return module_scope


@pytest.mark.parametrize(
    ("before", "message", "answer"),
    [
        (ABOUT_LEAH, "and what about her diet, anything to avoid?", LEAH),
        (ABOUT_LEAH, "Is there anything she doesn't eat?", LEAH),
        (ABOUT_LEAH, "what should I cook for her", LEAH),
        (ABOUT_OMAR, "and what about his diet, anything to avoid?", OMAR),
    ],
)
def test_a_follow_up_gets_the_diet_of_the_person_just_spoken_of(long_history, before, message, answer):
    assert answer in long_history.prepare_context([*before, user(message)], 300, reinforce=False)


@pytest.mark.parametrize(("thing", "answer"), [("boiler", BOILER), ("car", CAR)])
def test_the_exchange_before_decides_what_it_means(long_history, thing, answer):
    messages = [
        user(f"My {thing} is making a noise."),
        assistant(f"The {thing} may need a service."),
        user("Who serviced it last?"),
    ]
    assert quoted(long_history.context(messages, reinforce=False), "relevant")[0] == answer


def test_a_new_subject_is_answered_as_if_it_came_first(long_history):
    pack = long_history.context([*ABOUT_LEAH, user("Where did I say the stopcock was?")], 200, reinforce=False)
    assert quoted(pack, "relevant")[0] == STOPCOCK
    assert "Leah" not in pack.prompt
