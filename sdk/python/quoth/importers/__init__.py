"""Readers that turn exports, chats, subtitles and tables into records. They need no server.

A `Reading` opens a file, a folder or an archive, and `store` sends its records to a scope:

    with Reading("export.zip", Options(timezone=ZoneInfo("Europe/Lisbon"))) as reading:
        for place, outcome in reading:  # A Record, a Skipped or a Broken.
            ...
"""

from quoth.importers.reading import FORMATS, Reading
from quoth.importers.types import Broken, Options, Place, Skipped
from quoth.importers.upload import Report, store

__all__ = ["FORMATS", "Broken", "Options", "Place", "Reading", "Report", "Skipped", "store"]
