"""Something that someone said they would do, as a row of a list."""

from datetime import datetime

from quoth_mobile import wording
from quoth_mobile.account import Commitment
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action, Avatar, Pill, Tappable, note
from quoth_mobile.ui.layout import Column, Row, Text, Word
from quoth_mobile.ui.shell import Shell


class CommitmentRow(Tappable):
    def __init__(self, shell: Shell, commitment: Commitment, resolved: Action) -> None:
        super().__init__(self._open, theme.SURFACE, pad=(14, 14), gap=12)
        self._shell, self._commitment, self._resolved = shell, commitment, resolved
        colour, due, today = shell.colour_of(commitment.speaker), commitment.due, datetime.now().astimezone().date()
        self._due, self._what = wording.due(due, today) if due else "No date", wording.sentence(commitment.what)
        avatar = Avatar(commitment.name, colour)
        avatar.pos_hint = {"top": 1}
        day = Word(self._due, theme.CAPTION, theme.BAD if due and due < today else theme.MUTED)
        byline = Row(Text(commitment.name, theme.LABEL, colour, one_line=True), day, gap=8)
        self.hold(avatar, Column(byline, Text(self._what), gap=4))

    def _open(self) -> None:
        done = Pill("Mark as done", self._resolve, "primary")
        self._shell.open_sheet(self._commitment.name, note(self._due), Text(self._what), done)

    def _resolve(self) -> None:
        shell = self._shell
        shell.close_sheet()
        shell.run(lambda: shell.core.account.resolve(self._commitment), lambda _: self._resolved())
