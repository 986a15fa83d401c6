"""From a source to the outbox. One thread hears and segments; the caller's recognises, labels and commits."""

import contextlib
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from quoth import QuothError
from quoth_edge.audio import Chunk, Source, seconds
from quoth_edge.events import Event, Failure, Level
from quoth_edge.models import Models
from quoth_edge.profile import Profile
from quoth_edge.progress import Heard
from quoth_edge.segment_queue import Backlog
from quoth_edge.segmenting import Segment, Segmenter
from quoth_edge.transcribing import Transcriber


class Pipeline:
    def __init__(
        self, models: Models, profile: Profile, on_event: Callable[[Event], object], language: str | None = None
    ) -> None:
        """`on_event` is called from two threads, and must be quick. Without a `language` it is detected."""
        self._models, self._held, self._on_event = models, profile.held, on_event
        self._heard = profile.heard
        self._transcriber = Transcriber(models, profile, language)
        self._stopped = threading.Event()
        self._backlog: Backlog | None = None
        self.skipped = 0
        """How many segments it has passed over, because the profile had heard them."""

    def run(self, source: Source, *, again: bool = False) -> None:
        """Return once the source has ended or `stop` was called, and what was heard has been recognised.

        An error of the source is raised after that. With a live source, speech that was left on disk goes first.
        With a file, what the profile has heard before is passed over, unless `again`.
        """
        backlog = self._backlog = Backlog(self._held if source.live else None, self._on_event)
        try:
            with ThreadPoolExecutor(1, "quoth-hearing") as thread:
                hearing = thread.submit(self._hear, source, backlog)
                try:
                    self._work(backlog, None if source.live else self._heard, again=again)
                finally:
                    self.stop(finish=False)
            hearing.result()
        finally:
            self._stopped.clear()
            backlog.save()

    def catch_up(self) -> None:
        """Recognise only the speech that waits on disk."""
        backlog = self._backlog = Backlog(self._held, self._on_event)
        backlog.end()
        self._work(backlog)

    def stop(self, *, finish: bool = True) -> None:
        """Stop hearing. Without `finish`, a microphone's speech that is not yet recognised is left on disk."""
        self._stopped.set()
        if not finish and self._backlog:
            self._backlog.abandon()

    def _hear(self, source: Source, backlog: Backlog) -> None:
        segmenter = Segmenter(self._models.detector, source.key)
        try:
            with contextlib.closing(source.chunks()) as chunks:
                for item in chunks:
                    if self._stopped.is_set():
                        break
                    for segment in segmenter.push(item) if isinstance(item, Chunk) else segmenter.flush():
                        backlog.put(segment)
                    if item:
                        self._on_event(level(item, segmenter) if isinstance(item, Chunk) else item)
        finally:
            try:
                # Half of a file's segment would take the id of the whole.
                for segment in segmenter.flush() if source.live or not self._stopped.is_set() else ():
                    backlog.put(segment)
            finally:
                backlog.end()

    def _work(self, backlog: Backlog, heard: Heard | None = None, *, again: bool = False) -> None:
        while taken := backlog.take():
            number, segment = taken
            if heard and not again and segment in heard:
                self.skipped += 1
                continue
            try:
                utterances = self._transcriber.transcribe(segment)
            except Exception as error:  # Whatever a model raises, the other segments must go through.
                self._fail(number, segment, error)
                continue
            if number:
                self._held.remove([number])
            if heard:
                heard.add(segment)
            for utterance in utterances:
                self._on_event(utterance)

    def _fail(self, number: int | None, segment: Segment, error: Exception) -> None:
        message = str(error) if isinstance(error, QuothError) else f"{type(error).__name__}: {error}"
        if number:
            self._held.fail(number, message)
        else:
            try:
                number = self._held.add(segment, message)
            except QuothError as refusal:
                raise QuothError(f"recognition failed ({message}), and {refusal}", refusal.reason) from error
        self._on_event(Failure(number, segment.time, seconds(segment.samples), message))


def level(chunk: Chunk, segmenter: Segmenter) -> Level:
    power = float(np.square(chunk.samples).sum()) / max(1, len(chunk.samples))
    return Level(min(1, max(0, 1 + 10 * math.log10(power + 1e-12) / 60)), segmenter.speaking, segmenter.position)
