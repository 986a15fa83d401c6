"""The limits of the API, as `docs/reference/api.md` lists them.

A tenant's limits, and what models cost.
"""

import functools
import json
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from quoth_server.domain.errors import Reason, ServiceError, invalid

TEXT_CHARACTERS = 200_000
LABEL_CHARACTERS = 512
SCOPE_CHARACTERS = 200
QUERY_CHARACTERS = 8_000
VALUE_CHARACTERS = 4_000
DOCUMENT_CHARACTERS = 2_000_000
PATH_CHARACTERS = 480  # Which leaves an external id room for its prefix.
DOCUMENTS = 100
"""In a message, or in the results of a search."""
METADATA_BYTES = 16 * 1024
METADATA_DEPTH = 64
MESSAGE_BYTES = 16 * 1024 * 1024
BATCH = 1_000
"""Records in a message, ids in a delete, values in a filter, items on a page."""
LIST = 64
"""Tags on a record, aliases of a speaker, patterns on a key."""
FEW = 100
"""Records followed in a recall, or given feedback at once."""
WEBHOOKS = 16
RETENTION_DAYS = range(36_501)
SCOPES_PER_RECALL = 32
TOKEN_BYTES = 4
"""What a budget counts as one token of a prompt."""
BUDGET = range(64, 100_001)
YEARS = range(1800, 2200)
TOKEN_SECONDS = range(1, 24 * 3600 + 1)
"""How long a minted token may last."""


def at_most(limit: int, size: int, subject: str, unit: str) -> None:
    if size > limit:
        raise ServiceError(Reason.LIMIT_EXCEEDED, f"{subject} has {size:,} {unit}; the limit is {limit:,}")


def within(allowed: range, value: int, subject: str) -> int:
    if value not in allowed:
        message = f"{subject} is {value:,}; it must be from {allowed[0]:,} to {allowed[-1]:,}"
        raise ServiceError(Reason.LIMIT_EXCEEDED, message)
    return value


def page_size(requested: int) -> int:
    return within(range(1, BATCH + 1), requested or 100, "page_size")


# A caller who is told to wait must get through in the end.
_LEAST = {"requests_per_second": 0.001, "open_streams": 1, "queued_jobs": 1}


class Quotas(NamedTuple):
    """None where there is no limit. `quoth.v1.Quotas` describes each."""

    requests_per_second: float | None = None
    open_streams: int | None = None
    queued_jobs: int | None = None
    records: int | None = None
    stored_bytes: int | None = None
    daily_spend: float | None = None


@functools.lru_cache(maxsize=1024)
def of_tenant(stored: str) -> Quotas:
    return Quotas(**json.loads(stored))


def check_change(given: Mapping[str, float], remove: Iterable[str]) -> None:
    for name, value in given.items():
        least = _LEAST.get(name, 0)
        if not least <= value < math.inf:
            raise invalid(f"{name} is {value:g}; it must be a number from {least:g}")
    for name in remove:
        if name not in Quotas._fields or name in given:
            raise invalid(f"remove has {name[:40]!r}; it takes those of {', '.join(Quotas._fields)} that are not set")


def exceeded(what: str, quota: int) -> ServiceError:
    advice = "delete some, or ask the operator for more"
    return ServiceError(Reason.QUOTA_EXCEEDED, f"this would take the tenant past its {quota:,} {what}; {advice}")


class ModelUsage(NamedTuple):
    """A model's work."""

    role: str
    model: str
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None = None
    """None if the model has no price, which is not to say that it is free."""

    def priced(self, prices: "Prices") -> "ModelUsage":
        if self.model not in prices:
            return self
        reading, writing = prices[self.model]
        return self._replace(cost=(self.prompt_tokens * reading + self.completion_tokens * writing) / 1e6)


Prices = Mapping[str, tuple[float, float]]
"""By model: of a million tokens in, and of a million out."""
