import json

import pytest

from quoth import Memory, QuothError, Record
from quoth_server.domain.errors import PermanentJobError, Reason
from quoth_server.records import index_job
from support.endpoints import ChatEndpoint
from support.samples import MONDAY, PUMP


class Naming:
    def __init__(self):
        self.refused = ""

    def summarise(self, records):
        if self.refused and self.refused in records[0].text:
            raise ValueError
        return [(f"By {', '.join(sorted({record.speaker for record in records}))}.", range(len(records)))]


@pytest.fixture
def author():
    return Naming()


@pytest.fixture
def own(tmp_path, author):
    with Memory.open(tmp_path, plugins=[author]) as memory:
        yield memory


def theme(scope, words, **fields):
    return scope.ingest(Record(f"{words} {number}", **fields) for number in range(3))


def said(scope):
    return [summary.text for summary in scope.summaries()]


def test_a_models_summary_follows_a_speakers_name_and_a_correction(own):
    first, *_ = theme(scope := own.scope("s"), "the cellar pump leaks", speaker="voice-1")
    scope.consolidate()
    scope.name_speaker("voice-2", "Nobody here")
    assert said(scope) == ["By voice-1."]
    scope.name_speaker("voice-1", "Alice")
    assert said(scope) == [] and scope.consolidate().summaries[0].text == "By Alice."
    scope.correct_speaker(first.record_id, "Bob")
    assert said(scope) == [] and scope.consolidate().summaries[0].text == "By Alice, Bob."


def test_a_models_summary_holds_though_a_sentence_within_a_record_is_superseded(own):
    text = "the cellar pump leaks badly. I live in Berlin. the cellar pump needs a plumber"
    theme(scope := own.scope("s"), text, speaker="Ann", time=MONDAY)
    scope.remember("We moved to Lisbon.", speaker="Ann")
    (summary,) = scope.consolidate().summaries
    assert (summary.text, len(summary.lines[0].record_ids)) == ("By Ann.", 3)


def test_a_theme_that_fails_does_not_hold_up_the_next(own, author):
    theme(scope := own.scope("s"), "the cellar pump leaks", speaker="Ann")
    theme(scope, "our garden roses bloom early", speaker="Bob")
    author.refused = "cellar"
    with pytest.raises(QuothError, match="ValueError"):
        scope.consolidate()
    assert said(scope) == ["By Bob."]


def test_records_whose_indexing_is_retried_are_consolidated_after_all(own, monkeypatch):
    async def down(*_):
        raise PermanentJobError(Reason.MODEL_UNAVAILABLE, "the embedder is down")

    with monkeypatch.context() as patch:
        patch.setattr(index_job, "embed_records", down)
        failed, *_ = theme(scope := own.scope("s"), "the cellar pump leaks", speaker="Ann")
    theme(scope, "our garden roses bloom early", speaker="Bob")
    scope.consolidate()
    assert said(scope) == ["By Bob."]
    own.wait_job(own.retry_job(failed.job_id).id)
    assert scope.consolidate().written == 1 and said(scope) == ["By Ann.", "By Bob."]


def test_a_caller_is_not_kept_waiting_for_tomorrows_quota(tmp_path):
    with ChatEndpoint() as chat, Memory.open(tmp_path, summariser=f"m@{chat.url}") as memory:
        memory.set_quotas(daily_spend=0)
        (scope := memory.scope("s")).ingest(map(Record, PUMP))
        with pytest.raises(QuothError, match="until midnight"):
            scope.consolidate()
        chat.answers.append(json.dumps({"sentences": []}))
        memory.set_quotas(daily_spend=1)
        scope.consolidate()
        assert len(said(scope)) == 1
