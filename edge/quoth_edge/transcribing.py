"""One segment of speech to records: recognise it, tell who spoke, and commit that to the outbox."""

import hashlib
from dataclasses import replace
from datetime import timedelta

from quoth import Record
from quoth.errors import invalid
from quoth_edge.events import UNKNOWN, Utterance
from quoth_edge.models import Models
from quoth_edge.profile import Profile
from quoth_edge.recognition import skipped
from quoth_edge.segmenting import Segment
from quoth_edge.speakers import turns
from quoth_edge.speakers.labelling import LEARNABLE, Labeller
from quoth_edge.speakers.tracks import Tracks

SOURCE = "voice"


class Transcriber:
    def __init__(self, models: Models, profile: Profile, language: str | None) -> None:
        self._models, self._profile = models, profile
        code = (language or "").strip().lower().replace("_", "-").partition("-")[0]
        self._language = None if code in ("", "auto") else code
        if self._language and self._language not in models.languages:
            raise invalid(f"the model has no language {language!r}; it has {', '.join(models.languages)}")
        self._likely: str | None = None
        self._labeller = Labeller(models.segmentation)

    def transcribe(self, segment: Segment) -> list[Utterance]:
        models, voices = self._models, self._profile.prints
        transcript = models.recogniser.recognise(segment.samples, self._language, self._likely)
        if not transcript.words:
            return []
        if transcript.sure_of_language:
            self._likely = transcript.language
        heard = Tracks(models.segmentation, segment.samples)
        words = skipped.mended(
            transcript.words,
            segment.samples,
            heard.seconds_between,
            lambda part: models.recogniser.recognise(part, self._language, transcript.language).words,
        )
        found = turns.split(segment.samples, words, heard, models.voice_encoder)
        utterances = {turn: _unlabelled(segment, n, turn, transcript.language) for n, turn in enumerate(found)}
        # Whoever says most goes first, so that a new voice starts from its best sample.
        for talker in sorted(dict.fromkeys(turn.talker for turn in found), key=lambda one: -one.print.seconds):
            present = {
                utterance.speaker: same
                for turn, utterance in utterances.items()
                if utterance.speaker != UNKNOWN and (same := heard.same(turn.talker.frames, talker.frames)) is not None
            }
            if voice := self._labeller.label(talker.print, talker.speech(segment.samples), voices.known(), present):
                for turn in (turn for turn in found if turn.talker is talker):
                    utterance = utterances[turn] = replace(utterances[turn], speaker=voice)
                    if talker.print.seconds >= LEARNABLE:
                        voices.learn(voice, utterance.id, turn.print, utterance.time)
        # Another machine or model may have stored the same speech in other words.
        self._profile.writes.ingest(map(_record, utterances.values()), unless_taken=True)
        return list(utterances.values())


def _unlabelled(segment: Segment, number: int, turn: turns.Turn, language: str) -> Utterance:
    start, end = round(segment.start + turn.start, 2), round(segment.start + turn.end, 2)
    # The same speech gets the same id, so hearing a file again, or a held segment after a crash, repeats nothing.
    identity = hashlib.sha256(f"{segment.id} {number}".encode()).hexdigest()[:24]
    time = segment.time + timedelta(seconds=turn.start)
    time -= timedelta(microseconds=time.microsecond % 1000)
    return Utterance(identity, turn.text, UNKNOWN, time, start, end, segment.session, language)


def _record(utterance: Utterance) -> Record:
    return Record(
        utterance.text,
        speaker=utterance.speaker,
        role="user",
        session=utterance.session,
        time=utterance.time,
        source=SOURCE,
        external_id=utterance.id,
        metadata={"language": utterance.language, "seconds": round(utterance.end - utterance.start, 2)},
    )
