"""The gazetteer: which places a name may mean, and whether one place lies in another."""

import functools
import re
from typing import NamedTuple

from quoth_server.knowledge.value_types.tables import find_rows, get_list, get_section, name_key, split_names

_MAX_NAME_WORDS = 8  # The ways to split a name into a town and its areas double with each word.
_LIKELY_SHARE = 1 / 12
"""A bare name may mean a smaller namesake down to this share of the largest: Portland in Maine, not Paris in Texas."""
_REGION_POPULATION = 1_000_000
"""What a region of `names.toml` counts as, beside the towns of the same name."""

_PART_OF = re.compile(
    r"^(?:(?:north|south)(?: ?(?:east|west))?(?:ern)?|(?:east|west)(?:ern)?|[ns][ew]|central|centre|center|middle|mid"
    r"|upstate|downstate|downtown|uptown|midtown|inner|outer|upper|lower|rural|suburban|coastal|suburbs|outskirts"
    r"|heart|coast|(?:a )?(?:small |little |tiny )?(?:town|village|city|suburb) (?:in|near|outside|of))"
    r"(?: of)?(?: the)? "
    r"| (?:suburbs|countryside|outskirts|coast|city centre|city center)$"
)
_WHOLE_OF = re.compile(
    r"^(?:greater|metro|sunny|rainy|beautiful|county|co|(?:city|state|province|republic|island|isle) of) "
    r"| (?:metro area|area|metro|region|county|province|prefecture|state|city|islands?)$"
)


class Place(NamedTuple):
    """A town, or an area such as a county, a state, a country or a continent."""

    name: str
    population: int
    """Roughly how many live there. Only a share is counted for an area within a country."""
    is_town: bool
    areas: tuple[str, ...]
    """The names of the areas in which it lies."""
    city: str = ""
    """The city of which it is a district."""


class Reading(NamedTuple):
    """What a name may mean."""

    places: tuple[Place, ...] = ()
    """The likely places, largest first. There are none if the name is unknown."""
    bare_name: str = ""
    """The words that had to be taken for a place on their own. Empty if others confirm it, as in "Bath, England"."""
    part: str = ""
    """The words that narrow the name to a part of those places, such as "north"."""


def contains(outer: str, inner: str) -> bool:
    """Return whether the place `inner` lies within the larger place `outer`. An unknown place lies in none."""
    around = read_place(outer)
    if around.part or not around.places:
        return False
    within = read_place(inner)
    if _share_a_place(around, within):
        return bool(within.part)
    outers = [place for place in around.places if not place.is_town or place == around.places[0]]
    if around.bare_name in get_list("cities_and_states"):
        outers = _look_up(around.bare_name)
    return any(_lies_in(place, area) for area in outers for place in within.places)


def same_place(first: str, second: str) -> bool:
    """Return whether two names mean one place, as "NYC" and "New York" do, or "Portland" and "Portland, Oregon"."""
    if name_key(first) == name_key(second):
        return True
    one = read_place(first)
    other = read_place(second) if one.places else one
    return one.part == other.part and _share_a_place(one, other)


def may_be_in_town(town: str, name: str) -> bool:
    """Return whether a name may mean a town or any district of it, however much larger its namesakes are."""
    towns = [place for place in read_place(town).places[:1] if place.is_town]
    key = name_key(name)
    if any(key in split_names(get_section("districts").get(home.name, "")) for home in towns):
        return True
    namesakes = [*read_place(name).places, *_look_up(key)]
    return any((home.city or home.name) in (place.name, place.city) for home in towns for place in namesakes)


def is_short_name(key: str) -> bool:
    """Return whether a name is the usual short form of a town such as Stoke-on-Trent or Frankfurt am Main."""
    return _names_by_alias().get(key, "").startswith((f"{key} on ", f"{key} upon ", f"{key} am "))


def _share_a_place(one: Reading, other: Reading) -> bool:
    return not set(one.places).isdisjoint(other.places)


def _lies_in(place: Place, outer: Place) -> bool:
    if outer.is_town:
        return outer.name == place.city
    return outer.name in _areas_around(place) and set(outer.areas) <= set(place.areas)


def _areas_around(place: Place) -> set[str]:
    """Return the names of all that a place lies in, with the regions that no border defines, such as the Midwest."""
    names = {*place.areas, place.city}
    return names.union(*(_regions_by_member().get(name, ()) for name in (place.name, *names)))


def read_place(name: str) -> Reading:
    """Return what a name may mean. It may have words such as "north" before it, and a state or country after it."""
    key = name_key(name)
    return _read_key(key) if key.count(" ") < _MAX_NAME_WORDS else Reading()


def _read_key(key: str) -> Reading:
    if places := _look_up(key):
        return Reading(_likely(places), bare_name=key)
    if places := _look_up_in_area(key):
        return Reading(_likely(places))
    if whole := _WHOLE_OF.search(key):
        reading = _read_key(key[: whole.start()] + key[whole.end() :])
        if whole[0].strip() in ("county", "co", "state", "province") and reading.places:
            areas = [place for place in _look_up(reading.bare_name) if not place.is_town]
            return Reading(_likely(areas)) if areas else reading
        return reading
    if part := _PART_OF.search(key):
        return _read_key(key[: part.start()] + key[part.end() :])._replace(part=part[0].strip())
    return Reading()


def _likely(places: list[Place]) -> tuple[Place, ...]:
    """Return the places that a name is likely to mean. A town comes before the area that is named after it."""
    towns = [place for place in places if place.is_town]
    least = max(place.population for place in places) * _LIKELY_SHARE
    seats = [town for town in towns if town.name in town.areas and town.population >= least]
    likely = [place for place in places if place.population >= least and (place.is_town or not seats)]
    return tuple(sorted(likely, key=lambda place: -place.population))


def _look_up(key: str) -> list[Place]:
    """Return every place that has exactly this name."""
    name = _names_by_alias().get(key, key)
    places = [
        Place(name, int(thousands) * 1000, kind == "t", _with_continent(areas), city)
        for kind, thousands, areas, city in find_rows("places", name)
    ]
    if name in _regions() and all(place.is_town for place in places):
        places.append(Place(name, _REGION_POPULATION, is_town=False, areas=_regions()[name]))
    return places


def _with_continent(areas: str) -> tuple[str, ...]:
    """Return the areas of a row of the table. It names the country by its code, which has a row of its own."""
    code, *smaller = areas.split(",")
    return (*_country_areas(code), *smaller)


@functools.cache
def _country_areas(code: str) -> tuple[str, ...]:
    return tuple(name for row in find_rows("places", f"={code}") for name in row)


def _look_up_in_area(key: str) -> list[Place]:
    """Return the places meant by a name that ends with its area, such as "portland oregon" or "austin tx"."""
    words = key.split()
    for count in range(len(words) - 1, 0, -1):
        name = " ".join(words[:count]).removesuffix(" in")
        area = " ".join(words[count:])
        if not (namesakes := _look_up(name)):
            continue
        wanted = {place.name for place in _look_up(area) or _look_up_in_area(area)}
        wanted.add(get_section("state_codes").get(area, area).replace("_", " "))
        if places := [place for place in namesakes if wanted & _areas_around(place)]:
            return places
    return []


@functools.cache
def _names_by_alias() -> dict[str, str]:
    return {
        alias: name.replace("_", " ")
        for name, aliases in get_section("aliases").items()
        for alias in split_names(aliases)
    }


@functools.cache
def _regions() -> dict[str, tuple[str, ...]]:
    """Return the areas around each region of `names.toml`."""
    regions: dict[str, tuple[str, ...]] = {name.replace("_", " "): () for name in get_section("members")}
    for areas, names in get_section("regions").items():
        regions |= dict.fromkeys(split_names(names), _with_continent(areas))
    return regions


@functools.cache
def _regions_by_member() -> dict[str, list[str]]:
    regions: dict[str, list[str]] = {}
    for region, members in get_section("members").items():
        for member in split_names(members):
            regions.setdefault(member, []).append(region.replace("_", " "))
    return regions
