"""Real models in each runtime. The torch tests run on CUDA where there is one, and on the CPU elsewhere."""

import importlib.util
import shutil
import subprocess
import sys

import numpy as np
import pytest

from quoth import Memory, ModelError, Pack, Record
from quoth_server.domain.models import ModelSpec
from quoth_server.models import loader
from quoth_server.models.embedder_pool import EmbedderPool, plan_batches
from support.harness import Endpoint, filler, free_port, texts

MINILM = ModelSpec(loader.DEFAULT_EMBEDDER)
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUESTION, ANSWER = "what medicine did the doctor give?", "My physician prescribed antibiotics."


@pytest.fixture(scope="module")
def onnx():
    return loader.load_embedder(MINILM, loader.RuntimeOptions("onnx"))


def best_match(memory):
    memory.scope("s").ingest([*filler(10), Record(ANSWER, external_id="answer")])
    return memory.scope("s").recall(QUESTION).evidence[0].text


def test_the_default_server_imports_no_torch_and_sends_no_telemetry(tmp_path):
    script = """
import os, sys, quoth
with quoth.Memory.open(sys.argv[1], device="cpu") as memory:
    status = memory.status()
print(status.runtime, status.precision, status.device, "torch" in sys.modules)
print(os.environ["ORT_DISABLE_TELEMETRY"], sys.modules["huggingface_hub"].constants.HF_HUB_DISABLE_TELEMETRY)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "onnx int8 cpu False\n1 True\n"
    )


def test_batches_hold_texts_of_like_length():
    assert list(plan_batches(["a" * 900, "b", "c" * 400, "d", "e" * 410], 1000)) == [[1, 3], [2, 4], [0]]


async def test_vectors_come_back_in_the_order_given(onnx):
    encoder, given = EmbedderPool(onnx, MINILM), ["A rather longer sentence about ships at sea. " * 9, "Cats.", ANSWER]
    together = await encoder.documents(given)
    assert min([await encoder.query(text) @ vector for text, vector in zip(given, together, strict=True)]) > 0.98


def test_torch_can_serve_what_onnx_indexed(tmp_path):
    import torch

    with Memory.open(tmp_path, runtime="onnx") as memory:
        assert best_match(memory) == ANSWER
    with Memory.open(tmp_path, runtime="torch") as memory:
        status = memory.status()
        expected = ("cuda", "float16") if torch.cuda.is_available() else ("cpu", "float32")
        assert (status.runtime, status.device, status.precision) == ("torch", *expected)
        assert best_match(memory) == ANSWER


def test_thorough_recall_sends_a_draft_and_then_weighs_in_the_cross_encoder(tmp_path):
    with Memory.open(tmp_path, reranker=RERANKER) as memory:
        best_match(memory)
        draft, final = (
            e for e in memory.scope("s").recall_stream(QUESTION, effort="thorough", explain=True) if isinstance(e, Pack)
        )
        assert memory.status().reranker == RERANKER
    assert (draft.draft, final.draft, "rerank" in final.trace) == (True, False, True)
    assert final.evidence[0].text == ANSWER
    opinion = next(signal for signal in final.evidence[0].signals if signal.name == "reranker")
    assert opinion.value > 2
    assert final.evidence[0].score == pytest.approx(draft.evidence[0].score + opinion.contribution, abs=1e-3)


def test_auto_takes_the_gpu_that_torch_finds_and_cuda_insists(monkeypatch):
    import torch

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [loader.find_device(wanted) for wanted in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert loader.find_device("auto") == "cpu"
    with pytest.raises(loader.ServiceError, match="no CUDA device"):
        loader.find_device("cuda")


@pytest.mark.parametrize("settings", [{"embedder": "some/model"}, {"reranker": RERANKER}, {"device": "cuda"}], ids=str)
def test_a_model_that_needs_torch_names_the_extra(tmp_path, monkeypatch, settings):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: None if name == "torch" else find_spec(name, *rest)
    )
    with pytest.raises(ModelError, match="torch extra"):
        Memory.open(tmp_path, **settings)


def test_a_folder_holds_a_model_and_a_broken_one_is_reported(tmp_path):
    graph, source = loader._fetch_default()
    folder = tmp_path / "model"
    folder.mkdir()
    shutil.copy(source / "tokenizer.json", folder)
    (folder / graph.name).write_bytes(b"half a download")
    with pytest.raises(ModelError, match=r"^cannot load the embedder .*model: .*$"):
        Memory.open(tmp_path / "data", embedder=str(folder))
    shutil.copy(graph, folder)
    with Memory.open(tmp_path / "data", embedder=str(folder)) as memory:
        assert best_match(memory) == ANSWER


def test_an_endpoint_gets_the_key_the_name_and_the_prefixes(tmp_path, onnx):
    settings = {"embedder": "mini", "embedder_key": "sk-marmot", "query_prefix": "Q: ", "document_prefix": "D: "}
    with (
        Endpoint(lambda inputs: onnx.embed(inputs, query=False).tolist()) as endpoint,
        Memory.open(tmp_path, embedder_url=endpoint.url, **settings) as memory,
    ):
        assert best_match(memory) == ANSWER
        assert (memory.status().runtime, memory.status().device) == ("endpoint", "remote")
    headers, body = endpoint.requests[-1]
    assert (headers["Authorization"], body) == ("Bearer sk-marmot", {"model": "mini", "input": [f"Q: {QUESTION}"]})
    assert f"D: {texts(filler(1))[0]}" in [text for _, body in endpoint.requests for text in body["input"]]
    assert b"marmot" not in (tmp_path / "quoth.db").read_bytes()


def test_an_endpoint_that_is_down_or_refuses_says_what_to_do(tmp_path, endpoint):
    with pytest.raises(ModelError, match="check that it is running"):
        Memory.open(tmp_path, embedder="m", embedder_url=f"http://127.0.0.1:{free_port()}/v1")
    endpoint.fault = 401
    with pytest.raises(ModelError, match="401; check QUOTH_EMBEDDER_KEY"):
        Memory.open(tmp_path, **endpoint.settings)


def test_other_weights_under_the_same_name_are_noticed(tmp_path, endpoint):
    Memory.open(tmp_path, **endpoint.settings).close()
    counted = endpoint.embed
    endpoint.embed = lambda inputs: np.roll(counted(inputs), 7, axis=1).tolist()
    with pytest.raises(ModelError, match=r"no longer gives the vectors.*quoth reindex"):
        Memory.open(tmp_path)
