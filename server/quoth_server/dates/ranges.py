"""Two dates joined into one run of days: "from May to October 2020", "between Monday and Friday"."""

from quoth_server.dates.cycles import Cycle
from quoth_server.dates.passage import Passage, Reading, pattern
from quoth_server.dates.spans import one_day
from quoth_server.dates.tense import is_moved
from quoth_server.dates.years import is_amount
from quoth_server.domain.days import Days, Precision

_JOINT = pattern(r" ?[-~] ?| (?P<word>to|until|till|til|through|thru|and) ")
_SHORT_YEAR = pattern(r"-(\d\d)\b(?![-/.:]\d)")
_NOW = pattern(r"(?:now|(?:the )?present|(?:(?:the )?current )?date)\b")
_OPENERS = ("from", "between")


def _joined(first: Days, last: Days) -> Days:
    if last.last <= first.first or last.first < first.first:
        raise ValueError("it runs backwards")
    return Days(first.first, last.last, min(first.precision, last.precision))


def extended(passage: Passage, start: int, head: Reading) -> Reading | None:
    """The range that `head` opens, if it does. An end that names no year or week takes the other's."""
    joint = _JOINT.match(passage.low, head.end)
    if not joint:
        return None
    far, near = passage.words_before(start)
    opener = far if near == "the" else near
    if (joint["word"] == "and" and opener != "between") or (joint["word"] == "to" and is_moved(passage.low, start)):
        return None
    try:
        tail = passage.inner(joint.end()) or _rest(passage, joint.end(), head)
        when = tail and _between(head.edges[0] if head.edges else head.when, tail.edges[1] if tail.edges else tail.when)
        if not tail or not when:
            return None
        one, other = passage.sample(head), passage.sample(tail)
    except ValueError:
        return None
    if opener not in _OPENERS and _is_aside(joint[0], head, tail, alike=one.precision is other.precision):
        return None
    # Two ordinals are no range of days by themselves: "from first to third".
    ordinals = isinstance(when, Cycle) and when.unit == "month"
    doubtful = head.doubtful and tail.doubtful and (ordinals or opener not in _OPENERS)
    if one.precision is Precision.YEAR and head.doubtful and isinstance(when, Days):
        round_numbers = when.first.year % 50 == 0 and when.last.year % 50 == 0
        doubtful = round_numbers or is_amount(passage, start, tail.end) or opener.endswith("$")
    elif isinstance(when, Cycle) and when.unit == "week" and opener not in _OPENERS:
        doubtful = True  # "Monday to Friday" is most often opening hours.
    fixed = any(isinstance(end.when, Days) and not end.relative for end in (head, tail))
    relative = not fixed or any(isinstance(end.when, Days) and end.relative for end in (head, tail))
    return Reading(tail.end, when, relative, head.rough or tail.rough, doubtful)


def _is_aside(joint: str, head: Reading, tail: Reading, *, alike: bool) -> bool:
    """As in "I did it yesterday - today I rest" and "I moved in 2019 - May was lovely"."""
    if any(isinstance(end.when, Days) and end.relative for end in (head, tail)):
        return "-" in joint or not alike
    return not alike and head.relative != tail.relative and joint.strip() in ("to", "-") and joint != "-"


def _rest(passage: Passage, at: int, head: Reading) -> Reading | None:
    """An end that means nothing alone: "now", or the "19" of "2015-19"."""
    if (now := _NOW.match(passage.low, at)) and passage.stands_alone(now.end()):
        return Reading(now.end(), one_day(passage.today))
    short = _SHORT_YEAR.match(passage.low, head.end)
    if short and isinstance(head.when, Days) and head.when.precision is Precision.YEAR and not head.doubtful:
        year = head.when.first.year // 100 * 100 + int(short[1])
        days = Days(head.when.first.replace(year=year), head.when.last.replace(year=year), Precision.YEAR)
        return Reading(short.end(), days, relative=False)
    return None


def _between(head: Days | Cycle, tail: Days | Cycle) -> Days | Cycle:
    def onward(first: Days) -> Days:
        return _joined(first, tail if isinstance(tail, Days) else tail.after(first.first))

    def backward(last: Days) -> Days:
        return _joined(head if isinstance(head, Days) else head.before(last.last), last)

    if isinstance(head, Days):
        return onward(head)
    if isinstance(tail, Days):
        return backward(tail)
    return tail.narrowed(backward) if tail.unit == "year" != head.unit else head.narrowed(onward)
