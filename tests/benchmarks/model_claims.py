"""Print the claims that a language model extracts from some turns, with the reviewer's verdicts, for labelling.

    python tests/benchmarks/model_claims.py SET.jsonl.xz... --llm FILE.gguf [--llm-url URL] [--turns 40] [--seed 0]

The turns are a random few of the short ones in which people say what they did or do. Each line is a claim that the
extraction model proposed, or one that passed the checks by code, with its verdict. The last line has the counts.
"""

import argparse
import asyncio
import json
import random
import re
from collections import Counter
from pathlib import Path

from quoth_server.domain import times
from quoth_server.domain.model_specs import LLM_ROLES
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.evaluation.datasets import read_set
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.llm import extract
from quoth_server.models.interface import LanguageModelSpec
from quoth_server.models.loader import load_language_model

ABOUT_ONESELF = re.compile(
    r"\bI(?:'ve)? (?:just |recently |also |really )?(?:[a-z]{3,}ed|got|went|have an?|love|play|work)\b"
)
MAX_TURN_CHARACTERS = 200
TIMEOUT_SECONDS = 3600


class CountingClient:
    """A stand-in for `LlmClient` that needs no database. It prints each proposal, and counts them and the tokens."""

    def __init__(self, model):
        self.models = dict.fromkeys(LLM_ROLES, model)
        self.counts = Counter()

    async def ask(self, role, scope_id, prompt, answer_type, resumable):
        """Send a prompt to the model, and return its parsed reply."""
        reply = await self.models[role].complete(prompt)
        answer = answer_type.model_validate_json(reply.text)
        proposals = getattr(answer, "claims", ())  # The reviewer's answer has none.
        for proposal in proposals:
            print(json.dumps({"proposed": proposal.model_dump()}), flush=True)
        self.counts.update(proposed=len(proposals), tokens=reply.prompt_tokens + reply.completion_tokens)
        return answer


def is_short_and_personal(turn):
    """Return whether a turn is a short one in which a person says what they did or do."""
    if turn.role == "assistant" or len(turn.text) >= MAX_TURN_CHARACTERS or "?" in turn.text:
        return False
    return bool(ABOUT_ONESELF.search(turn.text))


def sample_records(set_paths, count, seed):
    """Return a random sample of the sets' short and personal turns, as stored records numbered from 1."""
    turns = []
    for path in set_paths:
        for scope in read_set(path):
            turns += filter(is_short_and_personal, scope.records)
    return [
        StoredRecord(seq, str(seq), 0, *Record(turn.text, turn.speaker, time=times.to_instant(turn.time)))
        for seq, turn in enumerate(random.Random(seed).sample(turns, count), 1)
    ]


async def extract_batches(llm, batches, records):
    """Take batches from an iterator that other tasks may share, and print each checked claim with its verdict."""
    view = FactView.empty("benchmark")
    for batch in batches:
        for claim in await extract.propose_claims(llm, view, batch, context=(), resumable=None):
            record = records[claim.record_seq - 1]
            doubtful = extract.needs_review(view, claim)
            accepted = not doubtful or await extract.review_claim(llm, view, claim, record, resumable=None) is not None
            llm.counts.update(checked=1, reviewed=doubtful, kept=accepted)

            parts = [claim.action.name, claim.subject or "I", claim.predicate, claim.value]
            print(json.dumps({"text": record.text, "claim": parts, "doubtful": doubtful, "kept": accepted}), flush=True)
        llm.counts.update(turns=len(batch))


async def run(options):
    """Load the model, extract from the sampled turns, and print the counts."""
    records = sample_records(options.sets, options.turns, options.seed)
    spec = LanguageModelSpec.parse(options.llm, options.llm_url, "", TIMEOUT_SECONDS)
    llm = CountingClient(await load_language_model(spec, "auto"))

    groups = [[record] for record in records] if options.singly else [records]
    batches = iter([batch for group in groups for batch in extract.split_into_batches(group)])
    await asyncio.gather(*(extract_batches(llm, batches, records) for _ in range(options.at_once)))
    print(json.dumps(llm.counts))


def main():
    """Read the command line, and run the extraction."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--llm", required=True)
    parser.add_argument("--llm-url", default="")
    parser.add_argument("--turns", type=int, default=40)
    parser.add_argument("--singly", action="store_true", help="a turn at a time, as they come in a live conversation")
    parser.add_argument("--at-once", type=int, default=1, help="calls, for an endpoint that decodes them together")
    parser.add_argument("--seed", type=int, default=0)
    asyncio.run(run(parser.parse_args()))


if __name__ == "__main__":
    main()
