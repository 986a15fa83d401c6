"""Write `facts.tar.gz` with the code of release d3bc884: scopes whose claims a later release draws again.

It holds a data folder, and an export of each of its scopes. Run it as `write.py` is run.
"""

import json
import tarfile
import tempfile
from datetime import timedelta
from pathlib import Path

from write import FIRST_DAY, HERE, LAST_DAY, MODEL_CLAIMS, Peer, open_at, wait_for_jobs

from quoth import Record
from quoth.plugins import Statement

PLAIN = (
    ("a", "I live in Porto."),
    ("b", "I moved to Figma."),
    ("c", "I work at Halden Bakery."),
    ("d", "I got laid off."),
    ("e", "I have asthma."),
    ("play", "Let's play a role-playing game where I am a pirate."),
    ("play", "My name is Blackbeard."),
)
PLUGIN_STATEMENTS = (
    Statement("desk", "4", "Desk 4 is mine"),
    Statement("likes", "rooibos", "Rooibos is the stuff."),
    Statement("ailment", "asthma", "I have asthma."),
)


class Extractor:
    def extract(self, record):
        return [statement for statement in PLUGIN_STATEMENTS if statement.quote in record.text]


def write(scope, *texts):
    """Write each text, or pair of a session and a text, on a day of its own. Its external id is the text."""
    turns = [(text, text) if isinstance(text, str) else text for text in texts]
    sessions = list(dict.fromkeys(session for session, _ in turns))
    for number, (session, text) in enumerate(turns):
        time = FIRST_DAY - timedelta(days=30 - sessions.index(session), minutes=-number)
        scope.ingest([Record(text, role="user", session=session, time=time, external_id=text)])


def fact_id(scope, value):
    (fact,) = (fact for fact in scope.facts(all_time=True) if value in fact.value)
    return fact.id


def write_plain(scope):
    write(scope, *PLAIN)
    scope.recall("Where do I work? Halden Bakery?")


def write_edited(scope):
    write(
        scope,
        "I live in Porto.",
        "I moved to Figma.",
        "I like jazz and I have asthma.",
        "I work at Halden Bakery.",
        "I will send the lease by Friday.",
        "I am allergic to walnuts.",
        "I speak Welsh.",
    )
    scope.set_fact_status(fact_id(scope, "Figma"), "archived")
    scope.retract_fact(fact_id(scope, "jazz"))
    scope.correct_fact(fact_id(scope, "Halden"), "Halden Mill")
    scope.resolve(fact_id(scope, "lease"))
    scope.retract_fact(fact_id(scope, "walnuts"), FIRST_DAY)


def write_deleted(scope):
    write(
        scope, "I speak Welsh.", "I moved to Bergen last week. I have asthma.", "I like jazz and opera.", "I like figs."
    )
    scope.delete_fact(fact_id(scope, "Bergen"))
    scope.delete_fact(fact_id(scope, "jazz"))
    scope.delete(external_ids=["I like figs."])


def write_with_plugin(scope):
    write(scope, "Well. Desk 4 is mine.", "Rooibos is the stuff.", "I moved to Figma.", "I have asthma.")
    scope.delete_fact(fact_id(scope, "asthma"))


def write_with_model(memory):
    MODEL_CLAIMS["I have asthma."] = "asthma"
    for name in ("model", "model-deleted"):
        write(memory.scope(name), "I am mad about origami.", "I have asthma.", "I moved to Figma.")
    wait_for_jobs(memory)
    memory.scope("model-deleted").delete_fact(fact_id(memory.scope("model-deleted"), "asthma"))


def main():
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary) / "facts"
        folder = root / "data"
        with open_at(FIRST_DAY, folder, schedule="none") as memory:
            write_plain(memory.scope("plain"))
            write_edited(memory.scope("edited"))
            write_deleted(memory.scope("deleted"))
        with open_at(FIRST_DAY + timedelta(days=1), folder, schedule="none", plugins=[Extractor()]) as memory:
            write_with_plugin(memory.scope("plugin"))
        with Peer() as peer:
            model = {"llm": "scripted", "llm_url": f"{peer.url}/v1"}
            with open_at(FIRST_DAY + timedelta(days=2), folder, schedule="none", **model) as memory:
                write_with_model(memory)
            peer.shutdown()

        with open_at(LAST_DAY, folder, schedule="none") as memory:
            for info in memory.scopes():
                scope = memory.scope(info.name)
                scope.export(root / f"{info.name}.jsonl")
                print(info.name, json.dumps([(fact.predicate, fact.value) for fact in scope.facts(all_time=True)]))
        with tarfile.open(HERE / "facts.tar.gz", "w:gz") as archive:
            for file in (folder / "quoth.db", folder / "admin.key", *root.glob("*.jsonl")):
                archive.add(file, file.relative_to(temporary))


if __name__ == "__main__":
    main()
