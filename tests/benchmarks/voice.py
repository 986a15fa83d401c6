"""Word errors, speaker labels, speed and memory of the voice pipeline.

    python tests/benchmarks/voice.py DATA [--recogniser onnx] [--only readers conversations silence memory]

DATA holds librispeech/manifest.jsonl (path, speaker, text) and conversations/ with WAV and RTTM files.
Run it on a quiet machine.
"""

import argparse
import itertools
import json
import multiprocessing
import random
import re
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

TICKS = 100  # A second.


class Stream:
    live, key = False, "benchmark"

    def __init__(self, samples, seconds=None):
        self.samples, self.length = samples, int(seconds * RATE) if seconds else len(samples)

    def chunks(self):
        began = datetime.now(UTC)
        for start in range(0, self.length, RATE // 10):
            at = start % len(self.samples)
            yield Chunk(np.array(self.samples[at : at + RATE // 10]), began + timedelta(seconds=start / RATE))


def load(path):
    from quoth_edge.desktop.files import FileSource

    return np.concatenate([chunk.samples for chunk in FileSource(path).chunks()])


def hear(models, source, on_level=lambda _: None):
    """The utterances, and the time taken as a share of the audio's."""
    utterances = []

    def on_event(event):
        assert not isinstance(event, Failure), event
        if isinstance(event, Utterance):
            utterances.append(event)
        elif isinstance(event, Level):
            on_level(event)

    with tempfile.TemporaryDirectory() as folder:
        pipeline, began = Pipeline(models, Profile(folder, "benchmark"), on_event), time.perf_counter()
        pipeline.run(source)
        return utterances, round((time.perf_counter() - began) / (source.length / RATE), 3)


def word_errors(truth, heard):
    import jiwer

    return round(100 * jiwer.wer(*(" ".join(re.findall(r"[\w']+", text.lower())) for text in (truth, heard))), 1)


def activity(turns, ticks):
    """For each speaker, whether they speak at each tick."""
    rows = {}
    for speaker, start, end in turns:
        rows.setdefault(speaker, np.zeros(ticks, bool))[round(start * TICKS) : round(end * TICKS)] = True
    return rows


def scored(turns, utterances, ticks):
    """Labels are matched one to one with speakers. There is no collar, overlap counts, and "unknown" is never right."""
    from scipy.optimize import linear_sum_assignment

    truth = np.array(list(activity(turns, ticks).values()))
    labels = activity([(u.speaker, u.start, u.end) for u in utterances], ticks)
    claimed, unknown = sum(labels.values()), labels.pop(UNKNOWN, np.zeros(ticks, bool))
    overlap = np.array([[(row & label).sum() for label in labels.values()] for row in truth])
    right, speaking = overlap[linear_sum_assignment(overlap, maximize=True)].sum(), truth.sum(0)
    shares = {
        "right": right,
        "unknown": (unknown * speaking).sum(),
        "diarization_error": np.maximum(speaking, claimed).sum() - right,
    }
    return {"labels": len(labels)} | {name: round(100 * float(n / speaking.sum()), 1) for name, n in shares.items()}


def spoken_span(samples):
    """From the first to the last 20 ms within 30 dB of the loudest."""
    power = np.square(samples[: len(samples) // 320 * 320]).reshape(-1, 320).mean(1)
    loud = np.flatnonzero(power > power.max() / 1000)
    return loud[0] * 0.02, (loud[-1] + 1) * 0.02


def shuffled(readings, seed, pause):
    order = random.Random(seed).sample(readings, len(readings))
    parts, turns, at = [], [], 0
    for reading in order:
        start, end = spoken_span(reading["samples"])
        turns.append((reading["speaker"], at + start, at + end))
        parts += [reading["samples"], np.zeros(int(pause * RATE), np.float32)]
        at += (len(parts[-2]) + len(parts[-1])) / RATE
    return np.concatenate(parts), turns, " ".join(reading["text"] for reading in order)


def readers(models, readings, seeds):
    whole = ["".join(word.text for word in models.recogniser.recognise(r["samples"]).words) for r in readings]
    yield {"whole_utterances_wer": word_errors(" ".join(r["text"] for r in readings), " ".join(whole))}
    for seed, pause in zip(seeds, itertools.cycle((0, 1))):
        samples, turns, text = shuffled(readings, seed, pause)
        utterances, speed = hear(models, Stream(samples))
        found = {"seed": seed, "pause": pause, "wer": word_errors(text, " ".join(u.text for u in utterances))}
        yield found | scored(turns, utterances, len(samples) * TICKS // RATE + 1) | {"real_time": speed}


def conversations(models, folder):
    lines = [line.split() for file in folder.glob("*.rttm") for line in file.read_text().splitlines()]
    for file in sorted(folder.glob("*.wav")):
        turns = [(row[7], float(row[3]), float(row[3]) + float(row[4])) for row in lines if row[1] == file.stem]
        samples = load(file)
        utterances, speed = hear(models, Stream(samples))
        yield {"file": file.name} | scored(turns, utterances, len(samples) * TICKS // RATE + 1) | {"real_time": speed}


def memory(folder, audio):
    """In a process of its own, which imports only the phone's path."""
    peaks, process = [0] * 6, psutil.Process()

    def note(level):
        if (part := int(level.position // 600)) < len(peaks):
            peaks[part] = max(peaks[part], process.memory_info().rss >> 20)

    with Models.load(Bundle.open(folder), "onnx") as models:
        hear(models, Stream(np.load(audio, mmap_mode="r"), 3600), note)
    assert not {"av", "onnxruntime", "ctranslate2"} & sys.modules.keys()
    print(json.dumps({"peak_mb_by_ten_minutes": peaks}))


def main():
    from quoth_edge.desktop.building import cached_bundle

    parts = ["readers", "conversations", "silence", "memory"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recogniser", nargs="+", choices=RECOGNISERS, default=RECOGNISERS)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2], help="every second one has 1 s between readers")
    parser.add_argument("--bundle", type=Bundle.open)
    options = parser.parse_args()
    bundle, folder = options.bundle or cached_bundle(), options.data / "librispeech"
    readings = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    readings = [reading | {"samples": load(folder / reading["path"])} for reading in readings]
    hiss = np.random.default_rng(0).normal(0, 0.001, 300 * RATE).astype(np.float32)

    for recogniser in options.recogniser:
        with Models.load(bundle, recogniser) as models:
            results = {
                "readers": readers(models, readings, options.seeds),
                "conversations": conversations(models, options.data / "conversations"),
                "silence": ({"silence_real_time": hear(models, Stream(quiet))[1]} for quiet in [hiss]),
            }
            for result in itertools.chain(*(results.get(part, ()) for part in options.only)):
                print(json.dumps({"recogniser": recogniser} | result), flush=True)
    if "memory" in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            np.save(f"{scratch}/audio.npy", shuffled(readings, 1, 8)[0])  # Half of it is speech.
            child = multiprocessing.get_context("spawn").Process(
                target=memory, args=(bundle.folder, f"{scratch}/audio.npy")
            )
            child.start()
            child.join()


if __name__ == "__main__":
    main()
