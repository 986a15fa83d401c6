"""The screen and sheets that take a pairing link.

Nothing is sent to a link's address until the user has seen that address and agreed.
"""

from kivy.core.clipboard import Clipboard
from kivy.uix.widget import Widget

from quoth import Pairing, QuothError
from quoth_mobile.controller import CheckedPairing
from quoth_mobile.formatting import as_sentence, format_count
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Notice, PillButton, TextField, button_row, note
from quoth_mobile.ui.icons import Icon
from quoth_mobile.ui.layout import Column, Row, Scroller, Text, spacer
from quoth_mobile.ui.main_view import MainView, Screen

_INTRODUCTION = "Remember what was said, and by whom. Audio and voiceprints stay on this device; only text is sent."
_INSTRUCTIONS = "Run quoth pair on your server. Scan its QR code with the camera app, or paste its link here."
_NO_ENCRYPTION_WARNING = "This link has no encryption: others on the network could read the key and the text."


class PairScreen(Screen):
    """The welcome screen, which is shown in place of the tabs until the app is paired."""

    def __init__(self, view: MainView) -> None:
        super().__init__(view)
        content = [
            Row(Icon("listen", theme.ACCENT, size=56), Widget()),
            Text("Quoth", theme.DISPLAY),
            Text(_INTRODUCTION, colour=theme.MUTED),
            spacer(12),
        ]
        if self.controller.open_error:
            content.append(Notice(as_sentence(self.controller.open_error), theme.BAD))
        content.append(Text("Pair with your server", theme.TITLE))
        content.append(_LinkForm(view))
        self.add_widget(Scroller(Column(*content, pad=(24, 72, 24, 24), gap=12)))


class _LinkForm(Column):
    """A field to type or paste a pairing link into. If the link is malformed, a notice below says why."""

    def __init__(self, view: MainView) -> None:
        super().__init__(gap=12)
        self._view = view
        self._field = TextField("quoth://pair?…", self._submit)
        self._field.input.keyboard_suggestions = False  # Or the keyboard could learn the key.
        buttons = button_row(PillButton("Paste", self._paste), PillButton("Continue", self._submit, kind="primary"))
        self._form_widgets = [note(_INSTRUCTIONS), self._field, buttons]
        self.set_children(*self._form_widgets)

    def _paste(self) -> None:
        """Submit the link on the clipboard, without any spaces or line breaks that it has picked up."""
        pasted = Clipboard.paste() or ""
        self._field.input.text = "".join(pasted.split())
        self._submit()

    def _submit(self) -> None:
        try:
            pairing = Pairing.parse(self._field.value)
        except QuothError as error:
            self.set_children(*self._form_widgets, Notice(as_sentence(str(error)), theme.BAD))
        else:
            self.set_children(*self._form_widgets)
            _confirm_server(self._view, pairing)


def ask_for_link(view: MainView) -> None:
    """Open a sheet that takes a new pairing link, for an app that is already paired."""
    view.open_sheet("Pair again", _LinkForm(view))


def open_external_link(view: MainView, link: str) -> None:
    """Ask whether to pair with a link that came from another app. Any web page could have made it."""
    try:
        _confirm_server(view, Pairing.parse(link))
    except QuothError as error:
        view.toast(as_sentence(str(error)))


def _confirm_server(view: MainView, pairing: Pairing) -> None:
    """Show a link's address and scope, and try the link only if the user agrees."""

    def accept() -> None:
        view.run_modal(
            "Reaching the server",
            lambda: view.controller.check_pairing(pairing),
            on_success=lambda checked: _finish_pairing(view, checked),
        )

    details = Column(
        note("Server"),
        Text(pairing.address),
        spacer(6),
        note("Scope"),
        Text(pairing.scope),
        fill=theme.RAISED,
        pad=(16, 14),
        gap=2,
    )
    content = [
        details,
        note("All that this device writes down will be sent there. Go on only if you made this link yourself."),
    ]
    if not pairing.tls:
        content.append(Notice(_NO_ENCRYPTION_WARNING, theme.BAD))
    content.append(button_row(PillButton("Cancel", view.close_sheet), PillButton("Pair", accept, kind="primary")))
    view.open_sheet("Pair with this server?", *content)


def _finish_pairing(view: MainView, checked: CheckedPairing) -> None:
    """Pair with a link that works. If it may be for the current server at a new address, ask the user first."""

    def pair(*, move: bool) -> None:
        view.run_modal(
            "Pairing",
            lambda: view.controller.pair(checked, move=move),
            on_success=lambda _: view.toast(f"Paired with {checked.pairing.address}."),
        )

    if not checked.possibly_moved:
        pair(move=False)
        return

    pending_count = view.app_state.outbox.pending if view.app_state else 0
    local_data = f"voices and {format_count(pending_count, 'unsent item')}" if pending_count else "voices"
    explanation = (
        f"It does not match the one at {checked.possibly_moved.address}."
        f" If it is different, that server's {local_data} stay on this device until you pair with it again or erase"
        " them. If it only moved, they are used here."
    )
    view.open_sheet(
        "Is this a different server?",
        note(explanation),
        PillButton("Different: start afresh", lambda: pair(move=False), kind="primary"),
        PillButton("The same: bring them along", lambda: pair(move=True)),
    )
