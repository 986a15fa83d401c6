"""The order of turns. A thread is a session, or a record that has none."""

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.records import Role
from quoth_server.index.columns import NOBODY, Columns, State, grown


class TurnOrder:
    """It sets the columns `before`, `after` and `position`. Its arrays are by thread, and may have spare room."""

    def __init__(self, rows: Columns) -> None:
        self._rows = rows
        self.count = 0
        self.worded = 0
        """How many have any words."""
        self.total_words = 0
        self.words: NDArray[np.int64] = np.zeros(0, np.int64)
        self.conversational: NDArray[np.bool_] = np.zeros(0, np.bool_)
        """More than one voice speaks in it. Otherwise it is a note, a document or a log."""
        self.assisted: NDArray[np.bool_] = np.zeros(0, np.bool_)
        """An assistant speaks in it."""
        self._ends: NDArray[np.int32] = np.zeros(0, np.int32)  # One more than the row of its last turn, or 0.

    @property
    def nbytes(self) -> int:
        return self.words.nbytes + self.conversational.nbytes + self.assisted.nbytes + self._ends.nbytes

    def begin(self) -> int:
        """The number of a new one."""
        self.count += 1
        return self.count - 1

    def update(self, new: NDArray[np.intp], dead: NDArray[np.intp]) -> None:
        """Take in some rows and leave out others. Turns that follow on from a thread's last cost only themselves."""
        rows = self._rows
        self.words, self.conversational = grown(self.words, self.count), grown(self.conversational, self.count)
        self.assisted, self._ends = grown(self.assisted, self.count), grown(self._ends, self.count)
        changed = np.union1d(rows.thread[new], rows.thread[dead])
        self.worded -= int(np.count_nonzero(self.words[changed]))
        for some, sign in ((new, 1), (dead, -1)):
            np.add.at(self.words, rows.thread[some], words := sign * rows.words[some].astype(np.int64))
            self.total_words += int(words.sum())
        self.worded += int(np.count_nonzero(self.words[changed]))

        last = self._ends[rows.thread[new]] - 1
        late = new[(last != NOBODY) & (rows.time[new] < rows.time[last])]  # It may belong anywhere in its thread.
        if len(afresh := np.union1d(rows.thread[late], rows.thread[dead])):
            self._ends[afresh], self.conversational[afresh], self.assisted[afresh] = 0, False, False
            new = np.union1d(new, np.flatnonzero(np.isin(rows.thread, afresh) & rows.alive))
        rows.before[new], rows.position[new] = NOBODY, 0
        ends = self._ends[changed]
        self._link(np.union1d(ends[ends > 0] - 1, new))

    def state(self) -> State:
        arrays = {
            "words": self.words,
            "conversational": self.conversational,
            "assisted": self.assisted,
            "ends": self._ends,
        }
        return {name: array[: self.count].copy() for name, array in arrays.items()}

    def restore(self, state: State) -> None:
        self.words, self._ends = state["words"], state["ends"]
        self.conversational, self.assisted = state["conversational"], state["assisted"]
        self.count, self.total_words = len(self.words), int(self.words.sum())
        self.worded = int(np.count_nonzero(self.words))

    def _link(self, members: NDArray[np.intp]) -> None:
        """Each thread's members are its last turns, of which the first is in its place already."""
        rows = self._rows
        members = members[np.lexsort((rows.time[members], rows.thread[members]))]  # Stable, so arrival breaks ties.
        thread = rows.thread[members]
        opens = np.diff(thread, prepend=NOBODY) != 0
        closes, opening = np.roll(opens, -1), np.flatnonzero(opens)[opens.cumsum() - 1]
        rows.before[members] = np.where(opens, rows.before[members], np.roll(members, 1))
        rows.after[members] = np.where(closes, NOBODY, np.roll(members, -1))
        turns = np.cumsum(np.diff(rows.seq[members], prepend=0) != 0)
        rows.position[members] = rows.position[members[opening]] + turns - turns[opening]
        voice = rows.speaker[members].astype(np.int64) << 8 | rows.role[members]
        self.conversational[thread[~opens & (np.diff(voice, prepend=0) != 0)]] = True
        self.assisted[thread[rows.role[members] == Role.ASSISTANT]] = True
        self._ends[thread[closes]] = members[closes] + 1
