"""The release's outbox opens whole, and each of its entries has its effect on a server."""

import dataclasses
import shutil

import pytest

from quoth import NotFoundError, Outbox
from released.reading import find_differences


@pytest.fixture
def outbox(release, tmp_path):
    return Outbox(shutil.copy(release / "outbox.db", tmp_path))


def test_its_entries_and_its_obstacle_are_there(outbox, expected):
    current = {"status": outbox.status(), "pending": outbox.pending(), "rejected": outbox.rejected()}
    assert find_differences(expected["outbox"], current) == []
    assert outbox.status().reason == "BAD_KEY"


def test_draining_it_applies_every_action(outbox, unpack, open_folder):
    queued = outbox.pending()[0].record
    with open_folder(unpack("data"), role="api") as memory:
        outbox.drain(memory)

        home = memory.scope("home")
        stored = home.get(external_id=queued.external_id)
        for field in dataclasses.fields(queued):
            name = "original_speaker" if field.name == "speaker" else field.name
            assert getattr(stored, name) == getattr(queued, field.name)
        assert memory.scope("journal").get(external_id="first").text == "A first entry in a new scope."
        assert home.get(external_id="turn-0").text == "I live in Porto."  # The entry for that id gave way.

        for deleted in ("assistant", "tool"):  # By its record id, and by its external id.
            with pytest.raises(NotFoundError):
                home.get(external_id=deleted)

        (owner,) = (speaker for speaker in home.speakers() if speaker.owner)
        assert (owner.id, owner.name, owner.merged_ids) == ("eli-1", "Eli", ["eli-2"])
        assert home.get(external_id="long").speaker == "Eli"

    assert outbox.pending() == []
    assert outbox.status().error is None
    assert [entry.record.text for entry in outbox.rejected()] == ["The bins go out on Sunday."]
