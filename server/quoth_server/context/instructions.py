"""Work out which of a user's standing instructions still hold.

Nothing is stored about that. The instructions are read through in the order said, and each later one replaces those on
the same matter, so erasing or correcting a record needs no repair. The caller holds the index's lock.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.classifiers.shipped import Classifiers
from quoth_server.context.excerpts import chance_of, in_order_said, may_be_prose, statement_vectors
from quoth_server.domain import times
from quoth_server.domain.records import NO_FILTER, Filter
from quoth_server.domain.statements import SentenceLabel, StatementFlag
from quoth_server.index.columns import NO_ROW
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.index.scope_user import ScopeUser
from quoth_server.index.statement_index import Places
from quoth_server.models.interface import Floats

_CACHE_KEY = "instructions"
_MAX_STATEMENTS = 500  # The latest so many are read. Each is compared with each.
_MOST_OF_ROW = 0.3  # The rest is likely to be its reason, or another instruction.
_REVOCATIONS = (SentenceLabel.REVOCATION, SentenceLabel.BARE_REVOCATION)
_DIRECTIVES = (SentenceLabel.INSTRUCTION, *_REVOCATIONS)

# The least chance at which a sentence stands. Beside a task, "Keep it formal" is likely to be about that task.
_MIN_CHANCE = 0.45
_MIN_CHANCE_BESIDE_TASK = 0.75
_MIN_CHANCE_IN_LONG_RECORD = 0.95
_MIN_CHANCE_TO_REVOKE = 0.25  # Less will do, since a revocation must also match an instruction.

# Chances of being on the same matter. Short of the first, both instructions stay, and the prompt says that the later
# wins. A correction or a revocation is on some earlier matter for certain, so its best match needs less.
_REPLACES = 0.15
_CORRECTS = 0.04
_REVOKES = 0.01

# "Stop doing that" ends the instruction that the reply before it is close to, or else one from so few turns before.
# After longer than this time, it must be the user's very next turn.
_CLOSE_TO_REPLY = 0.35
_RECENT_TURNS = 10
_RECENT_TIME = 2 * times.DAY


class StandingInstructions(NamedTuple):
    """The instructions that hold, oldest first."""

    places: Places
    vectors: Floats
    ended_rows: NDArray[np.int32]
    """The rows that are mostly an instruction which no longer holds, or the words that lifted one."""
    role_plays: Mapping[int, int]
    """The index's, as they were when this was worked out."""


def find_instructions(
    index: ScopeIndex, user: ScopeUser, classifiers: Classifiers, record_filter: Filter = NO_FILTER
) -> StandingInstructions:
    """Return the instructions that hold among the records that pass a filter, archived ones included.

    One that was dismissed or marked stale is left out, and what it had replaced does not come back.
    """
    role_plays = index.role_plays
    cached = index.derived.get(_CACHE_KEY)
    if isinstance(cached, StandingInstructions) and cached.role_plays is role_plays and record_filter == NO_FILTER:
        return cached

    allowed = user.said_to_assistant & index.filter_mask(record_filter, include_archived=True)
    directives = _without_played(index, _find_directives(index, allowed), role_plays)
    holding = _read_through(index, user, classifiers, directives)
    places = np.array([place for place in holding if not _is_set_aside(index, place)], np.intp)
    ended = np.setdiff1d(directives, places)
    ended_rows = index.statements.row[ended]
    is_most_of_row = _MOST_OF_ROW * index.rows.size[ended_rows] <= index.statements.size[ended]
    vectors = statement_vectors(index, places)
    instructions = StandingInstructions(places, vectors, ended_rows[is_most_of_row], role_plays)
    if record_filter == NO_FILTER:
        index.derived[_CACHE_KEY] = instructions
    return instructions


def _find_directives(index: ScopeIndex, allowed_rows: NDArray[np.bool_]) -> Places:
    """Return the statements that give or lift an instruction, in the order said."""
    statements = index.statements
    flags = statements.flags
    is_long = flags & StatementFlag.IN_LONG_RECORD > 0
    is_prose = may_be_prose(index)
    min_chance = np.select(
        [is_long & is_prose, is_long | is_prose, flags & StatementFlag.BESIDE_TASK > 0],
        [np.inf, _MIN_CHANCE_IN_LONG_RECORD, _MIN_CHANCE_BESIDE_TASK],
        default=_MIN_CHANCE,
    )
    revokes = chance_of(index, *_REVOCATIONS) >= _MIN_CHANCE_TO_REVOKE
    revokes &= chance_of(index, SentenceLabel.INSTRUCTION) < chance_of(index, *_REVOCATIONS)
    is_directive = (revokes & ~is_prose) | (chance_of(index, *_DIRECTIVES) >= min_chance)
    is_own = statements.alive & allowed_rows[statements.row] & (flags & StatementFlag.PASTED == 0)
    return in_order_said(index, np.flatnonzero(is_directive & is_own))[-_MAX_STATEMENTS:]


def _without_played(index: ScopeIndex, places: Places, openings: Mapping[int, int]) -> Places:
    """Leave out the instructions that were given within a role-play. Words that lift an instruction count even there.

    An opening that stands itself, such as "translate all that I type", is a way of working and no role-play.
    """
    seqs = index.rows.seq[index.statements.row[places]].tolist()
    with_directives = set(seqs)
    is_played = np.array([seq in openings and openings[seq] not in with_directives for seq in seqs], np.bool_)
    lifts = chance_of(index, *_REVOCATIONS) > chance_of(index, SentenceLabel.INSTRUCTION)
    return places[~is_played | lifts[places]]


def _read_through(index: ScopeIndex, user: ScopeUser, classifiers: Classifiers, places: Places) -> list[int]:
    """Apply each directive in turn, and return the places of the instructions that are left."""
    if not len(places):
        return []
    vectors = statement_vectors(index, places)
    same_matter, same_subject = classifiers.same_matter.compare(vectors)
    rows = index.statements.row[places]
    seqs = index.rows.seq[rows]
    instruction, named, bare = index.statements.chances[places][:, list(_DIRECTIVES)].astype(np.int32).T
    labels = np.select([instruction >= named + bare, named >= bare], _DIRECTIVES[:2], SentenceLabel.BARE_REVOCATION)

    corrects = index.statements.flags[places] & StatementFlag.CORRECTS > 0

    holds = np.zeros(len(places), np.bool_)
    for position, label in enumerate(map(SentenceLabel, labels.tolist())):
        earlier = np.flatnonzero(holds & (seqs != seqs[position]))  # One message does not contradict itself.
        holds[position] = label is SentenceLabel.INSTRUCTION
        if not len(earlier):
            continue

        takes_back = corrects[position] or label is not SentenceLabel.INSTRUCTION
        chances = (same_subject if takes_back else same_matter)[position, earlier]
        if (replaced := same_matter[position, earlier] >= _REPLACES).any():
            holds[earlier[replaced]] = False
        elif label is SentenceLabel.BARE_REVOCATION and chances.max() < _REPLACES:
            meant = _find_meant(index, user, classifiers, int(rows[position]), rows[earlier], vectors[earlier])
            holds[earlier[meant]] = False
        elif takes_back:
            min_chance = _CORRECTS if label is SentenceLabel.INSTRUCTION else _REVOKES
            holds[earlier[chances.argmax()]] = chances.max() < min_chance
    return places[holds].tolist()  # type: ignore[no-any-return]


def _find_meant(
    index: ScopeIndex,
    user: ScopeUser,
    classifiers: Classifiers,
    row: int,
    instruction_rows: NDArray[np.int32],
    instruction_vectors: Floats,
) -> list[int]:
    """Return which of some instructions a bare "stop doing that" in a row means: one of them, or none."""
    reply_row = int(index.rows.before[row])
    if reply_row != NO_ROW and index.rows.embedded[reply_row]:
        (reply_vector,), (inverse_length,) = index.vectors.take(np.array([reply_row]))
        closeness = classifiers.closeness(instruction_vectors @ reply_vector * inverse_length)
        if closeness.max() >= _CLOSE_TO_REPLY:
            return [int(closeness.argmax())]

    first, last = sorted((int(instruction_rows[-1]), row))
    turns_between = np.count_nonzero(user.said_to_assistant[first:last])
    is_same_sitting = abs(index.rows.time[last] - index.rows.time[first]) <= _RECENT_TIME
    is_recent = turns_between <= (_RECENT_TURNS if is_same_sitting else 1)
    return [len(instruction_rows) - 1] if is_recent else []


def _is_set_aside(index: ScopeIndex, place: int) -> bool:
    row = index.statements.row[place]
    dismissed_starts = index.dismissed.get(int(index.rows.seq[row]), ())
    return bool(index.rows.stale[row]) or int(index.statements.start[place]) in dismissed_starts
