"""What callers say of facts. Each edit only appends claims, so what was known before it can still be read."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import NamedTuple

from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.claims import Action, Claim, Kind, Origin
from quoth_server.domain.days import Precision
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.domain.keys import Key, Permission, ScopeAccess
from quoth_server.index import claim_index
from quoth_server.knowledge import extraction, predicates
from quoth_server.knowledge.fact_view import FactView, FactViews, no_such_fact
from quoth_server.knowledge.facts import Fact, Status
from quoth_server.store import claims, erase, records, scopes

_MARKING = {Status.ACTIVE: Action.REOPEN, Status.RESOLVED: Action.RESOLVE, Status.ARCHIVED: Action.ARCHIVE}


class Wording(NamedTuple):
    """The parts of an assertion that a correction can change."""

    value: str
    valid_from: datetime | None
    valid_to: datetime | None
    due: date | None
    request_id: str


class Assertion(NamedTuple):
    subject: str
    predicate: str
    wording: Wording
    kind: Kind | None
    sources: Sequence[str]
    entities: Sequence[str]
    topics: Sequence[str]
    tags: Sequence[str]


class FactEditor:
    """Every call returns the scope's revision, and is harmless to repeat."""

    def __init__(self, ledgers: FactViews) -> None:
        self._ledgers, self._database = ledgers, ledgers.database

    async def assert_fact(self, key: Key, scope_name: str, given: Assertion) -> tuple[list[Claim], int]:
        grant, predicate = key.grant(scope_name, Permission.WRITE), predicates.name(given.predicate)
        if not given.wording.value.strip():
            raise invalid("value is empty")
        now, subject = times.now(), identifiers.required_label(given.subject, "subject").strip()
        kind = given.kind or (Kind.COMMITMENT if given.wording.due else predicates.Predicates({})[predicate].kind)
        lists = {name: identifiers.labels(getattr(given, name), name, limits.LIST) for name in Assertion._fields[-4:]}
        bare = Claim(Action.STATE, Origin.CALLER, kind, subject, predicate, "", now, now, precision=Precision.EXACT)
        bare = bare._replace(entities=lists["entities"], topics=lists["topics"], tags=lists["tags"])
        claim = _worded(bare, given.wording)
        scope = await scopes.find(self._database, grant) if given.sources else None
        cited = await records.by_id(self._database, scope, lists["sources"]) if scope else {}
        if len(cited) < len(lists["sources"]):
            raise ServiceError(Reason.NOT_FOUND, "a record among the sources is not in this scope")
        new = [
            claim._replace(record_seq=r.seq, record_id=r.record_id, end=len(r.text), said=r.time)
            for r in cited.values()
        ]
        new = _identified(new or [claim], given.wording.request_id)
        return await self._state(grant, new)

    async def correct(self, key: Key, scope: str, fact_id: str, wording: Wording) -> tuple[FactView, list[Claim], int]:
        key.require(Permission.READ)
        grant = key.grant(scope, Permission.WRITE)
        if not (wording.value.strip() or wording.valid_from or wording.valid_to or wording.due):
            raise invalid("give a new value, valid_from, valid_to or due")
        ledger = await self._ledgers.open(grant)
        if wording.request_id and (done := ledger.claims.by_id.get(_id(wording.request_id, 0))):
            return ledger, [done], ledger.scope.revision
        if (fact := ledger.fact_of(ledger.find(fact_id))) is None:
            raise no_such_fact()
        kept = wording.value.strip() in ("", fact.lead.value)
        new = _identified([_worded(claim, wording) for claim in _restated(ledger, fact, kept)], wording.request_id)
        marked = [] if fact.mark is Status.ACTIVE else [claim._replace(seq=-n) for n, claim in enumerate(new, 1)]
        edits = [*_edits(Action.RETRACT, fact.claims), *_edits(_MARKING[fact.mark], marked)]
        return ledger, *await self._state(grant, new, edits)

    async def retract(self, key: Key, scope: str, fact_id: str, ended_at: datetime | None) -> int:
        grant, ledger, claim = await self._find(key, scope, fact_id)
        fact = ledger.fact_of(claim)
        if ended_at is None:
            standing = [claim] if Action.RETRACT not in {edit.action for edit in ledger.edits_of(claim)} else []
            return await self._edit(grant, ledger, _edits(Action.RETRACT, fact.claims if fact else standing))
        if fact is None:
            raise no_such_fact()
        end = times.instant(ended_at)
        if end <= fact.start:
            raise invalid("that is not after the fact began; to say that it was never true, give no time")
        if fact.end == end:
            return ledger.scope.revision
        if fact.end is not None and fact.end < end:
            raise invalid("the fact already ends before that; to move its end, correct it with a valid_to")
        earlier = [claim for claim in fact.claims if claim.by < end]
        if not earlier:  # It was said only later, of a time before.
            return (await self.correct(key, scope, fact_id, Wording("", None, ended_at, None, "")))[2]
        endings = [edit._replace(since=end, by=end) for edit in _edits(Action.END, earlier)]
        return await self._edit(grant, ledger, [*endings, *_edits(Action.RETRACT, fact.claims[len(earlier) :])])

    async def set_status(self, key: Key, scope: str, fact_id: str, status: Status) -> int:
        if status not in _MARKING:
            raise invalid("the status must be active, resolved or archived; to end a fact, retract it with a time")
        grant, ledger, claim = await self._find(key, scope, fact_id)
        if (fact := ledger.fact_of(claim)) is None:
            raise no_such_fact()
        return await self._edit(grant, ledger, [] if fact.mark is status else _edits(_MARKING[status], fact.claims))

    async def settle(self, key: Key, scope: str, winner_id: str) -> int:
        grant, ledger, winner = await self._find(key, scope, winner_id)
        edits: list[Claim] = []
        for fact in ledger.facts(ledger.slot_of(winner)):
            if winner in fact.claims:
                edits += _edits(Action.RETRACT, fact.rivals)
            elif winner in fact.rivals:
                right = [rival for rival in fact.rivals if _side(rival) == _side(winner)]
                wrong = [rival for rival in fact.rivals if _side(rival) != _side(winner)]
                wrong += [claim for claim in fact.claims if claim.by >= right[0].by]
                edits += [*_edits(Action.CONFIRM, right), *_edits(Action.RETRACT, wrong)]
        return await self._edit(grant, ledger, edits)

    async def delete(self, key: Key, scope: str, fact_id: str) -> tuple[int, int]:
        """Return also how many claims were erased."""
        ledger = await self._ledgers.open(key.grant(scope, Permission.DELETE))
        doomed, revision = [], ledger.scope.revision
        if (claim := ledger.claims.by_id.get(fact_id)) and not claim.target:
            fact = ledger.fact_of(claim)
            doomed = fact.claims if fact else [claim]
            seqs = [one.seq for claim in _with_replaced(ledger, doomed) for one in (claim, *ledger.edits_of(claim))]
            revision = await erase.erase_claims(self._database, ledger.scope.id, seqs, key.id)
        await erase.flush(self._database)
        return len(doomed), revision

    async def set_predicate(self, key: Key, name: str, one: bool) -> None:
        reach = key.reach(Permission.ADMIN)
        if not key.covers("*"):
            raise ServiceError(Reason.NOT_PERMITTED, "predicates hold in every scope; use a key that reaches them all")
        await claims.set_predicate(self._database, reach, predicates.name(name), one)

    async def _find(self, key: Key, scope: str, fact_id: str) -> tuple[ScopeAccess, FactView, Claim]:
        grant = key.grant(scope, Permission.WRITE)
        ledger = await self._ledgers.open(grant)
        return grant, ledger, ledger.find(fact_id)

    async def _edit(self, grant: ScopeAccess, ledger: FactView, edits: Sequence[Claim]) -> int:
        return (await self._add(grant, edits)).revision if edits else ledger.scope.revision

    async def _state(
        self, grant: ScopeAccess, new: Sequence[Claim], edits: Sequence[Claim] = ()
    ) -> tuple[list[Claim], int]:
        revision, recorded = await self._add(grant, [*new, *edits])
        return [claim._replace(recorded=recorded) for claim in new], revision

    async def _add(self, grant: ScopeAccess, new: Sequence[Claim]) -> claims.Added:
        model = self._ledgers.model.loaded
        return await claims.add(
            self._database, grant, await extraction.embedded(new, model, urgent=True), model.model_id
        )


def _edits(action: Action, targets: Iterable[Claim]) -> list[Claim]:
    return [Claim(action, Origin.CALLER, precision=Precision.EXACT, target=claim.seq) for claim in targets]


def _side(claim: Claim) -> tuple[Action, str, str]:
    return claim.action, claim.predicate, claim_index.key(claim.value)


def _with_replaced(ledger: FactView, claims: Sequence[Claim]) -> list[Claim]:
    """With all that they are corrections of. A correction retracts in its own commit, and so at its own instant."""
    retracted: dict[int, list[int]] = {}
    for edit in (edit for own in ledger.claims.edits.values() for edit in own.values()):
        if edit.action is Action.RETRACT and edit.target in ledger.claims.by_seq:
            retracted.setdefault(edit.recorded, []).append(edit.target)
    found = list(claims)
    for claim in found:
        found += [ledger.claims.by_seq[seq] for seq in retracted.pop(claim.recorded, ())]
    return found


def _restated(ledger: FactView, fact: Fact, same_value: bool) -> list[Claim]:
    """As a caller's claims. Words that a record supplied keep citing it, so that they are erased with it."""
    lead, began = fact.lead, fact.claims[0]
    by = began.by if fact.start < began.by else fact.start
    claim = lead._replace(origin=Origin.CALLER, confidence=1.0, since=fact.start, by=by, precision=fact.precision)
    if fact.end is not None:  # Or, being explicit, it would hold out against whatever ended it.
        claim = claim._replace(until=max(fact.end, fact.start + 1))
    if not same_value:
        subject = lead.subject or ledger.subjects.speaker(lead) or ledger.subject(lead)
        return [claim._replace(subject=subject, entities=(), record_seq=0, record_id="", speaker="", start=0, end=0)]
    cited = ("subject", "record_seq", "record_id", "speaker", "start", "end", "said")
    return [claim._replace(**{name: getattr(one, name) for name in cited}) for one in fact.claims[-limits.LIST :]]


def _worded(claim: Claim, wording: Wording) -> Claim:
    limits.at_most(limits.VALUE_CHARACTERS, len(wording.value), "value", "characters")
    if "\0" in wording.value:
        raise invalid("value holds a NUL character; remove it")
    if value := wording.value.strip():
        entities = tuple(dict.fromkeys([*claim.entities, *extraction.names_in(value, claim.kind)]))
        claim = claim._replace(value=value, entities=entities)
    if start := wording.valid_from:
        at = times.instant(start)
        claim = claim._replace(since=at, by=at, utc_offset=times.offset(start), precision=Precision.EXACT)
    if wording.valid_to:
        claim = claim._replace(until=times.instant(wording.valid_to))
    if claim.until is not None:
        if claim.until <= claim.since:
            raise invalid("valid_to is not after valid_from, which is now unless it is given")
        claim = claim._replace(by=min(claim.by, claim.until - 1))
    return claim._replace(due=wording.due.toordinal()) if wording.due else claim


def _identified(new: Sequence[Claim], request_id: str) -> list[Claim]:
    request_id = identifiers.label(request_id, "request_id") or identifiers.new_id()
    return [claim._replace(id=_id(request_id, n)) for n, claim in enumerate(new)]


def _id(request_id: str, number: int) -> str:
    return hashlib.sha256(f"{number} {request_id}".encode()).hexdigest()[:28]
