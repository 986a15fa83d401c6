"""How records, summaries, facts, claims and calculations are shown to a person, in every command that shows them."""

from collections.abc import Iterable
from datetime import datetime

from quoth.facts import Calculation, Claim, DateMention, Event, Fact, Operand, Precision
from quoth.memory import Memory
from quoth.types import Ack, Evidence, Record, StoredRecord, Summary
from quoth_cli.output import (
    StyledText,
    collapse_whitespace,
    format_count,
    format_time,
    indent_later_lines,
    join_present,
    print_json,
    print_line,
    print_table,
)

_MAX_VALUE_CHARACTERS = 60
"""A longer value or quote is cut short in a table or a calculation. --json and `quoth facts history` show it whole."""

_ISO_DATE_CHARACTERS = len("2026-03-02")
_ISO_CHARACTERS_BY_PRECISION: dict[Precision | None, int] = {"month": 7, "season": 7, "year": 4}


def format_speaker(speaker: str | None) -> str:
    """Return the "Alice: " that goes before a quote, or nothing if there is no speaker."""
    return f"{speaker}: " if speaker else ""


def styled_quote(record: Record | Evidence) -> list[StyledText]:
    """Return a record's text after its speaker, or after its role if it has no speaker."""
    return [(format_speaker(record.speaker or record.role), "bold"), (indent_later_lines(record.text), "")]


def styled_id_and_time(record: StoredRecord) -> StyledText:
    """Return the id and the time with which a record's line begins in a list."""
    return f"{record.record_id}  {format_time(record.time or record.arrived_at)}  ", "dim"


def format_marks(record: Evidence | StoredRecord) -> str:
    """Return " (pinned)", " (stale)" and " (archived)", for each that the record is."""
    return "".join(f" ({mark})" for mark in ("pinned", "stale", "archived") if getattr(record, mark, False))


def explain_empty_result(memory: Memory, scope: str, explanation: str) -> str:
    """Return `explanation` if the scope exists, and otherwise say that it does not, which is the likelier cause."""
    if any(scope_info.name == scope for scope_info in memory.scopes()):
        return explanation
    return explain_missing_scope(scope)


def explain_missing_scope(scope: str) -> str:
    """Return the note for a scope that does not exist, as when its name is mistyped."""
    return f"Nothing has been written to the scope {scope!r}; quoth scopes lists those that exist."


def explain_failed_indexing(ack: Ack) -> str:
    """Return the note for a record that was stored, but whose index job failed."""
    return f"Stored and findable by words, but not indexed: {ack.error}. Then run: quoth jobs retry {ack.job_id}"


def print_summary(summary: Summary) -> None:
    """Print a summary's id, size and dates, and then each of its lines with the records that it cites."""
    days = format_period(summary.first_time, summary.last_time)
    author = f"by {summary.author}" if summary.author else None
    details = join_present(format_count(len(summary.record_ids), "record"), days, author)
    print_line((summary.id, "bold"), (f"  {details}", "dim"))

    for line in summary.lines:
        cited_ids = ", ".join(line.record_ids)
        print_line(
            "- ", (format_speaker(line.speaker), "bold"), indent_later_lines(line.text), (f"  {cited_ids}", "dim")
        )


def print_facts(facts: Iterable[Fact], as_json: bool, *, if_empty: str = "") -> None:
    """Print facts as JSON or as a table. `if_empty` is a note that takes the place of a table without rows."""
    if as_json:
        for fact in facts:
            print_json(fact)
        return

    headings = ("id", "subject", "predicate", "value", "when", "notes", "record")
    print_table(headings, map(_fact_row, facts), if_empty=if_empty)


def print_fact(fact: Fact, prefix: str = "") -> None:
    """Print what a fact says and when it held, and under that its id, its latest source and any later words."""
    details = join_present(_format_validity(fact), _format_fact_notes(fact))
    print_line(prefix, (fact.subject, "bold"), f" {fact.predicate} {indent_later_lines(fact.value)}, {details}")

    sources = f"record {_format_sources(fact)}" if fact.sources else "asserted"
    last_stated = f"last stated {_format_date(fact.last_stated_at)}" if fact.last_stated_at else None
    print_line("    ", (join_present(f"fact {fact.id}", sources, last_stated), "dim"))

    for words in fact.later_words:
        source = f"  {_format_date(words.time)}, record {words.record_id}"
        print_line(("    later: ", "yellow"), f'"{indent_later_lines(words.text)}"', (source, "dim"))


def print_claim(claim: Claim, prefix: str = "") -> None:
    """Print what a claim says, then its quote if it has one, and its ids if it is stored."""
    action = "" if claim.action == "state" else f"{claim.action}: "
    statement = f" {claim.predicate} {indent_later_lines(claim.value)}".rstrip()
    details = _list_claim_details(claim)
    suffix = f" ({', '.join(details)})" if details else ""
    print_line(prefix, (action, "yellow"), (claim.subject, "bold"), statement, suffix)

    if claim.quote:
        print_line("    ", format_speaker(claim.speaker), f'"{indent_later_lines(claim.quote)}"')

    if claim.id and claim.recorded_at:
        provenance = join_present(
            f"claim {claim.id}",
            f"record {claim.record_id}" if claim.record_id else None,
            f"by {claim.origin}",
            f"known {claim.recorded_at.isoformat()}",
        )
        print_line((f"    {provenance}", "dim"))


def print_calculation(calculation: Calculation, prefix: str = "") -> None:
    """Print a calculation's result, and under it each operand with the fact or record that it came from."""
    operation = calculation.operation.replace("_", " ")
    print_line(prefix, f"{operation}: ", (indent_later_lines(calculation.result or "unclear"), "bold"))

    for operand in calculation.operands:
        details = join_present(operand.fact_id or operand.record_id, "second set" if operand.second else None)
        print_line(f"    {_format_operand(operand)}", (f"  {details}" if details else "", "dim"))


def format_days(dated: DateMention | Event) -> str:
    """Return the day or the range of days of a date phrase or an event.

    If all that is known is the day on which it was said, that is the latest that it can have happened.
    """
    if dated.precision == "said":
        return f"by {dated.last_day}"
    if dated.first_day == dated.last_day:
        return str(dated.first_day)
    return f"{dated.first_day} to {dated.last_day}"


def format_period(first_time: datetime, last_time: datetime) -> str:
    """Return the day on which two times fall, or their two days, as in "2026-03-02 to 2026-06-09"."""
    first_day = first_time.date()
    last_day = last_time.date()
    return str(first_day) if first_day == last_day else f"{first_day} to {last_day}"


def _fact_row(fact: Fact) -> tuple[str, ...]:
    return (
        fact.id,
        fact.subject,
        fact.predicate,
        _shorten(fact.value),
        _format_validity(fact),
        _format_fact_notes(fact),
        _format_sources(fact),
    )


def _format_validity(fact: Fact) -> str:
    """Return when a fact held, such as "since 2026-03" or "2026-03-02 to 2026-06-09"."""
    start = _format_date(fact.valid_from, fact.precision)
    if fact.valid_to:
        return f"{start} to {_format_date(fact.valid_to)}"

    start_is_unknown = fact.precision == "said"  # Then `start` is only the day on which the fact was said.
    if fact.kind in ("profile", "fact"):
        return f"as of {start}" if start_is_unknown else f"since {start}"
    return f"said {start}" if start_is_unknown else start


def _format_fact_notes(fact: Fact) -> str:
    return join_present(
        f"due {fact.due}" if fact.due else None,
        fact.status if fact.status != "active" else None,
        "contested" if fact.contested else None,
        "possibly out of date" if fact.possibly_out_of_date else None,
    )


def _format_sources(fact: Fact) -> str:
    """Return the id of the last record that a fact cites and how many others it does, or "asserted" if none."""
    if not fact.sources:
        return "asserted"
    *others, last = fact.sources
    return f"{last} and {len(others):,} more" if others else last


def _list_claim_details(claim: Claim) -> list[str]:
    """Return what goes in brackets after a claim. An edit of another claim has no kind or authority there."""
    is_edit = claim.target_id is not None
    details: list[str] = [] if is_edit else [claim.kind, claim.authority]
    if claim.valid_from and (not is_edit or claim.action == "end"):
        start = _format_date(claim.valid_from, claim.precision)
        details.append(f"said {start}" if claim.precision == "said" else start)
    if claim.valid_to:
        details.append(f"until {_format_date(claim.valid_to)}")
    if claim.due:
        details.append(f"due {claim.due}")
    return details


def _format_operand(operand: Operand) -> str:
    """Return an operand's quote, and also the value that was read from it if that is spelt differently."""
    quote = _shorten(operand.quote or "")
    value = _shorten(operand.value or "")
    if quote and value and value.casefold() != quote.casefold():
        return f"{quote} = {value}"
    return quote or value


def _format_date(time: datetime, precision: Precision | None = None) -> str:
    """Return a time's date, cut to its month or its year if it is known no more exactly."""
    characters = _ISO_CHARACTERS_BY_PRECISION.get(precision, _ISO_DATE_CHARACTERS)
    return time.date().isoformat()[:characters]


def _shorten(text: str) -> str:
    line = collapse_whitespace(text)
    if len(line) <= _MAX_VALUE_CHARACTERS:
        return line
    return f"{line[: _MAX_VALUE_CHARACTERS - 1]}…"
