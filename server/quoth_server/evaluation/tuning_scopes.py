"""Make the labelled scopes on which Context's weights are tuned, from the files in `fitting/labelled/tuning`.

No classifier is fitted to those files, so the classifiers are as unsure of them as of a real user's words.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from datetime import timedelta

from quoth_server.evaluation.datasets import LabelledRecord, LabelledScope, Question
from quoth_server.fitting.labelled_texts import MESSAGE, OPENING, REPLY, STATEMENT, Group, read_groups
from quoth_server.index import chunker

PLANTED_SET = "planted needs"

_GROUPS_PER_SCOPE = 28
_BACKGROUND_RECORDS = 400
_MAX_HOST_CHARACTERS = 300


def plant_needs(backgrounds: Sequence[LabelledScope]) -> Iterator[LabelledScope]:
    """Yield chats with an assistant into which tastes and constraints are put, with the requests that need them."""
    groups = read_groups("tuning/needs") + read_groups("tuning/choices")
    random.Random(0).shuffle(groups)
    chats = [scope for scope in backgrounds if any(record.role == "assistant" for record in scope.records)]
    chats.sort(key=lambda scope: len(scope.records) < _BACKGROUND_RECORDS)
    for chat, start in zip(chats, range(0, len(groups), _GROUPS_PER_SCOPE), strict=False):
        yield _plant(chat, groups[start : start + _GROUPS_PER_SCOPE])


def idle_messages() -> Iterator[str]:
    """Yield small talk and questions of general knowledge, mixed, for ever."""
    lines = [
        line for name in ("tuning/small_talk", "tuning/general") for group in read_groups(name) for line in group.lines
    ]
    random.Random(0).shuffle(lines)
    return itertools.cycle(lines)


def _plant(chat: LabelledScope, groups: Sequence[Group]) -> LabelledScope:
    generator = random.Random(chat.scope)
    background = chat.records[:_BACKGROUND_RECORDS]
    short_turns = (record for record in background if len(record.text) <= _MAX_HOST_CHARACTERS)
    user_turns = [record for record in short_turns if record.role == "user"] or background
    asked = max(record.time for record in background) + timedelta(days=1)

    planted: list[LabelledRecord] = []
    questions = []
    for number, group in enumerate(groups):
        records = _make_records(group, generator.choice(user_turns), f"planted-{number}", in_passing=number % 2 == 1)
        planted += records
        record = records[-1]
        questions += [Question(text=message, asked=asked, evidence=[record.id]) for message in group.marked(MESSAGE)]
    return LabelledScope(
        scope=f"planted in {chat.scope}", records=[*planted, *background], questions=questions, set_name=PLANTED_SET
    )


def _make_records(group: Group, host: LabelledRecord, name: str, *, in_passing: bool) -> list[LabelledRecord]:
    """Return the turns that say a group's statement, which is in the last. They have the time of a real turn."""
    (text,) = group.marked(STATEMENT)
    if openings := group.marked(OPENING):
        turns = [("user", openings[0]), ("assistant", group.marked(REPLY)[0]), ("user", text)]
        return [
            host.model_copy(
                update={"id": f"{name}-{number}", "session": name, "role": role, "speaker": role, "text": said}
            )
            for number, (role, said) in enumerate(turns)
        ]
    if in_passing:
        (_, cut), *_ = chunker.split_sentences(host.text, (0, len(host.text)))
        text = f"{host.text[:cut]} {text}{host.text[cut:]}"
    return [host.model_copy(update={"id": name, "text": text})]
