"""Measure the voice pipeline's word errors, confidence, speaker labels, speed and memory.

    python tests/benchmarks/voice.py DATA [--recogniser onnx] [--only readers conversations noise silence memory]

DATA holds librispeech/manifest.jsonl (path, speaker, text) and conversations/ with WAV and RTTM files.
Run it on a quiet machine.
"""

import argparse
import itertools
import json
import multiprocessing
import random
import re
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from quoth_edge.audio import RATE, Chunk
from quoth_edge.bundle import RECOGNISERS, Bundle
from quoth_edge.events import UNKNOWN, Failure, Level, Utterance
from quoth_edge.models import Models
from quoth_edge.pipeline import Pipeline
from quoth_edge.profile import Profile

PARTS = ["readers", "conversations", "noise", "silence", "memory"]

CHUNK_SAMPLES = RATE // 10
TICKS_PER_SECOND = 100  # Who is speaking is scored at this resolution.
SILENCE_SECONDS = 300
SIGNAL_TO_NOISE_DECIBELS = (15, 10, 5, 0)
BABBLE_VOICES = 4
CONFIDENCE_EDGES = (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.01)
MEMORY_RUN_SECONDS = 3600
MEMORY_INTERVAL_SECONDS = 600
MEMORY_PAUSE_SECONDS = 8  # Between readings, which makes about half of the audio speech.


class ArraySource:
    """A source that plays an array of samples once, or in a loop for that many seconds."""

    live = False
    key = "benchmark"

    def __init__(self, samples, seconds=None):
        self.samples = samples
        self.sample_count = int(seconds * RATE) if seconds else len(samples)

    def chunks(self):
        """Yield the audio a tenth of a second at a time, without waiting."""
        started_at = datetime.now(UTC)
        for position in range(0, self.sample_count, CHUNK_SAMPLES):
            offset = position % len(self.samples)
            samples = np.array(self.samples[offset : offset + CHUNK_SAMPLES])
            yield Chunk(samples, started_at + timedelta(seconds=position / RATE))


def load_audio(path):
    """Return all of an audio file's samples."""
    from quoth_edge.desktop.files import FileSource

    return np.concatenate([chunk.samples for chunk in FileSource(path).chunks()])


def load_readings(folder):
    """Return the LibriSpeech manifest's entries, each with its `samples` added."""
    readings = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    return [reading | {"samples": load_audio(folder / reading["path"])} for reading in readings]


def transcribe(models, source, on_level=lambda _: None):
    """Run the pipeline with a new profile. Return the utterances, and the time taken as a share of the audio's."""
    utterances = []

    def on_event(event):
        assert not isinstance(event, Failure), event
        if isinstance(event, Utterance):
            utterances.append(event)
        elif isinstance(event, Level):
            on_level(event)

    with tempfile.TemporaryDirectory() as folder:
        pipeline = Pipeline(models, Profile(folder, "benchmark"), on_event)
        started_at = time.perf_counter()
        pipeline.run(source)
        elapsed_seconds = time.perf_counter() - started_at
    return utterances, round(elapsed_seconds / (source.sample_count / RATE), 3)


def word_error_rate(reference, transcript):
    """Return the word error rate in per cent, ignoring case and punctuation."""
    import jiwer

    def normalise(text):
        return " ".join(re.findall(r"[\w']+", text.lower()))

    return round(100 * jiwer.wer(normalise(reference), normalise(transcript)), 1)


def speaking_masks(turns, tick_count):
    """Return, for each speaker in some (speaker, start, end) turns, whether they speak at each tick."""
    masks = {}
    for speaker, start, end in turns:
        mask = masks.setdefault(speaker, np.zeros(tick_count, bool))
        mask[round(start * TICKS_PER_SECOND) : round(end * TICKS_PER_SECOND)] = True
    return masks


def score_speakers(true_turns, utterances, sample_count):
    """Score the utterances' speaker labels against the true turns, in per cent of the time spoken.

    Labels are matched one to one with speakers. There is no collar, overlap counts, and "unknown" is never right.
    """
    from scipy.optimize import linear_sum_assignment

    tick_count = sample_count * TICKS_PER_SECOND // RATE + 1
    true_masks = np.array(list(speaking_masks(true_turns, tick_count).values()))
    true_speakers_per_tick = true_masks.sum(axis=0)

    labelled_turns = [(utterance.speaker, utterance.start, utterance.end) for utterance in utterances]
    label_masks = speaking_masks(labelled_turns, tick_count)
    labels_per_tick = sum(label_masks.values())
    unknown_mask = label_masks.pop(UNKNOWN, np.zeros(tick_count, bool))

    overlaps = np.array([[(true_mask & mask).sum() for mask in label_masks.values()] for true_mask in true_masks])
    right_ticks = overlaps[linear_sum_assignment(overlaps, maximize=True)].sum()

    def per_cent(ticks):
        return round(100 * float(ticks / true_speakers_per_tick.sum()), 1)

    return {
        "labels": len(label_masks),
        "right": per_cent(right_ticks),
        "unknown": per_cent((unknown_mask * true_speakers_per_tick).sum()),
        "diarization_error": per_cent(np.maximum(true_speakers_per_tick, labels_per_tick).sum() - right_ticks),
    }


def find_spoken_span(samples):
    """Return when the speech starts and ends: the first and the last 20 ms that are within 30 dB of the loudest."""
    frame_samples = 320
    frame_seconds = 0.02
    frames = samples[: len(samples) // frame_samples * frame_samples].reshape(-1, frame_samples)
    power = np.square(frames).mean(axis=1)
    loud_frames = np.flatnonzero(power > power.max() / 1000)
    return loud_frames[0] * frame_seconds, (loud_frames[-1] + 1) * frame_seconds


def shuffle_into_recording(readings, seed, pause_seconds):
    """Join the readings in a random order, with pauses between. Return the samples, the true turns and the text."""
    shuffled = random.Random(seed).sample(readings, len(readings))
    pause = np.zeros(int(pause_seconds * RATE), np.float32)

    pieces = []
    turns = []
    position = 0
    for reading in shuffled:
        start, end = find_spoken_span(reading["samples"])
        turns.append((reading["speaker"], position + start, position + end))
        pieces += [reading["samples"], pause]
        position += (len(reading["samples"]) + len(pause)) / RATE
    return np.concatenate(pieces), turns, " ".join(reading["text"] for reading in shuffled)


def measure_readers(models, readings, seeds):
    """Yield Whisper's word errors on whole readings, then the pipeline's results on one shuffle for each seed."""
    transcripts = []
    for reading in readings:
        words = models.recogniser.recognise(reading["samples"]).words
        transcripts.append("".join(word.text for word in words))
    reference = " ".join(reading["text"] for reading in readings)
    yield {"whole_utterances_wer": word_error_rate(reference, " ".join(transcripts))}

    for seed, pause_seconds in zip(seeds, itertools.cycle((0, 1))):
        samples, true_turns, reference = shuffle_into_recording(readings, seed, pause_seconds)
        utterances, real_time = transcribe(models, ArraySource(samples))
        yield {
            "seed": seed,
            "pause": pause_seconds,
            "wer": word_error_rate(reference, " ".join(utterance.text for utterance in utterances)),
            **score_speakers(true_turns, utterances, len(samples)),
            "real_time": real_time,
        }


def with_noise(readings):
    """Yield each reading's text with its samples three times: as they are, in hiss, and in other readers' babble."""
    generator = np.random.default_rng(0)
    for reading, decibels in zip(readings, itertools.cycle(SIGNAL_TO_NOISE_DECIBELS)):
        samples = reading["samples"]
        others = [other["samples"] for other in readings if other["speaker"] != reading["speaker"]]
        voices = [others[index] for index in generator.choice(len(others), BABBLE_VOICES, replace=False)]
        babble = sum(np.resize(voice, len(samples)) / voice.std() for voice in voices)

        yield reading["text"], samples
        for noise in (generator.normal(size=len(samples)), babble):
            gain = samples.std() / noise.std() / 10 ** (decibels / 20)
            yield reading["text"], (samples + gain * noise).astype(np.float32)


def measure_noise(models, readings):
    """Yield the word errors of clean and noisy readings, in bands of the recogniser's confidence."""
    results = []
    for reference, samples in with_noise(readings):
        if words := models.recogniser.recognise(samples, "en").words:
            confidence = statistics.fmean(word.probability for word in words)
            results.append((round(confidence, 2), word_error_rate(reference, "".join(word.text for word in words))))

    for low, high in itertools.pairwise(CONFIDENCE_EDGES):
        if rates := [rate for confidence, rate in results if low <= confidence < high]:
            yield {
                "confidence_from": low,
                "transcripts": len(rates),
                "median_wer": round(statistics.median(rates), 1),
                "with_over_30_wer": sum(rate > 30 for rate in rates),
            }


def read_true_turns(folder):
    """Return the (speaker, start, end) turns in a folder's RTTM files, by the name of their recording."""
    turns_by_recording = {}
    for file in folder.glob("*.rttm"):
        for line in file.read_text().splitlines():
            _, recording, _, start, seconds, _, _, speaker, *_ = line.split()
            turn = (speaker, float(start), float(start) + float(seconds))
            turns_by_recording.setdefault(recording, []).append(turn)
    return turns_by_recording


def measure_conversations(models, folder):
    """Yield the speaker scores and the speed for each recorded conversation."""
    turns_by_recording = read_true_turns(folder)
    for file in sorted(folder.glob("*.wav")):
        samples = load_audio(file)
        utterances, real_time = transcribe(models, ArraySource(samples))
        scores = score_speakers(turns_by_recording[file.stem], utterances, len(samples))
        yield {"file": file.name, **scores, "real_time": real_time}


def measure_silence(models):
    """Yield the speed on faint hiss with no speech in it."""
    hiss = np.random.default_rng(0).normal(0, 0.001, SILENCE_SECONDS * RATE).astype(np.float32)
    _, real_time = transcribe(models, ArraySource(hiss))
    yield {"silence_real_time": real_time}


def measure_memory(bundle, readings):
    """Print the memory used over an hour of audio, in a new process that imports only what a phone does."""
    samples, _, _ = shuffle_into_recording(readings, seed=1, pause_seconds=MEMORY_PAUSE_SECONDS)
    with tempfile.TemporaryDirectory() as scratch:
        audio_file = f"{scratch}/audio.npy"
        np.save(audio_file, samples)
        child = multiprocessing.get_context("spawn").Process(target=print_peak_memory, args=(bundle.folder, audio_file))
        child.start()
        child.join()


def print_peak_memory(bundle_folder, audio_file):
    """Transcribe the audio in a loop, and print this process's peak memory in each ten minutes of it."""
    process = psutil.Process()
    peak_megabytes = [0] * (MEMORY_RUN_SECONDS // MEMORY_INTERVAL_SECONDS)

    def sample_memory(level):
        interval = int(level.position // MEMORY_INTERVAL_SECONDS)
        if interval < len(peak_megabytes):
            peak_megabytes[interval] = max(peak_megabytes[interval], process.memory_info().rss >> 20)

    with Models.load(Bundle.open(bundle_folder), "onnx") as models:
        source = ArraySource(np.load(audio_file, mmap_mode="r"), seconds=MEMORY_RUN_SECONDS)
        transcribe(models, source, sample_memory)
    assert not {"av", "onnxruntime", "ctranslate2"} & sys.modules.keys()
    print(json.dumps({"peak_mb_by_ten_minutes": peak_megabytes}))


def main():
    """Run the parts that the command line names, and print each result as a line of JSON."""
    from quoth_edge.desktop.bundle_builder import cached_bundle

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recogniser", nargs="+", choices=RECOGNISERS, default=RECOGNISERS)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2], help="every second one has 1 s between readers")
    parser.add_argument("--bundle", type=Bundle.open)
    options = parser.parse_args()

    bundle = options.bundle or cached_bundle()
    readings = load_readings(options.data / "librispeech")

    for recogniser in options.recogniser:
        with Models.load(bundle, recogniser) as models:
            # These are generators, so a part does no work unless it is chosen.
            results_by_part = {
                "readers": measure_readers(models, readings, options.seeds),
                "conversations": measure_conversations(models, options.data / "conversations"),
                "noise": measure_noise(models, readings),
                "silence": measure_silence(models),
            }
            for part in options.only:
                for result in results_by_part.get(part, ()):
                    print(json.dumps({"recogniser": recogniser} | result), flush=True)

    if "memory" in options.only:
        measure_memory(bundle, readings)


if __name__ == "__main__":
    main()
