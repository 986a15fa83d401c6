"""Statements: the sentences of a record that say something lasting, and the labels that a classifier gives them."""

from enum import IntEnum


class SentenceLabel(IntEnum):
    """What a sentence does. The numbers are positions in a stored statement's chances, so they never change."""

    INSTRUCTION = 0
    """A standing rule for how the assistant should answer or work."""
    REVOCATION = 1
    """Lifts an earlier instruction and sets no new one."""
    CONSTRAINT = 2
    """A fact that could make an answer harmful or useless, such as an allergy."""
    TASTE = 3
    """A like, a dislike or a habit of choice."""
    PROFILE = 4
    """A lasting fact about the speaker, such as their home, work or family."""
    ABOUT = 5
    """Anything else that the speaker says of their own life, such as a plan."""
    CHANGE = 6
    """Says that something told earlier is cancelled, moved, corrected or over."""
    TASK = 7
    """A request or a question for now only."""
    OTHER = 8
