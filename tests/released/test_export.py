"""The release's export restores whole."""

from quoth import AckStatus
from quoth_server.store import redraws
from released.reading import find_differences, read_scope


def test_the_export_restores_as_it_did_in_the_release(release, tmp_path, open_folder, expected, monkeypatch):
    # Its claims are compared before they are drawn again. `test_redraw.py` is about what they then become.
    monkeypatch.setattr(redraws, "start_waiting", lambda *_: [])
    record_count = len(expected["restored_export"]["records"])
    with open_folder(tmp_path, schedule="none") as memory:
        home = memory.scope("home")
        restored = home.restore(release / "export.jsonl")
        assert (restored.stored, restored.errors) == (record_count, {})
        current = read_scope(home)
        for line in current["export"]:  # Today's rules read the records that the release had not, and find cues there.
            if line.get("claims") and all(claim["action"] == "change" for claim in line["claims"]):
                del line["claims"]
        assert find_differences(expected["restored_export"], current) == []

        assert home.recall("nut intolerance").evidence[0].text == "I am allergic to walnuts."
        assert home.remember("A late retry.", external_id="deleted").status is AckStatus.ERASED
        assert home.restore(release / "export.jsonl").duplicate == record_count
