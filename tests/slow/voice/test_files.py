"""Tests reading audio files of every format, including damaged ones."""

import os
import wave
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from quoth import InvalidRequestError
from quoth_edge.audio import RATE, Chunk, duration, to_pcm
from quoth_edge.desktop.files import FileSource
from support.samples import MONDAY
from support.speech import talk, write

FORMATS = [
    ("a.wav", "pcm_s16le", 44_100, "stereo"),
    ("a.wav", "pcm_s24le", 96_000, "mono"),
    ("a.wav", "pcm_mulaw", 8_000, "mono"),
    ("a.flac", "flac", 48_000, "stereo"),
    ("a.mp3", "libmp3lame", 22_050, "stereo"),
    ("a.m4a", "aac", 44_100, "mono"),
    ("a.ogg", "libopus", 48_000, "stereo"),
]


@pytest.fixture
def spoken():
    """The samples of one spoken sentence."""
    return talk("ana: The spare key is in the blue tin behind the coffee machine.", pause=0.5)


def read(path):
    """Return all of a file's samples."""
    return np.concatenate([chunk.samples for chunk in FileSource(path).chunks()])


def envelope(samples):
    """Return the loudness of each tenth of the first three seconds, in the low frequencies that every rate keeps."""
    return np.abs(np.fft.rfft(samples[: 3 * RATE].reshape(-1, RATE // 10))[:, :300]).mean(1)


@pytest.mark.parametrize(("name", "codec", "rate", "layout"), FORMATS)
def test_every_format_gives_the_same_sound_whatever_its_name(tmp_path, spoken, name, codec, rate, layout):
    path = write(tmp_path / name, spoken, codec, rate, layout)
    samples = read(path.rename(tmp_path / "Café notes: 1.WAV"))
    assert duration(samples) == pytest.approx(duration(spoken), abs=0.1)
    assert np.corrcoef(envelope(samples), envelope(spoken))[0, 1] > 0.97


@pytest.mark.parametrize(("name", "codec", "rate", "layout"), FORMATS)
def test_a_file_that_is_cut_off_says_so(tmp_path, spoken, name, codec, rate, layout):
    path = write(tmp_path / name, spoken, codec, rate, layout)
    whole = path.read_bytes()
    for length in (len(whole) * 2 // 3, 30):
        path.write_bytes(whole[:length])
        with pytest.raises(InvalidRequestError, match="cut off"):
            read(path)


@pytest.mark.parametrize("gains", [(0, 1), (1, -1), (0, 0, 1, 0, 0, 0)])
def test_speech_on_one_channel_or_on_opposite_ones_is_heard(tmp_path, spoken, gains):
    with wave.open(str(tmp_path / "a.wav"), "w") as file:
        file.setparams((len(gains), 2, RATE, 0, "NONE", ""))
        file.writeframes(to_pcm(np.outer(spoken, gains)))
    assert abs(np.corrcoef(read(tmp_path / "a.wav"), spoken)[0, 1]) > 0.99


def test_what_a_cut_file_holds_is_still_heard(tmp_path, spoken, hear, profile):
    path = write(tmp_path / "a.wav", np.tile(spoken, 2))
    path.write_bytes(path.read_bytes()[: 2 * len(spoken)])
    with pytest.raises(InvalidRequestError, match="cut off after"):
        hear(FileSource(path))
    assert "spare key" in profile.outbox.pending()[0].record.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"Minutes of the meeting.\n" * 99, "not audio"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.wav\n#EXT-X-ENDLIST\n", "not audio"),
        (np.random.default_rng(0).bytes(50_000), "not audio"),
    ],
    ids=["empty", "text", "playlist", "noise"],
)
@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.m3u8"])
def test_what_is_not_audio_is_named(tmp_path, content, cause, name):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InvalidRequestError, match=cause):
        read(tmp_path / name)


def test_a_missing_file_a_folder_and_a_bare_header_are_named(tmp_path, spoken):
    for path, cause in (
        (tmp_path / "missing.wav", "No such file"),
        (tmp_path, "folder"),
        (write(tmp_path / "a.wav", spoken[:0]), "no sound"),
    ):
        with pytest.raises(InvalidRequestError, match=cause):
            read(path)


def test_a_recording_is_dated_as_given_or_by_its_tag_or_by_when_it_was_saved(tmp_path, spoken):
    path = write(tmp_path / "a.wav", spoken)
    os.utime(path, (MONDAY.timestamp(),) * 2)
    assert abs(FileSource(path).time - (MONDAY - timedelta(seconds=duration(spoken)))) < timedelta(seconds=0.01)
    dated = FileSource(path, MONDAY + timedelta(days=1))
    first = next(dated.chunks())
    assert isinstance(first, Chunk)
    assert first.time == MONDAY + timedelta(days=1)
    assert dated.key != FileSource(path).key

    tagged = write(tmp_path / "a.m4a", spoken, tags={"creation_time": "2025-05-06T07:08:09Z"})
    assert FileSource(tagged).time == datetime(2025, 5, 6, 7, 8, 9, tzinfo=UTC)
