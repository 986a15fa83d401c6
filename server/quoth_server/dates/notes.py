"""Tells a note of an appointment, which has no verb to give it a tense, from a remark on something past.

"Dentist on Monday" and "Priya Thursday 3pm" mean the coming day. "Great lunch on Monday" does not.
"""

import itertools

from quoth_server.dates import tense
from quoth_server.dates.scanner import compile_phrase

_CLOCK = r"(?:\d\d?(?:[:.]\d[05])? ?[ap]m|\d\d?:\d[05]|noon)\b(?!:)"
"""A time such as appointments have. "14:07" is more likely from a log."""
CLOCK_AFTER = compile_phrase(
    rf"(?: (?:morning|afternoon|evening|night))?,? (?:(?:at |@ ?|- )?(?:\d\d?-)?{_CLOCK}|(?:at |@ ?)\d\d?\b(?![:.]\d))"
)
_CLOCK_BEFORE = compile_phrase(rf"\b{_CLOCK},? (?:on )?(?:the )?\Z")
_CLOCK_DISTANCE = len("10:30 am, on the ")

_APPOINTMENTS = frozenset(
    """appointment appt dentist doctor doctors gp vet optician physio therapy checkup scan surgery haircut massage
    meeting mtg call sync standup retro interview demo presentation workshop webinar training conference offsite
    review exam test lesson class lecture parents' funeral birthday rehearsal practice yoga pilates delivery pickup
    viewing inspection plumber electrician cleaner reminder todo""".split()
)
_OUTINGS = frozenset(
    """breakfast brunch lunch dinner coffee drinks party wedding bbq concert gig theatre cinema
    flight train ferry trip""".split()
)
"""These are praised afterwards in too many words to list, so an unknown word before one counts as praise."""
_KINDS_OF_OUTING = frozenset("team work office family client school staff leaving christmas return".split())
_LOOKING_BACK = frozenset(
    """great good nice lovely fun amazing awesome brilliant fantastic excellent wonderful best productive useful
    interesting bad awful terrible horrible worst rough tough long boring weird such what no sorry thanks congrats
    re about from after notes minutes recap summary photos pics feedback results receipt sent received last
    outage incident error crash alert headache migraine fever pain""".split()
)
"""Words that judge an event, refer back to one, or name what nobody plans."""
_MAX_WORDS = 8


def has_clock_time(lower: str, start: int, end: int) -> bool:
    """Return whether a time of day stands beside a date."""
    return bool(CLOCK_AFTER.match(lower, end) or _CLOCK_BEFORE.search(lower, max(0, start - _CLOCK_DISTANCE), start))


def names_appointment(lower: str, start: int, end: int) -> bool:
    """Return whether a date's clause is short, and names something that people put in a calendar."""
    words = tense.words_around(lower, start, end)
    if len(words) > _MAX_WORDS:
        return False
    return not _APPOINTMENTS.isdisjoint(words) or any(
        word in _OUTINGS and (not before or before in _KINDS_OF_OUTING or before.endswith("'s"))
        for before, word in itertools.pairwise(["", *words])
    )


def looks_back(lower: str, start: int, end: int) -> bool:
    """Return whether a date's clause has a sign that its day may have gone by."""
    return not _LOOKING_BACK.isdisjoint(tense.words_around(lower, start, end))
