"""The schema. Change it together with a new file in `migrations/versions`; a test compares the two.

Times are microseconds since 1970. There are no foreign keys: every writer holds its scope's row, and
SQLite turns an update of a row that has them into a delete and an insert, which `erasure` must avoid.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

_Serial = BigInteger().with_variant(Integer, "sqlite")

tenants = Table(
    "tenants",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("created", BigInteger, nullable=False),
    sqlite_autoincrement=True,
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("secret_hash", LargeBinary, nullable=False, unique=True),
    Column("tenant_id", BigInteger, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("permissions", JSON, nullable=False),
    Column("patterns", JSON, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("expires", BigInteger),
    Column("revoked", BigInteger),
    Column("parent_id", Text, index=True),
)

models = Table(
    "models",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("query_prefix", Text, nullable=False),
    Column("document_prefix", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("probe", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

state = Table(
    "state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # There is one row.
    Column("model_id", BigInteger),
    Column("blanked_rows", BigInteger, nullable=False),
)

scopes = Table(
    "scopes",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("tenant_id", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("last_seq", BigInteger, nullable=False),
    Column("record_count", BigInteger, nullable=False),
    Column("log_floor", BigInteger, nullable=False),
    Column("created", BigInteger, nullable=False),
    UniqueConstraint("tenant_id", "name"),
    sqlite_autoincrement=True,  # An id is never reused, so a cached index cannot outlive its scope unnoticed.
)

# In `records` and `vectors`, everything but the key is nullable so that `erasure` can blank a row.
records = Table(
    "records",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("record_id", Text),
    Column("external_hash", LargeBinary),
    Column("arrived", BigInteger),
    Column("time", BigInteger),
    Column("utc_offset", Integer),
    Column("speaker", Text),
    Column("role", Integer),
    Column("session", Text),
    Column("source", Text),
    Column("external_id", Text),
    Column("kind", Text),
    Column("tags", Text),  # Each between two line feeds.
    Column("importance", Double),
    Column("metadata_json", Text),
    Column("text", Text),
    Index("records_by_id", "scope_id", "record_id", unique=True),
    Index("records_by_external_id", "scope_id", "external_hash", unique=True),
    Index("records_by_time", "scope_id", "time", "seq"),
)

vectors = Table(
    "vectors",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("model_id", BigInteger, primary_key=True),
    Column("data", LargeBinary),  # One signed byte a dimension, span after span.
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("external_hash", LargeBinary, primary_key=True),
)

speakers = Table(
    "speakers",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("aliases", JSON, nullable=False),
    Column("merged_into", Text, nullable=False),
    Column("owner", Boolean, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("speaker", Text, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("kind", Integer, nullable=False),
    Column("time", BigInteger, nullable=False, index=True),
    Column("seqs", JSON, nullable=False),
    Column("record_ids", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("scope_id", BigInteger, nullable=False),
    Column("first_seq", BigInteger, nullable=False),
    Column("last_seq", BigInteger, nullable=False),
    Column("urgent", Boolean, nullable=False),
    Column("state", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text, nullable=False),
    Column("due", BigInteger, nullable=False),  # When a queued job may start, or a running one's lease ends.
    Column("worker", Text),
    Column("created", BigInteger, nullable=False),
    Column("updated", BigInteger, nullable=False),
    Index("jobs_by_scope", "scope_id", "last_seq"),
    Index("jobs_by_state", "state", "urgent", "due"),
)
