"""Collapse a scope's copies into the latest of them, and thin out rows that repeat each other.

Copies are records with the same wording from the same speaker; see `index.wordings`. The caller holds the index's lock.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.records import Role
from quoth_server.index import text_features, tokenizer
from quoth_server.index.columns import NO_ROW
from quoth_server.index.scope_index import ScopeIndex

Rows = NDArray[np.intp]

# A turn of up to so many bytes, such as "Yes" or "me too", takes its meaning from the turn that it follows. A person's
# answer to a question does so at greater length.
_SHORT_REPLY_BYTES = 24
_SHORT_ANSWER_BYTES = 48

_KEY_MULTIPLIER = 1_000_003  # Any large odd number serves to mix several columns into one key.
_ROW_BITS = 32


class Collapsed(NamedTuple):
    """Groups of copies, as parallel arrays in order of row."""

    rows: Rows
    """The latest of each group."""
    copies: NDArray[np.intp]
    """How many records the group has."""
    first_time: NDArray[np.int64]
    """When the earliest of them was said."""


def as_they_are(index: ScopeIndex, rows: Rows) -> Collapsed:
    """Return each row as a group of its own."""
    return Collapsed(rows, np.ones(len(rows), np.intp), index.rows.time[rows])


def collapse_candidates(
    index: ScopeIndex, chosen: Rows, allowed: NDArray[np.bool_], days: tuple[int, int] | None
) -> Collapsed:
    """Return the groups to which the chosen rows belong, counting every allowed row of the scope.

    `days` are the first and last ordinal of a period that is asked about. Its copies are kept apart from the others.
    """
    wordings = index.rows.wording[chosen]
    is_repeated = index.rows_by_wording.count_rows(wordings) > 1
    if not is_repeated.any():
        return as_they_are(index, chosen)

    _, same_wording, _ = index.rows_by_wording.find(np.unique(wordings[is_repeated]))
    rows = np.concatenate([chosen[~is_repeated], same_wording[allowed[same_wording]]])
    in_period = (index.rows.day[rows] >= days[0]) & (index.rows.day[rows] <= days[1]) if days else 0
    return collapse(index, rows, apart_by=in_period, wanted=chosen)


def collapse(
    index: ScopeIndex, rows: Rows, apart_by: NDArray[np.generic] | int, wanted: Rows | None = None
) -> Collapsed:
    """Group some rows with their copies among them. Rows that differ in `apart_by` are never in one group.

    With `wanted`, return only the groups that hold one of those rows.
    """
    columns = index.rows
    keys = _copy_keys(index, rows) * _KEY_MULTIPLIER + np.asarray(apart_by, np.int64)
    order = np.lexsort((rows, columns.time[rows], keys))
    rows = rows[order]
    keys = keys[order]

    opens_group = np.append(True, keys[1:] != keys[:-1])[: len(rows)]
    firsts = np.flatnonzero(opens_group)
    lasts = np.append(firsts[1:], len(rows))[: len(firsts)] - 1
    copies = lasts - firsts + 1

    kept = np.arange(len(firsts)) if wanted is None else np.unique(opens_group.cumsum()[np.isin(rows, wanted)] - 1)
    kept = kept[rows[lasts[kept]].argsort()]
    return Collapsed(rows[lasts[kept]], copies[kept], columns.time[rows[firsts[kept]]])


def thin_out(allowed: NDArray[np.bool_], hashes: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Return a mask of only the last allowed row with each hash, going by the hash's low 32 bits."""
    rows = np.flatnonzero(allowed).astype(np.uint64)
    # Sorting one packed number is several times as quick as sorting by a key.
    packed = np.sort(hashes[allowed].astype(np.uint64) << _ROW_BITS | rows)
    sorted_hashes = packed >> _ROW_BITS
    is_last = np.append(sorted_hashes[1:] != sorted_hashes[:-1], True)
    thinned = np.zeros(len(allowed), np.bool_)
    thinned[packed[is_last].astype(np.uint32)] = True
    return thinned


def _copy_keys(index: ScopeIndex, rows: Rows) -> NDArray[np.int64]:
    """Return a number for each row that it shares only with those that say the same thing.

    The same words say something else if they are a short reply to another turn, if "tomorrow" in them is another day,
    if they are in another document, if they were given another importance, or if a correction gives them to another
    speaker.
    """
    columns = index.rows
    replied_to = np.where(_is_short_reply(index, rows), columns.wording[columns.before[rows]], 0)
    document = np.where(index.is_document(rows), columns.source[rows] + 1, 0)
    given_importance = np.nan_to_num(columns.importance[rows], nan=-1).view(np.int32)
    keys = columns.wording[rows]
    for column in (replied_to, columns.first_mentioned_day[rows], document, given_importance):
        keys = keys * _KEY_MULTIPLIER + column

    if corrections := index.speaker_map.corrections:
        seqs = columns.seq[rows]
        for position in np.flatnonzero(np.isin(seqs, list(corrections))).tolist():
            keys[position] ^= tokenizer.term_id(corrections[int(seqs[position])])
    return keys


def _is_short_reply(index: ScopeIndex, rows: Rows) -> NDArray[np.bool_]:
    """Return which rows are short, and follow a turn by someone else."""
    columns = index.rows
    before = columns.before[rows]
    other_voice = (columns.speaker[before] != columns.speaker[rows]) | (columns.role[before] != columns.role[rows])
    person_answers = (columns.features[before] & text_features.QUESTION > 0) & (columns.role[rows] <= Role.USER)
    max_bytes = np.where(person_answers, _SHORT_ANSWER_BYTES, _SHORT_REPLY_BYTES)
    return np.asarray((before != NO_ROW) & other_voice & (columns.size[rows] <= max_bytes))
