import json

from support.harness import conversation, quoth


def test_days_entities_neighbours_and_metrics_are_listed(server, key, scope):
    def run(*arguments):
        return quoth(*arguments, "--server", server.address, QUOTH_KEY=key, QUOTH_SCOPE="home").stdout

    acks = scope.ingest(conversation("s", "Ana: Hello.", "Ana: I live in Porto."))
    assert json.loads(run("days", "--json")) == {"day": "2026-03-02", "record_count": 2}
    assert json.loads(run("records", "--day", "2026-03-02", "--start", acks[1].record_id, "--json"))["speaker"] == "Ana"
    assert run("entities", "por").splitlines()[1].split() == ["Porto", "1"]
    assert run("neighbours", "Porto").startswith("Ana\n- Ana lives_in Porto")
    assert run("metrics", "--method", "ListDays").splitlines()[1].split()[:3] == ["ListDays", "1", "0"]
