"""Whisper sometimes stops at a change of speaker, or jumps a sentence. What it skipped is recognised on its own."""

from collections.abc import Callable, Sequence

from quoth_edge.audio import RATE, Floats, seconds
from quoth_edge.recognition.recogniser import Word

# Seconds of speech. A skip within the text shows as one word that lasts longer than any word does.
_LONGEST_WORD, _LONGEST_TAIL = 1.8, 0.9
_MOST_TRIES = 3  # For a segment, since each costs as much as the first.


def mended(
    words: Sequence[Word],
    samples: Floats,
    speech_between: Callable[[float, float], float],
    recognise: Callable[[Floats], list[Word]],
) -> list[Word]:
    words, tried = list(words), set[tuple[float, float]]()
    while len(tried) < _MOST_TRIES:
        spans = [(word.start, word.end, _LONGEST_WORD) for word in words]
        spans.append((words[-1].end, seconds(samples), _LONGEST_TAIL))
        for n, (start, end, longest) in enumerate(spans):
            if (start, end) not in tried and speech_between(start, end) > longest:
                tried.add((start, end))
                found = recognise(samples[round(start * RATE) : round(end * RATE)])
                if len(found) > 1:  # A lone word is what Whisper makes of a laugh or a cough.
                    words[n : n + 1] = [Word(word.text, start + word.start, start + word.end) for word in found]
                break
        else:
            break
    return words
