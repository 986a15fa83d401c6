"""Tests how the app finds a font's characters and lays out text that runs in two directions."""

import importlib.metadata

import pytest

from quoth_mobile import fonts

FOLDER = importlib.metadata.distribution("Kivy").locate_file("kivy/data/fonts")
ROBOTO, DEJAVU = (str(FOLDER / name) for name in ("Roboto-Regular.ttf", "DejaVuSans.ttf"))


def test_a_fonts_characters_are_read_from_its_file_and_a_damaged_one_has_none(tmp_path):
    assert [fonts.has_character(ROBOTO, character) for character in "aéяש"] == [True, True, True, False]
    assert fonts.has_character(DEJAVU, "ש")
    (tmp_path / "cut.ttf").write_bytes((FOLDER / "DejaVuSans.ttf").read_bytes()[:100])
    assert not fonts.has_character(str(tmp_path / "cut.ttf"), "a")


@pytest.mark.parametrize(
    ("line", "from_the_left"),
    [
        ("Café at 10, then.", ["Café at 10, then."]),
        ("He said שלום לך twice", ["He said ", "שלום לך", " ", "twice"]),
        ("בשעה 10 בבוקר", ["בבוקר", " ", "10", "בשעה "]),
    ],
)
def test_a_line_of_two_directions_keeps_its_order_and_its_spaces(line, from_the_left):
    assert [run.text for run in fonts.split_into_runs(line, DEJAVU)] == from_the_left
