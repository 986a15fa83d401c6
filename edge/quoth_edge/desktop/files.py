"""An audio file as a source, decoded by FFmpeg's libraries as it is read."""

import contextlib
import hashlib
import os
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer

from quoth.errors import QuothError, invalid
from quoth_edge.audio import RATE, Chunk, Floats, seconds
from quoth_edge.events import Gap

# Only these, since FFmpeg would also read plain text as a video, and follow a playlist to other files and hosts.
_CONTAINERS = "wav,w64,flac,mp3,mov,ogg,matroska,aac,aiff,caf,amr,asf"
_YEARS = range(1850, 9000)  # Far from the ends of the calendar, where adding to a time overflows.
_SHORT_BY_SECONDS = 0.3  # Encoders pad by up to a few frames.
_LONGEST_OGG_PAGE = 27 + 255 + 255 * 255


class FileSource:
    live = False

    def __init__(self, path: str | os.PathLike[str], time: datetime | None = None, zone: tzinfo | None = None) -> None:
        """`time` is when the recording began: by default as its tags say, or else so that it ends as it was saved."""
        self.path = Path(path)
        if time and time.utcoffset() is None:
            raise invalid("time has no time zone; give the datetime a tzinfo")
        if time and time.year not in _YEARS:
            raise invalid(f"a recording cannot have begun in the year {time.year}; check the time")
        with self._opened() as (file, container):
            self.seconds = container.duration / av.time_base if container.duration else None
            """As the file states it, if it does."""
            saved = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
            self.time = time or (_tagged_time(container) or saved - timedelta(seconds=self.seconds or 0)).astimezone(
                zone
            )
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
        if time:  # The same sound at another stated time is another occasion.
            digest.update(time.astimezone(UTC).isoformat().encode())
        self.key = digest.hexdigest()[:32]

    def chunks(self) -> Generator[Chunk | Gap | None]:
        """If the file is cut off, this raises after giving what there is."""
        position = 0.0
        with self._opened() as (file, container):
            for item in _decoded(container):
                began = self.time + timedelta(seconds=position)
                if isinstance(item, float):
                    yield Gap(began, began + timedelta(seconds=item), "the file is damaged here")
                    position += item
                else:
                    yield Chunk(item, began)
                    position += seconds(item)
            if not position:
                raise invalid(f"{self.path} holds no sound; it is empty or cut off")
            if _is_cut_off(file, container, position):
                raise invalid(f"{self.path} is cut off after {position:.1f} seconds; only that much was heard")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], InputContainer]]:
        try:
            if self.path.exists() and not self.path.is_file():
                raise invalid(f"{self.path} is a folder or a pipe; give a saved audio file")
            with self.path.open("rb") as file:
                if not os.fstat(file.fileno()).st_size:
                    raise invalid(f"{self.path} is empty")
                options = {"format_whitelist": _CONTAINERS}
                with av.open(file, "r", container_options=options, metadata_errors="replace") as container:
                    if not container.streams.audio:
                        raise invalid(f"{self.path} has no audio track")
                    yield file, container
        except av.FFmpegError:
            raise self._not_audio() from None
        except OSError as error:
            raise invalid(f"cannot read {self.path}: {error.strerror}") from None

    def _not_audio(self) -> QuothError:
        return invalid(f"{self.path} is not audio, or is cut off or damaged; give WAV, FLAC, MP3, M4A or Ogg")


def _decoded(container: InputContainer) -> Iterator[Floats | float]:
    """Audio by the second, or the length of a stretch that could not be decoded and has sound after it."""
    resampler, shape, lost = av.AudioResampler("fltp", "stereo", RATE, RATE), None, 0.0

    def resampled(frame: av.AudioFrame | None) -> list[Floats]:
        return [_mixed(*np.nan_to_num(part.to_ndarray()).clip(-4, 4)) for part in resampler.resample(frame)]

    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            lost += float((packet.duration or 0) * packet.time_base)
            continue
        for frame in frames:
            # Joined files can change rate or channels part-way.
            if lost or shape != (frame.format.name, frame.layout.name, frame.sample_rate):
                yield from resampled(None)
                resampler = av.AudioResampler("fltp", "stereo", RATE, RATE)
                shape = (frame.format.name, frame.layout.name, frame.sample_rate)
            if lost:
                yield lost
                lost = 0.0
            frame.pts = None
            yield from resampled(frame)
    yield from resampled(None)


def _mixed(left: Floats, right: Floats) -> Floats:
    """A balanced microphone on a stereo input gives opposite channels, whose sum is silence."""
    both, apart = left + right, left - right
    return (apart if np.square(apart).sum() > 10 * np.square(both).sum() else both) * np.float32(0.5**0.5)


def _is_cut_off(file: IO[bytes], container: InputContainer, heard: float) -> bool:
    """FFmpeg reads a cut file to its end without complaint, and for WAV and Ogg takes that end as the length."""
    size, stream, kind = os.fstat(file.fileno()).st_size, container.streams.audio[0], container.format.name
    if kind == "wav":
        file.seek(4)
        stated = int.from_bytes(file.read(4), "little")
        return size + 8 < stated < 0x7FFF0000  # A program that cannot seek back states the most that it can.
    if kind == "ogg":
        file.seek(max(0, size - _LONGEST_OGG_PAGE))
        page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    # An MP3 states its length only in the header that also gives it a start time. Raw AAC and AMR never do.
    if (
        kind in ("aac", "amr")
        or (kind == "mp3" and not stream.start_time)
        or not (stream.duration and stream.time_base)
    ):
        return False
    return heard < stream.duration * stream.time_base - _SHORT_BY_SECONDS


def _tagged_time(container: InputContainer) -> datetime | None:
    try:
        time = datetime.fromisoformat(container.metadata.get("creation_time", ""))
    except ValueError:
        return None
    # A recorder without a clock says 1904 or 1970.
    return time if time.tzinfo and 2000 <= time.year < _YEARS.stop else None
