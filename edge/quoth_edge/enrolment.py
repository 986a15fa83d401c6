"""Enrolment: learning the voice of a profile's owner from a few seconds of their speech."""

import contextlib
import uuid
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from quoth.errors import invalid
from quoth_edge.audio import Chunk, Floats, Source, duration
from quoth_edge.events import Gap, Level
from quoth_edge.microphone import MicrophoneLost
from quoth_edge.models import Models
from quoth_edge.pipeline import measure_level
from quoth_edge.profile import Profile, normalise_name
from quoth_edge.segmenter import Segment, Segmenter
from quoth_edge.speakers import voiceprints
from quoth_edge.speakers.identification import new_voice_id
from quoth_edge.speakers.speaker_activity import SpeakerActivity, select_frames
from quoth_edge.speakers.turns import find_talkers
from quoth_edge.speakers.voiceprints import Voiceprint
from quoth_edge.voice_store import Voice

_MIN_SPEECH_SECONDS = 3
_EXTRA_WAIT_SECONDS = 45  # How much longer than the speech that is wanted to listen to a microphone, at most.

# How much a second person must say to spoil an enrolment. It is more than one of the pieces that `find_talkers`
# compares. On LibriSpeech it refused 0 of 24 lone readings and 15 of 15 pairs.
_SECOND_VOICE_SECONDS = 2.5

# The evidence needed to take the owner for a voice that the profile already knows. It is far above what one utterance
# needs, since a match puts the owner's name on everything that the voice ever said.
_SAME_VOICE_EVIDENCE = 2.0


def enrol(
    models: Models,
    profile: Profile,
    source: Source,
    name: str | None = None,
    seconds: float = 10,
    on_level: Callable[[Level], object] | None = None,
) -> Voice:
    """Listen to one person for that many seconds of speech, and make their voice the owner's. No text is kept."""
    name = normalise_name(name)

    segments = _record_segments(models, source, seconds, on_level)
    speech = _join_speech(models, segments)
    if duration(speech) < min(seconds, _MIN_SPEECH_SECONDS):
        cause = f"heard only {duration(speech):.0f} seconds of speech"
        raise invalid(f"{cause}; enrolling needs about {seconds:.0f} seconds of one person talking")

    talkers = find_talkers(speech, SpeakerActivity(models.segmentation, speech), models.voice_encoder)
    if sum(talker.voiceprint.seconds >= _SECOND_VOICE_SECONDS for talker in talkers) > 1:
        raise invalid("heard more than one voice; enrolling needs one person talking, with nobody else")

    voiceprint = voiceprints.compute(models.voice_encoder, speech)
    voice_id = _find_matching_voice(profile, voiceprint, name) or new_voice_id()
    profile.voice_store.learn(voice_id, uuid.uuid4().hex, voiceprint, datetime.now(UTC), enrolled=True)
    if name:
        profile.rename(voice_id, name)
    profile.set_owner(voice_id)
    return next(voice for voice in profile.voices() if voice.owner)


def _record_segments(
    models: Models, source: Source, wanted_seconds: float, on_level: Callable[[Level], object] | None
) -> list[Segment]:
    """Read from the source until it has given enough speech, has ended, or has been waited for too long."""
    segmenter = Segmenter(models.detector, source.key)
    segments = []
    speech_seconds = 0.0

    with contextlib.closing(source.chunks()) as chunks:
        for item in chunks:
            if isinstance(item, Gap) and source.live:
                raise MicrophoneLost(item.reason)
            if not isinstance(item, Chunk):
                continue

            segments += segmenter.push(item)
            if segmenter.speaking:
                speech_seconds += duration(item.samples)
            if on_level:
                on_level(measure_level(item, segmenter))

            timed_out = source.live and segmenter.position > wanted_seconds + _EXTRA_WAIT_SECONDS
            if speech_seconds >= wanted_seconds or timed_out:
                break

    return segments + segmenter.flush()


def _join_speech(models: Models, segments: list[Segment]) -> Floats:
    """Return the segments' audio as one piece, without the pauses."""
    pieces = [np.zeros(0, np.float32)]
    for segment in segments:
        activity = SpeakerActivity(models.segmentation, segment.samples)
        pieces.append(select_frames(segment.samples, activity.speech_frames))
    return np.concatenate(pieces)


def _find_matching_voice(profile: Profile, voiceprint: Voiceprint, name: str | None) -> str | None:
    """Return the id of the known voice that is clearly the same person, if there is one."""
    matches = {}
    for voice_id, known_voice in profile.voice_store.known_voices().items():
        if name and profile.label(voice_id) not in (name, known_voice.person_id):
            continue  # A voice that has someone else's name is never taken over.
        evidence = voiceprints.same_speaker_evidence(voiceprint, known_voice.voiceprint)
        if evidence >= _SAME_VOICE_EVIDENCE:
            matches[voice_id] = evidence
    return max(matches, key=matches.__getitem__, default=None)
