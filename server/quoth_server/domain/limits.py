"""The limits of the API, as `docs/api.md` lists them."""

from quoth_server.domain.errors import Reason, ServiceError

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
