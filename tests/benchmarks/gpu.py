"""Check that the CUDA path gives the CPU's results, and time both.

    python tests/benchmarks/gpu.py SET [--device cuda]

SET is a labelled set, whose first scope is stored and asked. It needs the `torch` extra, and no network once the
default embedder and the reranker have been fetched. It exits with an error if the two disagree. With `--device cpu` it
compares torch on the CPU in place of CUDA, which tries the script itself on any machine.
"""

import argparse
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import measure_rate, measure_recall_latency, report, time_call, to_sdk_records
from quoth_server.evaluation.datasets import read_set
from quoth_server.models.loader import DEFAULT_EMBEDDER
from quoth_server.models.torch_runtime import TorchCrossEncoder, TorchEmbedder
from support.server_process import ServerProcess

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
RERANKED_TEXTS = 30  # As many as a thorough recall reranks.
RERANKED_QUESTIONS = 20
CLIENTS = 8

MIN_COSINE = 0.999
MAX_LOGIT_DIFFERENCE = 0.1
MIN_SHARED = 0.9  # The CPU's server runs its default, the int8 model, so near ties fall either way.


def run_models(device, questions, turns):
    """Return the vectors of the questions and turns, and the reranker's logits. Report how long the calls took."""
    embedder = TorchEmbedder(DEFAULT_EMBEDDER, device)
    reranker = TorchCrossEncoder(RERANKER, device)

    query_times, vectors = zip(*(time_call(embedder.embed, [text], query=True) for text in questions), strict=True)
    rerankings = []
    for number, question in enumerate(questions[:RERANKED_QUESTIONS]):
        texts = turns[number * RERANKED_TEXTS // 4 :][:RERANKED_TEXTS]
        rerankings.append(time_call(reranker.score, question, texts))
    rerank_times, logits = zip(*rerankings, strict=True)

    times = {"query_ms": statistics.median(query_times), "rerank_ms": statistics.median(rerank_times)}
    report(f"torch on {device}", {name: round(milliseconds, 2) for name, milliseconds in times.items()})
    all_vectors = np.concatenate([*vectors, embedder.embed(turns, query=False)])
    return all_vectors / np.linalg.norm(all_vectors, axis=1, keepdims=True), np.concatenate(logits)


def run_server(flags, labelled_scope):
    """Return the quotes and the facts that a server gives. Report how long its recalls took."""
    questions = labelled_scope.questions
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder) / "data", "--reranker", RERANKER, *flags) as server,
        server.connect() as memory,
        ThreadPoolExecutor(CLIENTS) as clients,
    ):
        scope = memory.scope("compared")
        scope.ingest(to_sdk_records(labelled_scope))

        def recall_quotes(question):
            pack = scope.recall(question.text, asked_at=question.asked, effort="thorough", reinforce=False)
            return {(question.id, quote.text) for quote in pack.evidence}

        quotes = set()
        rate = measure_rate(len(questions), lambda: quotes.update(*clients.map(recall_quotes, questions)))
        figures = {
            "fast": measure_recall_latency(scope, questions),
            "thorough": measure_recall_latency(scope, questions, effort="thorough"),
            f"thorough_per_s_from_{CLIENTS}_clients": round(rate),
        }
        status = memory.status()
        report(f"server with {status.runtime} on {status.device}", figures)
        return quotes, {(fact.subject, fact.predicate, fact.value) for fact in scope.facts()}


def share_in_both(first, second):
    """Return the size of two sets' overlap, as a share of the larger."""
    return len(first & second) / max(len(first), len(second))


def main():
    """Run the models alone and then in a server, on the CPU and on the device, and compare the results."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    options = parser.parse_args()

    scope = read_set(options.set)[0]
    questions = [question.text for question in scope.questions]
    turns = [record.text for record in scope.records]

    cpu_vectors, cpu_logits = run_models("cpu", questions, turns)
    vectors, logits = run_models(options.device, questions, turns)
    cpu_quotes, cpu_facts = run_server(["--device", "cpu"], scope)
    quotes, facts = run_server(["--device", options.device, "--runtime", "torch"], scope)

    lowest_cosine = float((cpu_vectors * vectors).sum(axis=1).min())
    logit_difference = float(np.abs(cpu_logits - logits).max())
    shared = {"quotes": share_in_both(cpu_quotes, quotes), "facts": share_in_both(cpu_facts, facts)}
    report("agreement", {"lowest_cosine": lowest_cosine, "largest_logit_difference": logit_difference, **shared})
    models_agree = lowest_cosine >= MIN_COSINE and logit_difference <= MAX_LOGIT_DIFFERENCE
    if not (models_agree and min(shared.values()) >= MIN_SHARED):
        sys.exit(f"{options.device} disagrees with the CPU")


if __name__ == "__main__":
    main()
