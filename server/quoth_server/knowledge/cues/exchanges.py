"""Find the two halves of an exchange such as "How is your brother?", "Moved to Sydney".

Each half is found in its own record. `FrameIndex` puts them together, and then the answer says nothing of its speaker.
"""

import re
from collections.abc import Iterator, Sequence

from quoth_server.domain.claims import Claim
from quoth_server.index.frame_index import Exchange
from quoth_server.knowledge.cues import subjects
from quoth_server.knowledge.cues.frames import MAX_FRAME_CHARACTERS, FoundFrame
from quoth_server.knowledge.cues.passage import Passage
from quoth_server.knowledge.cues.verdicts import MIN_CONFIDENCE_TO_END

_LISTENER = re.compile(r"\b(?:you|u|yourself)\b", re.IGNORECASE)
_SPEAKER = re.compile(r"\b(?:i|im|ive|me|my|we|us|our)\b", re.IGNORECASE)


def find_halves(passage: Passage, drawn: Sequence[Claim]) -> Iterator[FoundFrame]:
    """Yield a last sentence that asks about someone else, and a first that gives claims without saying whose."""
    if not passage.sentences:
        return
    first, last = passage.sentence_texts[0], passage.sentence_texts[-1]
    is_question = last.endswith("?") and len(last) <= MAX_FRAME_CHARACTERS
    if is_question and not _LISTENER.search(last) and subjects.mentions_another_person(last):
        yield FoundFrame(Exchange.ASKS_ABOUT_ANOTHER, passage.sentences[-1], confidence=1)

    _, first_end = passage.sentences[0]
    is_taken_for_speakers = any(
        claim.start < first_end and not claim.subject and claim.confidence >= MIN_CONFIDENCE_TO_END for claim in drawn
    )
    if is_taken_for_speakers and len(first) <= MAX_FRAME_CHARACTERS and not _SPEAKER.search(first):
        yield FoundFrame(Exchange.OMITS_SUBJECT, passage.sentences[0], confidence=1)
