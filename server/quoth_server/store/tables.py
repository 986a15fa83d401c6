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
    Column("predicates", Text, nullable=False, server_default="{}"),  # JSON: whether each holds one value.
    Column("quotas", Text, nullable=False, server_default="{}"),  # JSON
    *(Column(name, Text, nullable=False, server_default="") for name in ("ranker", "earlier_ranker")),
    *(Column(name, BigInteger, nullable=False, server_default="0") for name in ("tuned_at", "feedback_since")),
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

# A browser that is signed in as a key, or a link that will sign one in.
sessions = Table(
    "sessions",
    metadata,
    Column("secret_hash", LargeBinary, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("tenant_id", "expires")),
    Column("key_id", Text, nullable=False),
    Column("link_expires", BigInteger),  # Null once it is a session.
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
    Column("last_claim", BigInteger, nullable=False, server_default="0"),
    Column("stored_bytes", BigInteger, nullable=False, server_default="0"),
    Column("retention_days", BigInteger, nullable=False, server_default="0"),
    *(
        Column(name, BigInteger, nullable=False, server_default="0")
        for name in ("last_stamp", "consolidated_seq", "consolidated_claim", "consolidated_at")
    ),
    UniqueConstraint("tenant_id", "name"),
    sqlite_autoincrement=True,  # An id is never reused, so a cached index cannot outlive its scope unnoticed.
)

# In the tables of `CONTENT`, everything but the key is nullable so that `erasure` can blank a row.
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

claims = Table(
    "claims",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    *(Column(name, Integer) for name in ("action", "origin", "kind", "precision", "utc_offset", "due", "start", "end")),
    *(
        Column(name, BigInteger)
        for name in ("since", "by", "until", "record_seq", "said", "turn", "target", "recorded")
    ),
    *(Column(name, Text) for name in ("id", "record_id", "speaker", "subject", "predicate", "value")),
    *(Column(name, Text) for name in ("topics", "tags", "entities")),  # Like a record's tags.
    Column("confidence", Double),
    Index("claims_by_id", "scope_id", "id", unique=True),
    Index("claims_by_record", "scope_id", "record_seq"),
)

claim_vectors = Table(
    "claim_vectors",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("model_id", BigInteger, primary_key=True),
    Column("data", LargeBinary),
)

# A language model's answers, kept from before they are parsed until their job is done.
replies = Table(
    "replies",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("call_id", Text, primary_key=True),
    Column("job_id", Text),
    Column("request_hash", LargeBinary),
    Column("inputs", Text),  # JSON: the sequence numbers of the records that the model saw.
    Column("text", Text),
    Index("replies_by_job", "scope_id", "job_id"),
)

summaries = Table(
    "summaries",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("id", Text, primary_key=True),  # Of this wording. A revision is a new row.
    *(Column(name, BigInteger) for name in ("theme", "written")),
    *(Column(name, Text) for name in ("author", "lines_json")),
    Index("summaries_by_theme", "scope_id", "theme"),
)

feedback = Table(
    "feedback",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("id", Text, primary_key=True),
    *(Column(name, BigInteger) for name in ("record_seq", "asked", "given")),
    *(Column(name, Integer) for name in ("verdict", "utc_offset")),
    Column("query", Text),
    Index("feedback_by_record", "scope_id", "record_seq"),
)

CONTENT = {
    records: records.c.arrived,
    claims: claims.c.recorded,
    replies: replies.c.text,
    summaries: summaries.c.written,
    feedback: feedback.c.given,
    **{table: table.c.data for table in (vectors, claim_vectors)},
}
"""The tables that hold what was said, each with a column that is null only in a blank row."""

model_calls = Table(
    "model_calls",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("state", Integer, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    Column("started", BigInteger, nullable=False),
    Column("job_id", Text, nullable=False, index=True),
)

# A record has a row only once something has become of it.
standings = Table(
    "standings",
    metadata,
    *(Column(name, BigInteger, primary_key=True) for name in ("scope_id", "seq")),
    *(Column(name, BigInteger, nullable=False) for name in ("stamp", "uses", "last_used")),
    Column("stability", Double, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in ("archived", "approval", "theme")),
    *(Column(name, Boolean, nullable=False) for name in ("pinned", "faded", "stale")),
    Column("rating", Double),
    Column("rater", Text, nullable=False),
    Column("links", LargeBinary, nullable=False),
    Index("standings_by_stamp", "scope_id", "stamp", "seq"),
    Index("standings_by_theme", "scope_id", "theme"),
)

claim_uses = Table(
    "claim_uses",
    metadata,
    *(Column(name, BigInteger, primary_key=True) for name in ("scope_id", "seq")),
    *(Column(name, BigInteger, nullable=False) for name in ("stamp", "uses", "last_used")),
    Column("stability", Double, nullable=False),
    Index("claim_uses_by_stamp", "scope_id", "stamp", "seq"),
)

# The themes whose summaries are to be written.
outdated = Table("outdated", metadata, *(Column(name, BigInteger, primary_key=True) for name in ("scope_id", "theme")))

# The ranges of records that have been queued for the writer.
extractions = Table(
    "extractions",
    metadata,
    Column("scope_id", BigInteger, primary_key=True),
    Column("last_seq", BigInteger, primary_key=True),
    Column("first_seq", BigInteger, nullable=False),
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
    Column("tenant_id", BigInteger, nullable=False, server_default="0"),  # Its scope's, for the index of turns.
    Index("jobs_by_scope", "scope_id", "last_seq"),
    Index("jobs_by_kind", "state", "urgent", "kind", "due"),
    Index("jobs_in_turn", "state", "urgent", "tenant_id", "due", "id"),
)

# In the next two a scope's id is not called scope_id, since their rows outlive the scope.
usage = Table(
    "usage",
    metadata,
    *(Column(name, BigInteger, primary_key=True) for name in ("tenant_id", "day", "of_scope")),
    *(Column(name, Text, primary_key=True) for name in ("role", "model")),
    Column("priced", Boolean, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("calls", "prompt_tokens", "completion_tokens")),
    Column("cost", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("tenant_id", BigInteger, primary_key=True),
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("action", "key_id", "subject")),
    *(Column(name, BigInteger, nullable=False) for name in ("time", "amount")),
    Column("of_scope", BigInteger),
    Column("scope_hash", LargeBinary),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("tenant_id", "created")),
    *(Column(name, Text, nullable=False) for name in ("url", "secret")),  # Signing needs the secret itself.
    *(Column(name, JSON, nullable=False) for name in ("patterns", "kinds")),
    Index("webhooks_by_tenant", "tenant_id"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("webhook_id", "error")),
    *(Column(name, BigInteger, nullable=False) for name in ("created", "due")),
    *(Column(name, Integer, nullable=False) for name in ("state", "attempts")),
    Column("body", Text, nullable=False),
    Index("deliveries_by_webhook", "webhook_id", "state", "due"),
)
