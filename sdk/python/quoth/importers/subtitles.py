"""WebVTT and SRT: a record for each cue, or for each voice in it."""

import html
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, timedelta
from pathlib import PurePosixPath

from quoth.errors import invalid
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.files import WRONG_ENCODING, File, decodable
from quoth.importers.identity import DerivedIds, digest
from quoth.importers.items import Broken, Item, Place, Skipped, storable
from quoth.types import Record

_UNKNOWN = "unknown"  # The server's name for a voice that is nobody's. With no speaker, "I" would be the owner.
_CLOCK = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
_TIMING = re.compile(rf"{_CLOCK}\s*-->\s*{_CLOCK}(?!\S)")
_MANGLED_TIMING = re.compile(r"\S{0,9}\d:\S{0,12}\s*-{1,3} ?>|\S{1,20} --> \S{0,9}\d:")
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?!\S)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>|</v>")
_TAG = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[\s.][^<>]*)?>|<[\d:.]{9,}>|\{\\[^{}]*\}", re.IGNORECASE)
_NAMED = re.compile(r"(?:- ?)?([^\s:\d][^:\n]{0,59}): (?=\S)")
_SAMPLE = 50  # Cues from which a file's habits are judged.


@dataclass(slots=True)
class _Cue:
    line: int
    start: float
    end: float
    lines: list[str] = field(default_factory=list)

    def said(self, escaped: bool) -> list[tuple[str | None, str]]:
        """Each line without its markup, and its voice."""
        parts = _VOICE.split("\n".join(self.lines))
        plain = (html.unescape(text) if escaped else text for text in (_TAG.sub("", part) for part in parts[::2]))
        voices = (voice and html.unescape(voice).strip() for voice in [None, *parts[1::2]])
        lines = ((voice, line.strip()) for voice, text in zip(voices, plain, strict=True) for line in text.split("\n"))
        return [(voice, line) for voice, line in lines if line]


def _recognises(glimpse: Glimpse) -> bool:
    return any(line.startswith("WEBVTT") for line in glimpse.lines[:1]) or any(map(_TIMING.match, glimpse.lines[:8]))


def _cues(file: File, is_vtt: bool) -> Iterator[_Cue | Item]:
    """Writers leave out the blank line between cues, and put one inside them, so only the timings are trusted."""
    cue: _Cue | None = None
    after_blank, aside = True, False
    lines = itertools.chain((line.strip() for line in file.lines()), [""])
    for number, (line, following) in enumerate(itertools.pairwise(lines), 1):
        opens, after_blank = after_blank, not line
        if not line:
            continue
        if (timing := _TIMING.match(line)) or (_MANGLED_TIMING.match(line) and not (aside and not opens)):
            if cue:
                yield cue
            cue, aside = timing and _Cue(number, _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])), False
            if not timing:
                aside = True
                yield Place(number), Broken("its timing is not like 00:01:02.500 --> 00:01:04.000")
        elif (_TIMING.match(following) or _MANGLED_TIMING.match(following)) and (
            (opens and is_vtt and not (cue and not cue.lines)) or (line.isdigit() and (opens or not is_vtt))
        ):
            aside = False  # The cue's name or number.
        elif opens and is_vtt and _NOT_A_CUE.match(line):
            aside = True
        elif cue and not aside and not (opens and cue.lines and (is_vtt or line.isdigit())):
            cue.lines.append(line)
        elif opens or not aside:
            aside = True
            yield Place(number), Broken("it belongs to no cue, as there is no timing above it")
    if cue:
        yield cue


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return round(int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}"), 3)


def _repeated(before: list[tuple[str | None, str]], lines: list[tuple[str | None, str]]) -> int:
    """How many of a cue's first lines were the last of the cue before. No screen has room for more than a few."""
    return next((n for n in range(min(len(before), len(lines), 4), 0, -1) if before[-n:] == lines[:n]), 0)


def _turns(lines: list[str], known: list[str]) -> list[tuple[str | None, str]]:
    """Split at each "Name:". A later line may only be wrapped, so its name must be `known` or look like one."""
    turns: list[tuple[str | None, list[str]]] = []
    for line in lines:
        name = _NAMED.match(line)
        if name and (not turns or name[1] in known or (len(name[1].split()) <= 3 and _is_capitalised(name[1]))):
            turns.append((name[1], [line[name.end() :]]))
        elif turns:
            turns[-1][1].append(line)
        else:
            turns.append((None, [line]))
    return [(voice, "\n".join(texts)) for voice, texts in turns]


def _is_capitalised(name: str) -> bool:
    return not any(word[0].islower() for word in name.split())


def _read(glimpse: Glimpse, context: Context) -> Iterator[Item]:
    file, start = glimpse.file, context.options.start
    is_vtt = any(line.startswith("WEBVTT") for line in glimpse.lines[:1])
    cues = list(itertools.islice((cue for cue in _cues(file, is_vtt) if isinstance(cue, _Cue)), _SAMPLE))
    if not cues and not is_vtt:
        raise invalid(f"{file.name} has no cues with a timing like 00:01:02,500 --> 00:01:04,000; leave out --format")
    sample = [lines for cue in cues if (lines := cue.said(is_vtt))]
    # Automatic captions scroll, so each cue repeats the line above. Elsewhere a repeated cue was said twice.
    scrolled = sum(0 < _repeated(before, lines) < len(lines) for before, lines in itertools.pairwise(sample))
    rolling = scrolled >= 0.2 * len(sample)
    # Zoom and Meet write "Ann: Hello" in place of a voice tag.
    openers = [name[1] for (voice, text), *_ in sample if not voice and (name := _NAMED.match(text))]
    turns = sum(len(_turns([text for _, text in lines], openers)) for lines in sample)
    named = len(openers) >= 0.8 * len(sample) and turns >= 2
    # The first cues tell recordings apart, whatever the file is called and however much was added later.
    recording = digest([(cue.start, cue.end, cue.said(is_vtt)) for cue in cues[:1]]).hex()[:12]
    if cues and not start:
        context.note("Subtitles have no date, so they have the time of this import; --start gives the recording's.")
    ids, before, shown_until = DerivedIds("subtitles"), list[tuple[str | None, str]](), 0.0
    for cue in _cues(file, is_vtt):
        if not isinstance(cue, _Cue):
            yield cue
            continue
        place, lines = Place(cue.line), cue.said(is_vtt)
        new = lines[_repeated(before, lines) :] if rolling and cue.start <= shown_until + 0.1 else lines
        before, shown_until = lines or before, cue.end
        if not all(map(decodable, cue.lines)):
            yield place, Broken(WRONG_ENCODING)
            continue
        if not new:
            yield place, Skipped("repeated caption" if lines else "no text")
        said: list[tuple[str | None, str]] = []
        for voice, group in itertools.groupby(new, key=lambda line: line[0]):
            texts = [line for _, line in group]
            said += _turns(texts, openers) if named and not voice else [(voice, "\n".join(texts))]
        for voice, text in said:
            record = Record(
                text,
                speaker=voice or _UNKNOWN,
                session=f"recording-{recording}",
                time=start and (start.astimezone(UTC) + timedelta(seconds=cue.start)).astimezone(start.tzinfo),
                source="subtitles",
                external_id=ids.next(recording, cue.start, voice, text),
                metadata={"start": cue.start, "end": cue.end, "file": PurePosixPath(file.name).name},
            )
            yield from ((place, piece) for piece in storable(record))


FORMAT = Format("subtitles", _recognises, _read)
