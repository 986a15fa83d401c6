"""Count trips, and the places, towns and countries that someone has been to."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta

from quoth_server.domain import times
from quoth_server.domain.claims import Claim, ClaimAction
from quoth_server.domain.times import Days, Precision
from quoth_server.knowledge.lists.kinds import Counting
from quoth_server.knowledge.lists.members import MAX_MEMBERS, Member, Tally, share_a_sentence
from quoth_server.knowledge.value_types.places import Place, contains, may_be_in_town, read_place, same_place

_DAYS_IN = {Precision.WEEK: 7, Precision.MONTH: 30, Precision.SEASON: 91, Precision.YEAR: 365}
_LONGEST_TRIP = timedelta(days=14)  # Two days at one place that are no further apart may be of one trip.
_ASSERTED_JUST_NOW = 60 * times.SECOND
_AREAS_AROUND_COUNTRY = 1  # Its continent.
_RIVAL_SHARE = 1 / 3  # A namesake abroad with this share of the people leaves the country open, as for Cambridge.
_SMALL_WORDS = ("and", "of", "the")


def find_visits(
    members: Sequence[Member], period: Days | None, place: str, at: int, may_use: Callable[[Claim], bool]
) -> list[Member]:
    """Return a member for each telling of a visit that may have been in a period and within a place."""
    visits: list[Member] = []
    for member in members:
        ending = member.fact.ended_by
        if (ending and ending.action is ClaimAction.DENY) or (place and not _is_within(member.claim.value, place)):
            continue
        claim_by_days: dict[Days | None, Claim] = {}
        for claim in member.fact.claims:  # The earliest comes first.
            if claim.since <= at and may_use(claim):
                days = _days_of(claim)
                if days or not claim_by_days:  # Without a date, it may be a retelling of an earlier one.
                    claim_by_days.setdefault(days, claim)
        visits += [member._replace(claim=claim, days=days, ended=False) for days, claim in claim_by_days.items()]
    in_period = [visit for told in visits for visit in _if_in_period(told, period)]
    return sorted(in_period, key=lambda visit: (_span_of(visit).last, visit.claim.start))[-MAX_MEMBERS:]


def away_from_home(visits: Sequence[Member], homes: Sequence[Member]) -> list[Member]:
    """Return the visits that were not within the town where the person then lived. Homes come earliest first."""

    def is_local(visit: Member) -> bool:
        time = visit.claim.by
        then = [home for home in homes if home.fact.holds_at(time)]
        # The first home is dated by when it was mentioned, and may have been home for long before.
        first = [home for home in homes[:1] if time < home.fact.start and home.fact.precision is Precision.SAID]
        return any(may_be_in_town(home.claim.value, visit.claim.value) for home in then or first)

    return [visit for visit in visits if not is_local(visit)]


def tally_trips(visits: Sequence[Member]) -> Tally:
    """Count the fewest trips that account for some visits, which come in the order in which they were over."""
    trips: list[list[Member]] = []
    for visit in sorted(visits, key=lambda visit: (not visit.counted, visit.days is None)):
        trip = next((trip for trip in trips if _may_belong_to(visit, trip)), None)
        if trip is None:
            trips.append([visit])
        elif not any(same_place(visit.claim.value, stop.claim.value) for stop in trip):
            trip.append(visit)
    return Tally([stop for trip in trips for stop in trip], sum(trip[0].counted for trip in trips))


def tally_places(members: Sequence[Member], counting: Counting) -> Tally:
    """Count the different places, towns or countries among some members."""
    distinct: list[Member] = []
    for member in sorted(members, key=lambda member: not member.counted):
        if not any(same_place(member.claim.value, other.claim.value) for other in distinct):
            distinct.append(member)

    if counting is Counting.PLACES:
        names = [member.claim.value for member in distinct if member.counted]
        return Tally(distinct, sum(not any(contains(name, other) for other in names) for name in names))

    if counting is Counting.COUNTRIES:
        return _tally_countries(distinct)

    shown = []
    found = set()
    for member in distinct:
        places = read_place(member.claim.value).places
        if not places:
            shown.append(member._replace(counted=False))
        elif name := _town_of(places[0]):
            shown.append(member)
            found.update([name] if member.counted else [])
    return Tally(shown, len(found))


def _tally_countries(visits: Sequence[Member]) -> Tally:
    """List each country once, by a visit to it. A place whose country is not known is shown, but not counted."""
    by_country: dict[str, Member] = {}
    unplaced = []
    for visit in visits:
        places = read_place(visit.claim.value).places
        countries = {_country_of(place) for place in places if place.population >= places[0].population * _RIVAL_SHARE}
        if len(countries) != 1:
            unplaced.append(visit._replace(counted=False))
        elif country := countries.pop():
            is_named = places[0].name == country
            earlier = by_country.get(country)
            if earlier is None or (is_named and earlier.country and visit.counted == earlier.counted):
                by_country[country] = visit if is_named else visit._replace(country=_with_capitals(country))
    return Tally([*by_country.values(), *unplaced], sum(visit.counted for visit in by_country.values()))


def _with_capitals(name: str) -> str:
    return " ".join(word if word in _SMALL_WORDS else word.capitalize() for word in name.split())


def _is_within(name: str, outer: str) -> bool:
    return same_place(outer, name) or contains(outer, name)


def _town_of(place: Place) -> str:
    return (place.city or place.name) if place.is_town else ""


def _country_of(place: Place) -> str:
    if not place.areas:
        return ""
    return place.name if len(place.areas) == _AREAS_AROUND_COUNTRY else place.areas[0]


def _days_of(claim: Claim) -> Days | None:
    """Return the days within which a visit was, or None if it was told without a date."""
    is_assertion_time = claim.precision is Precision.EXACT and abs(claim.recorded - claim.since) < _ASSERTED_JUST_NOW
    if claim.precision is Precision.SAID or is_assertion_time:
        return None
    first = times.local_date(claim.since, claim.utc_offset)
    if claim.until is not None:
        return Days(first, times.local_date(claim.until - 1, claim.utc_offset), Precision.DAY)
    last = times.local_date(claim.by, claim.utc_offset)
    return Days(first, last, max(claim.precision, Precision.DAY))


def _span_of(visit: Member) -> Days:
    """Return all the days on which a visit may have been."""
    days = visit.days
    if days is None:
        return Days(date.min, times.local_date(visit.claim.by, visit.claim.utc_offset), Precision.SAID)
    if days.length > 1 or days.precision is Precision.DAY:
        return days
    # One day stands for a longer time: it is the start of "since May", or the middle of "two months ago".
    length = timedelta(days=_DAYS_IN[days.precision] - 1)
    first = days.first if days.first.day == 1 and days.precision >= Precision.MONTH else days.first - length / 2
    return Days(first, first + length, days.precision)


def _if_in_period(visit: Member, period: Days | None) -> Iterator[Member]:
    """Yield a visit unless it was outside a period. It is counted only if it was surely inside."""
    span = _span_of(visit)
    if period is None or (period.first <= span.first and span.last <= period.last):
        yield visit
    elif span.first <= period.last and period.first <= span.last:
        yield visit._replace(counted=False)


def _may_belong_to(visit: Member, trip: Sequence[Member]) -> bool:
    """Return whether a visit may be a retelling of a trip, or another stop on it."""
    return _may_coincide(visit, trip[0]) and any(_may_be_one_trip(visit, stop) for stop in trip)


def _may_coincide(one: Member, other: Member) -> bool:
    first, second = _span_of(one), _span_of(other)
    gap = max(first.first, second.first) - min(first.last, second.last)
    are_close_dates = one.days and other.days and max(first.precision, second.precision) <= Precision.WEEK
    return gap <= (_LONGEST_TRIP if are_close_dates else timedelta())


def _may_be_one_trip(one: Member, other: Member) -> bool:
    """Return whether the places of two visits that may coincide go together."""
    names = one.claim.value, other.claim.value
    if _is_within(*names) or _is_within(*reversed(names)):
        return True
    is_told_together = share_a_sentence(one.claim, other.claim)
    are_dated = all(visit.days and visit.days.precision < Precision.YEAR for visit in (one, other))
    if is_told_together and are_dated:
        return True
    countries = [_country_of(place) for name in names for place in read_place(name).places[:1]]
    return (is_told_together or are_dated) and len(countries) == len(names) and countries[0] == countries[1]
