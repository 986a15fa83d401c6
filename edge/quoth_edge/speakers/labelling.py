"""Deciding which known voice a talker is, if any."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from quoth_edge.audio import Floats
from quoth_edge.runtime import Graph
from quoth_edge.speakers import tracks, voiceprints
from quoth_edge.speakers.voiceprints import Print

# Seconds of speech. With less than the first nobody is named, and with less than the second no voice is learned.
JUDGEABLE, LEARNABLE = 0.8, 1.5

_SURE, _SURE_OF_NEW = 0.5, -1.0  # Evidence between these is unclear.
_LEAD = 0.5  # Over the next likeliest person.
# Speech from two moments differs also in its room and its noise, which the segmentation model can take for another
# speaker. So here it may overrule only a middling likeness, such as that of two people on one telephone line.
_MOST_AGAINST = -3.3
_TWINS = 4.0  # Two voices as alike as this are one person who was once taken for a stranger.
_WORTH_COMPARING = -2.5  # Below this, the most that `tracks.evidence` can add would not change the outcome.
_MOST_COMPARED, _MOST_RECENT = 3, 16


@dataclass(frozen=True, slots=True)
class Known:
    print: Print
    person: str
    """The voice that it is merged into, or itself."""
    named: bool
    """Whether that one has a name, or is the owner."""


def new_id() -> str:
    return f"voice-{secrets.token_hex(3)}"


class Labeller:
    """It keeps a few seconds of each voice that it has lately heard, in memory only, to compare new speech with."""

    def __init__(self, segmentation: Graph) -> None:
        self._segmentation = segmentation
        self._recent: dict[str, Floats] = {}

    def label(
        self, voiceprint: Print, speech: Floats, known: Mapping[str, Known], present: Mapping[str, float]
    ) -> str | None:
        """A known voice's id, a new one, or None if it is too short or unclear to judge.

        `present` has the voices of the segment's other talkers, each with the probability that this is the same person.
        """
        if voiceprint.seconds < JUDGEABLE:
            return None
        self._recent = {voice: heard for voice, heard in self._recent.items() if voice in known}
        scores = {voice: voiceprints.evidence(voiceprint, other.print) for voice, other in known.items()}
        for voice in sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_COMPARED]:
            if voice in present:
                scores[voice] += tracks.evidence(present[voice])
            elif voice in self._recent and scores[voice] > _WORTH_COMPARING:
                same = tracks.compare(self._segmentation, self._recent[voice], speech)
                scores[voice] += max(_MOST_AGAINST, tracks.evidence(same))
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] < _SURE_OF_NEW:
            return self._heard(new_id(), speech) if voiceprint.seconds >= LEARNABLE else None
        twins = [voice for voice, other in known.items() if _are_twins(other, known[best])]
        rivals = [s for voice, s in scores.items() if known[voice].person != known[best].person and voice not in twins]
        if scores[best] < max([_SURE, *(score + _LEAD for score in rivals)]):
            return None
        best = max([best, *twins], key=lambda voice: (known[voice].named, known[voice].print.seconds))
        return self._heard(best, speech) if voiceprint.seconds >= LEARNABLE else best

    def _heard(self, voice: str, speech: Floats) -> str:
        earlier = self._recent.pop(voice, speech[:0])
        self._recent[voice] = speech[-tracks.SAMPLE :].copy() if len(speech) >= len(earlier) else earlier
        if len(self._recent) > _MOST_RECENT:
            del self._recent[next(iter(self._recent))]
        return voice


def _are_twins(a: Known, b: Known) -> bool:
    """Never two that the user has merged or has told apart by name."""
    return a.person != b.person and not (a.named and b.named) and voiceprints.evidence(a.print, b.print) >= _TWINS
