"""MemPalace with a drawer for each record, on every core, with its optional search by words turned on."""

import os
from pathlib import Path

from driving import WANTED, drive
from huggingface_hub import hf_hub_download

# Chroma fetches its copy of the model from a bucket unless it finds the files in this place.
source = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "vocab.txt")).parent
(target := Path(".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")).mkdir(parents=True)
for file in (source / "onnx/model.onnx", source / "vocab.txt", *source.glob("*.json")):
    (target / file.name).symlink_to(file)
os.environ.update(HOME=str(Path.cwd()), MEMPALACE_EMBEDDING_MODEL="minilm", MEMPALACE_EMBEDDING_THREADS="0")

from mempalace import convo_miner, palace, searcher  # noqa: E402


def load(name, records):
    drawers = palace.get_collection(path := str(Path(name).resolve()))
    for record in records:
        own = {"text": record["line"], "source_file": record["place"], "authored_at": record["time"]}
        convo_miner.file_conversation_exchange(drawers, wing=name, room="talk", agent="benchmark", **own)

    def search(question):
        found = searcher.search_memories(
            question["text"], path, n_results=WANTED, candidate_strategy="union", lang="en"
        )
        return [hit["source_file"] for hit in found["results"]]

    return search


drive(load)
