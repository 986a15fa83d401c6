"""Turns one segment of speech into records: recognises the words, tells who spoke, and writes to the outbox."""

import hashlib
from dataclasses import replace
from datetime import timedelta

from quoth import Record
from quoth.errors import invalid
from quoth_edge.audio import Floats
from quoth_edge.events import UNKNOWN, Utterance
from quoth_edge.models import Models
from quoth_edge.profile import Profile
from quoth_edge.recognition.recogniser import Word
from quoth_edge.recognition.skipped_speech import recover_skipped_speech
from quoth_edge.segmenter import Segment
from quoth_edge.speakers.identification import MIN_SECONDS_TO_LEARN, SpeakerIdentifier
from quoth_edge.speakers.speaker_activity import SpeakerActivity
from quoth_edge.speakers.turns import Talker, Turn, split_into_turns

RECORD_SOURCE = "voice"
"""The `source` of every record that the pipeline writes."""


class Transcriber:
    """Transcribes segments one after another, carrying over the language and the recently heard voices."""

    def __init__(self, models: Models, profile: Profile, language: str | None) -> None:
        """Check the language, which is a code such as "pt" or "pt_BR". With None or "auto" it is detected."""
        self._models = models
        self._profile = profile
        self._language = _parse_language(language)
        if self._language and self._language not in models.languages:
            raise invalid(f"the model has no language {language!r}; it has {', '.join(models.languages)}")
        self._likely_language: str | None = None  # The last that was detected clearly.
        self._identifier = SpeakerIdentifier(models.segmentation)

    def transcribe(self, segment: Segment) -> list[Utterance]:
        """Write a record to the outbox for each turn in the segment, and return the turns as utterances."""
        models = self._models
        transcript = models.recogniser.recognise(segment.samples, self._language, self._likely_language)
        if not transcript.words:
            return []
        if transcript.sure_of_language:
            self._likely_language = transcript.language

        def recognise_part(samples: Floats) -> list[Word]:
            return models.recogniser.recognise(samples, self._language, transcript.language).words

        activity = SpeakerActivity(models.segmentation, segment.samples)
        words = recover_skipped_speech(
            transcript.words, segment.samples, activity.speech_seconds_between, recognise_part
        )
        turns = split_into_turns(segment.samples, words, activity, models.voice_encoder)

        utterances = {
            turn: _make_utterance(segment, index, turn, transcript.language) for index, turn in enumerate(turns)
        }
        self._identify_speakers(utterances, segment, activity)

        # Another device or model may have stored the same speech in other words. If so, its text stays.
        self._profile.writes.ingest(map(_make_record, utterances.values()), unless_taken=True)
        return list(utterances.values())

    def _identify_speakers(
        self, utterances: dict[Turn, Utterance], segment: Segment, activity: SpeakerActivity
    ) -> None:
        """Fill in each utterance's speaker, in place, and add its voiceprint to that voice."""
        voice_store = self._profile.voice_store
        turns_by_talker: dict[Talker, list[Turn]] = {}
        for turn in utterances:
            turns_by_talker.setdefault(turn.talker, []).append(turn)

        # Whoever says most goes first, so that a new voice starts from its best sample.
        for talker in sorted(turns_by_talker, key=lambda talker: -talker.voiceprint.seconds):
            voice_id = self._identifier.identify(
                talker.voiceprint,
                talker.speech(segment.samples),
                known_voices=voice_store.known_voices(),
                voices_in_segment=_compare_with_identified(talker, utterances, activity),
            )
            if not voice_id:
                continue

            for turn in turns_by_talker[talker]:
                utterance = replace(utterances[turn], speaker=voice_id)
                utterances[turn] = utterance
                if talker.voiceprint.seconds >= MIN_SECONDS_TO_LEARN:
                    voice_store.learn(voice_id, utterance.id, turn.voiceprint, utterance.time)


def _parse_language(language: str | None) -> str | None:
    """Return a language's code without its region, or None if the language is to be detected."""
    tag = (language or "").strip().lower().replace("_", "-")
    code = tag.partition("-")[0]
    return None if code in ("", "auto") else code


def _compare_with_identified(
    talker: Talker, utterances: dict[Turn, Utterance], activity: SpeakerActivity
) -> dict[str, float]:
    """Return, for each voice identified in the segment so far, the probability that the talker is that person."""
    probabilities = {}
    for turn, utterance in utterances.items():
        if utterance.speaker == UNKNOWN:
            continue
        probability = activity.same_speaker_probability(turn.talker.frames, talker.frames)
        if probability is not None:
            probabilities[utterance.speaker] = probability
    return probabilities


def _make_utterance(segment: Segment, turn_index: int, turn: Turn, language: str) -> Utterance:
    """Return a turn as an utterance whose speaker is still unknown."""
    # The same speech gets the same id, so nothing is repeated when a file is transcribed again, or when a segment on
    # disk is transcribed again after a crash.
    external_id = hashlib.sha256(f"{segment.id} {turn_index}".encode()).hexdigest()[:24]

    time = segment.time + timedelta(seconds=turn.start)
    time -= timedelta(microseconds=time.microsecond % 1000)  # Rounds down to the millisecond.
    return Utterance(
        id=external_id,
        text=turn.text,
        speaker=UNKNOWN,
        time=time,
        start=round(segment.start + turn.start, 2),
        end=round(segment.start + turn.end, 2),
        session=segment.session,
        language=language,
        confidence=round(turn.confidence, 2),
    )


def _make_record(utterance: Utterance) -> Record:
    return Record(
        utterance.text,
        speaker=utterance.speaker,
        role="user",
        session=utterance.session,
        time=utterance.time,
        source=RECORD_SOURCE,
        external_id=utterance.id,
        metadata={
            "language": utterance.language,
            "seconds": round(utterance.end - utterance.start, 2),
            "transcript_confidence": utterance.confidence,
        },
    )
