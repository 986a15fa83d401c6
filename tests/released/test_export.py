"""The release's export restores whole."""

from quoth import AckStatus
from released.reading import find_differences, read_scope


def test_the_export_restores_as_it_did_in_the_release(release, tmp_path, open_folder, expected):
    record_count = len(expected["restored_export"]["records"])
    with open_folder(tmp_path, schedule="none") as memory:
        home = memory.scope("home")
        restored = home.restore(release / "export.jsonl")
        assert (restored.stored, restored.errors) == (record_count, {})
        assert find_differences(expected["restored_export"], read_scope(home)) == []

        assert home.recall("nut intolerance").evidence[0].text == "I am allergic to walnuts."
        assert home.remember("A late retry.", external_id="deleted").status is AckStatus.ERASED
        assert home.restore(release / "export.jsonl").duplicate == record_count
