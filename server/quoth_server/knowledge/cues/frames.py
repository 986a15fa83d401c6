"""Find the words that say how other words are meant, such as "let's role-play" and "sorry, I meant mango"."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from quoth_server.classifiers.fact_classifiers import FRAMES, load_fact_classifiers
from quoth_server.domain.claims import Frame
from quoth_server.index.chunker import Span
from quoth_server.index.frame_index import Exchange
from quoth_server.knowledge.cues import scopes
from quoth_server.knowledge.cues.matters import Matter
from quoth_server.knowledge.cues.passage import Candidate, Judges, Passage

MAX_FRAME_CHARACTERS = 300

MIN_PROMISE = 0.1
_SURE = 0.8
_SURE_WITHOUT_PLAY_WORD = 0.55
_PLAY_WORD = re.compile(
    r"""
    \b (?: role | play | pretend | imagin | suppos | believe | character | scen | game | rp\b | adventure
         | practi[cs] | improv\b | persona | invent | experiment | everything
         | you (?:['’]re|[ ]are|[ ]be) [ ] (?:an?|the|my) \b )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_OPENING_RETRACTION = re.compile(
    r"(?=[^,]*\b(?:no|nah|wrong|scratch|joking|kidding)\b)[^, ]+ [^,]{3,30}(?=, )", re.IGNORECASE
)
"""A short first clause such as "scratch that", which would be lost among the reasons that follow it."""
OMISSION = re.compile(
    r"""
    \b (?: should(?:['’]ve|[ ]have|[ ]of) | meant[ ]to | forgot[ ]to ) [ ]
       (?: (?: mention | ask | add | attach | send | check | thank | reply | t[eo]l[ld] | warn ) \w*
         | sa(?:y|id) (?: [ ] (?: that | this | it | so | earlier | before | sooner | first ) )* \W* $ )
    | \b forgot [ ] (?: the | my | your | about ) \b | n['’o]t [ ] (?:\w+[ ])? clear \b
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""An apology for what was left out, late or unclear. It is worded like a correction, and takes nothing back."""
MIN_CHANCE = {
    Frame.OPENS_PLAY: 0.3,
    Frame.CLOSES_PLAY: 0.3,
    Frame.ANNOUNCES: 0.25,
    Frame.DISOWNS: 0.2,
    Frame.CORRECTS: 0.12,
}


class FoundFrame(NamedTuple):
    """Words that frame other turns."""

    frame: Frame | Exchange
    span: Span
    confidence: float
    matters: tuple[Matter, ...] = ()


class Framing(NamedTuple):
    """What the frames of one record do."""

    of_other_turns: list[FoundFrame]
    """Each kind of frame is here at most once."""
    unmeant: list[Span]
    """The parts of the record itself that they cover."""

    def covers(self, position: int) -> bool:
        """Return whether the words at an offset of the record are not meant."""
        return any(start <= position < end for start, end in self.unmeant)

    def accounts_for(self, span: Span) -> bool:
        """Return whether words that look like a change are not meant, or plainly end only a role-play."""
        closings = (found for found in self.of_other_turns if found.frame is Frame.CLOSES_PLAY)
        is_closing = any(found.span[0] == span[0] and found.confidence >= _SURE for found in closings)
        return is_closing or self.covers(span[0])


def frame_candidates(passage: Passage, *, is_own: bool) -> list[Candidate]:
    """Return the words that may be a frame: the whole text, and of a person's also some of its sentences."""
    sentences = passage.sentences
    if not sentences:
        return []
    at_ends = (sentences[0], sentences[-1])
    spans = [span for span in sentences if span in at_ends or _may_correct(passage, span)] if is_own else []
    spans.append((sentences[0][0], sentences[-1][1]))

    candidates = []
    for start, end in dict.fromkeys(spans):
        if end - start <= MAX_FRAME_CHARACTERS:
            words = passage.text[start:end]
            candidates.append(Candidate((start, end), words, passage.wording_of(words)))
    if is_own and (opening := _OPENING_RETRACTION.match(passage.sentence_texts[0])):
        candidates.append(Candidate(sentences[0], opening[0], passage.wording_of(opening[0])))
    return passage.promising(candidates, load_fact_classifiers().plain.frame, MIN_PROMISE)


def _may_correct(passage: Passage, sentence: Span) -> bool:
    """Return whether a sentence in the middle of a short text has a word such as "sorry" or "wait"."""
    is_short = len(passage.text) <= MAX_FRAME_CHARACTERS
    return is_short and "corrects" in scopes.cue_classes_in(passage.text[slice(*sentence)])


def find_frames(passage: Passage, candidates: Sequence[Candidate], judges: Judges, *, is_own: bool) -> Framing:
    """Return what those of some candidates that are frames do to their own record and to others."""
    if not candidates:
        return Framing([], [])
    of_other_turns: dict[Frame, FoundFrame] = {}
    unmeant: list[Span] = []
    spent: set[Frame] = set()  # The kinds that have found what they are about within the record.
    chances = judges.chances(judges.classifiers.frame, candidates).tolist()
    chance_of_closing = max(row[1 + FRAMES.index(Frame.CLOSES_PLAY)] for row in chances)
    for candidate, (_, *frame_chances) in zip(candidates, chances, strict=True):
        for frame, chance in zip(FRAMES, frame_chances, strict=True):
            if frame in spent or chance < _min_chance(frame, candidate.text, is_own=is_own):
                continue
            if frame is Frame.OPENS_PLAY and chance < chance_of_closing:  # Both have words such as "role-play".
                continue
            if covered := _covered_within(passage, frame, candidate.span):
                unmeant.append(covered)
                spent.add(frame)
            if not covered or frame is Frame.OPENS_PLAY:
                of_other_turns.setdefault(frame, FoundFrame(frame, candidate.span, chance))
    return Framing(list(of_other_turns.values()), unmeant)


def _min_chance(frame: Frame, words: str, *, is_own: bool) -> float:
    """Return how sure it must be that some words are a frame. An assistant's can take nothing back."""
    if not is_own and frame in (Frame.DISOWNS, Frame.CORRECTS):
        return math.inf
    if frame in (Frame.DISOWNS, Frame.CORRECTS) and OMISSION.search(words):
        return _SURE if frame is Frame.DISOWNS else math.inf  # It may be "I meant to send that to Bo."
    if not is_own and frame is Frame.CLOSES_PLAY:  # In its part, it says things such as "How can I help?".
        return _SURE
    if frame is Frame.OPENS_PLAY and not _PLAY_WORD.search(words):
        return _SURE_WITHOUT_PLAY_WORD  # A wrong guess would cost the facts of a whole session.
    return MIN_CHANCE[frame]


def _covered_within(passage: Passage, frame: Frame, span: Span) -> Span | None:
    """Return the part of its own record that a frame covers, if any."""
    start, end = span
    number = passage.sentence_number_at(start)
    if frame is Frame.OPENS_PLAY:
        return start, len(passage.text)
    if frame is Frame.ANNOUNCES and end < passage.sentences[-1][1]:
        return end, len(passage.text)
    if frame is Frame.DISOWNS and number:
        return 0, start
    if frame is Frame.CORRECTS and number:
        return passage.sentences[number - 1]
    return None
