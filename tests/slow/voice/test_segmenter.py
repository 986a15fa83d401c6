"""Tests how a stream of audio is cut into segments of speech."""

import itertools
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth_edge.audio import RATE, Chunk, duration
from quoth_edge.segmenter import Segmenter
from support.samples import MONDAY
from support.speech import say, silence, talk

LINE = "ana: The spare key is in the blue tin behind the coffee machine."


def segments(models, samples, sizes=(1600,)):
    """Return the segments of samples that are pushed in chunks of these sizes, in rotation."""
    segmenter = Segmenter(models.detector, "key")
    finished = []
    position = 0
    for size in itertools.cycle(sizes):
        if position >= len(samples):
            return finished + segmenter.flush()
        chunk = Chunk(samples[position : position + size], MONDAY + timedelta(seconds=position / RATE))
        finished += segmenter.push(chunk)
        position += size


def test_a_segment_has_a_lead_in_and_knows_its_time(models):
    spoken = say(*LINE.split(": "))
    (segment,) = segments(models, np.concatenate([silence(3), spoken, silence(3)]))
    assert 2.5 < segment.start < 2.9
    assert 3 + duration(spoken) - 0.2 < segment.start + duration(segment.samples) < 3 + duration(spoken) + 0.5
    assert (segment.time - MONDAY).total_seconds() == pytest.approx(segment.start, abs=0.001)


def test_speech_without_a_pause_is_cut_to_length_and_none_is_lost(models):
    samples = np.tile(say(*LINE.split(": "))[1600:-4800], 24)
    pieces = segments(models, samples)
    assert len(pieces) > 2
    assert max(duration(segment.samples) for segment in pieces) <= 28
    joined = np.concatenate([segment.samples for segment in pieces])
    assert np.array_equal(joined, samples[: len(joined)])
    assert len(samples) - len(joined) < RATE / 4


def test_how_the_audio_is_chunked_changes_nothing(load):
    models = load("onnx")
    samples = talk(LINE, LINE)

    def starts_and_samples(sizes):
        return [(round(segment.start, 3), segment.samples.tobytes()) for segment in segments(models, samples, sizes)]

    expected = starts_and_samples([1600])
    assert len(expected) == 2

    @settings(max_examples=10)
    @given(st.lists(st.integers(100, 40_000), min_size=1, max_size=5))
    def check(sizes):
        assert starts_and_samples(sizes) == expected

    check()
