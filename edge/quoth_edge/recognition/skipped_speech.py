"""Recovers speech that Whisper skipped. It sometimes stops at a change of speaker, or jumps over a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from quoth_edge.audio import RATE, Floats, duration
from quoth_edge.recognition.recogniser import Word

# A skip within the text shows as a word that spans more speech than any real word does. A skip at the end shows as
# speech after the last word.
_MAX_WORD_SECONDS = 1.8
_MAX_TAIL_SECONDS = 0.9

_MAX_RETRIES = 3  # For each segment, since a retry costs as much as recognising the whole segment.


def recover_skipped_speech(
    words: Sequence[Word],
    samples: Floats,
    speech_seconds_between: Callable[[float, float], float],
    recognise: Callable[[Floats], list[Word]],
) -> list[Word]:
    """Return the words with any skipped speech filled in, by recognising each suspect stretch on its own.

    `words` must not be empty. `speech_seconds_between` says how much speech there is between two times in the audio.
    """
    words = list(words)
    retried_spans: set[tuple[float, float]] = set()

    def find_next_skip() -> tuple[int, float, float] | None:
        """Return the first suspect stretch that is yet to be retried: its index in `words`, its start and its end."""
        spans = [(word.start, word.end, _MAX_WORD_SECONDS) for word in words]
        spans.append((words[-1].end, duration(samples), _MAX_TAIL_SECONDS))
        for index, (start, end, max_seconds) in enumerate(spans):
            if (start, end) not in retried_spans and speech_seconds_between(start, end) > max_seconds:
                return index, start, end
        return None

    for _ in range(_MAX_RETRIES):
        skip = find_next_skip()
        if skip is None:
            break
        index, start, end = skip
        retried_spans.add((start, end))

        recovered = recognise(samples[round(start * RATE) : round(end * RATE)])
        if len(recovered) > 1:  # A lone word is what Whisper makes of a laugh or a cough.
            words[index : index + 1] = [
                replace(word, start=start + word.start, end=start + word.end) for word in recovered
            ]
    return words
