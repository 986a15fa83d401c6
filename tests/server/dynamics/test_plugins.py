"""Plug-ins that replace the server's embedder, importance scorer, extractor and summariser."""

import json
import zlib

import pytest

from quoth import InvalidRequestError, Memory, ModelError, QuothError, Record
from quoth.plugins import Statement
from support.endpoints import ChatEndpoint
from support.harness import files_holding
from support.samples import PUMP


class FullPlugin:
    """A plug-in that implements all four protocols."""

    name = "mine"

    def embed(self, texts, query):
        vectors = []
        for text in texts:
            buckets = [zlib.crc32(word.encode()) % 64 for word in text.lower().split()]
            vectors.append([0.01 + buckets.count(bucket) for bucket in range(64)])
        return vectors

    def score_importance(self, records):
        return [0.9 if record.source == "boss" else 0.1 for record in records]

    def extract(self, record):
        if "explode" in record.text:
            raise KeyError(record.text)
        quote = "Desk 4 is mine"
        if quote in record.text:
            yield Statement("desk", "4", quote)

    def summarise(self, records):
        return [(f"{len(records)} notes on Quillfish.", range(len(records)))]


def test_a_plug_in_replaces_each_built_in_part_that_it_implements(tmp_path):
    with Memory.open(tmp_path, plugins=[FullPlugin()]) as memory:
        scope = memory.scope("s")
        desk = scope.remember("Well. Desk 4 is mine.", speaker="Ann", source="boss").record_id
        inspection = scope.inspect(desk)
        assert (inspection.importance, inspection.importance_from) == (0.9, "plugin:mine")
        assert memory.status().embedder == "plugin:mine"
        assert [(fact.subject, fact.predicate, fact.value) for fact in inspection.facts] == [("Ann", "desk", "4")]
        misheard = scope.remember("Desk 4 is mine.", speaker="Bo", metadata={"transcript_confidence": 0.4})
        assert scope.inspect(misheard.record_id).facts == []

        acks = scope.ingest(Record(f"the cellar pump leaks {n}") for n in range(3))
        (summary,) = scope.consolidate().summaries
        assert summary.text == "3 notes on Quillfish."
        assert summary.author == "plugin:mine"
        assert len(summary.lines[0].record_ids) == 3
        assert "in a model’s words: 3 notes" in scope.recall("cellar pump").prompt

        scope.delete(acks[0].record_id)
        assert files_holding(tmp_path, "Quillfish") == []

    with pytest.raises(ModelError, match="plugin:mine; give that plug-in"):
        Memory.open(tmp_path)


def test_a_plug_in_that_fails_is_named_without_the_record(tmp_path, caplog):
    with Memory.open(tmp_path, plugins=[FullPlugin]) as memory:
        job_id = memory.scope("s").remember("Secrets explode.", wait=False).job_id
        while not (error := memory.job(job_id).error):
            pass
        assert error.startswith("plugin:mine failed with KeyError at ")
        assert "Secrets" not in error + caplog.text
        assert memory.scope("s").recall("secrets").evidence


@pytest.mark.parametrize(
    ("plugins", "cause"),
    [
        ("nowhere.at_all:x", "No module named"),
        ("json", "has none of the methods"),
        ([FullPlugin(), FullPlugin()], "two plug-ins"),
    ],
)
def test_an_unusable_plug_in_is_refused(plugins, cause, tmp_path):
    with pytest.raises(InvalidRequestError, match=cause):
        Memory.open(tmp_path, plugins=plugins)


def test_a_models_summary_keeps_only_what_its_records_support_and_a_failure_can_be_retried(tmp_path):
    def summary_answer(*sentences):
        return json.dumps({"sentences": [{"text": text, "facts": cited} for text, cited in sentences]})

    with ChatEndpoint() as chat, Memory.open(tmp_path, summariser=f"m@{chat.url}", llm_timeout=0.5) as memory:
        scope = memory.scope("s")
        ids = [ack.record_id for ack in scope.ingest(map(Record, PUMP))]
        assert scope.consolidate(preview=True).written == 1
        assert not chat.requests

        chat.answers += [
            None,
            summary_answer(("The plumber replaced the leaking seal.", [1, 2]), ("A unicorn visited.", [3])),
        ]
        with pytest.raises(QuothError, match="may have been paid for"):
            scope.consolidate()
        (summary,) = scope.consolidate().summaries
        assert summary.text == "The plumber replaced the leaking seal."
        assert summary.lines[0].record_ids == ids[:2]
        assert summary.author == "m"
        assert scope.consolidate().written == 0
        assert len(chat.requests) == 2
