"""What all the readers of one import share."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from quoth.importers import json_stream
from quoth.importers.files import File
from quoth.importers.items import Item, Options

_JSON = re.compile(r'\{|\[\s*(?:[\[\]{"]|null|$)')


@dataclass(slots=True)
class Context:
    options: Options
    name: str
    """Of the file, folder or archive that was given."""
    notes: dict[str, None] = field(default_factory=dict)
    zoned: bool = False
    """Whether any time needed the zone."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """For what a reader learns from one file and needs for the next."""

    def note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def local(self, time: datetime) -> datetime:
        """In the person's zone, which decides the day that "yesterday" means."""
        self.zoned, zone = True, self.options.timezone
        try:
            return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
        except OverflowError:  # The year 1 or 9999, which the server rejects by name.
            return time


class Glimpse:
    """The start of a file, read once for all the formats that look at it."""

    def __init__(self, file: File, options: Options) -> None:
        self.file, self.options = file, options
        self.lines = file.head()

    @functools.cached_property
    def objects(self) -> list[json_stream.Object]:
        """Those that fill a line, as in JSON Lines, and are no part of a larger value."""
        found = []
        for before, line in zip(["", *self.lines], self.lines, strict=False):
            if line.startswith("{") and not before.endswith(("[", ",", ":")):
                try:
                    found.append(json_stream.DECODER.decode(line))
                except (ValueError, RecursionError):
                    continue
        return found

    @functools.cached_property
    def outline(self) -> Any:
        """As `json_stream.outline` gives it; None if the file is not JSON."""
        return json_stream.outline(self.file) if self.lines and _JSON.match(self.lines[0]) else None


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    recognises: Callable[[Glimpse], bool]
    read: Callable[[Glimpse, Context], Iterator[Item]]
    """To refuse the whole file it raises a QuothError before its first item."""
    generic: bool = False
    """Whether it would also take the account files and attachments that come with an application's export."""
