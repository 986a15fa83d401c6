"""Everything that recall searches in one scope. It is a cache: the database can always rebuild it."""

import itertools
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.records import DOCUMENT, HINT, NO_FILTER, Filter, StoredRecord
from quoth_server.domain.speakers import Roster
from quoth_server.domain.standing import FIRST_STABILITY, Standing
from quoth_server.index import postings, spans, vectors
from quoth_server.index.claim_index import ClaimIndex
from quoth_server.index.columns import NOBODY, Columns
from quoth_server.index.directory import Directory
from quoth_server.index.links import Links
from quoth_server.index.mentions import Mentions
from quoth_server.index.traits import traits

_LABEL_BYTES = 150  # A short string and its place in a dict.


class ScopeIndex:
    """One thread at a time updates it. Any thread may read it while holding `lock`."""

    def __init__(self, model_id: int, dimensions: int) -> None:
        self.lock = threading.Lock()
        self.model_id = model_id
        self.revision = 0
        self.last_seq = 0
        self.stamp = 0
        self.rows = Columns()
        self.postings = postings.Postings()
        self.vectors = vectors.Matrix(dimensions)
        self.dates = Mentions()
        self.links = Links()
        self.claims = ClaimIndex(dimensions)
        self.roster = Roster()
        self.directory = Directory({}, "")
        """Like `roster`, it is replaced and never changed, so reading it needs no lock."""
        self.thread_words: NDArray[np.float32] = np.zeros(0, np.float32)
        self.alive = 0
        self.total_words = 0.0
        self.unindexed = 0
        self.archived: set[int] = set()
        """Like `stale`, the sequence numbers of the records whose column says so, to look up one at a time."""
        self.stale: set[int] = set()
        self._speakers: dict[str, int] = {}
        self._sources: dict[str, int] = {}
        self._kinds: dict[str, int] = {}
        self._sessions: dict[str, int] = {}
        self._speaking: list[str] = []
        self._threads = 0
        self._unlinked: set[int] = set()

    @property
    def nbytes(self) -> int:
        labels = len(self._speakers) + len(self._sources) + len(self._kinds) + len(self._sessions) + len(self.archived)
        parts = (self.rows, self.postings, self.vectors, self.dates, self.links, self.claims)
        return sum(part.nbytes for part in parts) + labels * _LABEL_BYTES

    def add(self, records: Sequence[StoredRecord]) -> None:
        """Append records that arrived after all those here. They stay unseen by readers until `settle`."""
        cuts = [spans.split(record.text) for record in records]
        parts = [(record, start, end) for record, own in zip(records, cuts, strict=True) for start, end in own]
        texts = [record.text[start:end] for record, start, end in parts]
        segment, words = postings.invert(texts, [record.tags for record, _, _ in parts], len(self.rows))
        extended = self.postings.plus(segment)
        told = [self.dates.add(*part) for part in parts]
        by_span = {
            "told_first": [first for first, _ in told],
            "told_last": [last for _, last in told],
            "start": [start for _, start, _ in parts],
            "end": [end for _, _, end in parts],
            "size": [len(text.encode()) for text in texts],
            "traits": [traits(text) for text in texts],
        }
        with self.lock:
            by_record: dict[str, Sequence[float]] = {
                "seq": [r.seq for r in records],
                "time": [r.time for r in records],
                "day": [times.local_day(r.time, r.utc_offset) for r in records],
                "role": [r.role for r in records],
                "arrived": [r.arrived for r in records],
                "importance": [np.nan if r.importance is None else r.importance for r in records],
                "speaker": [self._speakers.setdefault(r.speaker, len(self._speakers)) for r in records],
                "source": [self._sources.setdefault(r.source, len(self._sources)) for r in records],
                "kind": [self._kinds.setdefault(r.kind, len(self._kinds)) for r in records],
                "thread": [self._thread(r.session) for r in records],
            }
            repeats = list(map(len, cuts))
            spread = {name: np.repeat(values, repeats) for name, values in by_record.items()}
            self.rows.extend(len(parts), {**by_span, **spread, "words": words, "stability": FIRST_STABILITY})
            self.vectors.grow(len(self.rows))
            self.postings = extended
            self._unlinked.update(spread["thread"].tolist())

    def embed(self, data: Mapping[int, bytes]) -> None:
        """Set the vectors of records that are here, given by sequence number."""
        if not data:
            return
        found = np.frombuffer(b"".join(data.values()), np.int8).reshape(-1, self.vectors.dimensions)
        rows = self.rows_of(data)
        if len(rows) != len(found):
            raise ServiceError(Reason.INTERNAL, "stored vectors do not line up with their records' spans")
        with self.lock:
            self.vectors.set(rows, found)
            self.rows.embedded[rows] = True

    def stand(self, seqs: Sequence[int], fields: Sequence[Sequence[Any]]) -> None:
        """Set the standings of records, given as a column for each field. Those that are not here are passed over."""
        given, wanted = dict(zip(Standing._fields, fields, strict=True)), np.array(seqs, np.int64)
        first = self.rows.seq.searchsorted(wanted)
        counts, rows = self.rows.seq.searchsorted(wanted, "right") - first, self.rows_of(seqs)
        if not len(rows):
            return
        rating = np.array(given["rating"], np.float32).repeat(counts)
        with self.lock:
            for name in ("uses", "last_used", "stability", "pinned", "archived", "stale", "approval", "theme"):
                getattr(self.rows, name)[rows] = np.repeat(given[name], counts)
            self.rows.importance[rows] = np.where(np.isnan(rating), self.rows.importance[rows], rating)
            self.links.set(first[counts > 0], list(itertools.compress(given["links"], counts.tolist())))
            for marked, column in ((self.archived, given["archived"]), (self.stale, given["stale"])):
                marked.update(itertools.compress(seqs, column))
                marked.difference_update(seq for seq, mark in zip(seqs, column, strict=True) if not mark)

    def settle(self, revision: int, last_seq: int, erased: Sequence[int], roster: Roster | None) -> None:
        """Finish an update: show what was added, hide what was erased, and join the turns up again."""
        with self.lock:
            rows = self.rows
            rows.alive[rows.seq.searchsorted(self.last_seq, "right") :] = True
            if erased:
                dead = self.rows_of(erased)
                rows.alive[dead] = rows.embedded[dead] = False
                self.vectors.set(dead, np.zeros((len(dead), self.vectors.dimensions), np.int8))
                self._unlinked.update(rows.thread[dead].tolist())
            if self._unlinked or roster:
                self._link()
                self._list_speakers(roster)
            self.unindexed = int(np.count_nonzero(np.diff(rows.seq[rows.alive & ~rows.embedded], prepend=0)))
            self.revision, self.last_seq = revision, last_seq

    def rows_of(self, seqs: Iterable[int]) -> NDArray[np.intp]:
        """The rows of some records, record after record."""
        wanted = np.fromiter(seqs, np.int64)
        first = self.rows.seq.searchsorted(wanted)
        counts = self.rows.seq.searchsorted(wanted, "right") - first
        return np.asarray((first - (counts.cumsum() - counts)).repeat(counts) + np.arange(counts.sum()))

    def first_row(self, seq: int) -> int | None:
        """That of a record's first span."""
        row = int(self.rows.seq.searchsorted(seq))
        return row if row < len(self.rows) and self.rows.seq[row] == seq else None

    def is_document(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        return np.isin(self.rows.kind[rows], [self._kinds[kind] for kind in (DOCUMENT, HINT) if kind in self._kinds])

    def passing(self, only: Filter, archive: bool) -> NDArray[np.bool_]:
        """Which rows are alive and pass a filter. Those that are archived do only with `archive`."""
        rows = self.rows
        mask = rows.alive if archive or not self.archived else rows.alive & ~rows.archived
        if only == NO_FILTER:
            return mask
        mask = mask.copy()
        if only.since is not None:
            mask &= rows.time >= only.since
        if only.until is not None:
            mask &= rows.time < only.until
        if only.roles:
            mask &= np.isin(rows.role, only.roles)
        for column, numbers, wanted in (
            (rows.source, self._sources, only.sources),
            (rows.kind, self._kinds, only.kinds),
            (rows.thread, self._sessions, only.sessions),
        ):
            if wanted:
                mask &= np.isin(column, [numbers[label] for label in wanted if label in numbers])
        if only.speakers:
            mask &= self.spoken_by(self.roster.meant_by(only.speakers, self._speakers))
        if only.tags:
            _, tagged, _ = self.postings.find(postings.ids(map(postings.tag_term, only.tags)))
            mask &= np.bincount(tagged, minlength=len(rows)) == len(only.tags)
        return mask

    def spoken_by(self, speaker_ids: set[str]) -> NDArray[np.bool_]:
        """Which rows one of these ids spoke, after corrections."""
        chosen = np.zeros(len(self._speakers), np.bool_)
        chosen[[self._speakers[speaker] for speaker in speaker_ids if speaker in self._speakers]] = True
        mask: NDArray[np.bool_] = chosen.take(self.rows.speaker)
        if corrections := self.roster.corrections:
            mask[self.rows_of(corrections)] = False
            mask[self.rows_of(seq for seq, speaker in corrections.items() if speaker in speaker_ids)] = True
        return mask

    def _thread(self, session: str) -> int:
        if session in self._sessions:
            return self._sessions[session]
        if session:
            self._sessions[session] = self._threads
        self._threads += 1
        return self._threads - 1

    def _list_speakers(self, roster: Roster | None) -> None:
        spans_each = np.bincount(self.rows.speaker[self.rows.alive], minlength=len(self._speakers))
        speaking = list(itertools.compress(self._speakers, spans_each.tolist()))
        if roster or speaking != self._speaking:
            self.roster, self._speaking = roster or self.roster, speaking
            self.directory = Directory(self.roster.people(speaking), self.roster.owner)

    def _link(self) -> None:
        """Order the changed threads afresh, since a late arrival may belong anywhere in one."""
        rows = self.rows
        changed = np.zeros(self._threads, np.bool_)
        changed[list(self._unlinked)] = True
        self._unlinked.clear()
        members = np.flatnonzero(changed.take(rows.thread) & rows.alive)
        members = members[np.lexsort((rows.time[members], rows.thread[members]))]  # Stable, so arrival breaks ties.
        thread = rows.thread[members]
        opens = np.diff(thread, prepend=NOBODY) != 0
        rows.before[members] = np.where(opens, NOBODY, np.roll(members, 1))
        rows.after[members] = np.where(np.roll(opens, -1), NOBODY, np.roll(members, -1))
        turns = np.cumsum(np.diff(rows.seq[members], prepend=0) != 0)
        rows.position[members] = turns - np.maximum.accumulate(np.where(opens, turns, 0))
        voice = rows.speaker[members].astype(np.int64) << 8 | rows.role[members]
        answered = ~opens & (np.diff(voice, prepend=0) != 0)
        rows.conversational[members] = np.bincount(thread, answered, self._threads)[thread] > 0
        self.thread_words = np.bincount(rows.thread, rows.words * rows.alive, self._threads).astype(np.float32)
        self.alive, self.total_words = int(np.count_nonzero(rows.alive)), float(self.thread_words.sum())
