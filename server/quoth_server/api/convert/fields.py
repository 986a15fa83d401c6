"""Conversions of single fields between the proto and the server: enums, times, days and page tokens.

The proto has times and days as strings, which are empty when there is none. A function that takes a `field` names it in
the INVALID_REQUEST error for a bad value.
"""

import base64
import contextlib
import json
from collections.abc import Sequence
from datetime import date, datetime
from enum import IntEnum
from typing import Any, TypeVar

from quoth_server.domain import times
from quoth_server.domain.errors import invalid_request

EnumT = TypeVar("EnumT", bound=IntEnum)
Item = TypeVar("Item")


def enum_to_proto(value: int) -> Any:
    """Return one of the server's enums as the proto's. They have the same numbers, so only the type changes."""
    return value


def enum_from_proto(enum_class: type[EnumT], number: int, field: str) -> EnumT:
    """Return the member of one of the server's enums that has this number."""
    try:
        return enum_class(number)
    except ValueError:
        raise invalid_request(f"{field} has the unknown value {number}") from None


def get_optional(message: Any, name: str) -> Any:
    """Return the value of a message's optional field, or None if it is not set."""
    return getattr(message, name) if message.HasField(name) else None


def format_optional_time(instant: int | None, utc_offset: int = 0) -> str:
    """Return a time in RFC 3339, or an empty string for None."""
    return "" if instant is None else times.to_rfc3339(instant, utc_offset)


def parse_instant(text: str, field: str) -> int | None:
    """Parse any RFC 3339 time, such as a filter's bound, into microseconds since the epoch."""
    return times.to_instant(times.parse(text, field)) if text else None


def parse_time(text: str, field: str) -> datetime | None:
    """Parse an RFC 3339 time at which something could plausibly happen, and keep its UTC offset."""
    return times.parse_plausible(text, field) if text else None


def parse_time_or_now(text: str, field: str) -> datetime:
    """Parse a time as `parse_time` does, or return the present if the text is empty."""
    return parse_time(text, field) or times.to_datetime(times.now())


def format_day(ordinal: int) -> str:
    """Return a day such as 2026-03-02, given its number as `date.toordinal` counts."""
    return date.fromordinal(ordinal).isoformat()


def parse_day(text: str, field: str) -> date | None:
    """Parse a day such as 2026-03-02."""
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise invalid_request(f"{field} is not a day such as 2026-03-02") from None


def split_page(items: Sequence[Item], size: int) -> tuple[Sequence[Item], bool]:
    """Return the first `size` items, and whether there are more. A listing asks for one extra item to find that out."""
    return items[:size], len(items) > size


def format_pair_token(first: int, second: int = 0) -> str:
    """Return a page token or a cursor that holds two integers. Clients treat it as opaque."""
    return f"{first}_{second}"


def parse_pair_token(token: str, field: str) -> tuple[int, int]:
    """Return the two integers in a token from `format_pair_token`."""
    try:
        first, second = (int(part) for part in token.split("_"))
        if max(abs(first), abs(second)) < 2**63:
            return first, second
    except ValueError:
        pass
    raise invalid_request(f"{field} is not one that this server gave out")


def format_json_token(sort_key: Sequence[str | int] | None) -> str:
    """Return a page token that holds the sort key after which a listing goes on, or an empty one for None."""
    if not sort_key:
        return ""
    return base64.urlsafe_b64encode(json.dumps(sort_key).encode()).decode()


def parse_json_token(token: str, item_type: type, length: int) -> tuple[Any, ...]:
    """Return the sort key in a token from `format_json_token`, which must be `length` values of `item_type`.

    The first page has an empty token, which gives an empty tuple.
    """
    if not token:
        return ()
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        sort_key = tuple(json.loads(base64.urlsafe_b64decode(token)))
        if len(sort_key) == length and all(type(value) is item_type for value in sort_key):
            return sort_key
    raise invalid_request("page_token is not one that this server gave out")
