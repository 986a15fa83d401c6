"""Finds the days that English text names, such as "3 May 2024", "last March" or "two weeks ago"."""

from quoth_server.dates.parser import find
from quoth_server.domain.days import DateDirection, DateMention

__all__ = ["DateDirection", "DateMention", "find"]
