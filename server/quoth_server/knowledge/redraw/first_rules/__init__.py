"""The rules of release d3bc884, which say what that release drew from a record. Never change what they find.

That release left no trace of a deleted fact, and no mark on a plug-in's claim. Both show against these rules: a claim
that they give and that is not stored was deleted, and a stored claim that they do not give is a plug-in's.
"""

from quoth_server.domain import times
from quoth_server.domain.claims import Statement
from quoth_server.domain.records import DOCUMENT_KIND, HINT_KIND, Role, StoredRecord
from quoth_server.index import chunker, claim_index
from quoth_server.knowledge import predicates
from quoth_server.knowledge.redraw.first_rules.extraction import extract

_PREDICATE_FOR_RECORD_KIND = {
    "decision": "decided",
    "commitment": "will",
    "procedure": "procedure",
    "handoff": "handoff",
}


def find_statements(record: StoredRecord) -> list[Statement]:
    """Return the statements that the rules of d3bc884 find in a record."""
    statements = []
    may_be_a_persons = record.role in (Role.NONE, Role.USER) and record.kind not in (DOCUMENT_KIND, HINT_KIND)
    if may_be_a_persons and not claim_index.is_machine(record.speaker):
        statements = extract(record.text, times.local_date(record.time, record.utc_offset))

    if predicate := _PREDICATE_FOR_RECORD_KIND.get(record.kind.lower()):
        kind = predicates.DEFAULTS[predicate].kind
        if all(statement.kind is not kind for statement in statements):
            start, end = chunker.split(record.text)[0]
            statements.append(Statement(kind, "", predicate, record.text[start:end].strip(), start, end))
    return statements
