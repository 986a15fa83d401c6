"""The app without its window, against a real server."""

import contextlib
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from quoth import PermissionDeniedError, QuothError, Record
from quoth_edge.speakers.voiceprints import Print
from quoth_mobile import account
from quoth_mobile.board import Board, Phase
from quoth_mobile.core import Core
from quoth_mobile.desktop import DesktopHost
from quoth_mobile.faults import explain
from support.harness import MONDAY, files_holding, texts


@pytest.fixture
def core(room, pairing):
    with contextlib.closing(Core(DesktopHost(room.app_folder))) as core:
        core.visible.clear()  # Then it refreshes only when a test does.
        core.pair(core.consider(pairing))
        yield core


def test_history_reaches_past_the_devices_copy_and_deletes_there_too(core, home, monkeypatch):
    monkeypatch.setattr(account, "KEPT_RECORDS", 2)
    notes = ["The kiln is hot.", "The shed is green.", "The boat leaks.", "The bell rang."]
    home.ingest([Record(text, time=MONDAY + timedelta(hours=n)) for n, text in enumerate(notes)], wait=True)
    core.account.refresh()
    kept = core.account.search("")
    assert texts(kept) == notes[:1:-1]
    assert texts(core.account.older("", kept[-1].time)) == notes[2::-1]

    core.account.profile.outbox.stop()
    (kiln,) = core.account.older("kiln", None)
    core.account.delete(kiln)
    assert notes[0] not in texts(core.account.ask("Is the kiln hot?").quotes)
    core.account.profile.outbox.drain(core.account.memory)
    assert texts(home.records()) == notes[1:]


def test_a_line_deleted_offline_is_in_no_file_and_a_refresh_does_not_bring_it_back(core, room, home):
    # Rows of many sizes, so that the file's pages split and leave copies behind.
    home.ingest([Record(f"secret{n:03} " + "x" * (200 + n * 137 % 900)) for n in range(300)])
    core.account.refresh()
    core.account.profile.outbox.stop()
    for line in core.account.search("secret1")[:10]:
        core.account.delete(line)
    assert not core.account.refresh()
    assert len(core.account.search("secret")) == 290
    assert files_holding(room.app_folder, "secret18") == ["journal.db"]
    assert not files_holding(room.app_folder, "secret19")


def test_text_that_is_deleted_or_replaced_elsewhere_is_erased_from_the_device(core, room, home):
    first = home.remember("The safe opens with marmalade.")
    home.remember("The gate opens with porridge.", external_id="gate")
    core.account.refresh()
    assert files_holding(room.app_folder, "marmalade")
    home.delete([first.record_id])
    home.remember("The gate is shut.", external_id="gate", replace=True)
    core.account.refresh()
    assert texts(core.account.search("")) == ["The gate is shut."]
    assert not files_holding(room.app_folder, "marmalade")
    assert not files_holding(room.app_folder, "porridge")


def test_what_waits_follows_a_server_that_the_user_says_has_moved(core, admin, home, pairing):
    core.account.profile.outbox.stop()
    core.account.profile.writes.remember("The boat leaks.")
    key = admin.create_key(permissions=["read", "write"], tenant=admin.create_tenant(home.name).name).secret
    core.pair(core.consider(replace(pairing, key=key)), move=True)
    core.account.profile.outbox.drain(core.account.memory)
    assert texts(core.account.memory.scope(home.name).records()) == ["The boat leaks."]
    assert core.earlier_destinations() == []


def test_discarding_what_was_refused_erases_its_voiceprint(core):
    profile = core.account.profile
    profile.prints.learn("voice-1", profile.writes.remember(" "), Print(np.ones(256, np.float32), 3), MONDAY)
    profile.outbox.drain(core.account.memory)
    core.account.discard(profile.outbox.rejected())
    assert profile.voices() == []


def test_a_key_that_cannot_write_is_refused_when_pairing(core, admin, pairing):
    with pytest.raises(PermissionDeniedError, match="may not write"):
        core.consider(replace(pairing, key=admin.create_key(permissions=["read"]).secret))


def test_there_is_one_listener_and_one_that_dies_is_noticed(tmp_path):
    board = Board(tmp_path)
    assert [board.call(), board.call()] == [True, False]
    with board.held():
        board.report(Phase.LISTENING)
        with pytest.raises(QuothError, match="already listening"), Board(tmp_path).held():
            pass
        assert board.clear_if_dead() is None
    assert board.clear_if_dead() is Phase.LISTENING
    assert board.call()


def test_an_unexpected_error_is_shown_and_logged_without_its_message(caplog):
    secret = "marmalade"
    try:
        raise ValueError(secret)
    except ValueError as error:
        shown = explain(error)
    assert "ValueError" in shown
    assert "ValueError" in caplog.text
    assert secret not in shown + caplog.text
