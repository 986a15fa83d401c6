"""The order of turns within sessions, as records are added and erased."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from quoth_server.domain.records import Role
from quoth_server.index.columns import NO_ROW, Columns
from quoth_server.index.turn_order import TurnOrder

SESSIONS = 3
WORDS_PER_SPAN = 2
ROLE_BY_SPEAKER = (Role.USER, Role.ASSISTANT)

TURNS = st.fixed_dictionaries(
    {
        "session": st.integers(0, SESSIONS - 1),
        "time": st.integers(0, 6),
        "speaker": st.integers(0, 1),
        "span_count": st.integers(1, 2),
    }
)
ERASED_SEQS = st.lists(st.integers(0, 20), max_size=2)
UPDATES = st.lists(st.tuples(st.lists(TURNS, max_size=4), ERASED_SEQS), max_size=8)


def rows_of_turn(seq, session, time, speaker, span_count):
    rows = Columns(span_count)
    rows.seq[:] = seq
    rows.session[:] = session
    rows.time[:] = time
    rows.speaker[:] = speaker
    rows.role[:] = ROLE_BY_SPEAKER[speaker]
    rows.word_count[:] = WORDS_PER_SPAN
    rows.alive[:] = True
    return rows


def check_session(rows: Columns, turn_order: TurnOrder, session):
    live_rows = np.flatnonzero(rows.alive & (rows.session == session)).tolist()
    ordered = sorted(live_rows, key=lambda row: rows.time[row])
    ordered_seqs = list(dict.fromkeys(rows.seq[ordered].tolist()))

    assert rows.before[ordered].tolist() == [NO_ROW, *ordered][:-1]
    assert rows.after[ordered].tolist() == [*ordered, NO_ROW][1:]
    assert rows.position[ordered].tolist() == [ordered_seqs.index(seq) for seq in rows.seq[ordered]]
    assert turn_order.conversational[session] == (len(set(rows.speaker[ordered])) > 1)
    assert turn_order.has_assistant[session] == (Role.ASSISTANT in rows.role[ordered])
    assert turn_order.word_counts[session] == WORDS_PER_SPAN * len(ordered)


@given(UPDATES)
def test_turns_stand_in_order_of_time_however_they_come_and_go(updates):
    rows = Columns()
    turn_order = TurnOrder(rows)
    for _ in range(SESSIONS):
        turn_order.add_session()

    seq = 0
    for turns, erased_seqs in updates:
        removed = np.flatnonzero(np.isin(rows.seq, erased_seqs) & rows.alive)
        first_added = len(rows)
        for turn in turns:
            seq += 1
            rows.extend(rows_of_turn(seq, **turn))
        rows.alive[removed] = False
        turn_order.update(np.arange(first_added, len(rows)), removed)

        for session in range(SESSIONS):
            check_session(rows, turn_order, session)
        assert turn_order.sessions_with_words == len(set(rows.session[rows.alive]))
        assert turn_order.total_words == WORDS_PER_SPAN * rows.alive.sum()
