"""Splits a segment's words into turns, and works out which turns are by the same person.

The segment is first cut into pieces wherever the speaker might have changed. Pieces that sound like one person are
then joined into talkers, and each run of one talker's pieces is a turn.
"""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from quoth_edge.audio import RATE, Floats, duration
from quoth_edge.onnx_runtime import OnnxModel
from quoth_edge.recognition.recogniser import Word
from quoth_edge.speakers import voiceprints
from quoth_edge.speakers.speaker_activity import (
    FRAME_STEP,
    FrameIndexes,
    SpeakerActivity,
    probability_to_evidence,
    select_frames,
)
from quoth_edge.speakers.voiceprints import Voiceprint

_SENTENCE_ENDS = tuple(".?!…。？！؟।")
_CLAUSE_ENDS = tuple(",;:，、،")
_CLOSING_MARKS = "\"'”’)」"

# The place before a word is scored by the segmentation model's probability of a new speaker there, plus the largest
# of these bonuses that applies. Words are timed only to a tenth of a second or two, so the model scores neighbouring
# places alike, and punctuation decides among them.
_SENTENCE_END_BONUS = 0.55
_PAUSE_BONUS = 0.5
_CLAUSE_END_BONUS = 0.15
_MIN_CUT_SCORE = 0.5

_CONTEXT_FRAMES = 36  # The speech on each side of a place that the model compares: 0.6 s.
_PAUSE_FRAMES = 24  # 0.4 s.
_EVEN_PIECE_FRAMES = 90  # 1.5 s.

# Evidence for joining two pieces that are neighbours, and against joining two that are not. Most sentences are
# followed by the same speaker.
_NEIGHBOUR_EVIDENCE = 0.5

_TURN_MARGIN_SECONDS = 0.25  # Kept around a turn's speech, where the turns beside it leave room.


@dataclass(eq=False, slots=True)
class Talker:
    """One person within a segment."""

    frames: FrameIndexes
    """The frames in which they speak."""
    voiceprint: Voiceprint
    piece_indexes: list[int] = field(default_factory=list)
    """Which of the segment's pieces are theirs."""

    def speech(self, samples: Floats) -> Floats:
        """Return this talker's part of the segment's audio."""
        return select_frames(samples, self.frames)


@dataclass(frozen=True, eq=False, slots=True)
class Turn:
    """What one talker said before another spoke. Its times are in seconds from the start of the segment."""

    text: str
    start: float
    end: float
    talker: Talker
    voiceprint: Voiceprint
    """The voiceprint of this turn alone."""
    confidence: float
    """The mean probability of its words."""


class _Piece(NamedTuple):
    """The part of a segment between two places where the speaker might have changed."""

    words: Sequence[Word]
    start: float
    end: float
    frames: FrameIndexes
    voiceprint: Voiceprint


class _Cut(NamedTuple):
    """A place, just before a word, where the speaker might have changed."""

    score: float
    speech_position: int
    """How many frames of speech come before it."""
    word_index: int
    ends_sentence: bool


def split_into_turns(
    samples: Floats, words: Sequence[Word], activity: SpeakerActivity, encoder: OnnxModel
) -> list[Turn]:
    """Return a segment's turns, in order. Turns by the same person share one `Talker`."""
    pieces = _cut_into_pieces(samples, words, activity, encoder)
    talkers = [Talker(piece.frames, piece.voiceprint, [index]) for index, piece in enumerate(pieces)]

    talker_by_piece = {}
    for talker in _join_talkers(talkers, activity):
        for index in talker.piece_indexes:
            talker_by_piece[index] = talker

    turns = []
    for talker, indexes in itertools.groupby(range(len(pieces)), key=talker_by_piece.__getitem__):
        turn = _make_turn([pieces[index] for index in indexes], talker)
        if turn.text:
            turns.append(turn)
    return turns


def find_talkers(speech: Floats, activity: SpeakerActivity, encoder: OnnxModel) -> list[Talker]:
    """Return the people in speech that has not been transcribed. With no words to cut at, it is cut evenly."""
    piece_count = max(1, len(activity.speech_frames) // _EVEN_PIECE_FRAMES)
    talkers = []
    for index, frames in enumerate(np.array_split(activity.speech_frames, piece_count)):
        voiceprint = voiceprints.compute(encoder, select_frames(speech, frames))
        talkers.append(Talker(frames, voiceprint, [index]))
    return _join_talkers(talkers, activity)


def _cut_into_pieces(
    samples: Floats, words: Sequence[Word], activity: SpeakerActivity, encoder: OnnxModel
) -> list[_Piece]:
    cut_indexes = _choose_cuts(_find_possible_cuts(words, activity))
    word_ranges = itertools.pairwise([0, *cut_indexes, len(words)])
    time_ranges = itertools.pairwise([0, *(words[index].start for index in cut_indexes), duration(samples)])

    pieces = []
    for (first_word, end_word), (start, end) in zip(word_ranges, time_ranges, strict=True):
        frames = activity.speech_frames_between(start, end)
        voiceprint = voiceprints.compute(encoder, select_frames(samples, frames))
        pieces.append(_Piece(words[first_word:end_word], start, end, frames=frames, voiceprint=voiceprint))
    return pieces


def _find_possible_cuts(words: Sequence[Word], activity: SpeakerActivity) -> list[_Cut]:
    """Return the places that end a sentence, have a pause, or where the model hears a new speaker."""
    speech_frames = activity.speech_frames
    cuts = []
    for word_index, (previous_word, word) in enumerate(itertools.pairwise(words), start=1):
        position = int(np.searchsorted(speech_frames, word.start * RATE / FRAME_STEP))
        if not 0 < position < len(speech_frames):
            continue

        frames_before = speech_frames[max(0, position - _CONTEXT_FRAMES) : position]
        frames_after = speech_frames[position : position + _CONTEXT_FRAMES]
        same_speaker = activity.same_speaker_probability(frames_before, frames_after)
        score = 0 if same_speaker is None else 1 - same_speaker

        previous_text = previous_word.text.rstrip(_CLOSING_MARKS)
        ends_sentence = previous_text.endswith(_SENTENCE_ENDS)
        if ends_sentence:
            score += _SENTENCE_END_BONUS
        elif _has_pause_near(speech_frames, position):
            score += _PAUSE_BONUS
        elif previous_text.endswith(_CLAUSE_ENDS):
            score += _CLAUSE_END_BONUS

        if score >= _MIN_CUT_SCORE:
            cuts.append(_Cut(score, position, word_index, ends_sentence))
    return cuts


def _has_pause_near(speech_frames: FrameIndexes, position: int) -> bool:
    """Return whether there is a pause among the four frames of speech on each side of this position."""
    first_frame = speech_frames[max(0, position - 4)]
    last_frame = speech_frames[min(position + 3, len(speech_frames) - 1)]
    span_without_pause = 7
    return bool(last_frame - first_frame > _PAUSE_FRAMES + span_without_pause)


def _choose_cuts(cuts: list[_Cut]) -> list[int]:
    """Keep the best cuts that are not too close together, and return their word indexes in order."""
    chosen: list[_Cut] = []
    for cut in sorted(cuts, reverse=True):
        min_distance = _CONTEXT_FRAMES // 2 if cut.ends_sentence else _CONTEXT_FRAMES
        if all(abs(cut.speech_position - other.speech_position) >= min_distance for other in chosen):
            chosen.append(cut)
    return sorted(cut.word_index for cut in chosen)


def _join_talkers(talkers: list[Talker], activity: SpeakerActivity) -> list[Talker]:
    """Join the likeliest pair of talkers, in place, until no pair is more likely than not to be one person."""

    def evidence(pair: tuple[Talker, Talker]) -> float:
        first, second = pair
        total = voiceprints.same_speaker_evidence(first.voiceprint, second.voiceprint)
        total += probability_to_evidence(activity.same_speaker_probability(first.frames, second.frames))
        if _are_neighbours(first, second):
            return total + _NEIGHBOUR_EVIDENCE
        return total - _NEIGHBOUR_EVIDENCE

    while len(talkers) > 1:
        first, second = max(itertools.combinations(talkers, 2), key=evidence)
        if evidence((first, second)) <= 0:
            break
        talkers.remove(second)
        first.frames = np.union1d(first.frames, second.frames)
        first.voiceprint = voiceprints.combine([first.voiceprint, second.voiceprint])
        first.piece_indexes += second.piece_indexes
    return talkers


def _are_neighbours(first: Talker, second: Talker) -> bool:
    """Return whether a piece of one talker's comes directly before or after a piece of the other's."""
    return any(index - 1 in second.piece_indexes or index + 1 in second.piece_indexes for index in first.piece_indexes)


def _make_turn(pieces: list[_Piece], talker: Talker) -> Turn:
    """Join a run of one talker's pieces into a turn, and trim the silence from its ends."""
    words = [word for piece in pieces for word in piece.words]
    text = "".join(word.text for word in words)

    start = pieces[0].start
    end = pieces[-1].end
    frames = np.concatenate([piece.frames for piece in pieces])
    if len(frames):
        start = max(start, frames[0] * FRAME_STEP / RATE - _TURN_MARGIN_SECONDS)
        end = min(end, frames[-1] * FRAME_STEP / RATE + _TURN_MARGIN_SECONDS)

    return Turn(
        text=" ".join(text.split()),
        start=float(start),
        end=float(end),
        talker=talker,
        voiceprint=voiceprints.combine(piece.voiceprint for piece in pieces),
        confidence=statistics.fmean(word.probability for word in words),
    )
