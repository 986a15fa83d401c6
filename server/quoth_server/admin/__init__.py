"""The operator's commands that work on a data folder directly: backup, restore, move, verify, doctor and reindex."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""A function that is told how much of the work is done, and how much there is in all."""
