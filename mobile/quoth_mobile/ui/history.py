"""Browsing and searching what was said: first the device's copy, and on request the rest from the server."""

import itertools
from enum import Enum, auto

from kivy.clock import Clock
from kivy.uix.widget import Widget

from quoth_mobile import wording
from quoth_mobile.account import KEPT_RECORDS
from quoth_mobile.core import Overview
from quoth_mobile.journal import Line
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Empty, Field, Pill, heading
from quoth_mobile.ui.layout import Listing, Row, Scroller
from quoth_mobile.ui.lines import LineRow, with_edit
from quoth_mobile.ui.shell import Screen, Shell

_PAGE = 30  # Each row holds textures, which a phone is slow to make.
_TYPING_SECONDS = 0.25


class _Extra(Enum):
    EMPTY = auto()
    NO_MATCH = auto()
    MORE = auto()
    OLDER = auto()


class HistoryScreen(Screen):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._field = Field("Search words or names", icon="search", fill=theme.SURFACE)
        self._list = Listing(pad=(theme.MARGIN, 0, theme.MARGIN, 8))
        self._scroller = Scroller(self._list)
        self._local: list[Line] = []
        self._older: list[Line] = []
        self._server_has_more = False
        self._limit, self._turn = _PAGE, 0
        self._seen: object = None
        self._typed = Clock.create_trigger(self._restart, _TYPING_SECONDS)
        self._field.input.bind(text=self._typed)
        self.add_widget(self.title("History"))
        self.add_widget(Row(self._field, pad=(theme.MARGIN, 0, theme.MARGIN, 4)))
        self.add_widget(self._scroller)

    def enter(self) -> None:
        self.core.look_now()
        self._older, self._seen = [], None

    def update(self, overview: Overview) -> None:
        seen = overview.history_changes, [(voice.id, label) for voice, label in overview.speakers]
        if seen != self._seen:
            self._seen = seen
            self._search()

    def _restart(self, _: float) -> None:
        self._older, self._limit, self._scroller.scroll_y = [], _PAGE, 1
        self._search()

    def _search(self) -> None:
        self._turn += 1
        words, turn = self._field.value, self._turn

        def search() -> tuple[list[Line], bool]:
            account = self.core.account  # It raises while the pairing changes, which on the UI thread ends the app.
            return account.search(words), len(account.journal.lines()) >= KEPT_RECORDS

        def found(result: tuple[list[Line], bool]) -> None:
            if turn == self._turn:
                self._local, self._server_has_more = result
                self._show()

        self.shell.run(search, found)

    def _lines(self) -> list[Line]:
        return list({line.id: line for line in (*self._local, *self._older)}.values())

    def _show(self) -> None:
        lines, items = self._lines(), list[Line | str | _Extra]()
        for day, said in itertools.groupby(lines[: self._limit], lambda line: wording.day(line.time)):
            items += [day, *said]
        if not lines:
            items.append(_Extra.NO_MATCH if self._field.value else _Extra.EMPTY)
        if len(lines) > self._limit:
            items.append(_Extra.MORE)
        elif self._server_has_more:
            items.append(_Extra.OLDER)
        self._list.show(items, self._row)

    def _row(self, item: Line | str | _Extra) -> Widget:
        match item:
            case Line():
                return LineRow(self.shell, item, self._edited)
            case str():
                return heading(item)
            case _Extra.EMPTY:
                return Empty("history", "No history yet", "What is heard is kept here, to search or delete.")
            case _Extra.NO_MATCH:
                return Empty("search", "No match", "This looks for the very words. Ask finds things by meaning.")
            case _Extra.MORE:
                return Row(Pill("Show more", self._show_more), pad=(0, 8))
        return Row(Pill("Look further back on the server", self._fetch_older), pad=(0, 8))

    def _show_more(self) -> None:
        self._limit += _PAGE
        self._show()

    def _fetch_older(self) -> None:
        words, known = self._field.value, self._lines()

        def fetched(lines: list[Line]) -> None:
            if words != self._field.value:
                return
            self._older += lines
            if len(self._lines()) == len(known):
                self._server_has_more = False
                self.shell.toast("There is nothing older.")
            self._show_more()

        self.shell.run(lambda: self.core.account.older(words, known[-1].time if known else None), fetched)

    def _edited(self, old: Line, new: Line | None) -> None:
        self._local, self._older = with_edit(self._local, old, new), with_edit(self._older, old, new)
        self._show()
