"""Splitting a segment's words into turns, and telling which turns are one person's."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quoth_edge.audio import RATE, Floats, seconds
from quoth_edge.recognition.recogniser import Word
from quoth_edge.runtime import Graph
from quoth_edge.speakers import tracks, voiceprints
from quoth_edge.speakers.tracks import STEP, Frames, Tracks
from quoth_edge.speakers.voiceprints import Print

_SENTENCE_ENDS, _CLAUSE_ENDS = tuple(".?!…。？！؟।"), tuple(",;:，、،")
_AROUND = 36  # Frames of speech on each side of a word's edge that are compared: 0.6 s.
_CHANGE = 0.5
_PAUSE_FRAMES = 24
_EVEN_PIECE = 90  # In frames: 1.5 s.
_MARGIN = 0.25  # Seconds kept around a turn's speech, where the next turn leaves room.


@dataclass(eq=False, slots=True)
class Talker:
    """One person within a segment."""

    frames: Frames
    print: Print
    pieces: list[int] = field(default_factory=list)

    def speech(self, samples: Floats) -> Floats:
        return tracks.audio(samples, self.frames)


@dataclass(frozen=True, eq=False, slots=True)
class Turn:
    text: str
    start: float
    """Seconds into the segment."""
    end: float
    talker: Talker
    print: Print
    """Of this turn alone."""


def split(samples: Floats, words: Sequence[Word], heard: Tracks, encoder: Graph) -> list[Turn]:
    """Cut wherever the speaker might have changed, then join the pieces that are one person's."""
    firsts = [0, *_possible_changes(words, heard)]
    edges = [0, *(words[first].start for first in firsts[1:]), seconds(samples)]
    spans = [heard.speech_between(*span) for span in itertools.pairwise(edges)]
    pieces = [voiceprints.take(encoder, tracks.audio(samples, frames)) for frames in spans]
    talkers = _joined([Talker(frames, pieces[n], [n]) for n, frames in enumerate(spans)], heard)
    talker_of = {piece: talker for talker in talkers for piece in talker.pieces}
    firsts.append(len(words))
    turns = []
    for talker, run in itertools.groupby(range(len(pieces)), talker_of.__getitem__):
        members = list(run)
        first, last = members[0], members[-1]
        text = " ".join("".join(word.text for word in words[firsts[first] : firsts[last + 1]]).split())
        frames = np.concatenate(spans[first : last + 1])
        start = max(edges[first], frames[0] * STEP / RATE - _MARGIN) if len(frames) else edges[first]
        end = min(edges[last + 1], frames[-1] * STEP / RATE + _MARGIN) if len(frames) else edges[last + 1]
        turns.append(Turn(text, float(start), float(end), talker, voiceprints.combine(pieces[first : last + 1])))
    return [turn for turn in turns if turn.text]


def talkers_in(speech: Floats, heard: Tracks, encoder: Graph) -> list[Talker]:
    """The people in speech that has no words to be cut at, and so is cut evenly."""
    spans = np.array_split(heard.speech, max(1, len(heard.speech) // _EVEN_PIECE))
    pieces = [
        Talker(frames, voiceprints.take(encoder, tracks.audio(speech, frames)), [n]) for n, frames in enumerate(spans)
    ]
    return _joined(pieces, heard)


def _possible_changes(words: Sequence[Word], heard: Tracks) -> list[int]:
    """Indexes of words that begin a sentence, follow a pause, or come where the model hears another speaker."""
    speech, candidates = heard.speech, []
    for n, (before, word) in enumerate(itertools.pairwise(words), 1):
        at = int(np.searchsorted(speech, word.start * RATE / STEP))
        if not 0 < at < len(speech):
            continue
        same = heard.same(speech[max(0, at - _AROUND) : at], speech[at : at + _AROUND])
        ending = before.text.rstrip("\"'”’)」")
        # Words are timed only to a tenth of a second or two, so punctuation decides among neighbours.
        punctuation = 0.55 if ending.endswith(_SENTENCE_ENDS) else 0.15 if ending.endswith(_CLAUSE_ENDS) else 0
        pause = 0.5 if speech[min(at + 3, len(speech) - 1)] - speech[max(0, at - 4)] > _PAUSE_FRAMES + 7 else 0
        score = (0 if same is None else 1 - same) + max(punctuation, pause)
        if score >= _CHANGE:
            candidates.append((score, at, n, ending.endswith(_SENTENCE_ENDS)))
    chosen: dict[int, int] = {}
    for _, at, n, sentence in sorted(candidates, reverse=True):
        if all(abs(at - other) >= (_AROUND // 2 if sentence else _AROUND) for other in chosen.values()):
            chosen[n] = at
    return sorted(chosen)


def _joined(talkers: list[Talker], heard: Tracks) -> list[Talker]:
    """Join the likeliest pair for as long as one is more likely than not."""

    def evidence(pair: tuple[Talker, Talker]) -> float:
        a, b = pair
        total = voiceprints.evidence(a.print, b.print) + tracks.evidence(heard.same(a.frames, b.frames))
        follows = any(abs(one - other) == 1 for one in a.pieces for other in b.pieces)
        return total + (0.5 if follows else -0.5)  # Most sentences are followed by the same speaker.

    while len(talkers) > 1:
        a, b = max(itertools.combinations(talkers, 2), key=evidence)
        if evidence((a, b)) <= 0:
            break
        talkers.remove(b)
        a.frames, a.print = np.union1d(a.frames, b.frames), voiceprints.combine([a.print, b.print])
        a.pieces += b.pieces
    return talkers
