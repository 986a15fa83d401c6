"""Write the files in this folder with the code of release d3bc884, and save what that release reads back from them.

Run it from the repository's root, with the Python of a checkout of that release:

    git worktree add ../release d3bc884 && ../release/scripts/setup dev
    PYTHONPATH=../release/tests:tests ../release/.venv/bin/python tests/released/d3bc884/write.py

It imports that release's modules and test harness, so its names must not follow later renames. It needs PostgreSQL's
programs. All the content is made up, the keys open nothing but these files, and each run gives new ids and keys.
"""

# ruff: noqa: I001 - The import sorter takes modules that have since been renamed for third-party ones.

import contextlib
import gzip
import json
import re
import shutil
import ssl
import subprocess
import sys
import tarfile
import tempfile
import threading
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
from harness import eventually, quoth
from postgres import Postgres

from quoth import AuthenticationError, Memory, Outbox, Pairing, Record
from quoth.cli.device import bind
from quoth_edge.events import Gap, Utterance
from quoth_edge.profile import Profile
from quoth_edge.segmenting import Segment
from quoth_edge.speakers.prints import Print
from quoth_mobile.board import Board, Phase
from quoth_mobile.journal import Journal, Line
from quoth_mobile.preferences import Preferences
from quoth_server.exports import lines as export_lines
from released.reading import clock_starting_at, find_differences, read_scope, read_tenant, to_json

HERE = Path(__file__).parent

FIRST_DAY = datetime(2026, 3, 2, 9, 0, tzinfo=timezone(timedelta(hours=1)))
MODEL_DAY = FIRST_DAY + timedelta(days=7)
USE_DAY = FIRST_DAY + timedelta(days=49)
LAST_DAY = FIRST_DAY + timedelta(days=50)
READ_AT = LAST_DAY + timedelta(hours=1)

SETTINGS = """\
schedule = []
log_days = 365
audit_days = 800

[prices]
scripted = [0.15, 0.6]
"""
DEVICE_ADDRESS = "memory.example:50051"
ALL_PERMISSIONS = ["read", "write", "delete", "admin"]

CONVERSATION = (
    ("ana-1", "I live in Porto."),
    ("ana-1", "I moved to Lisbon last week."),
    ("ben", "I work at Halden Bakery. I like jazz."),
    ("ben", "I will send the lease by Friday."),
    ("ana-2", "I will call the plumber tomorrow."),
    ("ben", "I don't like jazz anymore."),
    ("ben", "We decided to paint the hall green."),
    ("ben", "I am mad about origami."),
)
THEMES = {"pump": "cellar pump", "bicycle": "red bicycle", "piano": "upright piano"}
"""Each gets a summary. Feedback outdates the first, the model writes the second, and the third is extractive."""
THEME_TURNS = (
    "The {} is making a noise again.",
    "A friend came to repair the {}.",
    "The {} is quiet since the repair.",
    "I ordered a spare part for the {}.",
)
MODEL_CLAIMS = {"I am mad about origami.": "origami", "I am wild about sourdough.": "sourdough"}
"""For each sentence in which the scripted model finds a claim, what the speaker likes."""
THINGS = """anchor bellows candle drum easel flute goggles hammock inkwell jigsaw kayak ladle mallet napkin oar pliers
quilt rake saddle teapot ukulele vase whisk yoyo zither apron banjo chisel dice fiddle gong harp""".split()


class Peer(ThreadingHTTPServer):
    """A scripted language model and a webhook's receiver, on loopback."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), PeerHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class PeerHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/v1/"):
            answer = answer_prompt(request)
        elif self.path == "/working":
            answer = {}
        else:
            answer = None

        self.send_response(500 if answer is None else 200)
        self.end_headers()
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        reply = {"choices": [{"message": {"content": json.dumps(answer)}}], "usage": usage}
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def answer_prompt(request):
    """Return the scripted model's answer, or None to fail. One review fails, which leaves the writer's reply saved."""
    wanted = request["response_format"]["json_schema"]["schema"]["properties"]
    data = json.loads(request["messages"][-1]["content"])
    if "claims" in wanted:
        liking = {"subject": "I", "predicate": "likes", "holds": True}
        claims = [
            {"message": message["number"], "quote": message["text"], "value": MODEL_CLAIMS[message["text"]], **liking}
            for message in data["messages"]
            if message["text"] in MODEL_CLAIMS
        ]
        return {"claims": claims}
    if "answer" in wanted:
        return None if "sourdough" in data["claim"] else {"answer": "yes"}
    if "sentences" in wanted:
        return {"sentences": [{"text": "A friend came to repair the red bicycle.", "facts": [1, 2]}]}
    return dict.fromkeys(wanted, 3)


@contextlib.contextmanager
def open_at(moment, folder, **settings):
    with clock_starting_at(moment), Memory.open(folder, **settings) as memory:
        yield memory


def connect_as(memory, secret):
    return Memory.connect(memory._connection.address, secret)


def wait_for_jobs(memory):
    eventually(lambda: not memory.status().pending_jobs)


# The data folder


def write_records(home):
    home.set_retention(3650)
    home.remember("Nice weather, is it not?", external_id="faded", time=FIRST_DAY)
    assert home.forget(dry_run=False, as_of=FIRST_DAY + timedelta(days=1000))

    home.remember(
        "The spare key hangs behind the blue shutter. Não te esqueças! 🔑",
        speaker="ana-1",
        role="user",
        session="moving",
        time=FIRST_DAY - timedelta(days=1, microseconds=250),
        source="notes-app",
        external_id="every-field",
        kind="tip",
        tags=["house", "chaves e portas"],
        importance=0.75,
        metadata={"large": 2**62 + 1, "nested": {"list": [1.5, None, "é"]}},
    )
    for number, (speaker, text) in enumerate(CONVERSATION):
        said_at = FIRST_DAY - timedelta(days=40 - 5 * number)
        home.remember(text, speaker=speaker, role="user", session="kitchen", time=said_at, external_id=f"turn-{number}")
    for role in ("assistant", "system", "tool"):
        home.remember(f"A line from the {role} about parcels.", role=role, session="agent", external_id=role)
    home.remember("I am allergic to walnuts.", speaker="ana-1", external_id="no-time")
    long_text = " ".join(f"On day {day} of the walk the trail crossed another ridge." for day in range(1, 40))
    home.remember(long_text, external_id="long")

    home.remember("The bins go out on Monday.", external_id="replaced")
    home.remember("The bins go out on Thursday.", external_id="replaced", replace=True)
    home.remember("This was said in error.", external_id="deleted")
    home.delete(external_ids=["deleted", "never-arrived"])
    home.remember("A whole session was said in error.", session="mistake")
    home.delete_session("mistake")

    home.name_speaker("ana-1", "Ana")
    home.name_speaker("ben", "Ben")
    home.alias_speaker("ana-1", ["Annie", "Aninhas"])
    home.merge_speakers("ana-2", "ana-1")
    home.set_owner("ana-1")
    home.correct_speaker(home.get(external_id="turn-6").record_id, "ana-1")

    garden = "# The garden\n\nTomatoes grow along the south wall.\nWater them at dusk.\n"
    home.put_document("notes/garden/beds.md", garden, modified_at=FIRST_DAY)
    home.set_hint("notes", "Ana's own notes.")
    home.set_hint("notes/garden/beds.md", "Last checked in spring.")


def write_facts(memory, home):
    """Assert facts, and make an edit of every kind."""
    new_year = FIRST_DAY.replace(month=1, day=1)
    memory.set_predicate("parks_at", one_valued=True)
    memory.set_predicate("collects", one_valued=False)
    home.assert_fact(
        "Ana",
        "parks_at",
        "the Harbour Garage",
        new_year,
        valid_to=new_year.replace(year=2027),
        kind="fact",
        sources=[home.get(external_id="every-field").record_id],
        entities=["Ben"],
        topics=["travel"],
        tags=["car"],
    )
    for kind in ("episode", "procedure", "handoff"):
        home.assert_fact("Ben", f"noted_{kind}", f"a made-up {kind}", new_year, kind=kind)

    home.correct_fact(home.assert_fact("Ben", "drives", "a van", new_year).id, "a scooter")
    home.retract_fact(home.assert_fact("Ana", "collects", "stamps", new_year).id, new_year + timedelta(days=30))
    home.resolve(home.assert_fact("Ben", "will", "fix the gate", due=date(2026, 3, 20)).id)
    home.set_fact_status(home.assert_fact("Ben", "collects", "corks").id, "archived")
    reopened = home.assert_fact("Ben", "collects", "maps")
    home.set_fact_status(reopened.id, "archived")
    home.set_fact_status(reopened.id, "active")
    home.delete_fact(home.assert_fact("Ben", "collects", "mistakes").id)

    for name in ("Cleo", "Dara"):
        home.assert_fact(name, "lives_in", "Bergen", new_year)
        home.remember("I live in Turin.", speaker=name, time=FIRST_DAY, external_id=f"rival-{name}")
    settled, _still_open = home.conflicts()
    home.settle_conflict(settled.rivals[0].id)


def write_access(memory, peer):
    """Make the second tenant, keys, quotas and webhooks, and return the secrets."""
    memory.create_tenant("workshop")
    memory.set_quotas(
        "workshop",
        requests_per_second=5000.5,
        open_streams=50,
        queued_jobs=500,
        records=10_000,
        stored_bytes=10**7,
        daily_spend=2.5,
    )
    keys = {
        "workshop": memory.create_key("workshop admin", permissions=ALL_PERMISSIONS, tenant="workshop"),
        "reader": memory.create_key("reader", permissions=["read"], scopes=["ho*"], expires_at=LAST_DAY.replace(2027)),
        "expired": memory.create_key("expired", expires_at=MODEL_DAY),
        "revoked": memory.create_key("revoked"),
    }
    memory.revoke_key(keys["revoked"].id)
    memory.create_webhook(f"{peer.url}/working", scopes=["home"], kinds=["erased", "speakers"])
    memory.create_webhook(f"{peer.url}/broken", scopes=["home"], kinds=["summaries"])
    return {name: key.secret for name, key in keys.items()}


def write_tuned_tenant(workshop):
    """Give feedback that prefers the assistant's words until a ranker of the tenant's own is adopted."""
    tools = workshop.scope("tools")
    for thing in THINGS:
        turns = [
            Record(f"I put the {thing} away.", "user", "user", thing, FIRST_DAY),
            Record(f"The {thing} goes in the loft.", "assistant", "assistant", thing, FIRST_DAY + timedelta(minutes=1)),
        ]
        user, assistant = (ack.record_id for ack in tools.ingest(turns))
        tools.feedback(f"Where would the {thing} be kept?", helpful=assistant, wrong=user, asked_at=FIRST_DAY)
    assert workshop.tune().outcome == "adopted"

    workshop.scope("gone").remember("This scope is deleted.")
    workshop.scope("gone").delete_scope()


def write_with_model(memory, home):
    """Have the model extract, rate and summarise, and leave one extraction failed."""
    for session, thing in THEMES.items():
        for number, turn in enumerate(THEME_TURNS):
            text = turn.format(thing)
            home.remember(text, speaker="ben", session=session, time=MODEL_DAY, external_id=f"{session}-{number}")
    home.extract()
    wait_for_jobs(memory)
    assert home.consolidate().written == len(THEMES)

    home.remember("I am wild about sourdough.", speaker="ben", time=MODEL_DAY, external_id="unreviewed")
    wait_for_jobs(memory)
    assert memory.status().failed_jobs == 1


def write_uses(home):
    def record_id(external_id):
        return home.get(external_id=external_id).record_id

    for query in ("Where does Ana live?", "What does Ben drive?", "cellar pump noise"):
        home.recall(query, asked_at=USE_DAY)
    home.feedback(
        "Is the pump mended?",
        helpful=[record_id("pump-1"), record_id("pump-2")],
        wrong=record_id("tool"),
        stale=record_id("pump-0"),
        asked_at=USE_DAY,
    )
    home.pin(record_id("every-field"))
    home.archive(record_id("system"))


@contextlib.contextmanager
def serve_without_workers(folder):
    """Run `quoth serve` with its own certificate and the console, and yield a client and the console's URL."""
    script = (
        "import datetime, quoth.cli, released.reading\n"
        f"with released.reading.clock_starting_at({LAST_DAY!r}): quoth.cli.main()"
    )
    flags = ["--data", folder, "--role", "api", "--tls", "auto", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    log_file = folder.with_suffix(".log")
    with log_file.open("w") as log:
        process = subprocess.Popen([sys.executable, "-c", script, "serve", *flags], stdout=log, stderr=log)
    try:
        eventually(lambda: "Listening on" in log_file.read_text())
        address = re.search(r"Listening on (\S+)", log_file.read_text())[1]
        key = (folder / "admin.key").read_text().strip()
        with Memory.connect(address, key, tls=True, ca=folder / "tls.crt", server_name="quoth.invalid") as memory:
            yield memory, memory.status().listener.console_url
    finally:
        process.terminate()
        process.wait()


def write_unfinished_work(memory, home):
    memory.cancel_job(home.remember("The attic hatch sticks.", external_id="cancelled", wait=False).job_id)
    home.remember("The hallway bulb flickers.", external_id="queued", wait=False)


def sign_in_to_console(folder, url):
    """Return the two halves of a new console session's secret."""
    trust = ssl.create_default_context(cafile=folder / "tls.crt")
    trust.check_hostname = False
    key = (folder / "admin.key").read_text().strip()
    response = httpx.post(f"{url.rstrip('/')}/console/session", json={"key": key}, verify=trust, trust_env=False)
    cookie = re.match(r"\w+=([^;]+)", response.headers["set-cookie"])[1]
    return {"cookie": cookie, "page": response.json()["half"]}


def write_data_folder(folder, outbox_file):
    """Write the data folder, its export and the outbox, and return the secrets that open the folder."""
    folder.mkdir(0o700)
    (folder / "quoth.toml").write_text(SETTINGS)

    with Peer() as peer:
        with open_at(FIRST_DAY, folder, webhook_allow=["127.0.0.1"]) as memory:
            secrets = write_access(memory, peer)
            write_records(memory.scope("home"))
            write_facts(memory, memory.scope("home"))
            with connect_as(memory, secrets["workshop"]) as workshop:
                write_tuned_tenant(workshop)

        model = {"llm": "scripted", "llm_url": f"{peer.url}/v1", "llm_importance": True}
        with open_at(MODEL_DAY, folder, webhook_allow=["127.0.0.1"], **model) as memory:
            write_with_model(memory, memory.scope("home"))
        peer.shutdown()

    with open_at(USE_DAY, folder) as memory:
        write_uses(memory.scope("home"))

    with serve_without_workers(folder) as (memory, console_url):
        write_unfinished_work(memory, memory.scope("home"))
        secrets["token"] = memory.mint_token(permissions=["read"], scopes=["home"], ttl=timedelta(hours=24)).secret
        secrets["console_session"] = sign_in_to_console(folder, console_url)
        memory.console_link()
        pairing = Pairing.create(memory, "home")
        secrets["pairing_link"] = replace(pairing, address=DEVICE_ADDRESS).link
        with replace(pairing, key=secrets["revoked"]).connect() as revoked:
            write_outbox(outbox_file, memory, revoked)
        memory.scope("home").export(HERE / "export.jsonl")
    return secrets


def read_database(folder, secrets, **settings):
    with (
        open_at(READ_AT, folder, role="api", **settings) as memory,
        connect_as(memory, secrets["workshop"]) as workshop,
    ):
        return to_json({"tenants": memory.tenants(), "default": read_tenant(memory), "workshop": read_tenant(workshop)})


def dump_to_postgresql(folder, secrets, expected):
    """Move a data folder into PostgreSQL, and return a dump that is nothing but SQL."""
    with Postgres() as postgres:
        url = postgres.new_database()
        moved = quoth("move", "--data", folder, "--database", url)
        assert moved.returncode == 0, moved.stderr
        dump = postgres._run("pg_dump", "--inserts", "--no-owner", "--no-privileges", url)
        assert not find_differences(expected, read_database(folder, secrets, database=url))
    return re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump)  # These lines are commands of psql's.


# The export


def check_export_has_every_field():
    lines = [json.loads(line) for line in (HERE / "export.jsonl").read_text().splitlines()[1:]]
    for model in export_lines.Entry.__args__:
        (line_type,) = model.model_fields["type"].annotation.__args__
        examples = [line for line in lines if line["type"] == line_type]
        if line_type == "claim":
            examples += [claim for line in lines for claim in line.get("claims", ())]
        missing = model.model_fields.keys() - {name for example in examples for name in example}
        assert not missing, (line_type, missing)


def read_restored_export(folder):
    with open_at(READ_AT, folder) as memory:
        restored = memory.scope("home").restore(HERE / "export.jsonl")
        assert not restored.errors
        return read_scope(memory.scope("home"))


# The outbox


def write_outbox(file, memory, revoked):
    """Leave a rejected entry, a pending one of every action, and the obstacle that a revoked key meets."""
    outbox = Outbox(file)
    home = outbox.scope("home")
    home.remember("The bins go out on Sunday.", external_id="replaced", time=LAST_DAY)
    outbox.drain(memory)

    home.remember(
        "The ferry leaves from the north pier.",
        speaker="eli-1",
        role="user",
        session="trip",
        time=LAST_DAY,
        source="phone",
        external_id="sent-late",
        kind="tip",
        tags=["travel", "ferry"],
        importance=0.25,
        metadata={"offline": True},
    )
    home.remember("Bring a warm coat.", speaker="eli-2", external_id="sent-late-2", time=LAST_DAY)
    home.ingest([Record("This gives way.", external_id="turn-0", time=LAST_DAY)], unless_taken=True)
    home.delete([memory.scope("home").get(external_id="assistant").record_id], external_ids=["tool"])
    home.name_speaker("eli-1", "Eli")
    home.merge_speakers("eli-2", "eli-1")
    home.set_owner("eli-1")
    home.correct_speaker("long", "eli-1")
    outbox.scope("journal").remember("A first entry in a new scope.", external_id="first", time=LAST_DAY)

    with contextlib.suppress(AuthenticationError):
        outbox.drain(revoked)


def read_outbox(outbox):
    return {"status": outbox.status(), "pending": outbox.pending(), "rejected": outbox.rejected()}


# The voice profile and the app


def make_voiceprint(seed):
    vector = np.random.default_rng(seed).random(256, np.float32)
    return Print(vector / np.linalg.norm(vector), seconds=2.0 + seed)


def make_segment(start):
    """Return a tenth of a second of a sawtooth."""
    samples = ((np.arange(1600) % 64 - 32) / 64).astype(np.float32)
    return Segment(samples, "recording-1", start, LAST_DAY + timedelta(seconds=start), "talk-1")


def write_profile(folder):
    profile = Profile(folder, "home")
    bind(profile.outbox, SimpleNamespace(name=DEVICE_ADDRESS))
    for number, voice in enumerate(("voice-a", "voice-a", "voice-b", "voice-c", "voice-c", "voice-c")):
        utterance, heard_at = f"utterance-{number}", LAST_DAY + timedelta(minutes=number)
        profile.prints.learn(voice, utterance, make_voiceprint(number), heard_at, enrolled=number == 0)
        profile.writes.remember(f"Spoken line {number}.", speaker=voice, external_id=utterance, time=heard_at)

    profile.rename("voice-c", "Ben")
    profile.rename("voice-b", "Ana")
    profile.set_owner("voice-b")
    profile.merge("voice-b", "voice-a")  # This lends the name and the ownership to voice-a.
    profile.rename("voice-d", "Cleo")  # She has no voiceprint.
    profile.delete(external_ids=["utterance-5"])

    profile.held.add(make_segment(1.5))
    profile.held.add(make_segment(3.0), error="the recogniser ran out of memory")
    profile.heard.add(make_segment(0.25))


def read_profile(folder):
    profile = Profile(folder, "home")
    _, segment = profile.held.next()
    voiceprints = {voice: known.print for voice, known in profile.prints.known().items()}
    return {
        "voices": [replace(voice, last_heard=voice.last_heard.astimezone(UTC)) for voice in profile.voices()],
        "names": profile.prints.names(),
        "voiceprints": {voice: voiceprint.vector.tolist() for voice, voiceprint in voiceprints.items()},
        "failures": profile.failures(),
        "segment": replace(segment, samples=segment.samples.tolist()),
        "outbox": read_outbox(profile.outbox),
    }


def write_app(folder, pairing_link):
    preferences = Preferences(folder)
    preferences.set_language("pt")
    preferences.use("earlier.example:50051 default", "work", "earlier.example:50051", b"an earlier link", None)
    preferences.use(f"{DEVICE_ADDRESS} default", "home", DEVICE_ADDRESS, pairing_link.encode(), None)
    profile_folder = preferences.current().folder
    write_profile(profile_folder)

    journal = Journal(profile_folder)
    journal.mirror(journal.mark(), [Line("a-record-id", False, "Typed on another device.", "", USE_DAY)], [])
    for number, text in enumerate(("Good morning.", "Bom dia, está frio.", "This line is erased.")):
        heard_at = LAST_DAY + timedelta(minutes=number)
        journal.add(Utterance(f"utterance-{number}", text, "voice-a", heard_at, 0, 2, "talk-1", "en"))
    journal.attribute("utterance-1", "voice-c")
    journal.erase("utterance-2")
    journal.note_gap(Gap(LAST_DAY + timedelta(minutes=5), LAST_DAY + timedelta(minutes=6), "a phone call"))
    journal.note_gap(Gap(LAST_DAY + timedelta(minutes=9), None, "paused"))

    Board(folder).report(Phase.STOPPED, "the microphone was unplugged")


def read_app(folder):
    preferences = Preferences(folder)
    journal = Journal(preferences.current().folder)
    return {
        "language": preferences.language(),
        "destinations": [
            {"folder": entry.folder.name, "server": entry.server, "scope": entry.scope, "address": entry.address}
            for entry in preferences.destinations()
        ],
        "history": journal.lines(),
        "transcript": journal.transcript(FIRST_DAY, 100),
        "listener": Board(folder).state(),
    }


# Saving


def save_folder(folder):
    """Archive a folder, without its owner's name."""

    def anonymise(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=int(LAST_DAY.timestamp()), deep=False)

    with tarfile.open(HERE / f"{folder.name}.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name, filter=anonymise)


def save_compressed(name, text):
    (HERE / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def main(scratch):
    data, outbox_file, profile, app = (scratch / name for name in ("data", "outbox.db", "profile", "app"))
    secrets = write_data_folder(data, outbox_file)
    write_profile(profile)
    write_app(app, secrets["pairing_link"])
    check_export_has_every_field()

    # Save before reading, which adds to the audit log.
    for folder in (data, profile, app):
        save_folder(folder)
    shutil.copyfile(outbox_file, HERE / "outbox.db")
    data_to_move = shutil.copytree(data, scratch / "moved")

    expected = {
        "read_at": READ_AT,
        "secrets": secrets,
        "database": read_database(data, secrets),
        "restored_export": read_restored_export(scratch / "restored"),
        "outbox": read_outbox(Outbox(outbox_file)),
        "profile": read_profile(profile),
        "app": read_app(app),
    }
    save_compressed("postgresql.sql.gz", dump_to_postgresql(data_to_move, secrets, expected["database"]))
    save_compressed("expected.json.gz", json.dumps(to_json(expected), indent=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        main(Path(scratch_folder))
