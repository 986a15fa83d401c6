import json
import zlib

import pytest

from quoth import InvalidRequestError, Memory, ModelError, QuothError, Record
from quoth.plugins import Statement
from support.endpoints import ChatEndpoint
from support.harness import files_holding
from support.samples import PUMP


class Mine:
    name = "mine"

    def embed(self, texts, query):
        return [
            [0.01 + sum(zlib.crc32(w.encode()) % 64 == n for w in t.lower().split()) for n in range(64)] for t in texts
        ]

    def score_importance(self, records):
        return [0.9 if record.source == "boss" else 0.1 for record in records]

    def extract(self, record):
        if "explode" in record.text:
            raise KeyError(record.text)
        if (quote := "Desk 4 is mine") in record.text:
            yield Statement("desk", "4", quote)

    def summarise(self, records):
        return [(f"{len(records)} notes on Quillfish.", range(len(records)))]


def test_each_protocol_takes_the_built_in_ones_place(tmp_path):
    with Memory.open(tmp_path, plugins=[Mine()]) as memory:
        scope = memory.scope("s")
        desk = scope.remember("Well. Desk 4 is mine.", speaker="Ann", source="boss").record_id
        found = scope.inspect(desk)
        assert (found.importance, found.importance_from, memory.status().embedder) == (0.9, *["plugin:mine"] * 2)
        assert [(fact.subject, fact.predicate, fact.value) for fact in found.facts] == [("Ann", "desk", "4")]

        acks = scope.ingest(Record(f"the cellar pump leaks {n}") for n in range(3))
        (summary,) = scope.consolidate().summaries
        assert (summary.text, summary.author, len(summary.lines[0].record_ids)) == (
            "3 notes on Quillfish.",
            "plugin:mine",
            3,
        )
        assert "in a model’s words: 3 notes" in scope.recall("cellar pump").prompt
        scope.delete(acks[0].record_id)
        assert files_holding(tmp_path, "Quillfish") == []

    with pytest.raises(ModelError, match="plugin:mine; give that plug-in"):
        Memory.open(tmp_path)


def test_a_plug_in_that_fails_is_named_without_the_record(tmp_path, caplog):
    with Memory.open(tmp_path, plugins=[Mine]) as memory:
        job_id = memory.scope("s").remember("Secrets explode.", wait=False).job_id
        while not (error := memory.job(job_id).error):
            pass
        assert error.startswith("plugin:mine failed with KeyError at ") and "Secrets" not in error + caplog.text
        assert memory.scope("s").recall("secrets").evidence


@pytest.mark.parametrize(
    ("given", "cause"),
    [("nowhere.at_all:x", "No module named"), ("json", "has none of the methods"), ([Mine(), Mine()], "two plug-ins")],
)
def test_what_is_no_plug_in_is_refused(given, cause, tmp_path):
    with pytest.raises(InvalidRequestError, match=cause):
        Memory.open(tmp_path, plugins=given)


def test_a_models_summary_keeps_only_what_its_records_support_and_a_failure_can_be_retried(tmp_path):
    def said(*sentences):
        return json.dumps({"sentences": [{"text": text, "facts": cited} for text, cited in sentences]})

    with ChatEndpoint() as chat, Memory.open(tmp_path, summariser=f"m@{chat.url}", llm_timeout=0.5) as memory:
        scope = memory.scope("s")
        ids = [ack.record_id for ack in scope.ingest(map(Record, PUMP))]
        assert scope.consolidate(preview=True).written == 1 and not chat.requests
        chat.answers += [None, said(("The plumber replaced the leaking seal.", [1, 2]), ("A unicorn visited.", [3]))]
        with pytest.raises(QuothError, match="may have been paid for"):
            scope.consolidate()
        (summary,) = scope.consolidate().summaries
        assert (summary.text, summary.lines[0].record_ids) == ("The plumber replaced the leaking seal.", ids[:2])
        assert summary.author == "m" and scope.consolidate().written == 0 and len(chat.requests) == 2
