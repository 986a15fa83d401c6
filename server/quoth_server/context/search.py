"""Search for a message: gather its candidates, and measure all that the gate and the ranking go by."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from quoth_server.classifiers.shipped import Classifiers
from quoth_server.context import ranking as context_ranking
from quoth_server.context.message import Message, Reading
from quoth_server.recall.candidates import Ints
from quoth_server.recall.ranker import Ranking
from quoth_server.recall.signals import ScoredCandidates, Signals
from quoth_server.recall.types import IndexedScope, RecallRequest

Recall = Callable[[Reading, Sequence[Ints]], tuple[ScoredCandidates | None, Ranking | None]]
"""Gathers and ranks the candidates of a text as a recall does, with some extra rows of each scope."""

_MIN_LEANING = 0.04  # A message that leans on the exchange before less than this is searched for alone.


class MessageSearch(NamedTuple):
    """A message's candidates, as a recall ranks them and with Context's own signals."""

    scored: ScoredCandidates
    recall_ranking: Ranking
    kinds: dict[str, float]
    signals: Signals
    earlier_ranking: Ranking | None
    """The ranking for the exchange before, if the message leans on it."""


def search_for_message(
    scopes: Sequence[IndexedScope], request: RecallRequest, message: Message, classifiers: Classifiers, recall: Recall
) -> MessageSearch | None:
    """Search some scopes for a message. Return None if it has no candidates."""
    bearings = [context_ranking.find_bearings(scopes, request, message.last, classifiers)]
    earlier_ranking = None
    if message.earlier and message.leaning >= _MIN_LEANING:
        bearings.append(context_ranking.find_bearings(scopes, request, message.earlier, classifiers))
        _, earlier_ranking = recall(message.earlier, ())

    scored, ranking = recall(message.last, context_ranking.extra_rows(bearings, earlier_ranking))
    if not scored or not ranking:
        return None
    signals = context_ranking.compute_signals(scopes, scored, ranking, bearings, earlier_ranking)
    kinds = context_ranking.message_kinds(message, scored, signals)
    return MessageSearch(scored, ranking, kinds, signals, earlier_ranking)
