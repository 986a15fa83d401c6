import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from quoth_server.domain.records import Role
from quoth_server.index.columns import NOBODY, Columns
from quoth_server.index.turn_order import TurnOrder

THREADS = 3
turns = st.tuples(st.integers(0, THREADS - 1), st.integers(0, 6), st.integers(0, 1), st.integers(1, 2))
steps = st.lists(st.tuples(st.lists(turns, max_size=4), st.lists(st.integers(0, 20), max_size=2)), max_size=8)


@given(steps)
def test_turns_stand_in_order_of_time_however_they_come_and_go(steps):
    rows, seq = Columns(), 0
    threads = TurnOrder(rows)
    for _ in range(THREADS):
        threads.begin()
    for added, erased in steps:
        dead, first = np.flatnonzero(np.isin(rows.seq, erased) & rows.alive), len(rows)
        for thread, time, speaker, spans in added:
            seq += 1
            voice = {"speaker": speaker, "role": (Role.USER, Role.ASSISTANT)[speaker]}
            rows.extend(spans, {"seq": seq, "thread": thread, "time": time, "words": 2, "alive": 1, **voice})
        rows.alive[dead] = False
        threads.update(np.arange(first, len(rows)), dead)

        for thread in range(THREADS):
            own = sorted(np.flatnonzero(rows.alive & (rows.thread == thread)).tolist(), key=lambda row: rows.time[row])
            records = list(dict.fromkeys(rows.seq[own].tolist()))
            assert rows.before[own].tolist() == [NOBODY, *own][:-1]
            assert rows.after[own].tolist() == [*own, NOBODY][1:]
            assert rows.position[own].tolist() == [records.index(seq) for seq in rows.seq[own]]
            assert threads.conversational[thread] == (len(set(rows.speaker[own])) > 1)
            assert threads.assisted[thread] == (Role.ASSISTANT in rows.role[own])
            assert threads.words[thread] == 2 * len(own)
        assert (threads.worded, threads.total_words) == (len(set(rows.thread[rows.alive])), 2 * rows.alive.sum())
