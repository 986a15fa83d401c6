"""A parser for the dates that English text names, such as "3 May 2024", "last March" or "two weeks ago".

`parser.find` is the entry point. The rules that it tries are in `years`, `numbered_days`, `calendar_names`,
`relative`, `durations`, `anchored` and `parts`, and `ranges` joins two dates. Where a phrase such as "on Friday"
recurs, `occurrences` chooses one by the `tense` of its clause, or by `notes` if it has no verb.
"""

from quoth_server.dates.parser import find
from quoth_server.domain.times import DateDirection, DateMention

__all__ = ["DateDirection", "DateMention", "find"]
