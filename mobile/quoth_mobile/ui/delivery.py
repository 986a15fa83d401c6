"""The sheet that says what the outbox is waiting for, and what the server refused."""

import textwrap

from kivy.uix.widget import Widget

from quoth import OutboxEntry
from quoth_mobile import wording
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Pill, note
from quoth_mobile.ui.layout import Column, Row, Text
from quoth_mobile.ui.pair import ask_for_link
from quoth_mobile.ui.shell import Shell

_LISTED = 10
_QUOTED_CHARACTERS = 140


def show_delivery(shell: Shell) -> None:
    shell.run(lambda: shell.core.account.profile.outbox.rejected(), lambda refused: _open(shell, refused))


def _open(shell: Shell, refused: list[OutboxEntry]) -> None:
    if not shell.overview:
        return
    status, core = shell.overview.outbox, shell.core
    delivery = wording.delivery(status)

    def try_now() -> None:
        shell.close_sheet()
        core.look_now()

    def retry() -> None:
        shell.close_sheet()
        shell.run(lambda: core.account.profile.outbox.retry())

    def discard() -> None:
        shell.confirm(
            f"Discard {wording.count(len(refused), 'refused item')}?",
            "They are erased from this device, and never sent.",
            "Erase",
            lambda: shell.run(lambda: core.account.discard(refused)),
        )

    content: list[Widget] = [Text(delivery.detail)]
    if status.error:
        content.append(note(wording.sentence(status.error)))
        again = Pill("Pair again", lambda: ask_for_link(shell), "primary")
        content.append(again if delivery.needs_pairing else Pill("Try now", try_now, "primary"))
    if refused:
        content += map(_refusal, refused[:_LISTED])
        content += [note(f"And {len(refused) - _LISTED} more.")] if len(refused) > _LISTED else []
        content.append(Row(Pill("Send again", retry), Pill("Discard", discard, "danger"), gap=8))
    shell.open_sheet(delivery.summary, *content)


def _refusal(entry: OutboxEntry) -> Column:
    what = Text(textwrap.shorten(wording.entry(entry), _QUOTED_CHARACTERS, placeholder="…"), theme.NOTE)
    why = Text(wording.sentence(entry.error or ""), theme.NOTE, theme.BAD)
    return Column(what, why, fill=theme.RAISED, pad=(14, 12), gap=4)
