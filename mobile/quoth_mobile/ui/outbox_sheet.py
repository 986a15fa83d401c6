"""The sheet that says what the outbox is waiting for, and what the server rejected."""

import textwrap

from kivy.uix.widget import Widget

from quoth import OutboxEntry
from quoth_mobile.formatting import as_sentence, describe_outbox, describe_outbox_entry, format_count
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import PillButton, button_row, note
from quoth_mobile.ui.layout import Column, Text
from quoth_mobile.ui.main_view import MainView
from quoth_mobile.ui.pair_screen import ask_for_link

_MAX_ENTRIES_SHOWN = 10
_MAX_QUOTED_CHARACTERS = 140


def open_outbox_sheet(view: MainView) -> None:
    """Read the rejected entries in the background, and then open the sheet."""
    view.run_in_background(
        lambda: view.controller.account.profile.outbox.rejected(),
        on_success=lambda rejected: _show_sheet(view, rejected),
    )


def _show_sheet(view: MainView, rejected: list[OutboxEntry]) -> None:
    if not view.app_state:
        return
    status = view.app_state.outbox
    description = describe_outbox(status)

    def try_now() -> None:
        view.close_sheet()
        view.controller.sync_now()

    content: list[Widget] = [Text(description.detail)]
    if status.error:
        content.append(note(as_sentence(status.error)))
        if description.needs_pairing:
            content.append(PillButton("Pair again", lambda: ask_for_link(view), kind="primary"))
        else:
            content.append(PillButton("Try now", try_now, kind="primary"))
    if rejected:
        content += _build_rejected_section(view, rejected)
    view.open_sheet(description.summary, *content)


def _build_rejected_section(view: MainView, rejected: list[OutboxEntry]) -> list[Widget]:
    """Return the first few rejected entries, and buttons to send them all again or discard them all."""

    def send_again() -> None:
        view.close_sheet()
        view.run_in_background(lambda: view.controller.account.profile.outbox.retry())

    def confirm_discard() -> None:
        view.confirm(
            f"Discard {format_count(len(rejected), 'refused item')}?",
            "They are erased from this device, and never sent.",
            button_label="Erase",
            action=lambda: view.run_in_background(lambda: view.controller.account.discard_rejected(rejected)),
        )

    widgets: list[Widget] = [_build_rejected_entry(entry) for entry in rejected[:_MAX_ENTRIES_SHOWN]]
    if len(rejected) > _MAX_ENTRIES_SHOWN:
        widgets.append(note(f"And {len(rejected) - _MAX_ENTRIES_SHOWN} more."))

    send_button = PillButton("Send again", send_again)
    discard_button = PillButton("Discard", confirm_discard, kind="danger")
    widgets.append(button_row(send_button, discard_button))
    return widgets


def _build_rejected_entry(entry: OutboxEntry) -> Column:
    summary = textwrap.shorten(describe_outbox_entry(entry), _MAX_QUOTED_CHARACTERS, placeholder="…")
    return Column(
        Text(summary, theme.NOTE),
        Text(as_sentence(entry.error or ""), theme.NOTE, theme.BAD),
        fill=theme.RAISED,
        pad=(14, 12),
        gap=4,
    )
