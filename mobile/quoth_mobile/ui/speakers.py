"""The voices that this device knows: naming, merging and forgetting them."""

import functools
from collections.abc import Callable

from kivy.uix.widget import Widget

from quoth_edge.profile import Profile
from quoth_edge.voices import Voice
from quoth_mobile import wording
from quoth_mobile.core import Overview
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action, Avatar, Choice, Empty, Field, Pill, note
from quoth_mobile.ui.enrolment import offer_enrolment
from quoth_mobile.ui.layout import Column, Listing, Row, Scroller, Text
from quoth_mobile.ui.shell import Screen, Shell


class SpeakersScreen(Screen):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._voices, self._enrolment = Listing(gap=8), Listing()
        self._speakers: list[tuple[Voice, str]] = []
        self.add_widget(self.title("Speakers"))
        self.add_widget(Scroller(Column(self._voices, pad=(theme.MARGIN, 0))))
        self.add_widget(Row(self._enrolment, pad=(theme.MARGIN, 8, theme.MARGIN, 2)))

    def update(self, overview: Overview) -> None:
        self._speakers = overview.speakers
        owner = next((voice for voice, _ in self._speakers if voice.owner), None)
        self._voices.show(self._speakers or [None], self._row)
        self._enrolment.show([owner], self._invitation)

    def _row(self, item: tuple[Voice, str] | None) -> Widget:
        if item is None:
            return Empty("speakers", "No voices yet", "Each new voice appears here, for you to name.")
        voice, label = item
        detail = ("You · " if voice.owner else "") + wording.when(voice.last_heard)
        return _choice(self.shell, voice, label, detail, functools.partial(self._open, voice, label))

    def _invitation(self, owner: Voice | None) -> Widget:
        enrol = functools.partial(offer_enrolment, self.shell, (owner.name if owner else None) or "")
        if owner:
            return Pill("Enrol my voice again", enrol)
        return Column(
            Text("Teach Quoth your voice", theme.TITLE),
            note("Then “I” and “my” in a question mean you, and what others say is never taken for yours."),
            Pill("Enrol my voice", enrol, "primary", "microphone"),
            fill=theme.SURFACE,
            pad=(16,),
            gap=10,
        )

    def _open(self, voice: Voice, label: str) -> None:
        shell, others = self.shell, [(other, name) for other, name in self._speakers if other.id != voice.id]

        def forget() -> None:
            consequence = "The voiceprint is erased, and this voice will be new if heard again. What they said stays."
            shell.confirm(f"Forget {label}?", consequence, "Forget", _edit(shell, lambda p: p.forget(voice.id)))

        def merge(into: Voice, name: str) -> None:
            consequence = f"All that {label} has said, and will say, goes under {name}."
            action = _edit(shell, lambda profile: profile.merge(voice.id, into.id))
            shell.confirm(f"Merge into {name}?", consequence, "Merge", action)

        def separate(profile: Profile) -> None:
            for merged in voice.merged_ids:
                profile.merge(merged, None)

        def choose() -> None:
            rows = [_choice(shell, other, name, "", functools.partial(merge, other, name)) for other, name in others]
            shell.open_sheet(f"Who is {label}?", Column(*rows))

        shell.open_sheet(
            label,
            note(f"Known from {wording.length(voice.seconds)} of speech."),
            Pill("Rename", lambda: ask_for_name(shell, voice.id, voice.name or "")),
            *([] if voice.owner else [Pill("This is me", _edit(shell, lambda p: p.set_owner(voice.id)))]),
            *([Pill("Merge with another", choose)] if others else []),
            *([Pill("Undo merging", _edit(shell, separate))] if voice.merged_ids else []),
            Pill("Forget this voice", forget, "danger"),
        )


def ask_for_name(shell: Shell, voice: str, name: str, done: Callable[[str], object] | None = None) -> None:
    def rename(new: str) -> None:
        shell.run(lambda: shell.core.account.profile.rename(voice, new), lambda _: done and done(new))

    name_sheet(shell, "Name this speaker", "The name applies to all that they ever said.", name, rename)


def name_sheet(shell: Shell, title: str, detail: str, name: str, chosen: Callable[[str], object]) -> None:
    def save() -> None:
        shell.close_sheet()
        chosen(field.value)

    field = Field("Name", save, text=name)
    buttons = Row(Pill("Cancel", shell.close_sheet), Pill("Save", save, "primary"), gap=8)
    shell.open_sheet(title, note(detail), field, buttons)
    field.take_focus()


def _choice(shell: Shell, voice: Voice, label: str, detail: str, action: Action) -> Choice:
    return Choice(label, detail, action, lead=Avatar(label, shell.colour_of(voice.id)))


def _edit(shell: Shell, change: Callable[[Profile], object]) -> Action:
    def act() -> None:
        shell.close_sheet()
        shell.run(lambda: change(shell.core.account.profile))

    return act
