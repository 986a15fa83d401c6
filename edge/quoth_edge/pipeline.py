"""The voice pipeline's main loop, from an audio source to records in the outbox.

A capture thread reads the source and cuts it into segments of speech (`segmenter`). A queue (`segment_queue`) passes
them to the caller's thread, which recognises the words, identifies the speakers and writes the records (`transcriber`).
"""

import contextlib
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from quoth import QuothError
from quoth_edge.audio import Chunk, Source, duration
from quoth_edge.events import Event, Failure, Level
from quoth_edge.finished_segments import FinishedSegments
from quoth_edge.models import Models
from quoth_edge.profile import Profile
from quoth_edge.segment_queue import SegmentQueue
from quoth_edge.segmenter import Segment, Segmenter
from quoth_edge.transcriber import Transcriber

_METER_RANGE_DECIBELS = 60


class Pipeline:
    """Turns the speech from a source into records in a profile's outbox, and reports its progress as events."""

    def __init__(
        self, models: Models, profile: Profile, on_event: Callable[[Event], object], language: str | None = None
    ) -> None:
        """Prepare to transcribe in `language`, or to detect the language if that is None or "auto".

        `on_event` is called from two threads, and must be quick.
        """
        self._models = models
        self._on_event = on_event
        self._pending_audio = profile.pending_audio
        self._finished_segments = profile.finished_segments
        self._transcriber = Transcriber(models, profile, language)
        self._stopped = threading.Event()
        self._queue: SegmentQueue | None = None
        self.skipped = 0
        """How many segments of files were skipped because the profile had transcribed them before."""

    def run(self, source: Source, *, again: bool = False) -> None:
        """Transcribe the source until it ends or `stop` is called.

        If the source raises, the speech captured so far is transcribed before the error is passed on. With a live
        source, speech that an earlier run left on disk goes first. With a file, the segments that the profile has
        transcribed before are skipped, unless `again` is set.
        """
        queue = SegmentQueue(self._pending_audio if source.live else None, self._on_event)
        self._queue = queue
        finished_segments = None if source.live else self._finished_segments
        try:
            with ThreadPoolExecutor(max_workers=1, thread_name_prefix="quoth-hearing") as executor:
                capture = executor.submit(self._capture, source, queue)
                try:
                    self._transcribe_queue(queue, finished_segments, again=again)
                finally:
                    self.stop(finish=False)
            capture.result()
        finally:
            self._stopped.clear()
            queue.save_to_disk()

    def catch_up(self) -> None:
        """Transcribe the speech that waits on disk, without reading a source."""
        queue = SegmentQueue(self._pending_audio, self._on_event)
        self._queue = queue
        queue.end_input()
        self._transcribe_queue(queue)

    def stop(self, *, finish: bool = True) -> None:
        """Stop reading the source. This may be called from any thread.

        With `finish`, the queued speech is still transcribed. Without it, a microphone's queued speech is left on disk.
        """
        self._stopped.set()
        if not finish and self._queue:
            self._queue.abandon()

    def _capture(self, source: Source, queue: SegmentQueue) -> None:
        """Read the source and queue its segments of speech. This runs in the capture thread."""
        segmenter = Segmenter(self._models.detector, source.key)
        try:
            with contextlib.closing(source.chunks()) as chunks:
                for item in chunks:
                    if self._stopped.is_set():
                        break

                    segments = segmenter.push(item) if isinstance(item, Chunk) else segmenter.flush()
                    for segment in segments:
                        queue.put(segment)

                    if isinstance(item, Chunk):
                        self._on_event(measure_level(item, segmenter))
                    elif item is not None:
                        self._on_event(item)
        finally:
            try:
                # A file that was stopped drops its unfinished segment, which would take the id of the whole one.
                if source.live or not self._stopped.is_set():
                    for segment in segmenter.flush():
                        queue.put(segment)
            finally:
                queue.end_input()

    def _transcribe_queue(
        self, queue: SegmentQueue, finished_segments: FinishedSegments | None = None, *, again: bool = False
    ) -> None:
        """Transcribe segments until the queue ends or is abandoned."""
        while queued := queue.take():
            row_id, segment = queued
            if finished_segments and not again and segment in finished_segments:
                self.skipped += 1
                continue

            try:
                utterances = self._transcriber.transcribe(segment)
            except Exception as error:  # Whatever a model raises, the other segments must go through.
                self._record_failure(row_id, segment, error)
                continue

            if row_id:
                self._pending_audio.remove([row_id])
            if finished_segments:
                finished_segments.add(segment)
            for utterance in utterances:
                self._on_event(utterance)

    def _record_failure(self, row_id: int | None, segment: Segment, error: Exception) -> None:
        """Keep a segment on disk for a retry, and report it. It has a `row_id` if it is on disk already."""
        message = str(error) if isinstance(error, QuothError) else f"{type(error).__name__}: {error}"
        if row_id:
            self._pending_audio.mark_failed(row_id, message)
        else:
            try:
                row_id = self._pending_audio.add(segment, message)
            except QuothError as store_error:
                raise QuothError(f"recognition failed ({message}), and {store_error}", store_error.reason) from error
        self._on_event(Failure(row_id, segment.time, duration(segment.samples), message))


def measure_level(chunk: Chunk, segmenter: Segmenter) -> Level:
    """Return the `Level` event for the chunk that the segmenter has just been given."""
    mean_power = float(np.square(chunk.samples).sum()) / max(1, len(chunk.samples))
    decibels = 10 * math.log10(mean_power + 1e-12)
    loudness = min(1, max(0, 1 + decibels / _METER_RANGE_DECIBELS))
    return Level(loudness, segmenter.speaking, segmenter.position)
