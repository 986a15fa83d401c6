"""The date parser. In the tables, brackets mark each phrase that it must find, and the days follow the bar."""

from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth_server.dates import DateDirection, find
from quoth_server.domain.times import Precision

TODAY = date(2026, 6, 10)  # A Wednesday.


def table(rows):
    """Return the cells of each line of a table whose columns are separated by bars."""
    return [tuple(cell.strip() for cell in row.split("|")) for row in rows.strip().splitlines()]


def mark_dates(sentence, direction=None):
    """Parse a sentence without its brackets. Return it with brackets around each date found, and their days."""
    text = sentence.replace("[", "").replace("]", "")
    mentions = find(text, TODAY, direction)
    for mention in reversed(mentions):
        text = f"{text[: mention.start]}[{text[mention.start : mention.end]}]{text[mention.end :]}"
    return text, "; ".join(str(mention.days) for mention in mentions)


ABSOLUTE = """
The lease began on [2026-03-02].                     | 2026-03-02
Logged at [2025-11-30]T08:15:00Z                     | 2025-11-30
We signed on [the 3rd of May, 2024].                 | 2024-05-03
Invoice of [13/04/2024]                              | 2024-04-13
Invoice of [4/13/24]                                 | 2024-04-13
Stamped [07-Aug-2019]                                | 2019-08-07
It snowed on [Dec. 24].                              | 2025-12-24
The kiln was lit on [February 29].                   | 2024-02-29
Rent is due on [the 15th].                           | 2026-06-15
We left on [April 10] and got home on [the 17th].    | 2026-04-10; 2026-04-17
The fair is on [Saturday, 20 June].                  | 2026-06-20
She qualified in [March nineteen ninety four].       | 1994-03
We were in Oslo in [February 2024].                  | 2024-02
I sailed in [2019] and [2021].                       | 2019; 2021
We sailed on [3], [9] and [12 May 2019].             | 2019-05-03; 2019-05-09; 2019-05-12
We sailed on [May 3] and 9, 2019.                    | 2019-05-03
It sank [six April eighteen hundred and ten].        | 1810-04-06
We left [the weekend of Thanksgiving 2023].          | 2023-11-23 to 11-26
The mill shut in [the 1980s].                        | 1980 to 1989
Margins fell in [Q3 2025].                           | 2025-07 to 2025-09
Margins fell in [2025 Q3].                           | 2025-07 to 2025-09
We met at [Easter 2025].                             | 2025-04-20
I got skates for [Christmas].                        | 2025-12-25
I got it on [Black Friday].                          | 2025-11-28
We fly on [Good Friday].                             | 2027-03-26
We camped over [Labor Day weekend].                  | 2025-08-30 to 09-01
I'll be back [New Year's Eve].                       | 2026-12-31
It was filed on [20240503].                          | 2024-05-03
It was filed [2024/3/May].                           | 2024-05-03
Born on [twenty five January 1986]                   | 1986-01-25
I paid $12 [December 27].                            | 2025-12-27
Call me [Friday 7/8].                                | 2026-08-07
I'll come [Monday the 13th].                         | 2026-07-13
I'll come on [the fifteenth].                        | 2026-06-15
It was built in [the 15th century].                  | 1400 to 1499
It shut in [the eighties].                           | 1980 to 1989
Sales for [H1 2025] and [2025Q4] and [CY24]          | 2025-01 to 2025-06; 2025-10 to 2025-12; 2024
"""
RELATIVE = """
The boiler broke [yesterday].                        | 2026-06-09
İyi — the owl called [last night].                   | 2026-06-09
It ships [the day after tomorrow].                   | 2026-06-12
I swam [last Wednesday].                             | 2026-06-03
I swam [last Tuesday].                               | 2026-06-02
I swam [last Monday].                                | 2026-06-08
We are five [next week].                             | 2026-06-15 to 06-21
Come [next Friday].                                  | 2026-06-19
Come [Friday next week].                             | 2026-06-19
Come [a week from Friday].                           | 2026-06-19
We camped [last weekend].                            | 2026-06-06 to 06-07
We'll camp [this weekend].                           | 2026-06-13 to 06-14
I'm away for [the week].                             | 2026-06-08 to 06-14
I sat a test [earlier last week].                    | 2026-06-01 to 06-03
I left earlier [last week].                          | 2026-06-01 to 06-07
Come in [the first week of July on Friday].          | 2026-07-03
Ill for [the last 3 months] and [2 days ago] I fell. | 2026-03-10 to 06-10; 2026-06-08
It was calm [last week].                             | 2026-06-01 to 06-07
It opens [the week after next].                      | 2026-06-22 to 06-28
It is busy [this month].                             | 2026-06
It was busy [earlier this month].                    | 2026-06-01 to 06-10
We moved [last March].                               | 2026-03
We moved [last June].                                | 2025-06
We moved in [March of last year].                    | 2025-03
It froze [last winter].                              | 2025-12 to 2026-02
I called [three days ago].                           | 2026-06-07
I called [a year and a half ago].                    | about 2024
I called [a year ago today].                         | 2025-06-10
We fasted in [the month of March].                   | 2026-03
I called [a few weeks ago].                          | 2026-05-13 to 05-27
We'll know in [two months].                          | about 2026-08
It rained in [the last three days].                  | 2026-06-07 to 06-10
I called [two weeks and three days ago].             | 2026-05-24
I called less than [a week ago].                     | 2026-06-03 to 06-10
I called [two Sundays ago].                          | 2026-05-31
I called [Friday two weeks ago].                     | 2026-05-29
I'll call in [two weeks on Monday].                  | 2026-06-22
I'll call [a week on Friday].                        | 2026-06-19
I'll reply within [three days].                      | 2026-06-10 to 06-13
I'm off for [the next four working days].            | 2026-06-11 to 06-16
I'm off for [the rest of the week].                  | 2026-06-10 to 06-14
I'll do it [later in the year].                      | 2026-07 to 2026-12
I'm off for [the next two days].                     | 2026-06-11 to 06-12
"""
RANGES = """
I was away from [May 3 to May 9].                    | 2026-05-03 to 05-09
I was away [3-9 May].                                | 2026-05-03 to 05-09
It ran from [November to February 2025].             | 2024-11 to 2025-02
I taught between [2014 and 2018].                    | 2014 to 2018
Call between [now and Friday].                       | 2026-06-10 to 06-12
We moved it from [3 June] to [19 June].              | 2026-06-03; 2026-06-19
It bloomed in [early April].                         | 2026-04-01 to 04-15
It closed in [late 2023].                            | 2023-09 to 2023-12
I'll pay by [the end of the month].                  | 2026-06-30
We vote on [the first Monday of July].               | 2026-07-06
I was ill in [the last week of May].                 | 2026-05-25 to 05-31
We shut for [the first two weeks of 2027].           | 2027-01-04 to 01-17
It ships in [week 9 of 2027].                        | 2027-03-01 to 03-07
I was off from [the end of 2021 to the start of 2024]. | 2022 to 2023
It ran from [the middle of March to the end of May]. | 2026-03-16 to 05-31
Pay within [the next ten days].                      | 2026-06-10 to 06-20
It grew in [the three past years].                   | 2023-06-10 to 2026-06-10
I am off from [4-9 in next month].                   | 2026-07-04 to 07-09
I am off [Monday-Friday next week].                  | 2026-06-15 to 06-19
I am off from [7/1-7/9].                             | 2026-07-01 to 07-09
I was off [1/3/2025-19/3/2025].                      | 2025-03-01 to 03-19
I'll pay on [the last day of the month].             | 2026-06-30
We'll ship in [the fourth quarter].                  | 2026-10 to 2026-12
We'll ship in [calendar week 30].                    | 2026-07-20 to 07-26
I'll go [the Friday before Christmas].               | 2026-12-18
I'll go [the day after Christmas].                   | 2026-12-26
I'll go [Friday the week after next].                | 2026-06-26
I'll go [Monday of the week of July 8].              | 2026-07-06
I'll go [the Monday after next].                     | 2026-06-22
I'll go [tomorrow week].                             | 2026-06-18
I'll go [next year in August].                       | 2027-08
I'll go [next month on the 15th].                    | 2026-07-15
We wed in [nineteen eighty two].                     | 1982
"""
TENSES = """
I saw her on [Friday].                               | 2026-06-05
Are we still on for [Monday]?                        | 2026-06-15
The party is on [Tuesday].                           | 2026-06-16
I'll see her on [Monday].                            | 2026-06-15
I'm flying on [Monday].                              | 2026-06-15
On [Friday] we painted the shed.                     | 2026-06-05
I'll frame the print that I bought in [August].      | 2025-08
I was busy, but I'll come in [March].                | 2027-03
I booked a table for [Friday].                       | 2026-06-12
Dentist on [3 July]                                  | 2026-07-03
"""
NO_DATES = """
I sold the canoe a while ago, or maybe the other day, or recently.
I row on Mondays, every Friday and twice a week.
We usually ski in March.
The shop opens Monday to Friday.
I stayed for two weeks.
It will change in the next decade.
She is in week 12, and two thousand people know.
I knitted it in three days.
You can learn it in a week.
It is dated 03/04/2024.
It is dated 2026-02-30, or 30 February 2024.
The last week of the trip was my last day off.
We may march on, and option 2 may fail.
I got a card from April, and gave it to June Carter.
Upgrade to version 2024.1.15 or 1.13.24.
Add 3/16 of an inch, 24/7.
It costs $2019, a total of 1999.
Say it in 2000 words, on an RTX 2080.
Two days later, and the next day, she rang.
It was the week before the wedding.
It was the week before Friday.
We returned in May of that year.
I live on the 3rd floor.
He is in his late 60s, with highs in the 80s.
Happy new year, and a good Friday to you.
We scored in the fourth quarter, and I got 17/20.
I swim once a week on Friday.
Rent is paid on the first day of the month.
You can return it within 30 days.
She is in her twenties.
It ran from 10/1 to 11/7.
We watched The Day After Tomorrow.
Stamped 12 Jan 24.
I was away for the next 0 days.
Yields are up from the previous year, in fiscal year 2021.
Speed matters in today's world.
"""


@pytest.mark.parametrize(("sentence", "days"), table(ABSOLUTE) + table(RELATIVE) + table(RANGES) + table(TENSES))
def test_a_phrase_names_its_days(sentence, days):
    assert mark_dates(sentence) == (sentence, days)


@pytest.mark.parametrize("text", NO_DATES.strip().splitlines())
def test_a_text_that_names_no_particular_days_has_no_dates(text):
    assert find(text, TODAY) == []


@pytest.mark.parametrize(
    ("sentence", "past", "future"),
    table("""
    I'll ask about it on [Wednesday] | 2026-06-03 | 2026-06-17
    What happened in [March]?        | 2026-03    | 2027-03
    Ill since [Monday]               | 2026-06-08 | 2026-06-08
    Come [next week]                 | 2026-06-15 to 06-21 | 2026-06-15 to 06-21
    """),
)
def test_a_direction_decides_only_what_the_phrase_leaves_open(sentence, past, future):
    assert mark_dates(sentence, DateDirection.PAST)[1] == past
    assert mark_dates(sentence, DateDirection.FUTURE)[1] == future


@pytest.mark.parametrize(
    ("text", "precision", "relative", "rough"),
    [
        ("3 May 2024", Precision.DAY, False, False),
        ("on 3 May", Precision.DAY, True, False),
        ("two days ago", Precision.DAY, True, False),
        ("two weeks ago", Precision.WEEK, True, True),
        ("a couple of months ago", Precision.MONTH, True, True),
        ("last summer", Precision.SEASON, True, False),
        ("in 2020", Precision.YEAR, False, False),
    ],
)
def test_a_mention_gives_its_precision_and_whether_it_is_relative_or_rough(text, precision, relative, rough):
    (mention,) = find(text, TODAY)
    assert (mention.days.precision, mention.relative, mention.rough) == (precision, relative, rough)


def test_a_day_in_a_story_of_another_year_is_not_counted_from_today():
    assert mark_dates("In 1969 they landed on July 20.") == ("In [1969] they landed on [July 20].", "1969; 1969-07-20")
    assert mark_dates("They left in 1969 and landed on July 20.")[1] == "1969"


def test_deeply_nested_phrases_are_parsed_to_a_bounded_depth():
    assert len(find("the end of " * 400 + "May", TODAY)) <= 1


PIECES = """the last next this past of in on by from to between and since early mid end first 5th 31st 0 00 2 13 29 31
999 1.5 2024 2199 1500 1990s 90s may March feb Friday sat week weekend day days months quarters year decades half a few
ago after before starting tomorrow now winter q4
easter christmas twenty nineteen thousand will was İ ٣ ² \ud800""".split()
WORDS_WITH_SEPARATORS = st.tuples(st.sampled_from(PIECES), st.sampled_from("     -/.,\n")).map("".join)
TEXTS = st.lists(WORDS_WITH_SEPARATORS, max_size=12).map("".join)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(TEXTS, st.dates(date(1800, 1, 1), date(2199, 12, 31)), st.sampled_from([None, *DateDirection]))
def test_mentions_are_ordered_and_apart_and_absolute_ones_ignore_today(text, today, direction):
    tomorrow = today + timedelta(days=1)
    as_of_tomorrow = {(mention.start, mention.end): mention for mention in find(text, tomorrow, direction)}
    previous_end = 0
    for mention in find(text, today, direction):
        assert previous_end <= mention.start < mention.end <= len(text)
        assert mention.days.first <= mention.days.last
        previous_end = mention.end
        # What a year of two digits means can change at the turn of the year.
        if not mention.relative and today.timetuple().tm_yday < 365:
            assert as_of_tomorrow.get((mention.start, mention.end), mention) == mention
