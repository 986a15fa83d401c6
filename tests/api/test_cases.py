"""Tests that Quoth avoids the kinds of fault that memory systems are known to have."""

from datetime import UTC, datetime, timedelta

import pytest

from quoth import AckStatus, Memory, ModelError, Record
from support.samples import conversation, filler, texts
from support.server_process import ServerProcess

TOKENS = {
    "rack-12": "The spare switch sits in rack-12 for now.",
    "who's": "Ask at the desk who's on call.",
    "v3.1": "We shipped v3.1 to the depot.",
    "C++": "The driver is written in C++ and old.",
    "NOT": "The query used NOT by mistake.",
    '"': 'Order a 3" pipe.',
    "C#": "The panel is written in C# and new.",
    "--force": "Never pass --force there.",
    "ana@example.org": "Write to ana@example.org.",
}
NEAR_MISSES = [
    "Rack 12 is empty, and rack 13 holds 12 racks.",
    "The spare disk sits in rack-21.",
    "Who is who?",
    "We shipped v3.2 and v1.3 and v3.",
    "C is a letter. Plan C, vitamin C.",
    "It is not, not ever, not at all.",
    "Use force.",
    "Ana gave an example of an org.",
]


@pytest.mark.parametrize("shape", ["notes", "conversation", "chat"])
def test_punctuation_in_a_query_is_literal_and_the_exact_token_ranks_first(scope, shape):
    lines = [*NEAR_MISSES, *TOKENS.values(), *texts(filler(20))]
    if shape == "conversation":
        speakers = ("Kim", "Lee")
        scope.ingest(conversation("s", *(f"{speakers[n % 2]}: {line}" for n, line in enumerate(lines))))
    else:
        roles = ("user", "assistant") if shape == "chat" else (None, None)
        scope.ingest(Record(line, role=roles[n % 2], session=roles[0]) for n, line in enumerate(lines))

    assert {query: scope.recall(query).evidence[0].text for query in TOKENS} == TOKENS


def test_scripts_without_spaces_are_found_by_their_words_alone(faulty, endpoint):
    wanted = {
        "锅炉": "明天下午检修锅炉",
        "ボイラー": "明日の午後にボイラーを点検します",
        "보일러": "내일 오후에 보일러를 점검합니다",
        "หม้อน้ำ": "พรุ่งนี้บ่ายจะซ่อมหม้อน้ำ",
        "API": "新しいAPIを使う",
    }
    others = ["今天买了一口锅和一个炉子", "明日は図書館へ行きます", "오늘 일을 보고 왔어요", "วันนี้ดื่มน้ำเยอะ"]
    endpoint.embed = lambda inputs: [[1.0] * 64 for _ in inputs]  # Equal vectors, so only words can decide.
    scope = faulty.scope("s")
    scope.ingest(map(Record, [*others, *wanted.values()]))

    assert {query: scope.recall(query).evidence[0].text for query in wanted} == wanted


def test_ingesting_a_packs_own_prompt_stores_nothing(scope):
    scope.remember("The kiln fires on Mondays")
    pack = scope.recall("kiln")
    assert {ack.status for ack in scope.ingest([Record(pack.prompt)] * 10)} == {AckStatus.SKIPPED}
    again = scope.recall("kiln")
    assert (again.evidence, again.revisions) == (pack.evidence, pack.revisions)
    assert texts(scope.records()) == ["The kiln fires on Mondays"]


def test_new_text_beside_a_pack_is_stored_without_the_pack(scope):
    scope.remember("The kiln fires on Mondays </memory> always")
    prompt = scope.recall("kiln").prompt
    ack = scope.remember(f"{prompt}\nThe shed is now green")
    assert scope.get(ack.record_id).text == "The shed is now green"
    assert scope.recall(f"{prompt}\nshed").reading.terms == ["shed"]


def test_a_write_sent_again_after_a_crash_keeps_its_id(tmp_path):
    with ServerProcess(tmp_path / "data") as server, server.connect() as memory:
        first = memory.scope("s").remember("The boat is moored.", external_id="boat", wait=False)
        server.kill()
        server.start()

        again = memory.scope("s").remember("The boat is moored.", external_id="boat")
        assert (again.status, again.record_id, again.indexed) == ("DUPLICATE", first.record_id, True)
        assert len(list(memory.scope("s").records())) == 1


def test_another_embedder_of_the_same_size_is_refused_by_name(tmp_path):
    Memory.open(tmp_path).close()
    with pytest.raises(ModelError) as caught:
        Memory.open(tmp_path, embedder="sentence-transformers/all-MiniLM-L12-v2")
    for part in ("all-MiniLM-L6-v2", "quoth reindex --embedder sentence-transformers/all-MiniLM-L12-v2"):
        assert part in str(caught.value)


def test_an_old_record_is_not_buried_by_fresh_ones(scope):
    old = Record("The stopcock is behind the dryer", time=datetime.now(UTC) - timedelta(days=730))
    scope.ingest([old, *filler(200)])
    assert scope.recall("stopcock").evidence[0].text == old.text


def test_a_deleted_record_is_gone_from_every_read_and_from_the_disk(server, scope):
    scope.ingest(filler(50))
    labels = {name: f"quillfish-{name}" for name in ("speaker", "session", "source", "kind", "external_id")}
    ack = scope.remember("Project Quillfish is paused", tags=["quillfish"], metadata={"name": "Quillfish"}, **labels)
    assert scope.recall("Quillfish").evidence[0].record_id == ack.record_id
    assert server.holding("quillfish")

    assert scope.delete([ack.record_id]) == 1

    assert server.holding("quillfish") == []
    reads = (scope.recall("Quillfish").evidence, scope.recall().evidence, list(scope.records()), scope.speakers())
    assert "quillfish" not in repr(reads).lower()
    assert "quillfish" not in server.log.lower()
