"""The verbs by which `tense` tells whether a date is past or still to come."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _third_person(verb: str) -> str:
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("sh", "ch", "o", "s")) else f"{verb}s"


def _all_forms(text: str) -> frozenset[str]:
    """Return regular verbs with their forms in "s", "ed" and "ing"."""
    return frozenset(
        form
        for verb in text.split()
        for form in (verb, _third_person(verb), f"{verb.removesuffix('e')}ed", f"{verb.removesuffix('e')}ing")
    )


# Auxiliaries.

BE = _words("am is are i'm im we're you're they're he's she's it's that's there's what's when's isn't aren't")
BE_OR_GET = BE | {"be", "being", "get"}
WAS = _words("was were wasn't weren't")
DID = _words("did didn't didnt")
HAVE = _words("have has i've ive we've you've they've haven't hasn't")
WOULD = _words("would i'd we'd he'd she'd they'd it'd")
MODALS = _words("should could would must might may to")
BEFORE_NOUN = _words("a an the some my our your it time to lunch dinner")
"""Words that show "have" to be a verb of its own, as in "we should have a call" but not "we should have called"."""

# Tenses.

IRREGULAR_PAST = (
    WAS
    | DID
    | _words(
        """had went got saw met made took came bought left said told gave found began ran won lost wrote spent felt ate
        drank flew drove sent paid sold heard broke fell kept brought caught taught thought threw wore woke spoke slept
        sang swam rode built became chose held sat knew forgot been born lent led fed hung drew grew blew stole stood
        dug hid rang sank froze fought tore struck shot overslept withdrew lit slid swept stung bit burnt dealt taken
        couldn't hadn't"""
    )
)
SAME_IN_PAST = _words("set put read cut hit hurt shut let split beat")
NOT_PAST = _words("excited interested tired worried bed red speed indeed hundred feed based supposed wed")
"""Words that end in "ed" but do not put a clause in the past."""
FUTURE = _words(
    """will won't shall gonna going plan plans planning due upcoming coming deadline let's lets hope hoping want wants
    wanna need needs must should can can't cannot could expect expecting intend aim forward soon remind thinking
    considering preparing starts begins ends leaves arrives opens expires schedule"""
)
PLAIN = _words(
    """add arrive ask begin book bring buy call cancel celebrate check close collect come cover deliver depart do drive
    drop email end find finish fly get give go graduate head hold host join keep kick land launch leave make marry meet
    move open pay perform pick play present release remember reopen reserve resume retire return run sail save see send
    ship sign sit speak start submit suit take teach tell travel try turn visit work"""
)
"""Verbs whose present tense, or a command, tells of something to come: "we fly on Friday", "call me on Friday"."""
THIRD_PERSON = frozenset(
    map(
        _third_person,
        PLAIN | _words("air change commence fall happen land lapse mature premiere renew restart sound wrap"),
    )
)
REPORTED = _words(
    """said says told heard forgot learned learnt realised realized remembered confirmed mentioned announced found
    promised noticed texted emailed wrote"""
)
"""Verbs after which a clause has a tense of its own: "she said it starts on Friday"."""
TOOK_PART = WAS | _words("went came got had gave stayed visited flew drove spent did received cooked hosted wore ate")
"""Verbs after which "for Christmas" is a day gone by."""

# Plans.

RESCHEDULING_ONLY = _all_forms("reschedule postpone rearrange rebook")
RESCHEDULING = (
    RESCHEDULING_ONLY
    | _all_forms("move change push shift switch delay bump extend adjourn pull")
    | _words("put brought bring slip slips slipped defer deferred swap swapped reset")
)
"""Verbs that move something "to" or "until" another day."""
ARRANGING = (
    RESCHEDULING_ONLY
    | _all_forms("book schedule reserve arrange order invite organise organize confirm hire rent register request")
    | _words("set plan planned planning slated pencilled penciled lined signed enrolled fixed down promised asked")
)
"""Verbs that arrange something "for" a day."""
THINGS_ARRANGED = _words(
    """ticket tickets table appointment reservation booking flight flights slot room seat seats plans interview date
    babysitter sitter taxi cab viewing invite invitation meeting call calendar diary"""
)
ENGAGEMENTS = _words(
    "appointment class date dentist exam funeral interview lesson match meeting party test wedding work"
)
PREPARED = _words("volunteered applied prepared packed studied revised practised practiced rehearsed")
"""Verbs that are done "for" an event, which may be yet to come."""
PICKED = _words("picked chose chosen suggested proposed locked settled blocked pencilled penciled")
"""Verbs whose object is the day of a plan: "we picked Friday"."""
BOOKED = _words("booked reserved scheduled arranged planned organised organized")
CHOSE = _words("decided chose chosen")
UNDERTOOK = _words("agreed arranged promised planned offered asked volunteered scheduled booked ordered")
"""Verbs after which "to" begins what is yet to be done: "we agreed to meet on Friday"."""
EXPECTED = _words("going supposed meant due expected")
WISHED = _words("wanted hoped intended")
BELIEVED = _words("thought assumed sworn")
AWAITING = _words("nervous excited anxious ready")
"""What one is "about" or "for" something that is yet to come."""
CALLED_OFF = RESCHEDULING | _words("cancelled canceled scrapped confirmed")
"""Verbs whose object may be a day gone by or one to come: "I cancelled Friday's class"."""

KNOWN = BE | HAVE | WOULD | IRREGULAR_PAST | FUTURE | PLAIN | EXPECTED | SAME_IN_PAST | AWAITING | {"forget"}
"""Every word that can have a tense without ending in "ed" or "ing"."""
