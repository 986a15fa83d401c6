"""The row that shows something that was said, with the sheets that copy it, delete it or change its speaker."""

import functools
from collections.abc import Callable
from dataclasses import replace

from kivy.core.clipboard import Clipboard

from quoth_edge.events import UNKNOWN
from quoth_mobile.formatting import format_day_and_time, format_time, speaker_label
from quoth_mobile.history import HistoryLine
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Avatar, MenuRow, PillButton, Tappable, button_row, note
from quoth_mobile.ui.layout import Column, InlineText, Row, Text
from quoth_mobile.ui.main_view import MainView
from quoth_mobile.ui.speakers_screen import open_name_sheet, open_rename_sheet

EditCallback = Callable[[HistoryLine, HistoryLine | None], object]
"""A callback that gets a line and what it has become, which is None if it was deleted."""

_NO_SPEAKER_LABEL = "Note"


class LineRow(Tappable):
    """A line's speaker, time and text. A tap opens a sheet of things to do with it."""

    def __init__(
        self, view: MainView, line: HistoryLine, on_edited: EditCallback | None = None, *, as_quote: bool = False
    ) -> None:
        """Build the row. With `as_quote` it is a card that has quotation marks, and the day as well as the time."""
        if as_quote:
            super().__init__(self._open_sheet, theme.SURFACE, pad=(14, 14), gap=12)
            time_text = format_day_and_time(line.time)
            text = f"“{line.text}”"
        else:
            super().__init__(self._open_sheet, theme.BACKGROUND, pad=(4, 8), gap=12)
            time_text = format_time(line.time)
            text = line.text
        self._view = view
        self._line = line
        self._on_edited = on_edited or (lambda *_: None)

        name = line.speaker_name or _NO_SPEAKER_LABEL
        avatar = _build_avatar(view, line.speaker_id, name)
        avatar.pos_hint = {"top": 1}
        byline = Row(
            Text(name, theme.LABEL, view.speaker_colour(line.speaker_id), one_line=True),
            InlineText(time_text, theme.CAPTION, theme.MUTED),
            gap=8,
        )
        self.set_children(avatar, Column(byline, Text(text), gap=4))

    def _open_sheet(self) -> None:
        line = self._line
        content = [note(format_day_and_time(line.time)), Text(line.text)]
        # Going by the id also covers a voice that was forgotten, or that another device heard.
        if line.speaker_id.startswith("voice-"):
            content.append(PillButton("Name this speaker", self._rename_speaker))
        if line.has_external_id:
            content.append(PillButton("Someone else said this", self._choose_speaker))

        copy_button = PillButton("Copy", self._copy)
        delete_button = PillButton("Delete", self._confirm_delete, kind="danger")
        content.append(button_row(copy_button, delete_button))
        self._view.open_sheet(line.speaker_name or _NO_SPEAKER_LABEL, *content)

    def _rename_speaker(self) -> None:
        line = self._line

        def on_renamed(name: str) -> None:
            self._on_edited(line, replace(line, speaker_name=speaker_label(line.speaker_id, name)))

        is_unnamed = line.speaker_name == speaker_label(line.speaker_id, None)
        current_name = "" if is_unnamed else line.speaker_name
        open_rename_sheet(self._view, line.speaker_id, current_name, on_renamed)

    def _copy(self) -> None:
        Clipboard.copy(self._line.text)
        self._view.close_sheet()

    def _choose_speaker(self) -> None:
        """Open a sheet that lists everyone else who might have said this."""
        view = self._view
        label_by_id = dict(view.app_state.speaker_labels) if view.app_state else {}
        label_by_id[UNKNOWN] = "I do not know"

        rows = []
        for speaker_id, label in label_by_id.items():
            if speaker_id == self._line.speaker_id:
                continue
            action = functools.partial(self._correct_speaker, speaker_id)
            avatar = _build_avatar(view, speaker_id, label)
            rows.append(MenuRow(label, "", action, leading=avatar, trailing_icon=None))
        view.open_sheet("Who said this?", Column(*rows), PillButton("Someone new", self._add_new_speaker))

    def _add_new_speaker(self) -> None:
        view = self._view

        def save(name: str) -> None:
            view.run_in_background(
                lambda: view.controller.account.profile.introduce(name),
                on_success=self._correct_speaker,
            )

        open_name_sheet(view, "Someone new", "Their voice is learned from this line.", current_name="", on_save=save)

    def _correct_speaker(self, speaker_id: str) -> None:
        view = self._view
        view.close_sheet()
        view.run_in_background(
            lambda: view.controller.account.correct_speaker(self._line, speaker_id),
            on_success=lambda corrected: self._on_edited(self._line, corrected),
        )

    def _confirm_delete(self) -> None:
        self._view.confirm(
            "Delete this?",
            "It is erased from this device now, and from the server as soon as that can be reached.",
            button_label="Erase",
            action=self._delete,
        )

    def _delete(self) -> None:
        self._view.run_in_background(
            lambda: self._view.controller.account.delete(self._line),
            on_success=lambda _: self._on_edited(self._line, None),
        )


def apply_edit(lines: list[HistoryLine], old: HistoryLine, new: HistoryLine | None) -> list[HistoryLine]:
    """Return the lines with `old` replaced by `new`, or left out if `new` is None."""
    if new is None:
        return [line for line in lines if line.id != old.id]
    return [new if line.id == old.id else line for line in lines]


def _build_avatar(view: MainView, speaker_id: str, name: str) -> Avatar:
    return Avatar("?" if speaker_id == UNKNOWN else name, view.speaker_colour(speaker_id))
