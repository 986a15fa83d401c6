"""Reading labelled sets, on made-up files that have the schemas and the quirks of the real downloads."""

import json
from collections import Counter

import pytest

from quoth_cli.eval import output_files
from quoth_server.domain.errors import ServiceError
from quoth_server.evaluation.datasets import iter_scopes, read_set
from support.command import quoth


def locomo():
    """Return a LoCoMo download with one conversation."""

    def qa(category, *evidence, **fields):
        return {"question": "What?", "category": category, "evidence": evidence, **fields}

    conversation = {
        "speaker_a": "Ines",
        "speaker_b": "Tom",
        "session_10_date_time": "12:09 am on 13 September, 2024",
        "session_10": [{"speaker": "Tom", "dia_id": "D10:1", "text": "Look!", "blip_caption": "a red kayak"}],
        "session_2_date_time": "1:56 pm on 8 May, 2024",
        "session_2": [{"speaker": "Ines", "dia_id": f"D2:{n}", "text": f"Turn {n}."} for n in (1, 2)],
        "session_11_date_time": "3:00 pm on 1 October, 2024",
    }
    questions = [
        qa(1, "D2:1; D10:1", answer="both"),
        qa(2, "D:2:1", "D2:02", "D2:2", answer=2024),
        qa(4, "D2:1 D2:2", "D", "D7:7", answer="some"),
        qa(5, "D2:1", adversarial_answer="the trap"),
        qa(3, answer="unlabelled"),
        qa(4, "D9:9", answer="mislabelled"),
    ]
    return [{"sample_id": "conv-1", "conversation": conversation, "qa": questions, "session_summary": {}}]


def longmemeval(question_id="q1", labelled=True, **changes):
    """Return one item of a LongMemEval download."""
    chat = [{"role": "user", "content": "Any soup ideas?"}, {"role": "assistant", "content": ""}]
    answering_session = [{"role": "User ", "content": "I own 3 bikes.", "has_answer": labelled}]
    return {
        "question_id": question_id,
        "question_type": "single-session-user",
        "question": "What is the count of my bikes?",
        "question_date": "2024/05/30 (Thu) 23:17",
        "answer": 3,
        "answer_session_ids": ["answer_1"],
        "haystack_session_ids": ["chat", "chat", "answer_1"],
        "haystack_dates": ["2024/05/20 (Mon) 02:21", "2024/05/22 (Wed) 09:00", "2024/05/21 (Tue) 18:00"],
        "haystack_sessions": [chat, chat, answering_session],
        **changes,
    }


def write_file(folder, content, name="download.json"):
    """Write text, or else JSON, to a file and return its path."""
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return folder / name


def test_locomo_is_read_with_its_photos_and_its_labels_repaired(tmp_path):
    left_out = Counter()
    (scope,) = iter_scopes(write_file(tmp_path, locomo()), left_out)
    assert [(r.id, r.session, r.time.isoformat(), r.text) for r in scope.records] == [
        ("D2:1", "s2", "2024-05-08T13:56:00+00:00", "Turn 1."),
        ("D2:2", "s2", "2024-05-08T13:56:01+00:00", "Turn 2."),
        ("D10:1", "s10", "2024-09-13T00:09:00+00:00", "Look! [photo: a red kayak]"),
    ]
    assert [(q.kind, q.evidence, q.answer, q.unanswerable) for q in scope.questions] == [
        ("multi-hop", ["D2:1", "D10:1"], "both", False),
        ("temporal", ["D2:1", "D2:2"], "2024", False),
        ("single-hop", ["D2:1", "D2:2"], "some", False),
        ("adversarial", ["D2:1"], "", True),
    ]
    assert left_out == {
        "questions with no evidence": 1,
        "questions whose evidence names no turn": 1,
        "labels that name no turn, of questions that have others": 2,
    }


def test_longmemeval_is_read_in_order_of_time_without_its_telling_ids(tmp_path):
    download = [longmemeval(), longmemeval("q2_abs"), longmemeval("q3", labelled=False)]
    left_out = Counter()
    plain, abstention, unlabelled = iter_scopes(write_file(tmp_path, download, "longmemeval_s"), left_out)
    assert [(r.id, r.session, r.time.day) for r in plain.records] == [
        ("s0:0", "s0", 20),
        ("s1:0", "s1", 21),
        ("s2:0", "s2", 22),
    ]
    assert [(q.evidence, q.sessions, q.answer) for q in plain.questions] == [(["s1:0"], ["s1"], "3")]
    assert [(q.kind, q.evidence, q.unanswerable) for q in abstention.questions] == [("abstention", [], True)]
    assert {record.role for record in plain.records} == {"user"}
    assert not unlabelled.questions
    assert left_out == {"turns with no text": 6, "questions with no evidence": 1}


def test_a_converted_set_reads_as_its_download_does(tmp_path):
    download = write_file(tmp_path, [*locomo(), longmemeval()], "set.json")
    out = tmp_path / "set.jsonl.xz"
    result = quoth("eval", "convert", download, out)
    assert "2 scopes, 6 records, 5 questions" in result.stdout
    assert "Left out: questions whose evidence names no turn: 1" in result.stdout
    assert read_set(out) == read_set(download)


def scope_with(*texts, evidence="1"):
    """Return the line of a scope whose records all have the id 1."""
    records = [{"id": 1, "text": text, "time": "2026-03-02T09:00Z"} for text in texts]
    questions = [{"text": "?", "asked": "2026-03-02T09:00Z", "evidence": [evidence]}]
    return json.dumps({"scope": "s", "records": records, "questions": questions})


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ([longmemeval(), longmemeval(question_date="Thursday")], "item 2: question_date: time data 'Thursday'"),
        ([longmemeval(haystack_dates=[])], "item 1: haystack_session_ids, .* differ in length"),
        ([{**locomo()[0], "conversation": {"session_1": []}}], "conversation.1.date_time"),
        ('\n[\n{"sample_id":', "line 3, column 14: it is not valid JSON"),
        ([7], "item 1: it is not a JSON object"),
        ([{"text": "A record."}], "item 1: it is not a labelled set"),
        ([], "has no question with evidence"),
        (scope_with("One.", "Another."), "line 1: two records have the id '1'"),
        (scope_with("One.", evidence="2"), "the evidence '2' is not the id of a record"),
        (scope_with("Half \ud83d"), "not valid Unicode"),
    ],
    ids=range(10),
)
def test_a_faulty_set_is_named_and_leaves_the_output_as_it_was(tmp_path, content, complaint):
    source = write_file(tmp_path, content)
    out = write_file(tmp_path, "earlier", "out.jsonl")
    with pytest.raises(ServiceError, match=complaint):
        output_files.convert_download(source, out)
    assert out.read_text() == "earlier"
    assert set(tmp_path.iterdir()) == {source, out}
