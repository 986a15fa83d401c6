"""A scope's claims of the action `FRAME`, and the records that each of them covers.

"Let's role-play" covers the turns after it, and "just kidding" the turn before. Which turns those are depends on the
other records, so it is worked out here and never stored. Erasing the frame's record thus undoes it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain import times
from quoth_server.domain.claims import Claim, Frame
from quoth_server.domain.records import Role
from quoth_server.index.columns import Columns

_REACH = times.DAY
"""How far in time a frame can reach within a session. Some clients keep one session for ever."""
_REACH_WITHOUT_SESSION = times.DAY // 24
_NEIGHBOURS = 3  # How many turns away the turn before or after may be, since others can speak in between.
_NO_SESSION = -1
_ROLES_OF_PEOPLE = (Role.NONE, Role.USER)


class _Turns(NamedTuple):
    """Some records in the order of their conversations, as parallel lists."""

    seq: list[int]
    conversation: list[int]
    time: list[int]
    speaker: list[int]
    role: list[int]


class FrameIndex:
    """The frames of a scope, with the records that they cover."""

    def __init__(self) -> None:
        self.by_covered_record: dict[int, dict[int, Claim]] = {}
        """The frames that cover each record, by the record's sequence number and then by their own."""
        self._by_record: dict[int, dict[int, Claim]] = {}
        self._covered_by_frame: dict[int, list[int]] = {}
        self._unsettled_records: set[int] = set()  # Those that have gained or lost a frame since the last update.
        self._uncovered_records: set[int] = set()

    def add(self, frame: Claim) -> None:
        """Add a frame. It covers nothing until the next `update`."""
        self._by_record.setdefault(frame.record_seq, {})[frame.seq] = frame
        self._unsettled_records.add(frame.record_seq)

    def remove(self, frame: Claim) -> None:
        """Remove a frame."""
        del self._by_record[frame.record_seq][frame.seq]
        if not self._by_record[frame.record_seq]:
            del self._by_record[frame.record_seq]
        self._uncovered_records |= self._cover(frame, [])
        self._unsettled_records.add(frame.record_seq)

    def update(
        self, rows: Columns, has_session: Callable[[], NDArray[np.bool_]], changed_seqs: Collection[int]
    ) -> set[int]:
        """Work out again what the frames cover near some records that were added or erased.

        Return the records that have gained or lost a covering frame.
        """
        touched_seqs = [*changed_seqs, *self._unsettled_records]
        affected = self._uncovered_records
        self._unsettled_records = set()
        self._uncovered_records = set()
        if not self._by_record or not touched_seqs:
            return affected
        is_touched = np.isin(rows.seq, touched_seqs)
        if not is_touched.any():
            return affected

        earliest = int(rows.time[is_touched].min()) - _REACH
        latest = int(rows.time[is_touched].max()) + _REACH
        conversations = np.where(has_session(), rows.session, _NO_SESSION)
        is_near = np.isin(conversations, conversations[is_touched])
        is_near &= (rows.time >= earliest - _REACH) & (rows.time <= latest + _REACH)
        turns = _read_turns(rows, conversations, np.flatnonzero(is_near & rows.alive))

        for position, seq in enumerate(turns.seq):
            if seq in self._by_record and earliest <= turns.time[position] <= latest:
                for frame in self._by_record[seq].values():
                    affected |= self._cover(frame, list(self._find_covered(frame, turns, position)))
        return affected

    def _cover(self, frame: Claim, record_seqs: list[int]) -> set[int]:
        """Set the records that a frame covers, and return those for which that is a difference."""
        before = set(self._covered_by_frame.pop(frame.seq, ()))
        for seq in before.difference(record_seqs):
            del self.by_covered_record[seq][frame.seq]
            if not self.by_covered_record[seq]:
                del self.by_covered_record[seq]
        for seq in record_seqs:
            self.by_covered_record.setdefault(seq, {})[frame.seq] = frame
        if record_seqs:
            self._covered_by_frame[frame.seq] = record_seqs
        return before.symmetric_difference(record_seqs)

    def _find_covered(self, frame: Claim, turns: _Turns, position: int) -> Iterator[int]:
        """Yield the records that the frame of the turn at `position` covers."""
        if frame.predicate == Frame.OPENS_PLAY:
            for other in _within_reach(turns, position, range(position + 1, len(turns.seq))):
                kinds = {later.predicate for later in self._by_record.get(turns.seq[other], {}).values()}
                if Frame.CLOSES_PLAY in kinds:
                    return
                yield turns.seq[other]
                if Frame.OPENS_PLAY in kinds:  # That frame takes over, so each turn is walked once.
                    return
        elif frame.predicate != Frame.CLOSES_PLAY:
            step = 1 if frame.predicate == Frame.ANNOUNCES else -1
            nearby = range(position + step, position + step * (_NEIGHBOURS + 1), step)
            for other in _within_reach(turns, position, nearby):
                if _is_addressed(turns, position, other):
                    yield turns.seq[other]
                    return


def _read_turns(rows: Columns, conversations: NDArray[np.int32], chosen: NDArray[np.intp]) -> _Turns:
    first_rows = chosen[np.diff(rows.seq[chosen], prepend=0) != 0]
    in_order = first_rows[np.lexsort((rows.time[first_rows], conversations[first_rows]))]  # Arrival breaks ties.
    columns = (rows.seq, conversations, rows.time, rows.speaker, rows.role)
    return _Turns(*(column[in_order].tolist() for column in columns))


def _within_reach(turns: _Turns, position: int, others: Iterable[int]) -> Iterator[int]:
    """Yield positions for as long as they are in the same conversation as one turn, and near enough to it in time."""
    conversation = turns.conversation[position]
    reach = _REACH_WITHOUT_SESSION if conversation == _NO_SESSION else _REACH
    for other in others:
        if not 0 <= other < len(turns.seq) or turns.conversation[other] != conversation:
            return
        if abs(turns.time[other] - turns.time[position]) > reach:
            return
        yield other


def _is_addressed(turns: _Turns, position: int, other: int) -> bool:
    """Return whether a frame can be about another turn: a person's own, or for an assistant any person's."""
    if turns.role[other] not in _ROLES_OF_PEOPLE:
        return False
    return turns.role[position] not in _ROLES_OF_PEOPLE or turns.speaker[other] == turns.speaker[position]
