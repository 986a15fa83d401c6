import asyncio
import logging
import shutil

import numpy as np
import pytest

from quoth import Memory, Record
from quoth_server.data_folder import DataFolder
from quoth_server.index import cache, snapshots, tokenizer
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.store import scopes
from support.harness import MONDAY, PUMP, conversation, files_holding, filler, texts

QUERIES = ("Where does Ana live?", "cellar pump", "What did Rui do last week?", "quokka", "violin")


@pytest.fixture
def opened(endpoint, tmp_path, monkeypatch):
    """Opens a folder whose one scope has a snapshot."""
    monkeypatch.setattr(cache, "SAVED_ROWS", 20)

    def open_folder(name="data"):
        return Memory.open(tmp_path / name, **endpoint.settings)

    with open_folder() as memory:
        scope = memory.scope("s")
        secret = Record(
            "A quokka came yesterday.", "Quokka Keeper", session="quokka-talk", source="quokka-feed", external_id="q"
        )
        talk = conversation("talk", "Ana: I live in Berlin.", "Rui: I painted the shed last week.", "v1: Fine. " * 200)
        acks = scope.ingest([secret, *talk, *map(Record, PUMP), *filler(30, tags=["dull"])])
        scope.name_speaker("v1", "Mara")
        scope.consolidate()
        scope.archive([acks[10].record_id])
        scope.recall("Where does Ana live?")
        packs(scope)
    assert len(saved(tmp_path)) == 1
    return open_folder


@pytest.fixture
def analysed(monkeypatch):
    """The texts of the records that any index takes in from now on."""
    seen, add = [], ScopeIndex.add
    monkeypatch.setattr(ScopeIndex, "add", lambda index, records: (seen.extend(texts(records)), add(index, records)))
    return seen


def saved(tmp_path):
    return [file for file in (tmp_path / "data" / "indexes").iterdir() if file.suffix != ".lock"]


def packs(scope):
    asked = [{"query": query} for query in QUERIES] + [{"query": "note", "tag": "dull"}, {"speaker": "Mara"}]
    found = [scope.recall(**one, asked_at=MONDAY, reinforce=False) for one in asked]
    return [(pack.prompt, [round(item.score, 1) for item in pack.evidence]) for pack in found]


def rebuilt(opened, tmp_path):
    shutil.rmtree(tmp_path / "data" / "indexes")
    with opened() as memory:
        return packs(memory.scope("s"))


def test_a_restart_analyses_only_what_came_since_and_recalls_the_same(opened, analysed, tmp_path):
    with opened() as memory:
        memory.scope("s").ingest(conversation("talk", "Ana: We moved to Lisbon."))
    analysed.clear()
    with opened() as memory:
        restored = packs(memory.scope("s"))
    assert analysed == ["We moved to Lisbon."]
    assert restored == rebuilt(opened, tmp_path)


def test_a_deletion_removes_the_snapshot_and_the_next_has_nothing_of_the_record(opened, analysed, tmp_path):
    def traces():
        with np.load(saved(tmp_path)[0]) as arrays:
            hashes = np.concatenate([arrays[name] for name in arrays if name.startswith("postings.terms")])
            held = (
                arrays["vectors.0"][0].any(),
                arrays["rows.time"][0] != 0,
                len(arrays["dates.places"]) == 2,
            )
            return [
                tokenizer.term_id("quokka") in hashes,
                *held,
                bool(files_holding(tmp_path / "data" / "indexes", "quokka")),
            ]

    assert all(traces())
    with opened() as memory:
        packs(scope := memory.scope("s"))
        scope.delete(external_ids=["q"])
        assert saved(tmp_path) == []
        before = packs(scope)
    assert not any(traces())
    with opened() as memory:
        assert packs(memory.scope("s")) == before
    assert analysed == []
    assert rebuilt(opened, tmp_path) == before


@pytest.mark.parametrize("how", ["replace", "scope", "retention"])
def test_every_erasure_removes_it_even_from_a_process_that_never_loaded_it(opened, tmp_path, how):
    with opened() as memory:
        scope = memory.scope("s")
        if how == "replace":
            scope.remember("Nothing came.", external_id="q", replace=True, wait=False)
        else:
            scope.delete_scope() if how == "scope" else scope.set_retention(1)
        assert saved(tmp_path) == []


def test_deleting_a_tenant_removes_its_snapshots_and_no_others(opened, tmp_path):
    with opened() as memory:
        memory.create_tenant("other")
        key = memory.create_key(permissions=["read", "write"], tenant="other").secret
        with Memory.connect(memory._connection.address, key=key) as other:
            other.scope("s").ingest(filler(30))
            assert "quokka" not in other.scope("s").recall("quokka").prompt
    assert len(saved(tmp_path)) == 2
    with opened() as memory:
        memory.delete_tenant("other")
        assert len(saved(tmp_path)) == 1


def test_a_state_taken_before_an_erasure_is_not_saved_after_it(opened, tmp_path):
    async def with_database(work):
        async with DataFolder(tmp_path / "data").open(create=False) as database:
            return await work(database)

    (scope,) = asyncio.run(with_database(scopes.every))
    state = asyncio.run(with_database(lambda database: snapshots.load(database, scope, 64))).state()
    with opened() as memory:
        memory.scope("s").delete(external_ids=["q"])
    asyncio.run(with_database(lambda database: snapshots.save(database, scope, state)))
    assert saved(tmp_path) == []


@pytest.mark.parametrize("harm", ["cut", "flipped", "empty", "header", "shape", "other code"])
def test_one_that_cannot_be_trusted_is_passed_over(opened, analysed, tmp_path, monkeypatch, caplog, harm):
    caplog.set_level(logging.INFO)
    data = bytearray((file := saved(tmp_path)[0]).read_bytes())
    data[data.index(b"quokka-talk")] ^= harm == "flipped"
    data[data.index(b"{'descr'")] ^= harm == "header"
    if harm == "shape":
        data[data.index(b"64), }")] ^= 2  # 44 dimensions.
    file.write_bytes(data[: {"cut": len(data) // 2, "empty": 0}.get(harm)])
    if harm == "other code":
        monkeypatch.setattr(snapshots, "_MAKER", b"later")
    with opened() as memory:
        assert "quokka" in memory.scope("s").recall("quokka").evidence[0].text
    assert "passed over" in caplog.text
    assert len(analysed) == 38


def test_one_from_another_history_of_the_same_folder_is_passed_over(opened, tmp_path):
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    for name, text in (("data", "An ibex."), ("copy", "A tapir.")):
        shutil.rmtree(tmp_path / name / "indexes")
        with opened(name) as memory:
            memory.scope("s").remember(text)
            packs(memory.scope("s"))
    shutil.copy(saved(tmp_path)[0], tmp_path / "copy" / "indexes")
    with opened("copy") as memory:
        assert memory.scope("s").recall("tapir").evidence[0].text == "A tapir."
