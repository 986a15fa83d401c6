"""Taking a pairing link. Nothing is sent to its address until the user has seen that address and agreed."""

from kivy.core.clipboard import Clipboard
from kivy.uix.widget import Widget

from quoth import Pairing, QuothError
from quoth_mobile.core import Offer
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Field, Notice, Pill, note
from quoth_mobile.ui.icons import Icon
from quoth_mobile.ui.layout import Column, Row, Scroller, Text, space
from quoth_mobile.ui.shell import Screen, Shell
from quoth_mobile.wording import count, sentence

_ADVICE = "Run quoth pair on your server. Scan its QR code with the camera app, or paste its link here."


class PairScreen(Screen):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        promise = "Remember what was said, and by whom. Audio and voiceprints stay on this device; only text is sent."
        page = Column(
            Row(Icon("listen", theme.ACCENT, 56), Widget()),
            Text("Quoth", theme.DISPLAY),
            Text(promise, colour=theme.MUTED),
            space(12),
            *([Notice(sentence(self.core.problem), theme.BAD)] if self.core.problem else []),
            Text("Pair with your server", theme.TITLE),
            _LinkForm(shell),
            pad=(24, 72, 24, 24),
            gap=12,
        )
        self.add_widget(Scroller(page))


class _LinkForm(Column):
    def __init__(self, shell: Shell) -> None:
        super().__init__(gap=12)
        self._shell, self._field = shell, Field("quoth://pair?…", self._submit)
        self._field.input.keyboard_suggestions = False  # Or the keyboard could learn the key.
        buttons = Row(Pill("Paste", self._paste), Pill("Continue", self._submit, "primary"), gap=8)
        self._parts = note(_ADVICE), self._field, buttons
        self.hold(*self._parts)

    def _paste(self) -> None:
        self._field.input.text = "".join((Clipboard.paste() or "").split())
        self._submit()

    def _submit(self) -> None:
        try:
            pairing = Pairing.parse(self._field.value)
        except QuothError as error:
            self.hold(*self._parts, Notice(sentence(str(error)), theme.BAD))
        else:
            self.hold(*self._parts)
            _confirm(self._shell, pairing)


def ask_for_link(shell: Shell) -> None:
    shell.open_sheet("Pair again", _LinkForm(shell))


def offer_link(shell: Shell, link: str) -> None:
    """For a link from another app, which any web page could have made."""
    try:
        _confirm(shell, Pairing.parse(link))
    except QuothError as error:
        shell.toast(sentence(str(error)))


def _confirm(shell: Shell, pairing: Pairing) -> None:
    def accept() -> None:
        shell.wait_for("Reaching the server", lambda: shell.core.consider(pairing), lambda offer: _settle(shell, offer))

    facts = Column(
        note("Server"), Text(pairing.address), space(6), note("Scope"), Text(pairing.scope),
        fill=theme.RAISED, pad=(16, 14), gap=2,
    )  # fmt: skip
    exposed = "This link has no encryption: others on the network could read the key and the text."
    shell.open_sheet(
        "Pair with this server?",
        facts,
        note("All that this device writes down will be sent there. Go on only if you made this link yourself."),
        *([] if pairing.tls else [Notice(exposed, theme.BAD)]),
        Row(Pill("Cancel", shell.close_sheet), Pill("Pair", accept, "primary"), gap=8),
    )


def _settle(shell: Shell, offer: Offer) -> None:
    def pair(*, move: bool) -> None:
        paired = f"Paired with {offer.pairing.address}."
        shell.wait_for("Pairing", lambda: shell.core.pair(offer, move=move), lambda _: shell.toast(paired))

    if not offer.movable:
        pair(move=False)
        return
    waiting = shell.overview.outbox.pending if shell.overview else 0
    held = f"voices and {count(waiting, 'unsent item')}" if waiting else "voices"
    shell.open_sheet(
        "Is this a different server?",
        note(
            f"It does not match the one at {offer.movable.address}. If it is different, that server's {held} stay on"
            " this device until you pair with it again or erase them. If it only moved, they are used here."
        ),
        Pill("Different: start afresh", lambda: pair(move=False), "primary"),
        Pill("The same: bring them along", lambda: pair(move=True)),
    )
