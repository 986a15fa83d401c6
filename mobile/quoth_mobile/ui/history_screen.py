"""The History tab, which browses and searches the device's copy of the records, and on request the server's."""

import itertools
from enum import Enum, auto

from kivy.clock import Clock
from kivy.uix.widget import Widget

from quoth_mobile.account import MAX_LOCAL_RECORDS
from quoth_mobile.controller import AppState
from quoth_mobile.formatting import format_day
from quoth_mobile.history import HistoryLine
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import EmptyState, PillButton, TextField, heading
from quoth_mobile.ui.layout import ItemList, Row, Scroller
from quoth_mobile.ui.line_row import LineRow, apply_edit
from quoth_mobile.ui.main_view import MainView, Screen, title_bar

_PAGE_SIZE = 30  # Each row holds textures, which a phone is slow to make.
_SEARCH_DELAY_SECONDS = 0.25


class _SpecialRow(Enum):
    """A row of the list that is neither a line nor a day's heading."""

    NO_HISTORY = auto()
    NO_MATCH = auto()
    SHOW_MORE = auto()
    SEARCH_SERVER = auto()


class HistoryScreen(Screen):
    """A search field, above the matching lines grouped by day."""

    def __init__(self, view: MainView) -> None:
        super().__init__(view)
        self._local_lines: list[HistoryLine] = []
        self._server_lines: list[HistoryLine] = []  # Older lines, which the user has asked the server for.
        self._server_may_have_more = False
        self._visible_count = _PAGE_SIZE
        self._request_number = 0  # Counts the searches, so that a late result for an earlier one can be dropped.
        self._searched_version: object = None  # What the history and the speakers were at the last `update`.

        self._field = TextField("Search words or names", icon="search", fill=theme.SURFACE)
        self._search_trigger = Clock.create_trigger(self._on_query_changed, _SEARCH_DELAY_SECONDS)
        self._field.input.bind(text=self._search_trigger)
        self._list = ItemList(pad=(theme.MARGIN, 0, theme.MARGIN, 8))
        self._scroller = Scroller(self._list)

        self.add_widget(title_bar("History"))
        self.add_widget(Row(self._field, pad=(theme.MARGIN, 0, theme.MARGIN, 4)))
        self.add_widget(self._scroller)

    def enter(self) -> None:
        """Sync with the server, drop the older lines that were fetched, and make `update` search again."""
        self.controller.sync_now()
        self._server_lines = []
        self._searched_version = None

    def update(self, app_state: AppState) -> None:
        """Search again if the history or the speakers have changed."""
        version = (app_state.history_change_count, app_state.speaker_labels)
        if version != self._searched_version:
            self._searched_version = version
            self._search_local()

    def _on_query_changed(self, _: float) -> None:
        self._server_lines = []
        self._visible_count = _PAGE_SIZE
        self._scroller.scroll_to_top()
        self._search_local()

    def _search_local(self) -> None:
        self._request_number += 1
        request_number = self._request_number
        query = self._field.value

        def search() -> tuple[list[HistoryLine], bool]:
            # This raises while the pairing changes. On the UI thread, that would end the app.
            account = self.controller.account
            matches = account.search_local(query)
            local_copy_is_full = len(account.history.lines()) >= MAX_LOCAL_RECORDS
            return matches, local_copy_is_full

        def show(result: tuple[list[HistoryLine], bool]) -> None:
            if request_number == self._request_number:
                self._local_lines, self._server_may_have_more = result
                self._show_lines()

        self.view.run_in_background(search, on_success=show)

    def _search_server(self) -> None:
        """Fetch the next page of matches that are older than any in the list."""
        query = self._field.value
        known_lines = self._all_lines()
        oldest_time = known_lines[-1].time if known_lines else None

        def show(lines: list[HistoryLine]) -> None:
            if query != self._field.value:
                return
            self._server_lines += lines
            if len(self._all_lines()) == len(known_lines):
                self._server_may_have_more = False
                self.view.toast("There is nothing older.")
            self._show_more()

        self.view.run_in_background(lambda: self.controller.account.search_server(query, oldest_time), on_success=show)

    def _all_lines(self) -> list[HistoryLine]:
        """Return the local lines and then the server's, each only once."""
        line_by_id = {line.id: line for line in (*self._local_lines, *self._server_lines)}
        return list(line_by_id.values())

    def _show_lines(self) -> None:
        lines = self._all_lines()
        visible_lines = lines[: self._visible_count]

        items: list[HistoryLine | str | _SpecialRow] = []
        for day, lines_of_day in itertools.groupby(visible_lines, key=lambda line: format_day(line.time)):
            items.append(day)
            items.extend(lines_of_day)

        if not lines:
            items.append(_SpecialRow.NO_MATCH if self._field.value else _SpecialRow.NO_HISTORY)
        if len(lines) > self._visible_count:
            items.append(_SpecialRow.SHOW_MORE)
        elif self._server_may_have_more:
            items.append(_SpecialRow.SEARCH_SERVER)
        self._list.show(items, self._build_row)

    def _build_row(self, item: HistoryLine | str | _SpecialRow) -> Widget:
        match item:
            case HistoryLine():
                return LineRow(self.view, item, self._on_line_edited)
            case str():
                return heading(item)
            case _SpecialRow.NO_HISTORY:
                return EmptyState("history", "No history yet", "What is heard is kept here, to search or delete.")
            case _SpecialRow.NO_MATCH:
                return EmptyState("search", "No match", "This looks for the very words. Ask finds things by meaning.")
            case _SpecialRow.SHOW_MORE:
                return Row(PillButton("Show more", self._show_more), pad=(0, 8))
            case _SpecialRow.SEARCH_SERVER:
                return Row(PillButton("Look further back on the server", self._search_server), pad=(0, 8))

    def _show_more(self) -> None:
        self._visible_count += _PAGE_SIZE
        self._show_lines()

    def _on_line_edited(self, old: HistoryLine, new: HistoryLine | None) -> None:
        self._local_lines = apply_edit(self._local_lines, old, new)
        self._server_lines = apply_edit(self._server_lines, old, new)
        self._show_lines()
