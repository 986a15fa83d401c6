"""How the matches of a pattern can begin, by which the rules are filed."""

import pytest

from quoth_server.knowledge.rules.beginnings import Beginnings

BEGINNINGS = Beginnings({"pet": "cat|dog"}.__getitem__)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("lives? in ", {"live i", "lives "}),
        ("(?:my |our )?{pet}", {"my cat", "my dog", "our ca", "our do", "cat", "dog"}),
        ("(?<!not )(?!cats)(?P<value>{pet})s", {"cats", "dogs"}),
        ("(?=to |at )[a-z]+", {"to ", "at "}),
        ("(?:so ){0,2}big", {"so ", "big"}),
        (r"a\w+|b[xy]", {"a", "b"}),
        (r"\w+ here", {""}),
    ],
)
def test_every_match_starts_with_one_of_the_beginnings(source, expected):
    assert BEGINNINGS.of(source) == expected
