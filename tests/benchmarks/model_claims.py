"""The claims that a language model draws from some turns, with the reviewer's verdicts, for labelling.

    python tests/benchmarks/model_claims.py SET.jsonl.xz... --llm FILE.gguf [--llm-url URL] [--turns 40] [--seed 0]

The turns are a random few of the short ones in which people say what they did or do. Each line is a claim that
the writer proposed, or one that passed the checks by code, with its verdict. The last has the counts.
"""

import argparse
import asyncio
import json
import random
import re
from collections import Counter
from pathlib import Path

from quoth_server.domain import times
from quoth_server.domain.models import ROLES
from quoth_server.domain.records import Record, StoredRecord
from quoth_server.evaluation.datasets import read_set
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.llm import extract
from quoth_server.models.interface import LanguageSpec
from quoth_server.models.loader import load_language_model

OF_ONESELF = re.compile(
    r"\bI(?:'ve)? (?:just |recently |also |really )?(?:[a-z]{3,}ed|got|went|have an?|love|play|work)\b"
)


class Counting:
    """A panel without a database."""

    def __init__(self, model):
        self.models, self.counts = dict.fromkeys(ROLES, model), Counter()

    async def ask(self, role, scope_id, prompt, shape, within):
        reply = await self.models[role].complete(prompt)
        answer = shape.model_validate_json(reply.text)
        for one in getattr(answer, "claims", ()):
            print(json.dumps({"proposed": one.model_dump()}), flush=True)
        self.counts.update(proposed=len(getattr(answer, "claims", ())), tokens=sum(reply[1:]))
        return answer


async def run(options):
    turns = [r for path in options.sets for scope in read_set(path) for r in scope.records if r.role != "assistant"]
    personal = [r for r in turns if len(r.text) < 200 and "?" not in r.text and OF_ONESELF.search(r.text)]
    records = [
        StoredRecord(n, str(n), 0, *Record(r.text, r.speaker, time=times.instant(r.time)))
        for n, r in enumerate(random.Random(options.seed).sample(personal, options.turns), 1)
    ]
    panel = Counting(await load_language_model(LanguageSpec.parse(options.llm, options.llm_url, "", 3600), "auto"))
    ledger = FactView.empty("benchmark")
    runs = [[record] for record in records] if options.singly else [records]
    batches = iter([batch for run in runs for batch in extract.batches(run)])

    async def work():
        for batch in batches:
            for claim in await extract.write(panel, ledger, batch, (), None):
                record, doubtful = records[claim.record_seq - 1], extract.needs_review(ledger, claim)
                kept = not doubtful or await extract.review(panel, ledger, claim, record, None) is not None
                panel.counts.update(checked=1, reviewed=doubtful, kept=kept)
                stated = [claim.action.name, claim.subject or "I", claim.predicate, claim.value]
                print(
                    json.dumps({"text": record.text, "claim": stated, "doubtful": doubtful, "kept": kept}), flush=True
                )
            panel.counts.update(turns=len(batch))

    await asyncio.gather(*(work() for _ in range(options.at_once)))
    print(json.dumps(panel.counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--llm", required=True)
    parser.add_argument("--llm-url", default="")
    parser.add_argument("--turns", type=int, default=40)
    parser.add_argument("--singly", action="store_true", help="a turn at a time, as they come in a live conversation")
    parser.add_argument("--at-once", type=int, default=1, help="calls, for an endpoint that decodes them together")
    parser.add_argument("--seed", type=int, default=0)
    asyncio.run(run(parser.parse_args()))
