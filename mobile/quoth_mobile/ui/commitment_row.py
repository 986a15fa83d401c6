"""The row that shows one open commitment on the Ask tab."""

from datetime import datetime

from quoth_mobile.account import Commitment
from quoth_mobile.formatting import as_sentence, format_due_date
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action, Avatar, PillButton, Tappable, note
from quoth_mobile.ui.layout import Column, InlineText, Row, Text
from quoth_mobile.ui.main_view import MainView


class CommitmentRow(Tappable):
    """Who promised what, and when it is due. A tap opens a sheet to mark it as done."""

    def __init__(self, view: MainView, commitment: Commitment, on_resolved: Action) -> None:
        super().__init__(self._open_sheet, theme.SURFACE, pad=(14, 14), gap=12)
        self._view = view
        self._commitment = commitment
        self._on_resolved = on_resolved

        today = datetime.now().astimezone().date()
        is_overdue = commitment.due is not None and commitment.due < today
        self._due_text = format_due_date(commitment.due, today) if commitment.due else "No date"
        self._description = as_sentence(commitment.text)

        colour = view.speaker_colour(commitment.speaker_id)
        avatar = Avatar(commitment.speaker_name, colour)
        avatar.pos_hint = {"top": 1}
        byline = Row(
            Text(commitment.speaker_name, theme.LABEL, colour, one_line=True),
            InlineText(self._due_text, theme.CAPTION, theme.BAD if is_overdue else theme.MUTED),
            gap=8,
        )
        self.set_children(avatar, Column(byline, Text(self._description), gap=4))

    def _open_sheet(self) -> None:
        self._view.open_sheet(
            self._commitment.speaker_name,
            note(self._due_text),
            Text(self._description),
            PillButton("Mark as done", self._resolve, kind="primary"),
        )

    def _resolve(self) -> None:
        view = self._view
        view.close_sheet()
        view.run_in_background(
            lambda: view.controller.account.resolve(self._commitment),
            on_success=lambda _: self._on_resolved(),
        )
