"""Something that was said, as a row of a list, and what can be done to it."""

import functools
from collections.abc import Callable
from dataclasses import replace

from kivy.core.clipboard import Clipboard

from quoth_edge.events import UNKNOWN
from quoth_mobile import wording
from quoth_mobile.journal import Line
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Avatar, Choice, Pill, Tappable, note
from quoth_mobile.ui.layout import Column, Row, Text, Word
from quoth_mobile.ui.shell import Shell
from quoth_mobile.ui.speakers import ask_for_name, name_sheet

Edited = Callable[[Line, Line | None], object]
"""Takes a line, and what it has become: None once it is deleted."""

_NOBODY = "Note"


class LineRow(Tappable):
    def __init__(self, shell: Shell, line: Line, edited: Edited | None = None, *, quote: bool = False) -> None:
        fill, pad = (theme.SURFACE, (14, 14)) if quote else (theme.BACKGROUND, (4, 8))
        super().__init__(self._open, fill, pad=pad, gap=12)
        self._shell, self._line, self._edited = shell, line, edited or (lambda *_: None)
        name, colour = line.name or _NOBODY, shell.colour_of(line.speaker)
        avatar = Avatar("?" if line.speaker == UNKNOWN else name, colour)
        avatar.pos_hint = {"top": 1}
        time = Word((wording.when if quote else wording.clock)(line.time), theme.CAPTION, theme.MUTED)
        byline = Row(Text(name, theme.LABEL, colour, one_line=True), time, gap=8)
        self.hold(avatar, Column(byline, Text(f"“{line.text}”" if quote else line.text), gap=4))

    def _open(self) -> None:
        shell, line = self._shell, self._line
        is_voice = line.speaker.startswith("voice-")  # Also one that was forgotten, or that another device heard.
        shell.open_sheet(
            line.name or _NOBODY,
            note(wording.when(line.time)),
            Text(line.text),
            *([Pill("Name this speaker", self._name)] if is_voice else []),
            *([Pill("Someone else said this", self._choose_speaker)] if line.external else []),
            Row(Pill("Copy", self._copy), Pill("Delete", self._confirm_delete, "danger"), gap=8),
        )

    def _name(self) -> None:
        line = self._line

        def named(name: str) -> None:
            self._edited(line, replace(line, name=wording.speaker_label(line.speaker, name)))

        unnamed = line.name == wording.speaker_label(line.speaker, None)
        ask_for_name(self._shell, line.speaker, "" if unnamed else line.name, named)

    def _copy(self) -> None:
        Clipboard.copy(self._line.text)
        self._shell.close_sheet()

    def _choose_speaker(self) -> None:
        shell = self._shell
        names = {voice.id: label for voice, label in (shell.overview.speakers if shell.overview else [])}
        choices = [
            Choice(
                name,
                "",
                functools.partial(self._correct, speaker),
                lead=Avatar("?" if speaker == UNKNOWN else name, shell.colour_of(speaker)),
                mark=None,
            )
            for speaker, name in (names | {UNKNOWN: "I do not know"}).items()
            if speaker != self._line.speaker
        ]
        shell.open_sheet("Who said this?", Column(*choices), Pill("Someone new", self._introduce))

    def _introduce(self) -> None:
        shell = self._shell

        def chosen(name: str) -> None:
            shell.run(lambda: shell.core.account.profile.introduce(name), self._correct)

        name_sheet(shell, "Someone new", "Their voice is learned from this line.", "", chosen)

    def _correct(self, speaker: str) -> None:
        shell, line = self._shell, self._line
        shell.close_sheet()
        shell.run(lambda: shell.core.account.correct(line, speaker), lambda new: self._edited(line, new))

    def _confirm_delete(self) -> None:
        shell, line = self._shell, self._line
        shell.confirm(
            "Delete this?",
            "It is erased from this device now, and from the server as soon as that can be reached.",
            "Erase",
            lambda: shell.run(lambda: shell.core.account.delete(line), lambda _: self._edited(line, None)),
        )


def with_edit(lines: list[Line], old: Line, new: Line | None) -> list[Line]:
    edited = (new if line.id == old.id else line for line in lines)
    return [line for line in edited if line]
