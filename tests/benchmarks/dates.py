"""Measure how often the date parser answers, and is right, on the date and date-range cases of Recognizers-Text.

    python tests/benchmarks/dates.py English_DateTimeModel.json [--show]

Any mention that overlaps a labelled phrase is an answer, and all of them must match a listed value. The labels end a
range on the day after it, but end "from X to Y" on the first day of Y; both count, and the stricter figure is
printed too. A range with one end ("since May") is compared at that end. Cases that list no value are left out.
"""

import argparse
import json
import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from quoth_server.dates import find
from quoth_server.domain.times import Precision

LABEL_TYPES = ("datetimeV2.date", "datetimeV2.daterange")
DEFAULT_TODAY = "2020-01-01"  # For the cases that give no reference date.
RANGE_CONNECTOR = re.compile(r"\b(?:to|till?|until|through|thru|and)\b|[-~–]")
MONTHS_IN_PRECISION = {Precision.MONTH: 1, Precision.SEASON: 3, Precision.YEAR: 12}


def dated_values(label):
    """Return those of a label's values that give a date with its year. A label of another type has none."""
    if label.get("TypeName", label.get("Typename")) not in LABEL_TYPES:
        return []
    values = (label.get("Resolution") or {}).get("values", [])
    return [
        value for value in values if any(re.match(r"\d{4}-", value.get(key, "")) for key in ("value", "start", "end"))
    ]


def matches_value(days, value, phrase, *, strict):
    """Return whether the parser's days are those of one of a label's values."""
    first = str(days.first)
    last = str(days.last)
    day_after = str(days.last + timedelta(days=1))
    if "value" in value:
        return first == last == value["value"]

    start = value.get("start")
    end = value.get("end")
    modifier = value.get("Mod", "")
    if not start:
        if modifier in ("before", "before-start") and "end of" not in phrase:
            return end == first
        return end in (last, day_after)
    if not end:
        if modifier.startswith("after") and modifier != "after-start":
            return start in (last, day_after)
        return start == first

    accepted_ends = {day_after}
    if not strict:
        accepted_ends.add(last)
        if RANGE_CONNECTOR.search(phrase) and days.precision >= Precision.MONTH:
            months = MONTHS_IN_PRECISION[days.precision]
            start_of_last_unit = date(days.last.year, (days.last.month - 1) // months * months + 1, 1)
            accepted_ends.add(str(start_of_last_unit))
    return start == first and end in accepted_ends


def are_right(answers, values, phrase, *, strict):
    """Return whether there is an answer, and each answer matches one of the values."""
    return bool(answers) and all(
        any(matches_value(answer.days, value, phrase, strict=strict) for value in values) for answer in answers
    )


def score_case(case, *, show):
    """Return the verdicts on one case, counted. With `show`, print all but the right answers."""
    text = case["Input"]
    today = date.fromisoformat(case.get("Context", {}).get("ReferenceDateTime", DEFAULT_TODAY)[:10])
    counts = Counter()

    def record(verdict, answers, expected=""):
        counts[verdict] += 1
        if show and verdict != "right":
            described = [f"{text[answer.start : answer.end]}={answer.days}" for answer in answers]
            print(verdict, today, repr(text), described, expected)

    mentions = find(text, today)
    unlabelled = set(mentions)
    for label in case["Results"]:
        phrase = label["Text"]
        start = label.get("Start", text.lower().find(phrase))
        answers = [mention for mention in mentions if mention.start < start + len(phrase) and mention.end > start]
        unlabelled -= set(answers)
        values = dated_values(label)
        if not values:
            continue

        if are_right(answers, values, phrase, strict=True):
            counts["strictly right"] += 1
        if are_right(answers, values, phrase, strict=False):
            record("right", answers)
        else:
            expected = [value.get("value") or f"{value.get('start', '')}..{value.get('end', '')}" for value in values]
            record("wrong" if answers else "missed", answers, expected)

    if not case["Results"]:
        counts["without labels"] += 1
    for mention in unlabelled:
        record("beside" if case["Results"] else "invented", [mention])
    return counts


def main():
    """Score every case, and print the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--show", action="store_true", help="print each wrong, missing and unlabelled answer")
    options = parser.parse_args()

    inputs = json.loads(options.path.read_text(encoding="utf-8-sig"))
    counts = Counter()
    for case in inputs:
        counts += score_case(case, show=options.show)

    answered = counts["right"] + counts["wrong"]
    cases = answered + counts["missed"]
    print(f"cases {cases}, answered {answered} ({answered / cases:.1%})")
    print(f"right {counts['right']} ({counts['right'] / answered:.1%} of answers)")
    print(f"right if every range must end on the day before the label's end: {counts['strictly right'] / answered:.1%}")
    print(f"answers on the {counts['without labels']} inputs with no label: {counts['invented']}")
    print(f"answers outside the labels of other inputs: {counts['beside']}")


if __name__ == "__main__":
    main()
