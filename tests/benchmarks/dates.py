"""How often the date resolver answers, and is right, on the date and date-range cases of Recognizers-Text.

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
from quoth_server.domain.days import Precision

KINDS = ("datetimeV2.date", "datetimeV2.daterange")
ANY_DAY = "2020-01-01"  # For the cases that give none.
TWO_ENDS = re.compile(r"\b(?:to|till?|until|through|thru|and)\b|[-~–]")


def listed(label):
    values = (label.get("Resolution") or {}).get("values", [])
    return [v for v in values if any(re.match(r"\d{4}-", v.get(key, "")) for key in ("value", "start", "end"))]


def matches(days, value, phrase, strict):
    first, last, after = str(days.first), str(days.last), str(days.last + timedelta(1))
    if "value" in value:
        return first == last == value["value"]
    start, end, mod = value.get("start"), value.get("end"), value.get("Mod", "")
    if not start:
        return end in ((first,) if mod in ("before", "before-start") and "end of" not in phrase else (last, after))
    if not end:
        return start in ((last, after) if mod.startswith("after") and mod != "after-start" else (first,))
    ends = {after}
    if not strict:
        ends.add(last)
        if TWO_ENDS.search(phrase) and days.precision >= Precision.MONTH:
            size = {Precision.MONTH: 1, Precision.SEASON: 3, Precision.YEAR: 12}[days.precision]
            ends.add(str(date(days.last.year, (days.last.month - 1) // size * size + 1, 1)))
    return start == first and end in ends


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--show", action="store_true", help="print each wrong, missing and unlabelled answer")
    args = parser.parse_args()
    counts = Counter()

    def note(verdict, text, today, mentions, expected=""):
        counts[verdict] += 1
        if args.show and verdict != "right":
            print(verdict, today, repr(text), [f"{text[m.start : m.end]}={m.days}" for m in mentions], expected)

    for case in json.loads(args.path.read_text(encoding="utf-8-sig")):
        text = case["Input"]
        today = date.fromisoformat(case.get("Context", {}).get("ReferenceDateTime", ANY_DAY)[:10])
        found = find(text, today)
        unlabelled = set(found)
        for label in case["Results"]:
            start = label.get("Start", text.lower().find(label["Text"]))
            answers = [m for m in found if m.start < start + len(label["Text"]) and m.end > start]
            unlabelled -= set(answers)
            if label.get("TypeName", label.get("Typename")) not in KINDS or not (values := listed(label)):
                continue
            right, strictly = (
                bool(answers) and all(any(matches(m.days, v, label["Text"], strict) for v in values) for m in answers)
                for strict in (False, True)
            )
            counts["strictly"] += strictly
            expected = [v.get("value") or f"{v.get('start', '')}..{v.get('end', '')}" for v in values]
            note("right" if right else "wrong" if answers else "missed", text, today, answers, expected)
        counts["empty"] += not case["Results"]
        for mention in unlabelled:
            note("beside" if case["Results"] else "invented", text, today, [mention])

    answered = counts["right"] + counts["wrong"]
    cases = answered + counts["missed"]
    print(f"cases {cases}, answered {answered} ({answered / cases:.1%})")
    print(f"right {counts['right']} ({counts['right'] / answered:.1%} of answers)")
    print(f"right if every range must end on the day before the label's end: {counts['strictly'] / answered:.1%}")
    print(f"answers on the {counts['empty']} inputs with no label: {counts['invented']}")
    print(f"answers outside the labels of other inputs: {counts['beside']}")


if __name__ == "__main__":
    main()
