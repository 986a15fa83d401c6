"""Turn the groups of the labelled files into examples for the models of pairs of texts."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from quoth_server.fitting.labelled_texts import COMPATIBLE, ENDING, MESSAGE, STATEMENT, Group
from quoth_server.fitting.logistic import Pairs
from quoth_server.models.interface import Floats

Embed = Callable[[Sequence[str]], Floats]

_NO_GROUP = -1
_SAME_AREA_INFLUENCE = 0.02  # There are some thirty such pairs for each that is labelled.
_UNRELATED_INFLUENCE = 8  # Most of what people ask an assistant touches no constraint.


def constraint_pairs(
    groups: Sequence[Group], idle_messages: Sequence[str], other_statements: Sequence[str], embed: Embed
) -> Pairs:
    """Pair messages with constraints.

    A message matches its own group, and less surely any constraint in its group's only area. It does not match a
    constraint with no area in common, nor any of `other_statements`. An idle message matches none.
    """
    messages, message_groups = _lines_with_groups(groups, MESSAGE, then=idle_messages)
    statements, statement_groups = _lines_with_groups(groups, STATEMENT, then=other_statements)
    areas = [*(group.areas for group in groups), frozenset[str]()]  # The last is for `_NO_GROUP`.
    pairs_of_groups = np.ix_(message_groups, statement_groups)
    shares_area = np.array([[bool(first & second) for second in areas] for first in areas])[pairs_of_groups]
    in_only_area = shares_area & np.array([len(first) == 1 for first in areas])[message_groups, None]

    in_own_group = (message_groups[:, None] == statement_groups) & (statement_groups != _NO_GROUP)
    influence = np.select([in_own_group, in_only_area, shares_area], [1, _SAME_AREA_INFLUENCE, 0], default=1)
    has_no_constraint = ~in_own_group.any(axis=1, keepdims=True)
    influence[has_no_constraint & ~shares_area] *= _UNRELATED_INFLUENCE
    return Pairs(embed(messages), embed(statements), in_own_group | in_only_area, influence.astype(np.float32))


def bearing_pairs(groups: Sequence[Group], other_statements: Sequence[str], embed: Embed) -> Pairs:
    """Pair messages with statements. A message matches those of its own group, and none of `other_statements`."""
    messages, message_groups = _lines_with_groups(groups, MESSAGE)
    statements, statement_groups = _lines_with_groups(groups, STATEMENT, then=other_statements)
    is_match = message_groups[:, None] == statement_groups
    return Pairs(embed(messages), embed(statements), is_match, np.ones(is_match.shape, np.float32))


def matter_examples(groups: Sequence[Group], embed: Embed) -> tuple[Floats, NDArray[np.intp]]:
    """Return the vectors of instructions and revocations, and the number of each one's matter.

    An instruction that is compatible with its group gets the number after the last, which stands for no known matter.
    """
    rivals, rival_matters = _lines_with_groups(groups, STATEMENT)
    endings, ending_matters = _lines_with_groups(groups, ENDING)
    compatible, _ = _lines_with_groups(groups, COMPATIBLE)
    matters = np.concatenate([rival_matters, ending_matters, np.full(len(compatible), len(groups))])
    return embed([*rivals, *endings, *compatible]), matters


def _lines_with_groups(
    groups: Sequence[Group], mark: str, then: Sequence[str] = ()
) -> tuple[list[str], NDArray[np.intp]]:
    """Return the lines with a mark and then some texts of no group, and the number of each one's group."""
    texts = []
    numbers = []
    for number, group in enumerate(groups):
        lines = group.marked(mark)
        texts += lines
        numbers += [number] * len(lines)
    return [*texts, *then], np.array(numbers + [_NO_GROUP] * len(then), np.intp)
