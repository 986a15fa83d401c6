"""An audio file as a pipeline's source. FFmpeg's libraries decode it as it is read."""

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

from quoth.errors import invalid
from quoth_edge.audio import RATE, Chunk, Floats, duration
from quoth_edge.events import Gap

# Without a list, FFmpeg would also read plain text as a video, and follow a playlist to other files and hosts.
_ALLOWED_CONTAINERS = "wav,w64,flac,mp3,mov,ogg,matroska,aac,aiff,caf,amr,asf"

_ALLOWED_YEARS = range(1850, 9000)  # Far from the ends of the calendar, where adding to a time overflows.
_EARLIEST_TAGGED_YEAR = 2000  # A recorder without a clock tags its files 1904 or 1970.

_LENGTH_TOLERANCE_SECONDS = 0.3  # Encoders pad the stated length by up to a few frames.
_UNKNOWN_WAV_SIZE = 0x7FFF0000  # A writer that cannot seek back to the header states a size of at least this.
_OGG_PAGE_START = b"OggS\0"
_OGG_HEADER_BYTES = 27
_MAX_OGG_PAGE_BYTES = _OGG_HEADER_BYTES + 255 + 255 * 255

_OPPOSITE_CHANNELS_RATIO = 10  # How many times more power the channels' difference must have than their sum.


class FileSource:
    """A `Source` that reads a saved recording."""

    live = False

    def __init__(self, path: str | os.PathLike[str], time: datetime | None = None, zone: tzinfo | None = None) -> None:
        """Check that the file is audio, and work out its length, start time and key.

        `time` is when the recording began. By default it comes from the file's tags or, failing that, the recording
        is taken to have ended when the file was saved. Such a default time is given in `zone`.
        """
        self.path = Path(path)
        if time and time.utcoffset() is None:
            raise invalid("time has no time zone; give the datetime a tzinfo")
        if time and time.year not in _ALLOWED_YEARS:
            raise invalid(f"a recording cannot have begun in the year {time.year}; check the time")

        with self._open() as (file, container):
            self.seconds = container.duration / av.time_base if container.duration else None
            """The length that the file states, or None if it states none."""
            self.time = time or _infer_start_time(file, container, self.seconds or 0).astimezone(zone)
            """When the recording began."""
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]

        if time:  # The same sound at another stated time is another occasion.
            digest.update(time.astimezone(UTC).isoformat().encode())
        self.key = digest.hexdigest()[:32]

    def chunks(self) -> Generator[Chunk | Gap | None]:
        """Yield the file's audio, with a `Gap` for each damaged stretch.

        If the file is cut off, this raises after yielding all that there is.
        """
        position = 0.0
        with self._open() as (file, container):
            for piece in _decode(container):
                start = self.time + timedelta(seconds=position)
                if isinstance(piece, float):
                    yield Gap(start, start + timedelta(seconds=piece), "the file is damaged here")
                    position += piece
                else:
                    yield Chunk(piece, start)
                    position += duration(piece)

            if not position:
                raise invalid(f"{self.path} holds no sound; it is empty or cut off")
            if _is_cut_off(file, container, position):
                raise invalid(f"{self.path} is cut off after {position:.1f} seconds; only that much was heard")

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], InputContainer]]:
        """Open the file for decoding. Errors from FFmpeg or the system, in the block too, become one-line messages."""
        try:
            if self.path.exists() and not self.path.is_file():
                raise invalid(f"{self.path} is a folder or a pipe; give a saved audio file")
            with self.path.open("rb") as file:
                if not os.fstat(file.fileno()).st_size:
                    raise invalid(f"{self.path} is empty")
                options = {"format_whitelist": _ALLOWED_CONTAINERS}
                with av.open(file, "r", container_options=options, metadata_errors="replace") as container:
                    if not container.streams.audio:
                        raise invalid(f"{self.path} has no audio track")
                    yield file, container
        except av.FFmpegError:
            advice = "give WAV, FLAC, MP3, M4A or Ogg"
            raise invalid(f"{self.path} is not audio, or is cut off or damaged; {advice}") from None
        except OSError as error:
            raise invalid(f"cannot read {self.path}: {error.strerror}") from None


def _infer_start_time(file: IO[bytes], container: InputContainer, length_seconds: float) -> datetime:
    """Return the time in the file's tags, or else the time that would make the recording end as it was saved."""
    saved_at = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
    return _read_time_tag(container) or saved_at - timedelta(seconds=length_seconds)


def _read_time_tag(container: InputContainer) -> datetime | None:
    """Return the file's creation time tag, or None if it is missing or implausible."""
    try:
        time = datetime.fromisoformat(container.metadata.get("creation_time", ""))
    except ValueError:
        return None
    if time.tzinfo and _EARLIEST_TAGGED_YEAR <= time.year < _ALLOWED_YEARS.stop:
        return time
    return None


def _decode(container: InputContainer) -> Iterator[Floats | float]:
    """Yield the audio in pieces of up to a second.

    A stretch that could not be decoded is yielded as its length in seconds, provided that sound follows it.
    """
    resampler = _new_resampler()
    current_format = None
    lost_seconds = 0.0

    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            lost_seconds += float((packet.duration or 0) * packet.time_base)
            continue

        for frame in frames:
            # Files that were joined together can change their rate or channels part-way.
            frame_format = (frame.format.name, frame.layout.name, frame.sample_rate)
            if lost_seconds or frame_format != current_format:
                yield from _resample(resampler, None)
                resampler = _new_resampler()
                current_format = frame_format
            if lost_seconds:
                yield lost_seconds
                lost_seconds = 0.0
            frame.pts = None
            yield from _resample(resampler, frame)

    yield from _resample(resampler, None)


def _new_resampler() -> av.AudioResampler:
    return av.AudioResampler(format="fltp", layout="stereo", rate=RATE, frame_size=RATE)


def _resample(resampler: av.AudioResampler, frame: av.AudioFrame | None) -> list[Floats]:
    """Feed the resampler a frame, or None to flush it, and return its output as mono."""
    pieces = []
    for stereo_frame in resampler.resample(frame):
        left, right = np.nan_to_num(stereo_frame.to_ndarray()).clip(-4, 4)
        pieces.append(_mix_to_mono(left, right))
    return pieces


def _mix_to_mono(left: Floats, right: Floats) -> Floats:
    """Add two channels together, or subtract them if they are opposite.

    A balanced microphone on a stereo input gives opposite channels, whose sum is silence.
    """
    total = left + right
    difference = left - right
    are_opposite = np.square(difference).sum() > _OPPOSITE_CHANNELS_RATIO * np.square(total).sum()
    mono = difference if are_opposite else total
    return mono * np.float32(0.5**0.5)


def _is_cut_off(file: IO[bytes], container: InputContainer, decoded_seconds: float) -> bool:
    """Return whether the file ends before it should.

    FFmpeg reads a cut file to its end without complaint. For WAV and Ogg it even takes that end as the stated length,
    so those two are checked by their own headers.
    """
    file_size = os.fstat(file.fileno()).st_size
    stream = container.streams.audio[0]
    format_name = container.format.name
    if format_name == "wav":
        return _is_wav_cut_off(file, file_size)
    if format_name == "ogg":
        return _is_ogg_cut_off(file, file_size)

    # Raw AAC and AMR never state their length. An MP3 does so only in the header that also gives it a start time.
    if format_name in ("aac", "amr") or (format_name == "mp3" and not stream.start_time):
        return False
    if not stream.duration or not stream.time_base:
        return False
    return decoded_seconds < stream.duration * stream.time_base - _LENGTH_TOLERANCE_SECONDS


def _is_wav_cut_off(file: IO[bytes], file_size: int) -> bool:
    """Return whether the RIFF header states more bytes than the file has."""
    file.seek(4)
    stated_size = int.from_bytes(file.read(4), "little")
    return file_size + 8 < stated_size < _UNKNOWN_WAV_SIZE


def _is_ogg_cut_off(file: IO[bytes], file_size: int) -> bool:
    """Return whether the file's last page is shorter than its header says."""
    file.seek(max(0, file_size - _MAX_OGG_PAGE_BYTES))
    page = _OGG_PAGE_START + file.read().rpartition(_OGG_PAGE_START)[2]
    if len(page) < _OGG_HEADER_BYTES:
        return True

    # The header's last byte counts the page's segments. A table of their sizes follows, then the segments.
    segment_count = page[_OGG_HEADER_BYTES - 1]
    table_end = _OGG_HEADER_BYTES + segment_count
    return len(page) < table_end + sum(page[_OGG_HEADER_BYTES:table_end])
