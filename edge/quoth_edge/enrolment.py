"""Teaching a profile its owner's voice."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

import numpy as np

from quoth.errors import invalid
from quoth_edge import audio
from quoth_edge.audio import Chunk, Floats, Source
from quoth_edge.events import Gap, Level
from quoth_edge.microphone import MicrophoneLost
from quoth_edge.models import Models
from quoth_edge.pipeline import level
from quoth_edge.profile import Profile, check_name
from quoth_edge.segmenting import Segmenter
from quoth_edge.speakers import tracks, turns, voiceprints
from quoth_edge.speakers.labelling import new_id
from quoth_edge.voices import Voice

_FEWEST_SECONDS = 3
_PATIENCE_SECONDS = 45
# More than one of the pieces that are compared. On LibriSpeech it refused 0 of 24 lone readings and 15 of 15 pairs.
_SECOND_VOICE_SECONDS = 2.5
_SAME_VOICE = 2.0  # Far above the bar for one utterance, since this names all that the voice ever said.


def enrol(
    models: Models,
    profile: Profile,
    source: Source,
    name: str | None = None,
    seconds: float = 10,
    on_level: Callable[[Level], object] | None = None,
) -> Voice:
    """Listen to one person for that many seconds of speech, and make their voice the owner's. No text is kept."""
    name = check_name(name)
    heard = np.concatenate([np.zeros(0, np.float32), *_speech(models, source, seconds, on_level)])
    if audio.seconds(heard) < min(seconds, _FEWEST_SECONDS):
        cause = f"heard only {audio.seconds(heard):.0f} seconds of speech"
        raise invalid(f"{cause}; enrolling needs about {seconds:.0f} seconds of one person talking")
    talkers = turns.talkers_in(heard, tracks.Tracks(models.segmentation, heard), models.voice_encoder)
    if sum(talker.print.seconds >= _SECOND_VOICE_SECONDS for talker in talkers) > 1:
        raise invalid("heard more than one voice; enrolling needs one person talking, with nobody else")
    voiceprint = voiceprints.take(models.voice_encoder, heard)
    scores = {
        voice: voiceprints.evidence(voiceprint, known.print)
        for voice, known in profile.prints.known().items()
        if not name or profile.label(voice) in (name, known.person)  # Someone else's name is never taken over.
    }
    voice = max((voice for voice in scores if scores[voice] >= _SAME_VOICE), key=scores.__getitem__, default=new_id())
    profile.prints.learn(voice, uuid.uuid4().hex, voiceprint, datetime.now(UTC), enrolled=True)
    if name:
        profile.rename(voice, name)
    profile.set_owner(voice)
    return next(known for known in profile.voices() if known.owner)


def _speech(
    models: Models, source: Source, wanted: float, on_level: Callable[[Level], object] | None
) -> Iterator[Floats]:
    segmenter, segments, talked = Segmenter(models.detector, source.key), [], 0.0
    with contextlib.closing(source.chunks()) as chunks:
        for item in chunks:
            if isinstance(item, Gap) and source.live:
                raise MicrophoneLost(item.reason)
            if not isinstance(item, Chunk):
                continue
            segments += segmenter.push(item)
            talked += audio.seconds(item.samples) * segmenter.speaking
            if on_level:
                on_level(level(item, segmenter))
            if talked >= wanted or (source.live and segmenter.position > wanted + _PATIENCE_SECONDS):
                break
    for segment in (*segments, *segmenter.flush()):
        yield tracks.audio(segment.samples, tracks.Tracks(models.segmentation, segment.samples).speech)
