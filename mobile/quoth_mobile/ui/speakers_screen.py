"""The Speakers tab, which lists the voices that this device knows, to name, merge or forget them."""

import functools
from collections.abc import Callable

from kivy.uix.widget import Widget

from quoth_edge.profile import Profile
from quoth_edge.voice_store import Voice
from quoth_mobile.controller import AppState
from quoth_mobile.formatting import format_day_and_time, format_duration
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action, Avatar, EmptyState, MenuRow, PillButton, TextField, button_row, note
from quoth_mobile.ui.enrolment_sheet import open_enrolment_sheet
from quoth_mobile.ui.layout import Column, ItemList, Row, Scroller, Text
from quoth_mobile.ui.main_view import MainView, Screen, title_bar


class SpeakersScreen(Screen):
    """The list of voices, above an invitation to enrol the owner's."""

    def __init__(self, view: MainView) -> None:
        super().__init__(view)
        self._speakers: list[tuple[Voice, str]] = []
        self._voice_list = ItemList(gap=8)
        self._enrolment_invitation = ItemList()
        self.add_widget(title_bar("Speakers"))
        self.add_widget(Scroller(Column(self._voice_list, pad=(theme.MARGIN, 0))))
        self.add_widget(Row(self._enrolment_invitation, pad=(theme.MARGIN, 8, theme.MARGIN, 2)))

    def update(self, app_state: AppState) -> None:
        """Show the current voices."""
        self._speakers = app_state.speakers
        owner = next((voice for voice, _ in self._speakers if voice.owner), None)
        self._voice_list.show(self._speakers or [None], self._build_list_item)
        self._enrolment_invitation.show([owner], self._build_enrolment_invitation)

    def _build_list_item(self, speaker: tuple[Voice, str] | None) -> Widget:
        """Return the row for a voice and its label. None stands for an empty list."""
        if speaker is None:
            return EmptyState("speakers", "No voices yet", "Each new voice appears here, for you to name.")

        voice, label = speaker
        detail = format_day_and_time(voice.last_heard)
        if voice.owner:
            detail = f"You · {detail}"
        return self._build_voice_row(voice, label, detail, functools.partial(self._open_voice_sheet, voice, label))

    def _build_voice_row(self, voice: Voice, label: str, detail: str, action: Action) -> MenuRow:
        return MenuRow(label, detail, action, leading=Avatar(label, self.view.speaker_colour(voice.id)))

    def _build_enrolment_invitation(self, owner: Voice | None) -> Widget:
        if owner:
            return PillButton("Enrol my voice again", lambda: open_enrolment_sheet(self.view, owner.name or ""))
        return Column(
            Text("Teach Quoth your voice", theme.TITLE),
            note("Then “I” and “my” in a question mean you, and what others say is never taken for yours."),
            PillButton(
                "Enrol my voice", lambda: open_enrolment_sheet(self.view, ""), kind="primary", icon="microphone"
            ),
            fill=theme.SURFACE,
            pad=(16,),
            gap=10,
        )

    def _open_voice_sheet(self, voice: Voice, label: str) -> None:
        """Open a sheet of the edits that apply to this voice."""
        others = [(other, other_label) for other, other_label in self._speakers if other.id != voice.id]

        def make_owner(profile: Profile) -> None:
            profile.set_owner(voice.id)

        def undo_merges(profile: Profile) -> None:
            for merged_id in voice.merged_ids:
                profile.merge(merged_id, None)

        content = [
            note(f"Known from {format_duration(voice.seconds)} of speech."),
            PillButton("Rename", lambda: open_rename_sheet(self.view, voice.id, voice.name or "")),
        ]
        if not voice.owner:
            content.append(PillButton("This is me", self._edit_action(make_owner)))
        if others:
            content.append(PillButton("Merge with another", lambda: self._choose_merge_target(voice, label, others)))
        if voice.merged_ids:
            content.append(PillButton("Undo merging", self._edit_action(undo_merges)))
        content.append(PillButton("Forget this voice", lambda: self._confirm_forget(voice, label), kind="danger"))
        self.view.open_sheet(label, *content)

    def _choose_merge_target(self, voice: Voice, label: str, others: list[tuple[Voice, str]]) -> None:
        def confirm_merge(target: Voice, target_label: str) -> None:
            self.view.confirm(
                f"Merge into {target_label}?",
                f"All that {label} has said, and will say, goes under {target_label}.",
                button_label="Merge",
                action=self._edit_action(lambda profile: profile.merge(voice.id, target.id)),
            )

        rows = []
        for other, other_label in others:
            action = functools.partial(confirm_merge, other, other_label)
            rows.append(self._build_voice_row(other, other_label, "", action))
        self.view.open_sheet(f"Who is {label}?", Column(*rows))

    def _confirm_forget(self, voice: Voice, label: str) -> None:
        self.view.confirm(
            f"Forget {label}?",
            "The voiceprint is erased, and this voice will be new if heard again. What they said stays.",
            button_label="Forget",
            action=self._edit_action(lambda profile: profile.forget(voice.id)),
        )

    def _edit_action(self, edit: Callable[[Profile], object]) -> Action:
        """Return an action that closes the sheet, and makes this edit to the profile in the background."""

        def run() -> None:
            self.view.close_sheet()
            self.view.run_in_background(lambda: edit(self.controller.account.profile))

        return run


def open_rename_sheet(
    view: MainView, voice_id: str, current_name: str, on_renamed: Callable[[str], object] | None = None
) -> None:
    """Ask for a voice's name and save it, then pass it to `on_renamed`."""

    def rename(name: str) -> None:
        def report(_: None) -> None:
            if on_renamed:
                on_renamed(name)

        view.run_in_background(lambda: view.controller.account.profile.rename(voice_id, name), on_success=report)

    explanation = "The name applies to all that they ever said."
    open_name_sheet(view, "Name this speaker", explanation, current_name=current_name, on_save=rename)


def open_name_sheet(
    view: MainView, title: str, explanation: str, *, current_name: str, on_save: Callable[[str], object]
) -> None:
    """Open a sheet with a field for a person's name, and pass what the user saves to `on_save`."""

    def save() -> None:
        view.close_sheet()
        on_save(name_field.value)

    name_field = TextField("Name", save, text=current_name)
    buttons = button_row(PillButton("Cancel", view.close_sheet), PillButton("Save", save, kind="primary"))
    view.open_sheet(title, note(explanation), name_field, buttons)
    name_field.take_focus()
