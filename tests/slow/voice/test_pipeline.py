"""Tests the voice pipeline from sound to stored text, including failures, lost microphones and falling behind."""

import copy
import subprocess
import threading
from datetime import timedelta

import numpy as np
import pytest

from quoth import InvalidRequestError, Memory
from quoth_edge import pending_audio
from quoth_edge.audio import RATE, Chunk, duration
from quoth_edge.desktop.files import FileSource
from quoth_edge.events import Behind, Failure, Gap, Level, Utterance
from quoth_edge.microphone import LiveSource, MicrophoneLost
from quoth_edge.pipeline import Pipeline
from quoth_edge.profile import Profile
from quoth_edge.recognition.recogniser import Transcript, Word
from quoth_server.domain.transcripts import CONFIDENCE_KEY, MIN_CONFIDENCE
from support.harness import program
from support.relay import Relay
from support.samples import MONDAY, texts
from support.speech import Samples, say, silence, talk

SPARE_KEY = "ana: The spare key is in the blue tin behind the coffee machine."
TRAIN = "ben: My train leaves at half past nine on Friday morning."
ROSES = "ana: Please remember to cut the roses before the winter."
SPARE_KEY_TEXT = SPARE_KEY.removeprefix("ana: ")
ROSES_TEXT = ROSES.removeprefix("ana: ")


class HookedRecogniser:
    """The real recogniser, which first calls `before` with the call's number so that a test can fail or delay it."""

    def __init__(self, models, before):
        self._real = models.recogniser
        self._before = before
        self._calls = 0
        self.models = copy.copy(models)
        self.models.recogniser = self

    def recognise(self, *arguments):
        self._calls += 1
        self._before(self._calls)
        return self._real.recognise(*arguments)


class OneWordRecogniser:
    """A stand-in for Whisper that recognises everything as one word."""

    def __init__(self, models, word):
        self._word = word
        self.models = copy.copy(models)
        self.models.recogniser = self

    def recognise(self, samples, *_):
        return Transcript([Word(self._word, 0, duration(samples), probability=1)], "en")


def of_kind(events, kind):
    return [event for event in events if isinstance(event, kind)]


def test_speech_that_is_drowned_in_noise_is_marked_as_unsure(either, hear, profile):
    speech = talk("ana: I work at the harbour office, and I live in Lisbon.")
    (clear,) = hear(speech, either)
    (entry,) = [entry for entry in profile.outbox.pending() if entry.record]
    assert entry.record.metadata[CONFIDENCE_KEY] == clear.confidence > MIN_CONFIDENCE

    hiss = np.random.default_rng(0).normal(0, 3 * speech.std(), len(speech)).astype(np.float32)
    misheard = either.recogniser.recognise(speech + hiss, "en").words
    assert np.mean([word.probability for word in misheard]) < MIN_CONFIDENCE


def test_speech_is_recalled_with_its_speaker_and_only_text_is_sent(hear, profile, server, key, scope):
    first, second = hear(np.concatenate([silence(2), talk(SPARE_KEY, TRAIN)]))
    profile.rename(first.speaker, "Ana")
    queued = profile.outbox.pending()
    with Relay(server.address) as relay, Memory.connect(relay.address, key) as memory:
        profile.outbox.drain(memory)

    evidence = scope.recall("Where is the spare key?").evidence[0]
    assert (evidence.text, evidence.speaker, evidence.source) == (SPARE_KEY_TEXT, "Ana", "voice")
    assert abs(evidence.time - MONDAY - timedelta(seconds=2)) < timedelta(seconds=0.5)
    assert scope.recall("When does the train leave?").evidence[0].speaker == second.speaker != first.speaker
    assert all(entry.record.metadata.keys() == {"language", "seconds", "transcript_confidence"} for entry in queued[:2])
    # With its headers it is too little for one voiceprint more, or for a thirtieth of a second of audio.
    assert SPARE_KEY_TEXT.encode() in relay.sent
    assert len(relay.sent) < 2000
    assert profile.pending_audio.earliest_waiting() is None
    assert not profile.failures()


def test_an_utterance_is_in_the_outbox_before_it_is_announced_and_is_stored_once(models, profile, memory, scope):
    seen = []

    def on_event(event):
        if isinstance(event, Utterance):
            seen.append(event.id in [entry.subject for entry in profile.outbox.pending()])

    for _ in range(2):
        Pipeline(models, profile, on_event, "auto").run(Samples(talk(SPARE_KEY)), again=True)
        profile.outbox.drain(memory)
    assert seen == [True, True]
    assert texts(scope.records()) == [SPARE_KEY_TEXT]


def test_a_file_that_another_model_hears_again_here_or_elsewhere_adds_nothing(models, profile, memory, scope, tmp_path):
    skipped = []
    for word, device in (("One.", profile), ("Two.", profile), ("Three.", Profile(tmp_path / "other", "home"))):
        pipeline = Pipeline(OneWordRecogniser(models, word).models, device, lambda _: None)
        pipeline.run(Samples(talk(SPARE_KEY)))
        skipped.append(pipeline.skipped)
        device.outbox.drain(memory)
        assert device.outbox.rejected() == []
    assert skipped == [0, 1, 0]
    assert texts(scope.records()) == ["One."]


def test_a_file_that_is_stopped_keeps_no_half_segment(models, profile):
    def on_event(event):
        if isinstance(event, Level) and event.position > 2:
            pipeline.stop()

    pipeline = Pipeline(OneWordRecogniser(models, "Half.").models, profile, on_event)
    pipeline.run(Samples(talk(SPARE_KEY)))
    assert profile.outbox.pending() == []


def test_a_deleted_utterance_that_is_heard_again_teaches_no_voice(hear, models, profile):
    (utterance,) = hear(Samples(talk(SPARE_KEY)), OneWordRecogniser(models, "Secret.").models)
    assert profile.voices()
    profile.delete(external_ids=[utterance.id])
    hear(Samples(talk(SPARE_KEY)), OneWordRecogniser(models, "Secret.").models)
    assert profile.voices() == []


def test_a_sentence_that_whisper_skips_is_not_lost(hear, either):
    samples = talk("ana: I keep my passport in the top drawer of the desk.", TRAIN, pause=0.3)
    first, second = hear(samples, either, language="en")
    assert first.text.endswith("desk.")
    assert second.text.endswith("Friday morning.")
    assert first.speaker != second.speaker


def test_zeros_hiss_and_a_tone_give_no_text_but_thank_you_is_kept(hear, either):
    hiss = np.random.default_rng(0).normal(0, 0.05, 5 * RATE)
    tone = 0.3 * np.sin(np.arange(5 * RATE) * 2 * np.pi * 440 / RATE)
    samples = np.concatenate([silence(5), hiss, tone, silence(1), talk("ana: Thank you.")]).astype(np.float32)
    heard = [(utterance.text.lower().strip(".!"), round(utterance.start)) for utterance in hear(samples, either)]
    assert heard == [("thank you", 16)]


def test_a_failed_segment_shows_and_can_be_retried_while_the_others_go_through(hear, models, profile, events):
    def fail(call):
        if call == 2:
            raise RuntimeError("out of memory")

    first, third = hear(talk(SPARE_KEY, TRAIN, ROSES), HookedRecogniser(models, fail).models)
    assert (first.text, third.text) == (SPARE_KEY_TEXT, ROSES_TEXT)
    assert of_kind(events, Failure) == profile.failures()
    assert "out of memory" in profile.failures()[0].message

    assert profile.retry() == 1
    Pipeline(models, profile, events.append).catch_up()
    second = of_kind(events, Utterance)[-1]
    assert "train" in second.text
    assert first.time < second.time < third.time
    assert second.session == first.session
    assert not profile.failures()
    assert (profile.folder / "held.db").stat().st_size < 20_000


class ScriptedMicrophone:
    """A microphone with a clock of its own. A step is audio, or a number of seconds for which it is taken away."""

    def __init__(self, *steps, at_end):
        self._steps = list(steps)
        self._at_end = at_end
        self.now = MONDAY

    def open(self):
        if self._steps and isinstance(self._steps[0], int):
            self.now += timedelta(seconds=self._steps.pop(0))
            raise MicrophoneLost("it is busy")

    def read(self):
        if not self._steps:
            self._at_end()
            self._steps.append(silence(0.1))
        if isinstance(self._steps[0], int):
            raise MicrophoneLost("a call took the microphone")
        block, self._steps[0] = np.split(self._steps[0], [1600])
        if not len(self._steps[0]):
            del self._steps[0]
        self.now += timedelta(seconds=duration(block))
        return block

    def close(self):
        pass


@pytest.mark.parametrize(("away", "sessions"), [(40, 1), (600, 2)])
def test_capture_resumes_when_the_microphone_comes_back_and_the_gap_shows(models, profile, events, away, sessions):
    pipeline = Pipeline(models, profile, events.append, "en")
    first_speech = say(*SPARE_KEY.split(": "))
    microphone = ScriptedMicrophone(first_speech, away, talk(ROSES), at_end=pipeline.stop)
    pipeline.run(LiveSource(microphone, lambda: microphone.now))
    first, second = of_kind(events, Utterance)
    began, ended = of_kind(events, Gap)
    assert (first.text, second.text) == (SPARE_KEY_TEXT, ROSES_TEXT)
    assert (began.end, began.reason) == (None, "a call took the microphone")
    assert (ended.start - MONDAY).total_seconds() == pytest.approx(duration(first_speech), abs=0.01)
    assert (ended.end - ended.start).total_seconds() == pytest.approx(away, abs=0.01)
    assert abs(second.time - ended.end) < timedelta(seconds=0.5)
    assert len({first.session, second.session}) == sessions


def test_a_microphone_that_never_opens_is_an_error(hear):
    with pytest.raises(MicrophoneLost, match="busy"):
        hear(LiveSource(ScriptedMicrophone(1, at_end=None)))


def test_a_pause_lets_go_of_the_microphone_and_is_no_gap():
    microphone = ScriptedMicrophone(silence(1), at_end=None)
    source = LiveSource(microphone, lambda: microphone.now)
    chunks = source.chunks()
    assert next(chunks).time == MONDAY
    source.pause()
    assert [next(chunks), next(chunks)] == [None, None]
    microphone.now += timedelta(hours=1)
    source.resume()
    assert next(chunks).time == MONDAY + timedelta(hours=1, seconds=0.1)


COUNTING = [f"ana: This is box number {word}." for word in "one two three four five six".split()]


def run_behind(models, profile, events, *, finish):
    """Run a pipeline whose recogniser stalls until the microphone has given all that it has."""
    all_heard = threading.Event()

    class Live(Samples):
        def chunks(self):
            yield from super().chunks()
            pipeline.stop(finish=finish)
            all_heard.set()

    pipeline = Pipeline(HookedRecogniser(models, lambda _: all_heard.wait()).models, profile, events.append, "en")
    pipeline.run(Live(talk(*COUNTING), live=True))


def test_speech_waits_on_disk_when_recognition_is_behind_even_through_a_restart(models, profile, events):
    run_behind(models, profile, events, finish=False)
    assert len(of_kind(events, Utterance)) == 1
    assert of_kind(events, Behind)[-1].seconds > 8
    Pipeline(models, profile, events.append, "en").catch_up()
    for n, (utterance, line) in enumerate(zip(of_kind(events, Utterance), COUNTING, strict=True), 1):
        assert utterance.text.strip(".").split()[-1] in (str(n), line.strip(".").split()[-1])
    assert of_kind(events, Behind)[-1].seconds == 0


def test_speech_past_what_the_disk_may_hold_is_dropped_aloud(models, profile, events, monkeypatch):
    monkeypatch.setattr(pending_audio, "MAX_SECONDS", 1)
    run_behind(models, profile, events, finish=False)
    gaps = of_kind(events, Gap)
    assert len(gaps) + len(of_kind(events, Utterance)) == len(COUNTING)
    assert all("dropped" in gap.reason and gap.end > gap.start for gap in gaps)


def test_the_level_follows_the_sound(models, profile, events):
    class QuietThenLoud:
        live = False
        key = "two"

        def chunks(self):
            yield Chunk(silence(0.1), MONDAY)
            yield Chunk(silence(0.1) + 0.1, MONDAY + timedelta(seconds=0.1))

    Pipeline(models, profile, events.append).run(QuietThenLoud())
    assert [round(level.loudness, 2) for level in of_kind(events, Level)] == [0, 0.67]


def test_the_language_is_detected_or_set(hear, either, tmp_path):
    german = "Guten Morgen, ich habe den Schlüssel auf den Tisch gelegt."
    subprocess.run([program("espeak-ng"), "-v", "de", "-s", "150", "-w", tmp_path / "a.wav", german], check=True)
    samples = FileSource(tmp_path / "a.wav")
    (detected,) = hear(samples, either)
    assert detected.language == "de"
    assert detected.text.startswith("Guten Morgen, ich habe")
    assert {utterance.language for utterance in hear(samples, either, language="nl_NL")} == {"nl"}
    with pytest.raises(InvalidRequestError, match="no language 'klingon'"):
        hear(samples, either, language="klingon")
