"""The labels that the classifiers give: to the sentences of a record, and to the last message of a conversation.

A sentence that may say something lasting is called a statement.
"""

from enum import IntEnum, IntFlag


class SentenceLabel(IntEnum):
    """What a sentence does. The numbers are positions in a stored statement's chances, so they never change."""

    INSTRUCTION = 0
    """A standing rule for how the assistant should answer or work."""
    REVOCATION = 1
    """Lifts an earlier instruction, which it names, and sets no new one."""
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
    BARE_REVOCATION = 9
    """Lifts an instruction without naming it, as "stop doing that" does."""


class StatementFlag(IntFlag):
    """What a statement's surroundings show. The flags are stored, and together fit in one byte."""

    PASTED = 1
    """It is in a quotation or in code, or follows words such as "translate this" or "act as"."""
    BESIDE_TASK = 2
    """Another sentence of its record asks for something."""
    IN_LONG_RECORD = 4
    CORRECTS = 8
    """It has a word such as "actually" or "instead", or the sentence before it does."""


class MessageLabel(IntEnum):
    """What a user's message to an assistant does."""

    SMALL_TALK = 0
    GENERAL = 1
    """Asks for something whose answer is the same whoever asks."""
    REQUEST = 2
    """Asks for advice or work, where knowing the user could change the answer."""
    MEMORY = 3
    """Asks about the user's own past, people, notes or project."""
    TELLING = 4
    """Tells news and asks nothing."""
    FOLLOW_UP = 5
    """Cannot be understood without the exchange before."""
    GO_AHEAD = 6
    """Tells the assistant to do what it has proposed."""
    PROFILE = 7
    """Asks what is known about the user as a whole."""
    RESUME = 8
    """Asks where the last conversation ended."""
