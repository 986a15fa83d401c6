"""Run a call of Context from conversation to pack."""

from dataclasses import replace

from quoth_server.context.request import ContextRequest
from quoth_server.domain.keys import Key
from quoth_server.recall.pipeline import RecallPipeline
from quoth_server.recall.types import Need, Order, Pack, RecallRequest


class ContextPipeline:
    """Runs the Context calls of every tenant."""

    def __init__(self, recall: RecallPipeline) -> None:
        self._recall = recall

    async def context(self, key: Key, request: ContextRequest) -> Pack:
        """Return what a model must know before it replies to a conversation."""
        message = "" if request.resume else request.conversation.message
        recall_request = RecallRequest(
            request.scopes,
            message,
            request.asked_at,
            budget=request.budget,
            filter=request.filter,
            order=Order.RELEVANCE if message else Order.RECENT,
            thorough=request.thorough and bool(message),
            include_archived=request.include_archived,
            explain=request.explain,
            min_revisions=request.min_revisions,
            passive=request.passive,
        )
        *_, pack = [event async for event in self._recall.recall(key, recall_request) if isinstance(event, Pack)]
        return replace(pack, need=Need.BACKGROUND)
