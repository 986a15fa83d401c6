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
from support.harness import program
from support.relay import Relay
from support.samples import MONDAY, texts
from support.speech import Samples, say, silence, talk

KEY = "ana: The spare key is in the blue tin behind the coffee machine."
TRAIN = "ben: My train leaves at half past nine on Friday morning."
ROSES = "ana: Please remember to cut the roses before the winter."


class Meddling:
    """The real recogniser, after a fault or a delay of the test's choosing."""

    def __init__(self, models, before):
        self._real, self._before, self._calls = models.recogniser, before, 0
        self.models = copy.copy(models)
        self.models.recogniser = self

    def recognise(self, *arguments):
        self._calls += 1
        self._before(self._calls)
        return self._real.recognise(*arguments)


class Saying:
    """In Whisper's place, another model: whatever it hears is this one word."""

    def __init__(self, models, word):
        self._word, self.models = word, copy.copy(models)
        self.models.recogniser = self

    def recognise(self, samples, *_):
        return Transcript([Word(self._word, 0, duration(samples))], "en")


def of_kind(events, kind):
    return [event for event in events if isinstance(event, kind)]


def test_speech_is_recalled_with_its_speaker_and_only_text_is_sent(hear, profile, server, key, scope):
    first, second = hear(np.concatenate([silence(2), talk(KEY, TRAIN)]))
    profile.rename(first.speaker, "Ana")
    queued = profile.outbox.pending()
    with Relay(server.address) as relay, Memory.connect(relay.address, key) as memory:
        profile.outbox.drain(memory)

    found = scope.recall("Where is the spare key?").evidence[0]
    assert (found.text, found.speaker, found.source) == (KEY[5:], "Ana", "voice")
    assert abs(found.time - MONDAY - timedelta(seconds=2)) < timedelta(seconds=0.5)
    assert scope.recall("When does the train leave?").evidence[0].speaker == second.speaker != first.speaker
    assert all(entry.record.metadata.keys() == {"language", "seconds"} for entry in queued[:2])
    # With its headers it is too little for one voiceprint more, or for a thirtieth of a second of audio.
    assert KEY[5:].encode() in relay.sent and len(relay.sent) < 2000
    assert profile.pending_audio.earliest_waiting() is None and not profile.failures()


def test_an_utterance_is_in_the_outbox_before_it_is_announced_and_is_stored_once(models, profile, memory, scope):
    seen = []

    def on_event(event):
        if isinstance(event, Utterance):
            seen.append(event.id in [entry.subject for entry in profile.outbox.pending()])

    for _ in range(2):
        Pipeline(models, profile, on_event, "auto").run(Samples(talk(KEY)), again=True)
        profile.outbox.drain(memory)
    assert seen == [True, True]
    assert texts(scope.records()) == [KEY[5:]]


def test_a_file_that_another_model_hears_again_here_or_elsewhere_adds_nothing(models, profile, memory, scope, tmp_path):
    skipped = []
    for word, device in (("One.", profile), ("Two.", profile), ("Three.", Profile(tmp_path / "other", "home"))):
        pipeline = Pipeline(Saying(models, word).models, device, lambda _: None)
        pipeline.run(Samples(talk(KEY)))
        skipped.append(pipeline.skipped)
        device.outbox.drain(memory)
        assert device.outbox.rejected() == []
    assert (skipped, texts(scope.records())) == ([0, 1, 0], ["One."])


def test_a_file_that_is_stopped_keeps_no_half_segment(models, profile):
    def on_event(event):
        if isinstance(event, Level) and event.position > 2:
            pipeline.stop()

    pipeline = Pipeline(Saying(models, "Half.").models, profile, on_event)
    pipeline.run(Samples(talk(KEY)))
    assert profile.outbox.pending() == []


def test_a_deleted_utterance_that_is_heard_again_teaches_no_voice(hear, models, profile):
    (said,) = hear(Samples(talk(KEY)), Saying(models, "Secret.").models)
    assert profile.voices()
    profile.delete(external_ids=[said.id])
    hear(Samples(talk(KEY)), Saying(models, "Secret.").models)
    assert profile.voices() == []


def test_a_sentence_that_whisper_skips_is_not_lost(hear, either):
    samples = talk("ana: I keep my passport in the top drawer of the desk.", TRAIN, pause=0.3)
    first, second = hear(samples, either, language="en")
    assert first.text.endswith("desk.") and second.text.endswith("Friday morning.")
    assert first.speaker != second.speaker


def test_zeros_hiss_and_a_tone_give_no_text_but_thank_you_is_kept(hear, either):
    hiss = np.random.default_rng(0).normal(0, 0.05, 5 * RATE)
    tone = 0.3 * np.sin(np.arange(5 * RATE) * 2 * np.pi * 440 / RATE)
    samples = np.concatenate([silence(5), hiss, tone, silence(1), talk("ana: Thank you.")]).astype(np.float32)
    assert [(said.text.lower().strip(".!"), round(said.start)) for said in hear(samples, either)] == [("thank you", 16)]


def test_a_failed_segment_shows_and_can_be_retried_while_the_others_go_through(hear, models, profile, events):
    def fail(call):
        if call == 2:
            raise RuntimeError("out of memory")

    first, third = hear(talk(KEY, TRAIN, ROSES), Meddling(models, fail).models)
    assert (first.text, third.text) == (KEY[5:], ROSES[5:])
    assert of_kind(events, Failure) == profile.failures()
    assert "out of memory" in profile.failures()[0].message

    assert profile.retry() == 1
    Pipeline(models, profile, events.append).catch_up()
    second = of_kind(events, Utterance)[-1]
    assert "train" in second.text and first.time < second.time < third.time and second.session == first.session
    assert not profile.failures()
    assert (profile.folder / "held.db").stat().st_size < 20_000


class Scripted:
    """A microphone with a clock of its own. A step is audio, or a number of seconds for which it is taken away."""

    def __init__(self, *steps, at_end):
        self._steps, self._at_end, self.now = list(steps), at_end, MONDAY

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
    pipeline, before = Pipeline(models, profile, events.append, "en"), say(*KEY.split(": "))
    microphone = Scripted(before, away, talk(ROSES), at_end=pipeline.stop)
    pipeline.run(LiveSource(microphone, lambda: microphone.now))
    first, second = of_kind(events, Utterance)
    began, ended = of_kind(events, Gap)
    assert (first.text, second.text) == (KEY[5:], ROSES[5:])
    assert (began.end, began.reason) == (None, "a call took the microphone")
    assert (ended.start - MONDAY).total_seconds() == pytest.approx(duration(before), abs=0.01)
    assert (ended.end - ended.start).total_seconds() == pytest.approx(away, abs=0.01)
    assert abs(second.time - ended.end) < timedelta(seconds=0.5)
    assert len({first.session, second.session}) == sessions


def test_a_microphone_that_never_opens_is_an_error(hear):
    with pytest.raises(MicrophoneLost, match="busy"):
        hear(LiveSource(Scripted(1, at_end=None)))


def test_a_pause_lets_go_of_the_microphone_and_is_no_gap():
    microphone = Scripted(silence(1), at_end=None)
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
    """The recogniser stalls until the microphone has given all that it has."""
    all_heard = threading.Event()

    class Live(Samples):
        def chunks(self):
            yield from super().chunks()
            pipeline.stop(finish=finish)
            all_heard.set()

    pipeline = Pipeline(Meddling(models, lambda _: all_heard.wait()).models, profile, events.append, "en")
    pipeline.run(Live(talk(*COUNTING), live=True))


def test_speech_waits_on_disk_when_recognition_is_behind_even_through_a_restart(models, profile, events):
    run_behind(models, profile, events, finish=False)
    assert len(of_kind(events, Utterance)) == 1 and of_kind(events, Behind)[-1].seconds > 8
    Pipeline(models, profile, events.append, "en").catch_up()
    for n, (said, line) in enumerate(zip(of_kind(events, Utterance), COUNTING, strict=True), 1):
        assert said.text.strip(".").split()[-1] in (str(n), line.strip(".").split()[-1])
    assert of_kind(events, Behind)[-1].seconds == 0


def test_speech_past_what_the_disk_may_hold_is_dropped_aloud(models, profile, events, monkeypatch):
    monkeypatch.setattr(pending_audio, "MAX_SECONDS", 1)
    run_behind(models, profile, events, finish=False)
    gaps = of_kind(events, Gap)
    assert len(gaps) + len(of_kind(events, Utterance)) == len(COUNTING)
    assert all("dropped" in gap.reason and gap.end > gap.start for gap in gaps)


def test_the_level_follows_the_sound(models, profile, events):
    class Two:
        live, key = False, "two"

        def chunks(self):
            yield Chunk(silence(0.1), MONDAY)
            yield Chunk(silence(0.1) + 0.1, MONDAY + timedelta(seconds=0.1))

    Pipeline(models, profile, events.append).run(Two())
    assert [round(level.loudness, 2) for level in of_kind(events, Level)] == [0, 0.67]


def test_the_language_is_detected_or_set(hear, either, tmp_path):
    german = "Guten Morgen, ich habe den Schlüssel auf den Tisch gelegt."
    subprocess.run([program("espeak-ng"), "-v", "de", "-s", "150", "-w", tmp_path / "a.wav", german], check=True)
    samples = FileSource(tmp_path / "a.wav")
    (detected,) = hear(samples, either)
    assert detected.language == "de" and detected.text.startswith("Guten Morgen, ich habe")
    assert {said.language for said in hear(samples, either, language="nl_NL")} == {"nl"}
    with pytest.raises(InvalidRequestError, match="no language 'klingon'"):
        hear(samples, either, language="klingon")
