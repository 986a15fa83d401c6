"""Matters: the areas of life by which a change is matched with the facts that it may end."""

from enum import StrEnum

from quoth_server.knowledge.cues.subjects import split_predicate


class Matter(StrEnum):
    """An area of life. Stored changes have these names as their topics."""

    HOME = "home"
    WORK = "work"
    STUDY = "study"
    PARTNER = "partner"
    PET = "pet"
    BELONGINGS = "belongings"
    DIET = "diet"
    HEALTH = "health"
    PASTIME = "pastime"
    TASTE = "taste"
    CHOICE = "choice"
    PLAN = "plan"
    IDENTITY = "identity"


MATTERS = tuple(Matter)
"""In the order of the classifier's labels."""

_PREDICATES = {
    Matter.HOME: "lives_in address home lives_with",
    Matter.WORK: "works_at works_as works_in works_on reports_to",
    Matter.STUDY: "studies studies_at",
    Matter.PARTNER: "married_to partner marital_status",
    Matter.PET: "has_pet pet_name",
    Matter.BELONGINGS: "drives owns has",
    Matter.DIET: "diet eats avoids",
    Matter.HEALTH: "allergic_to has_condition takes",
    Matter.PASTIME: "plays hobby habit member_of",
    Matter.TASTE: "likes dislikes prefers fears interested_in favorite favourite",
    Matter.CHOICE: "uses decided",
    Matter.PLAN: "plans will",
    Matter.IDENTITY: "name age birthday comes_from speaks is email phone timezone",
}
_MATTER_BY_PREDICATE = {name: matter for matter, names in _PREDICATES.items() for name in names.split()}


def plain_predicate(predicate: str) -> str:
    """Return a predicate without its relative or its noun: `works_at` for `father_works_at`, `favorite` for its kin."""
    _, own = split_predicate(predicate)
    return "favorite" if own.startswith(("favorite_", "favourite_")) else own


def matter_of(predicate: str) -> Matter | None:
    """Return a predicate's matter, or None if later words cannot end its facts, as with a deed that was done."""
    return _MATTER_BY_PREDICATE.get(plain_predicate(predicate))
