"""Run MemPalace as a peer: with a drawer for each record, on every core, and with its optional search by words."""

import os
from pathlib import Path

from huggingface_hub import hf_hub_download
from peer_driver import HIT_COUNT, run_peer

# Chroma fetches its copy of the model from a bucket unless it finds the files in this place.
model_folder = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "vocab.txt")).parent
chroma_cache = Path(".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")
chroma_cache.mkdir(parents=True)
for file in (model_folder / "onnx/model.onnx", model_folder / "vocab.txt", *model_folder.glob("*.json")):
    (chroma_cache / file.name).symlink_to(file)
os.environ.update(HOME=str(Path.cwd()), MEMPALACE_EMBEDDING_MODEL="minilm", MEMPALACE_EMBEDDING_THREADS="0")

from mempalace import convo_miner, palace, searcher  # noqa: E402


def store_scope(name, records):
    """Store a scope's records, and return a function that searches them."""
    path = str(Path(name).resolve())
    drawers = palace.get_collection(path)
    for record in records:
        convo_miner.file_conversation_exchange(
            drawers,
            wing=name,
            room="talk",
            agent="benchmark",
            text=record["line"],
            source_file=record["position"],
            authored_at=record["time"],
        )

    def search(question):
        response = searcher.search_memories(
            question["text"], path, n_results=HIT_COUNT, candidate_strategy="union", lang="en"
        )
        return [hit["source_file"] for hit in response["results"]]

    return search


run_peer(store_scope)
