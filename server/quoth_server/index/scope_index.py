"""Everything that recall searches in one scope. It is a cache: the database can always rebuild it."""

import itertools
import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.record_state import FIRST_STABILITY, RecordState
from quoth_server.domain.records import DOCUMENT, HINT, NO_FILTER, Filter, StoredRecord
from quoth_server.domain.scopes import SpeakerMap
from quoth_server.index import chunker, postings, vectors
from quoth_server.index.claim_index import ClaimIndex
from quoth_server.index.columns import Columns, Links, State, grown
from quoth_server.index.date_mentions import DateMentions
from quoth_server.index.speaker_lookup import SpeakerLookup
from quoth_server.index.text_features import traits
from quoth_server.index.turn_order import TurnOrder

_LABEL_BYTES = 150  # A short string and its place in a dict.


class ScopeIndex:
    """One thread at a time updates it. Any thread may read it while holding `lock`."""

    def __init__(self, model_id: int, dimensions: int) -> None:
        self.lock = threading.Lock()
        self.model_id = model_id
        self.revision = 0
        self.last_seq = 0
        self.stamp = 0
        self.work = 0
        """How many rows have been added or changed since it was made or restored."""
        self.rows = Columns()
        self.turn_order = TurnOrder(self.rows)
        self.postings = postings.Postings()
        self.vectors = vectors.Matrix(dimensions)
        self.dates = DateMentions()
        self.links = Links()
        self.claims = ClaimIndex(dimensions)
        self.speaker_map = SpeakerMap()
        self.speaker_lookup = SpeakerLookup({}, "")
        """Like `roster`, it is replaced and never changed, so reading it needs no lock."""
        self.alive = 0
        self.unindexed = 0
        self.archived: set[int] = set()
        """Like `stale`, the sequence numbers of the records whose column says so, to look up one at a time."""
        self.stale: set[int] = set()
        self._speakers: dict[str, int] = {}
        self._sources: dict[str, int] = {}
        self._kinds: dict[str, int] = {}
        self._sessions: dict[str, int] = {}
        self._speaking: list[str] = []
        self._spans_by: NDArray[np.intp] = np.zeros(0, np.intp)  # For each speaker, how many are alive.

    @property
    def nbytes(self) -> int:
        labels = len(self._speakers) + len(self._sources) + len(self._kinds) + len(self._sessions) + len(self.archived)
        parts = (self.rows, self.turn_order, self.postings, self.vectors, self.dates, self.links, self.claims)
        return sum(part.nbytes for part in parts) + labels * _LABEL_BYTES

    def add(self, records: Sequence[StoredRecord]) -> None:
        """Append records that arrived after all those here. They stay unseen by readers until `settle`."""
        cuts = [chunker.split(record.text) for record in records]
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
            self.work += len(parts)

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
            self.vectors.sign()
            self.rows.embedded[rows] = True
            self.work += len(rows)

    def set_record_state(self, seqs: Sequence[int], fields: Sequence[Sequence[Any]]) -> None:
        """Set the standings of records, given as a column for each field. Those that are not here are passed over."""
        given, wanted = dict(zip(RecordState._fields, fields, strict=True)), np.array(seqs, np.int64)
        first = self.rows.seq.searchsorted(wanted)
        counts, rows = self.rows.seq.searchsorted(wanted, "right") - first, self.rows_of(seqs)
        if not len(rows):
            return
        rating = np.array(given["rating"], np.float32).repeat(counts)
        with self.lock:
            for name in ("uses", "last_used", "stability", "pinned", "archived", "stale", "approval", "theme"):
                getattr(self.rows, name)[rows] = np.repeat(given[name], counts)
            self.rows.importance[rows] = np.where(np.isnan(rating), self.rows.importance[rows], rating)
            self.work += len(rows)
            self.links.set(first[counts > 0], list(itertools.compress(given["links"], counts.tolist())))
            for marked, column in ((self.archived, given["archived"]), (self.stale, given["stale"])):
                marked.update(itertools.compress(seqs, column))
                marked.difference_update(seq for seq, mark in zip(seqs, column, strict=True) if not mark)

    def settle(self, revision: int, last_seq: int, erased: Sequence[int], roster: SpeakerMap | None) -> None:
        """Finish an update: show what was added, hide what was erased, and join the turns up again."""
        with self.lock:
            rows, gone = self.rows, self.rows_of(erased)
            new, dead = np.arange(rows.seq.searchsorted(self.last_seq, "right"), len(rows)), gone[rows.alive[gone]]
            rows.alive[new] = True
            if len(gone):
                rows.alive[gone] = rows.embedded[gone] = False
                self.vectors.set(gone, np.zeros((len(gone), self.vectors.dimensions), np.int8))
            if len(new := new[rows.alive[new]]) or len(dead) or roster:
                self.alive += len(new) - len(dead)
                self.turn_order.update(new, dead)
                self._list_speakers(new, dead, roster)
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

    def filter_mask(self, only: Filter, archive: bool) -> NDArray[np.bool_]:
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
            mask &= self.spoken_by(self.speaker_map.meant_by(only.speakers, self._speakers))
        if only.tags:
            _, tagged, _ = self.postings.find(postings.ids(map(postings.tag_term, only.tags)))
            mask &= np.bincount(tagged, minlength=len(rows)) == len(only.tags)
        return mask

    def spoken_by(self, speaker_ids: set[str]) -> NDArray[np.bool_]:
        """Which rows one of these ids spoke, after corrections."""
        numbers = [self._speakers[speaker] for speaker in speaker_ids if speaker in self._speakers]
        # For a few values, this kind is plain comparisons, which beat a table several times over.
        mask = np.isin(self.rows.speaker, np.array(numbers, np.int32), kind="sort")
        if corrections := self.speaker_map.corrections:
            mask[self.rows_of(corrections)] = False
            mask[self.rows_of(seq for seq, speaker in corrections.items() if speaker in speaker_ids)] = True
        return mask

    def state(self) -> dict[str, State]:
        """By part, between two updates. The claims are left out, since they are text and are few."""
        rows, labels = self.rows.state(), {}
        alive = rows["alive"]
        for column, numbers in self._labels().items():
            used = np.flatnonzero(np.bincount(rows[column][alive], minlength=len(numbers)))
            rows[column] = used.searchsorted(rows[column]).astype(np.int32) * alive
            labels[column] = list(map(list(numbers).__getitem__, used.tolist()))
        spoken = np.bincount(rows["thread"][alive], minlength=self.turn_order.count).tolist()
        sessions = {name: thread for name, thread in self._sessions.items() if spoken[thread]}
        own = {"place": (self.revision, self.last_seq, self.stamp), "sessions": sessions, **labels}
        return {
            "own": {"json": np.frombuffer(json.dumps(own).encode(), np.uint8)},
            "rows": rows,
            "threads": self.turn_order.state(),
            "postings": self.postings.state(alive),
            "vectors": self.vectors.state(),
            "dates": self.dates.state(rows["seq"][~alive]),
            "links": self.links.state(alive),
        }

    def restore(self, state: Mapping[str, State]) -> None:
        """Into an empty index. It is ready once it has been settled with the roster."""
        own, rows = json.loads(state["own"]["json"].tobytes()), self.rows
        (self.revision, self.last_seq, self.stamp), self._sessions = own["place"], own["sessions"]
        for column, numbers in self._labels().items():
            numbers.update(zip(own[column], itertools.count()))
        rows.restore(state["rows"])
        self.turn_order.restore(state["threads"])
        self.postings = postings.Postings.restored(state["postings"])
        self.vectors.restore(state["vectors"])
        self.dates.restore(state["dates"])
        self.links.restore(state["links"])
        self.archived, self.stale = (set(rows.seq[marked].tolist()) for marked in (rows.archived, rows.stale))
        self._spans_by = np.bincount(rows.speaker[rows.alive])
        self.alive = int(self._spans_by.sum())

    def _labels(self) -> dict[str, dict[str, int]]:
        return {"speaker": self._speakers, "source": self._sources, "kind": self._kinds}

    def _thread(self, session: str) -> int:
        if session and session not in self._sessions:
            self._sessions[session] = self.turn_order.begin()
        return self._sessions[session] if session else self.turn_order.begin()

    def _list_speakers(self, new: NDArray[np.intp], dead: NDArray[np.intp], roster: SpeakerMap | None) -> None:
        self._spans_by = grown(self._spans_by, len(self._speakers))
        np.add.at(self._spans_by, self.rows.speaker[new], 1)
        np.subtract.at(self._spans_by, self.rows.speaker[dead], 1)
        speaking = list(itertools.compress(self._speakers, self._spans_by.tolist()))
        if roster or speaking != self._speaking:
            self.speaker_map, self._speaking = roster or self.speaker_map, speaking
            self.speaker_lookup = SpeakerLookup(self.speaker_map.people(speaking), self.speaker_map.owner)
