"""A pattern that is linked from compiled pieces matches just as it would if it were written out in full."""

import random
import re

import pytest

from quoth_server.knowledge.rules import linker

PIECES = {
    "pet": "cats|cat|dog",
    "pair": "ab|ca",
    "letter": "[a-c]",
    "nothing": "",
    "pets": "{pet}(?: {pet}){0,2}?",
    "end": "(?= |$)",
    "owned": "(?P<owner>{letter}+) ({pet})",
    "also_owned": "a {owned}",
}
WORDS = ["cat", "cats", "dog", "a", "b", "ab", "ca", "é", " ", " ", " ", "\n"]


def describe(pattern, text):
    return [(match.regs, match.groupdict(), match.lastgroup) for match in pattern.finditer(text)]


@pytest.mark.parametrize("can_link", [linker._CAN_LINK, False])
@pytest.mark.parametrize(
    "source",
    [
        "{pet}",
        r"\b{pets}{end}",
        "{pet}s|{pet} |{pair}",
        "(?<={pair} ){pet}|(?<!{pair}|{letter} )a",
        "(?<=(?P<before>{pair}))(?!{pet})\\w",
        "{letter}{2,3}?{pet}*+{nothing}",
        "(?>{pet})[s ]",
        "(a)?(?(1){pet}|{pair})",
        "(b )?{also_owned} (?P<rest>{pets})?",
        "(?s:.){pair}",
    ],
)
def test_a_linked_pattern_matches_as_the_whole_one_does(source, can_link, monkeypatch):
    monkeypatch.setattr(linker, "_CAN_LINK", can_link)
    patterns = linker.Linker(PIECES.__getitem__)
    linked, whole = patterns.compile(source), re.compile(patterns.expand(source))
    chance = random.Random(0)
    texts = ["a b cat ", *("".join(chance.choices(WORDS, k=12)) for _ in range(300))]

    expected = [describe(whole, text) for text in texts]

    assert any(expected)
    assert [describe(linked, text) for text in texts] == expected
