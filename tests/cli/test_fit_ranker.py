"""`quoth fit-ranker`, on a made-up set whose labels follow one signal."""

import json
import random

from quoth import Memory, Record
from quoth_server import periodic
from quoth_server.evaluation.fit_ranker import fit_ranker
from quoth_server.recall.ranker import Ranker
from support.command import assert_one_line, quoth
from support.samples import MONDAY, filler


def labelled_scope(name):
    """Return a scope's line. Every topic comes up twice, and the label is on the turn that ends in a question mark."""
    lines = [f"{record.text[:-1]} of {name}{end}" for record in filler(10) for end in ".?"]
    random.Random(name).shuffle(lines)
    turns = [
        {
            "id": n,
            "text": text,
            "session": n // 4,
            "speaker": "AB"[n // 2 % 2],
            "role": "user",
            "time": MONDAY.isoformat(),
            "importance": 0.25,
        }
        for n, text in enumerate(lines)
    ]
    questions = [
        {"text": lines[n].split()[1], "asked": MONDAY.isoformat(), "evidence": [n]}
        for n in range(20)
        if "?" in lines[n]
    ]
    return json.dumps({"scope": name, "records": turns, "questions": questions})


def write_set(folder, *scope_lines):
    path = folder / "odd.jsonl"
    path.write_text("\n".join(scope_lines))
    return path


def test_fitted_weights_follow_the_labels_and_can_be_served(tmp_path):
    labelled = write_set(tmp_path, labelled_scope("north"), labelled_scope("south"))
    out = tmp_path / "weights.json"
    result = quoth("fit-ranker", labelled, "--out", out, "--json")
    assert json.loads(result.stdout)["odd"]["500"] == 1
    fitted = Ranker.load(out)
    assert fitted.turn["question"] > 0
    assert fitted.turn["assistant"] == Ranker.load().turn["assistant"]  # No assistant speaks in this set.
    with Memory.open(tmp_path / "data", ranker=out) as memory:
        memory.scope("s").ingest(
            [Record("The oven is on.", "A", session="s"), Record("The oven is on?", "B", session="s")]
        )
        assert memory.scope("s").recall("oven").evidence[0].text == "The oven is on?"


def test_a_long_fit_leaves_its_work_folder_fit_for_an_evaluation(tmp_path, monkeypatch):
    labelled = write_set(tmp_path, labelled_scope("north"), labelled_scope("south"), labelled_scope("east"))
    regularly = periodic.run_every
    monkeypatch.setattr(periodic, "FIRST_RUN_DELAY_SECONDS", 0)
    monkeypatch.setattr(periodic, "run_every", lambda _, chore: regularly(0.02, chore))
    eager_consolidation = {"consolidate_turns": 1, "consolidate_cooldown_minutes": 0}
    fit_ranker([labelled], tmp_path / "weights.json", tmp_path / "work", eager_consolidation, lambda *_: None)
    result = quoth("eval", labelled, "--work", tmp_path / "work", "--budget", 500)
    assert result.returncode == 0, result.stderr
    with Memory.open(tmp_path / "work") as memory:
        records = [record for scope in memory.scopes() for record in memory.scope(scope.name).records()]
    assert {record.importance for record in records} == {0.25}


def test_a_fit_keeps_out_of_a_data_folder(tmp_path):
    labelled = write_set(tmp_path, labelled_scope("north"))
    with Memory.open(tmp_path / "data") as memory:
        memory.scope("alice").remember("We moved to Lisbon.")
    result = quoth("fit-ranker", labelled, "--out", tmp_path / "w.json", "--work", tmp_path / "data")
    assert_one_line(result, "is a data folder")


def test_a_fit_with_no_scope_to_hold_back_says_that_it_is_untested(tmp_path):
    unasked = json.loads(labelled_scope("south"))
    unasked["questions"] = [{"text": " ", "asked": MONDAY.isoformat(), "evidence": [0]}]
    labelled = write_set(tmp_path, labelled_scope("north"), json.dumps(unasked))
    result = quoth("fit-ranker", labelled, "--out", tmp_path / "w.json")
    assert result.returncode == 0, result.stderr
    assert "untested" in result.stdout


def test_a_faulty_set_or_weights_file_is_named(tmp_path):
    (tmp_path / "set.jsonl").write_text('\n{"scope": "s", "records": [{"id": 1}], "questions": []}')
    assert_one_line(
        quoth("fit-ranker", tmp_path / "set.jsonl", "--out", tmp_path / "w.json"), "line 2", "records.0.text"
    )
    (tmp_path / "w.json").write_text('{"turn": {"luck": 1}, "standalone": {}}')
    assert_one_line(
        quoth("serve", "--data", tmp_path, "--listen", "127.0.0.1:0", "--ranker", tmp_path / "w.json"), "'luck'"
    )
