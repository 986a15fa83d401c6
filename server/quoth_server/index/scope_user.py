"""Who a scope's own user is, and which rows hold that person's words.

An imported chat gives every person the role "user", so the role does not say whose memory this is.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.records import Role
from quoth_server.index import claim_index
from quoth_server.index.scope_index import ScopeIndex

_CACHE_KEY = "scope_user"
_SCOPE_NAME_SEPARATOR = re.compile("[/:]")
_CLEAR_MAJORITY = 0.7
_NAMELESS = -1  # In place of a person's number: whoever writes without a name.
_NOBODY = -2  # A program, or a document.


class ScopeUser(NamedTuple):
    """A scope's own user. The arrays have an entry for each row of its index."""

    speaker_id: str
    """Empty if the user writes without a name, or is not known."""
    said: NDArray[np.bool_]
    """The user's own words, to anyone."""
    said_to_assistant: NDArray[np.bool_]
    """Those of them that were meant for an assistant, and so may instruct it."""
    said_by_others: NDArray[np.bool_]
    """The words of other people."""


def find_user(index: ScopeIndex, scope_name: str) -> str:
    """Return the speaker id of a scope's own user, or "" if that person has no name or is not known."""
    with index.lock:
        return get_scope_user(index, scope_name).speaker_id


def get_scope_user(index: ScopeIndex, scope_name: str) -> ScopeUser:
    """Return a scope's own user, which is worked out once for each update. The caller holds the index's lock."""
    user = index.derived.get(_CACHE_KEY)
    if not isinstance(user, ScopeUser):
        user = index.derived[_CACHE_KEY] = _find_scope_user(index, scope_name)
    return user


def _find_scope_user(index: ScopeIndex, scope_name: str) -> ScopeUser:
    rows = index.rows
    person, speaker_ids = _number_people(index)
    is_person = person != _NOBODY
    has_source = index.has_source()
    has_assistant = index.turn_order.has_assistant[rows.session]

    is_alone = ~_in_sessions_with_several(index, person, is_person)
    is_typed = is_person & is_alone & ~has_source & _is_typed(index)

    def if_mostly_typed(chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return chosen & (2 * np.count_nonzero(chosen & is_typed) > np.count_nonzero(chosen))

    # The user talks alone with an assistant; or has that role; or is the one person at all. A note without a name
    # speaks for nobody.
    with_assistant = is_person & is_alone & has_assistant
    has_user_role = rows.role == Role.USER
    clues = [
        with_assistant & ~has_source,
        with_assistant,
        if_mostly_typed(is_person & ~has_source & has_user_role),  # A turn without a session has no reply.
        if_mostly_typed(is_person) & (has_user_role | (person != _NAMELESS)),
    ]
    user_number = _choose_user(index, scope_name, speaker_ids, person[is_person], [person[clue] for clue in clues])
    said = (person == user_number) | (person == _NAMELESS)

    # Unless the user says them to an assistant by name, words count only if they were stored directly: not written by
    # a model through a tool, nor fetched, nor heard in a room, nor imported from a chat with a friend.
    is_direct = ~has_source | ((person == _NAMELESS) & has_user_role)
    is_among_others = _in_sessions_of(index, is_person & ~said)
    said_to_assistant = said & is_direct & ~is_among_others
    if user_number != _NAMELESS:
        said_to_assistant |= (person == user_number) & has_assistant

    speaker_id = "" if user_number == _NAMELESS else speaker_ids[user_number]
    return ScopeUser(speaker_id, said, said_to_assistant, said_by_others=is_person & ~said)


def _choose_user(
    index: ScopeIndex,
    scope_name: str,
    speaker_ids: list[str],
    everyone: NDArray[np.int32],
    people_by_clue: list[NDArray[np.int32]],
) -> int:
    """Return the number of the person who is the scope's user, or `_NAMELESS`.

    That is the owner; or else whoever the scope is named after; or else the first named person who has a clear
    majority of a clue's rows. The arrays hold the person of each row.
    """
    speaker_map = index.speaker_map
    if owner := speaker_map.owner:
        return speaker_ids.index(owner) if owner in speaker_ids else _NAMELESS

    name_keys = {claim_index.match_key(part) for part in _SCOPE_NAME_SEPARATOR.split(scope_name)}
    namesakes = [
        number
        for number in np.unique(everyone[everyone != _NAMELESS]).tolist()
        if claim_index.match_key(speaker_map.display_name(speaker_ids[number])) in name_keys
    ]
    if len(namesakes) == 1:
        return int(namesakes[0])

    for people in people_by_clue:
        counts = np.bincount(people[people != _NAMELESS], minlength=1)
        if counts.max() > _CLEAR_MAJORITY * len(people):
            return int(counts.argmax())
    return _NAMELESS


def _number_people(index: ScopeIndex) -> tuple[NDArray[np.int32], list[str]]:
    """Return the number of the person who said each row, after merges and corrections, and each number's speaker id."""
    speaker_map = index.speaker_map
    numbers: dict[str, int] = {}

    def number_of(written_speaker: str) -> int:
        speaker_id = speaker_map.resolve(written_speaker)
        if claim_index.is_machine(speaker_id):
            return _NOBODY
        if claim_index.is_nameless(speaker_id):
            return _NAMELESS
        return numbers.setdefault(speaker_id, len(numbers))

    rows = index.rows
    person = np.array([*map(number_of, index.written_speakers), _NOBODY], np.int32)[rows.speaker]
    corrected_rows = index.rows_of(speaker_map.corrections)
    person[corrected_rows] = [number_of(speaker_map.corrections[seq]) for seq in rows.seq[corrected_rows].tolist()]

    has_human_role = (rows.role == Role.NONE) | (rows.role == Role.USER)
    person[~rows.alive | ~has_human_role | index.is_document(np.arange(len(rows)))] = _NOBODY
    return person, list(numbers)


def _is_typed(index: ScopeIndex) -> NDArray[np.bool_]:
    """Return which rows are a whole record, and so no longer than what people type."""
    opens_record = np.diff(index.rows.seq, prepend=0) != 0
    return np.asarray(opens_record & np.roll(opens_record, -1))


def _in_sessions_of(index: ScopeIndex, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which rows are in the same session as any of the chosen rows."""
    sessions = index.rows.session
    has_chosen = np.zeros(index.turn_order.session_count, np.bool_)
    has_chosen[sessions[chosen]] = True
    return has_chosen[sessions]


def _in_sessions_with_several(
    index: ScopeIndex, person: NDArray[np.int32], is_person: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return which rows are in a session in which more than one person speaks."""
    sessions = index.rows.session
    some_person = np.zeros(index.turn_order.session_count, np.int32)
    some_person[sessions[is_person]] = person[is_person]
    return _in_sessions_of(index, is_person & (person != some_person[sessions]))
