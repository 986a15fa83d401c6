"""`quoth context`, `quoth instructions`, and how `quoth recall` shows relevance."""

import json
import re
from datetime import timedelta

import pytest

from quoth import Record
from support.command import assert_one_line, quoth
from support.samples import MONDAY, assistant, conversation, filler, user

METRIC = "Always answer in metric units."
ALLERGY = "I'm allergic to peanuts and shellfish."
BOILER = "The boiler was last serviced by Okafor and Sons."
STOPCOCK = "The stopcock is behind the dryer."


@pytest.fixture
def run(server, key):
    """Run a command against the scope `home` of the shared server, as a new tenant."""

    def run_command(*arguments, **options):
        return quoth(*arguments, "--server", server.address, "--scope", "home", QUOTH_KEY=key, **options)

    return run_command


def quote_count(output):
    """Return how many numbered quotes a command printed."""
    return len(re.findall(r"^\[\d+\] ", output, re.MULTILINE))


def test_context_prints_what_the_model_gets(run, scope):
    scope.remember(STOPCOCK, source="note")
    question = "Where is our stopcock?"
    result = run("context", question)
    assert STOPCOCK in result.stdout
    assert (result.stdout, result.stderr) == (scope.prepare_context(question) + "\n", "")

    pack = json.loads(run("context", question, "--json").stdout)
    assert (pack["prompt"] + "\n", pack["evidence"][0]["part"]) == (result.stdout, "relevant")
    assert STOPCOCK not in run("context", question, "--source", "chat").stdout
    assert_one_line(run("context", question, "--budget", "1"), "budget")


def test_context_says_when_the_model_gets_nothing(run, scope):
    assert "Nothing has been written to the scope 'home'" in run("context", "Thanks!").stderr

    scope.remember("My salary is 61,000 a year.", role="user")
    result = run("context", "Thanks!")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "The model gets nothing from memory.\n")


def test_arguments_alternate_up_to_the_users_and_mean_the_same_as_json(run, scope):
    scope.ingest([Record(BOILER), Record(STOPCOCK), *filler(20)])
    messages = [assistant("Hello."), user("Has our boiler been serviced?"), assistant("Yes."), user("By whom?")]
    from_arguments = run("context", *(message["content"] for message in messages), "--no-reinforce").stdout
    assert BOILER in from_arguments
    assert run("context", "-", "--no-reinforce", stdin=json.dumps(messages)).stdout == from_arguments
    assert STOPCOCK in run("context", "Hello.", "Where is our stopcock?", "--budget", "64").stdout


@pytest.mark.parametrize(
    ("arguments", "stdin", "fault"),
    [
        (["-"], "Hello.", "standard input is not JSON"),
        (["-"], "[" * 100_000, "standard input is not JSON"),
        (["-"], '{"messages": []}', "not a list of messages"),
        (["-"], '[{"content": "Hello."}]', "has no role"),
        (["-", "Hello."], "[]", "no other message"),
    ],
    ids=["text", "too deep", "no list", "no role", "mixed with arguments"],
)
def test_a_bad_conversation_gets_one_line_that_names_the_fault(run, arguments, stdin, fault):
    assert_one_line(run("context", *arguments, stdin=stdin), fault)


def test_a_conversation_without_the_user_is_pointed_out(run):
    assert 'the role "user"' in run("context", "-", stdin='[{"role": "usr", "content": "Hello."}]').stderr


def test_explain_shows_each_quotes_part_reason_and_relevance(run, scope):
    scope.ingest(Record(text, role="user") for text in (METRIC, ALLERGY))
    shown = run("context", "Give me a recipe for satay sauce.", "--explain").stdout
    assert shown.startswith(f"Needs: whatever bears on the request\nStanding instructions\n[1] user: {METRIC}\n")
    assert f", instruction, relevance 1.00\nConstraints\n[2] user: {ALLERGY}\n" in shown
    assert re.search(r", constraint, relevance \d\.\d\d\n", shown)


def test_context_resumes_the_latest_session_or_a_named_one(run, scope):
    scope.ingest(conversation("shed", "Ann: The shed needs a second coat."))
    scope.ingest(conversation("tax", "Ann: The tax return is half done.", start=MONDAY + timedelta(days=1)))
    assert re.findall(r"The (shed|tax)", run("context", "--resume").stdout) == ["tax"]
    assert re.findall(r"The (shed|tax)", run("context", "--resume-session", "shed").stdout) == ["shed"]


def test_instructions_are_listed_dismissed_and_brought_back(run, scope):
    scope.remember(METRIC, role="user", speaker="Ann", time=MONDAY)
    scope.pin(scope.remember(STOPCOCK, speaker="Ann").record_id)
    listed = run("instructions").stdout
    instruction_line, pin_line = listed.splitlines()
    assert instruction_line.endswith(f"  2026-03-02 09:00+00:00  Ann: {METRIC}")
    assert pin_line.endswith(f"{STOPCOCK} (pinned)")

    dismissals = [f"--dismiss={line.split()[0]}" for line in (instruction_line, pin_line)]
    assert run("instructions", *dismissals).stdout.count("Dismissed ") == 2
    assert run("instructions").stderr == "There are no standing instructions or pins.\n"

    run("instructions", *dismissals, "--undo")
    assert run("instructions").stdout == listed
    assert [json.loads(line)["pinned"] for line in run("instructions", "--json").stdout.splitlines()] == [False, True]
    assert_one_line(run("instructions", "--undo"), "--dismiss ID")
    assert_one_line(run("instructions", "--dismiss", "0" * 28), "instruction")


def test_recall_shows_the_relevant_quotes_and_the_rest_on_request(run, scope):
    scope.ingest([Record(STOPCOCK), *filler(10)])
    question = "Where is the stopcock?"
    result = run("recall", question)
    assert re.fullmatch(rf"\[1\] {STOPCOCK}\n.*, relevance \d\.\d\d\n", result.stdout)
    assert result.stderr == "10 more quotes of little relevance; --all shows every quote.\n"

    assert quote_count(run("recall", question, "--all").stdout) == 11
    assert quote_count(run("recall", question, "--prompt").stdout) == 11
    assert len(json.loads(run("recall", question, "--json").stdout)["evidence"]) == 11
    assert quote_count(run("recall").stdout) == 11


def test_recall_says_when_no_quote_is_relevant(run, scope):
    scope.ingest(filler(10))
    result = run("recall", "Who won the chess tournament?")
    assert (result.stdout, result.stderr) == ("", "No quote is relevant; --all shows the nearest 10 quotes.\n")


def test_recall_says_how_often_and_when_a_quote_was_said(run, scope):
    scope.ingest(Record("The nightly backup finished.", time=MONDAY + timedelta(days=days)) for days in range(3))
    assert run("recall", "nightly backup").stdout.endswith("    said 3 times, 2026-03-02 to 2026-03-04\n")


def test_a_limit_cuts_the_pack_itself(run, scope):
    scope.ingest(filler(10))
    assert quote_count(run("recall", "ladder", "--limit", "2", "--prompt").stdout) == 2
