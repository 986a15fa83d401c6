"""Facts, claims and calculations as a person reads them."""

from collections.abc import Iterable
from datetime import datetime

from quoth.facts import Calculation, Claim, DateMention, Event, Fact, Precision
from quoth_cli.output import indented, print_json, say, table

_CELL = 60  # Characters of a value in a table. `quoth facts history` and --json have all of it.
_DATE_CHARACTERS: dict[Precision | None, int] = {"month": 7, "season": 7, "year": 4}


def show_facts(facts: Iterable[Fact], as_json: bool, *, if_none: str = "") -> None:
    if as_json:
        for fact in facts:
            print_json(fact)
        return
    rows = (
        (fact.id, fact.subject, fact.predicate, _short(fact.value), _held(fact), _remarks(fact), _cited(fact))
        for fact in facts
    )
    table(("id", "subject", "predicate", "value", "when", "notes", "record"), rows, if_none=if_none)


def print_fact(fact: Fact, lead: str = "") -> None:
    about = ", ".join(filter(None, (_held(fact), _remarks(fact))))
    say(lead, (fact.subject, "bold"), f" {fact.predicate} {indented(fact.value)}, {about}")
    say((f"    fact {fact.id}, {f'record {_cited(fact)}' if fact.sources else 'asserted'}", "dim"))


def print_claim(claim: Claim, lead: str = "") -> None:
    parts: list[str] = [claim.kind, claim.authority] if claim.target_id is None else []
    if claim.valid_from and (claim.target_id is None or claim.action == "end"):
        word = "said " if claim.precision == "said" else ""
        parts.append(word + _time(claim.valid_from, claim.precision))
    if claim.valid_to:
        parts.append(f"until {_time(claim.valid_to)}")
    if claim.due:
        parts.append(f"due {claim.due}")
    action = "" if claim.action == "state" else f"{claim.action}: "
    stated = f" {claim.predicate} {indented(claim.value)}".rstrip()
    say(lead, (action, "yellow"), (claim.subject, "bold"), stated, f" ({', '.join(parts)})" if parts else "")
    if claim.quote:
        say("    ", f"{claim.speaker}: " if claim.speaker else "", f'"{indented(claim.quote)}"')
    if claim.id and claim.recorded_at:
        where = f"record {claim.record_id}" if claim.record_id else None
        ids = (f"claim {claim.id}", where, f"by {claim.origin}", f"known {claim.recorded_at.isoformat()}")
        say((f"    {', '.join(filter(None, ids))}", "dim"))


def print_calculation(calculation: Calculation, lead: str = "") -> None:
    say(lead, f"{calculation.operation.replace('_', ' ')}: ", (indented(calculation.result or "unclear"), "bold"))
    for operand in calculation.operands:
        quote, value = _short(operand.quote or ""), _short(operand.value or "")
        read = f"{quote} = {value}" if quote and value and value.casefold() != quote.casefold() else quote or value
        about = ", ".join(filter(None, (operand.fact_id or operand.record_id, "second set" if operand.second else "")))
        say(f"    {read}", (f"  {about}" if about else "", "dim"))


def days(found: DateMention | Event) -> str:
    if found.precision == "said":
        return f"by {found.last_day}"
    return str(found.first_day) if found.first_day == found.last_day else f"{found.first_day} to {found.last_day}"


def _held(fact: Fact) -> str:
    start = _time(fact.valid_from, fact.precision)
    if fact.valid_to:
        return f"{start} to {_time(fact.valid_to)}"
    if fact.kind in ("profile", "fact"):
        return f"as of {start}" if fact.precision == "said" else f"since {start}"
    return f"said {start}" if fact.precision == "said" else start


def _remarks(fact: Fact) -> str:
    status = "" if fact.status == "active" else fact.status
    due = f"due {fact.due}" if fact.due else ""
    return ", ".join(filter(None, (due, status, "contested" if fact.contested else "")))


def _cited(fact: Fact) -> str:
    if not fact.sources:
        return "asserted"
    return fact.sources[-1] + (f" and {len(fact.sources) - 1:,} more" if len(fact.sources) > 1 else "")


def _time(time: datetime, precision: Precision | None = None) -> str:
    """No more exact than it is known to be."""
    return time.date().isoformat()[: _DATE_CHARACTERS.get(precision, 10)]


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _CELL else f"{line[: _CELL - 1]}…"
