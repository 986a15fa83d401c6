"""The work of `quoth fit-context`: put labelled messages through the real pipeline, and fit Context's weights."""

import asyncio
import itertools
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from quoth_server.app import App, open_app
from quoth_server.context.request import ContextRequest, read_conversation
from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import first_line, invalid_request
from quoth_server.domain.keys import Key
from quoth_server.evaluation.datasets import ChatMessage, LabelledScope, Question, read_set
from quoth_server.evaluation.stored_scopes import FitProgress, find_answers, store_scope
from quoth_server.evaluation.tuning_scopes import idle_messages, plant_needs
from quoth_server.evaluation.unrelated_exchanges import add_unrelated_exchanges
from quoth_server.evaluation.work_folder import open_work_folder
from quoth_server.fitting.context_weights import ContextExample, SetResult, cross_validate, fit_context_weights
from quoth_server.recall.trace import Trace
from quoth_server.settings import Settings

_BUDGET = 2_000  # It sets the size of the pools of candidates.
_IDLE_SET = "idle messages"
_MAX_IDLE_PER_SCOPE = 30


def fit_context(
    sets: Sequence[Path], out: Path, work: Path | None, progress: FitProgress, data_folders: Collection[Path] = ()
) -> dict[str, SetResult]:
    """Fit the gate and the ranking to labelled sets, write them to `out`, and return the cross-validated results.

    `work` keeps the vectors for the next run, and may not be one of the user's `data_folders`.
    """
    labelled_scopes = [scope for path in sets for scope in read_set(path)]
    if not out.parent.is_dir():
        raise invalid_request(f"cannot write {out}: there is no such folder")
    labelled_scopes += plant_needs(labelled_scopes)

    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.load(Path(scratch), role="all", schedule="")
        with open_work_folder(work or Path(scratch), settings, data_folders) as folder:
            examples = asyncio.run(collect_examples(DataFolder(folder), settings, labelled_scopes, progress))

    weights = fit_context_weights(examples)
    try:
        weights.save(out)
    except OSError as error:
        raise invalid_request(f"cannot write {out}: {first_line(error)}") from None
    return cross_validate(examples) if len(labelled_scopes) > 1 else {}


async def collect_examples(
    folder: DataFolder, settings: Settings, labelled_scopes: Sequence[LabelledScope], progress: FitProgress
) -> list[ContextExample]:
    """Store each scope, and return the examples of its questions and of some idle messages.

    A question that opens its conversation is also asked after an unrelated exchange.
    """
    after_unrelated = [
        scope.model_copy(update={"questions": [item.model_copy() for item in scope.questions if not item.before]})
        for scope in labelled_scopes
    ]
    add_unrelated_exchanges([scope for scope in after_unrelated if scope.questions])
    idle_texts = idle_messages()

    async with folder.open(create=True) as database, open_app(database, settings) as app:
        key = await app.keys.authenticate(folder.admin_key())
        examples = []
        for done, (labelled, changed) in enumerate(zip(labelled_scopes, after_unrelated, strict=True), 1):
            questions_by_set = {
                labelled.set_name: labelled.questions,
                f"{labelled.set_name}, after another subject": changed.questions,
                _IDLE_SET: list(_idle_questions(labelled, changed, idle_texts)),
            }
            examples += await _examples_of_scope(app, key, labelled, questions_by_set)
            progress(done, len(labelled_scopes))
        return examples


def _idle_questions(labelled: LabelledScope, changed: LabelledScope, texts: Iterator[str]) -> Iterator[Question]:
    """Yield two idle messages for each of a scope's first questions: one alone, and one after a real exchange."""
    exchanges: list[list[ChatMessage]] = [
        item.before for item in (*changed.questions, *labelled.questions) if item.before
    ]
    for question, before in zip(labelled.questions[: _MAX_IDLE_PER_SCOPE // 2], itertools.cycle(exchanges)):
        yield Question(text=next(texts), asked=question.asked, evidence=[])
        yield Question(text=next(texts), asked=question.asked, evidence=[], before=before)


async def _examples_of_scope(
    app: App, key: Key, labelled: LabelledScope, questions_by_set: dict[str, list[Question]]
) -> list[ContextExample]:
    stored = await store_scope(app, key, labelled)
    scope_name = labelled.stored_name()
    opened = stored.opened

    examples = []
    for set_name, questions in questions_by_set.items():
        for question in questions:
            if question.flaw or not (question.evidence or set_name == _IDLE_SET):
                continue
            conversation = read_conversation((item["role"], item["content"]) for item in question.conversation)
            request = ContextRequest((scope_name,), conversation, question.asked, budget=_BUDGET)
            message = await app.context_pipeline.read(opened, request)
            if message is None:
                continue
            search = app.context_pipeline.search(opened, request.as_recall(conversation.message), message, Trace())
            if search is None:
                continue
            example = ContextExample(
                scope=scope_name,
                signals=search.signals,
                sizes=search.scored.candidates.size,
                answers=find_answers(search.scored, stored, question),
                labelled_count=len(question.evidence),
                set_name=set_name,
                message=message,
                search=search,
                is_idle=set_name == _IDLE_SET,
            )
            examples.append(example)
    return examples
