"""Run mem0 as a peer: it stores text as it is, in its embedded Qdrant, and searches by vectors and BM25."""

import os

from peer_driver import EMBEDDER, HIT_COUNT, run_peer

os.environ["MEM0_DIR"] = "mem0"  # It is read on import.

import en_core_web_sm  # noqa: F401  Without it, mem0 would try a download, and then go on at a disadvantage.
from fastembed import SparseTextEmbedding
from mem0 import Memory
from spacy.lang.en import STOP_WORDS

config = {
    "history_db_path": "history.db",
    "embedder": {"provider": "huggingface", "config": {"model": EMBEDDER}},
    "vector_store": {"provider": "qdrant", "config": {"embedding_model_dims": 384, "on_disk": True, "path": "qdrant"}},
    # It insists on a language model, which infer=False never calls.
    "llm": {"provider": "openai", "config": {"openai_base_url": "http://model.invalid", "api_key": "none"}},
}
memory = Memory.from_config(config)
# Left to itself it would download a list of stop words, and search without BM25 when it cannot.
memory.vector_store._bm25_encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=".", stopwords=STOP_WORDS)


def store_scope(name, records):
    """Store a scope's records, and return a function that searches them."""
    memory.vector_store.reset()  # Or each search would pay for the earlier scopes too.
    for record in records:
        memory.add(record["line"], user_id=name, infer=False, metadata={"place": record["position"]})

    def search(question):
        response = memory.search(question["text"], top_k=HIT_COUNT, threshold=0, filters={"user_id": name})
        return [hit["metadata"]["place"] for hit in response["results"]]

    return search


run_peer(store_scope)
memory.vector_store.client.close()
