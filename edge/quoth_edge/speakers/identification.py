"""Decides whether a talker is a known voice, a new one, or impossible to tell."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from quoth_edge.audio import Floats
from quoth_edge.onnx_runtime import OnnxModel
from quoth_edge.speakers import voiceprints
from quoth_edge.speakers.speaker_activity import COMPARISON_SAMPLES, compare_speech, probability_to_evidence
from quoth_edge.speakers.voiceprints import Voiceprint

MIN_SECONDS_TO_IDENTIFY = 0.8
"""With less speech than this, a talker is not matched to any voice."""
MIN_SECONDS_TO_LEARN = 1.5
"""With less speech than this, no voice is created and no voiceprint is updated."""

# A talker is a known voice from the first of these, and a new voice below the second. Between them it is unclear.
_MATCH_EVIDENCE = 0.5
_NEW_VOICE_EVIDENCE = -1.0
_MIN_LEAD = 0.5  # How far the best match must be ahead of the next likeliest person.

# Two voices that are as alike as this are one person, who was once taken for a stranger.
_DUPLICATE_EVIDENCE = 4.0

# Speech from two moments also differs in its room and its noise, which the segmentation model can take for another
# speaker. So its evidence about an earlier segment has a floor, and can overrule only a middling likeness, such as
# that of two people on one telephone line.
_RECENT_SPEECH_EVIDENCE_FLOOR = -3.3
# Below this voiceprint evidence, the most that the segmentation model can add would not change the outcome.
_WORTH_COMPARING_EVIDENCE = -2.5

_MAX_VOICES_COMPARED = 3
_MAX_RECENT_VOICES = 16


@dataclass(frozen=True, slots=True)
class KnownVoice:
    """A stored voice, as a candidate for who is speaking."""

    voiceprint: Voiceprint
    person_id: str
    """The id of the voice that this one is merged into, or its own."""
    named: bool
    """Whether that person has a name, or is the owner."""


def new_voice_id() -> str:
    """Return a random id, such as "voice-3f2a9c"."""
    return f"voice-{secrets.token_hex(3)}"


class SpeakerIdentifier:
    """Matches talkers to voices.

    It keeps a few seconds of each recently heard voice, in memory only, to compare new speech with.
    """

    def __init__(self, segmentation_model: OnnxModel) -> None:
        self._segmentation_model = segmentation_model
        self._recent_speech: dict[str, Floats] = {}  # By voice id, with the most recently heard last.

    def identify(
        self,
        voiceprint: Voiceprint,
        speech: Floats,
        known_voices: Mapping[str, KnownVoice],
        voices_in_segment: Mapping[str, float],
    ) -> str | None:
        """Return a known voice's id, a new id, or None if the speech is too short or unclear to judge.

        `voices_in_segment` has the voices of the segment's other talkers, each with the probability that this talker
        is the same person.
        """
        if voiceprint.seconds < MIN_SECONDS_TO_IDENTIFY:
            return None
        can_learn = voiceprint.seconds >= MIN_SECONDS_TO_LEARN

        self._drop_forgotten_voices(known_voices)
        scores = self._score_voices(voiceprint, speech, known_voices, voices_in_segment)
        best_id = max(scores, key=scores.__getitem__, default=None)
        if best_id is None or scores[best_id] < _NEW_VOICE_EVIDENCE:
            voice_id = new_voice_id() if can_learn else None
        else:
            voice_id = _confirm_match(best_id, scores, known_voices)

        if voice_id is not None and can_learn:
            self._remember_speech(voice_id, speech)
        return voice_id

    def _score_voices(
        self,
        voiceprint: Voiceprint,
        speech: Floats,
        known_voices: Mapping[str, KnownVoice],
        voices_in_segment: Mapping[str, float],
    ) -> dict[str, float]:
        """Return the evidence for each known voice. The likeliest few also get the segmentation model's."""
        scores = {
            voice_id: voiceprints.same_speaker_evidence(voiceprint, voice.voiceprint)
            for voice_id, voice in known_voices.items()
        }

        for voice_id in sorted(scores, key=scores.__getitem__, reverse=True)[:_MAX_VOICES_COMPARED]:
            if voice_id in voices_in_segment:
                scores[voice_id] += probability_to_evidence(voices_in_segment[voice_id])
            elif voice_id in self._recent_speech and scores[voice_id] > _WORTH_COMPARING_EVIDENCE:
                probability = compare_speech(self._segmentation_model, self._recent_speech[voice_id], speech)
                scores[voice_id] += max(_RECENT_SPEECH_EVIDENCE_FLOOR, probability_to_evidence(probability))
        return scores

    def _drop_forgotten_voices(self, known_voices: Mapping[str, KnownVoice]) -> None:
        self._recent_speech = {
            voice_id: speech for voice_id, speech in self._recent_speech.items() if voice_id in known_voices
        }

    def _remember_speech(self, voice_id: str, speech: Floats) -> None:
        """Keep the end of this speech as the voice's sample, unless its earlier sample is longer."""
        sample = self._recent_speech.pop(voice_id, None)
        if sample is None or len(speech) >= len(sample):
            sample = speech[-COMPARISON_SAMPLES:].copy()
        self._recent_speech[voice_id] = sample

        if len(self._recent_speech) > _MAX_RECENT_VOICES:
            least_recent_id = next(iter(self._recent_speech))
            del self._recent_speech[least_recent_id]


def _confirm_match(best_id: str, scores: Mapping[str, float], known_voices: Mapping[str, KnownVoice]) -> str | None:
    """Return the id to use for the best-scoring voice, or None if its score is weak or another person's is close.

    Of several voices that are duplicates of one person, a named one is preferred, and then the one with most speech.
    """
    best_voice = known_voices[best_id]
    duplicate_ids = [voice_id for voice_id, voice in known_voices.items() if _are_duplicates(voice, best_voice)]

    required_score = _MATCH_EVIDENCE
    for voice_id, score in scores.items():
        is_rival = known_voices[voice_id].person_id != best_voice.person_id and voice_id not in duplicate_ids
        if is_rival:
            required_score = max(required_score, score + _MIN_LEAD)
    if scores[best_id] < required_score:
        return None

    def preference(voice_id: str) -> tuple[bool, float]:
        voice = known_voices[voice_id]
        return voice.named, voice.voiceprint.seconds

    return max([best_id, *duplicate_ids], key=preference)


def _are_duplicates(first: KnownVoice, second: KnownVoice) -> bool:
    """Return whether two voices sound like one person, though the user has neither merged them nor named both."""
    if first.person_id == second.person_id or (first.named and second.named):
        return False
    return voiceprints.same_speaker_evidence(first.voiceprint, second.voiceprint) >= _DUPLICATE_EVIDENCE
