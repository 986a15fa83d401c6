"""The Ask tab, which answers a question with quotes. While there is no question, it lists the open commitments."""

from collections.abc import Callable
from dataclasses import replace

from kivy.uix.widget import Widget

from quoth_mobile.account import Answer, Commitment
from quoth_mobile.controller import AppState
from quoth_mobile.history import HistoryLine
from quoth_mobile.ui import theme
from quoth_mobile.ui.commitment_row import CommitmentRow
from quoth_mobile.ui.controls import EmptyState, Notice, PillButton, TextField, heading
from quoth_mobile.ui.layout import Column, Row, Scroller
from quoth_mobile.ui.line_row import LineRow, apply_edit
from quoth_mobile.ui.main_view import MainView, Screen, title_bar

_INVITATION = "Try “What did we decide about the kitchen?” The answer is what was said, word for word."
_MAX_COMMITMENTS = 50


class AskScreen(Screen):
    """A field for a question, above the answer or the commitments."""

    def __init__(self, view: MainView) -> None:
        super().__init__(view)
        self._request_number = 0  # Counts the questions, so that a late result for an earlier one can be dropped.
        self._answer: Answer | None = None
        self._shows_less_relevant = False
        self._speaker_labels: list[tuple[str, str]] = []

        self._field = TextField("What do you want to know?", self._ask, icon="ask", fill=theme.SURFACE)
        self._results = Column(gap=8, pad=(theme.MARGIN, 8))
        self._scroller = Scroller(self._results)
        self.add_widget(title_bar("Ask"))
        self.add_widget(Row(self._field, pad=(theme.MARGIN, 0)))
        self.add_widget(self._scroller)
        self._field.input.bind(text=self._on_text_changed)

    def enter(self) -> None:
        """Fetch the answer or the commitments again. A quote may have been deleted on another screen."""
        if self._answer or not self._field.value:
            self._ask()

    def update(self, app_state: AppState) -> None:
        """Relabel the quotes if the speakers have changed."""
        labels_changed = app_state.speaker_labels != self._speaker_labels
        self._speaker_labels = app_state.speaker_labels
        answer = self._answer
        if not labels_changed or not answer:
            return

        request_number = self._request_number
        self.view.run_in_background(
            lambda: _change_quotes(answer, self.controller.account.with_current_names),
            on_success=lambda relabelled: self._show_answer(request_number, relabelled),
        )

    def _on_text_changed(self, _: object, text: str) -> None:
        if not text:
            self._ask()

    def _ask(self) -> None:
        """Ask the question in the field or, if the field is empty, list the commitments."""
        self._request_number += 1
        request_number = self._request_number
        question = self._field.value
        self._answer = None
        self._shows_less_relevant = False
        self._scroller.scroll_to_top()

        if not question:
            self._show_commitments(request_number, [])
            self._fetch_commitments()
            return

        self._results.set_children(heading("Looking…"))
        self.view.run_in_background(
            lambda: self.controller.account.ask(question),
            on_success=lambda answer: self._show_answer(request_number, answer),
            on_error=lambda message: self._show_error(request_number, message),
        )

    def _fetch_commitments(self) -> None:
        request_number = self._request_number
        offline_note = "Open commitments show here when the server answers."
        self.view.run_in_background(
            lambda: self.controller.account.fetch_commitments(),
            on_success=lambda commitments: self._show_commitments(request_number, commitments),
            on_error=lambda _: self._show_commitments(request_number, [], offline_note),
        )

    def _show_commitments(self, request_number: int, commitments: list[Commitment], footnote: str = "") -> None:
        """List the commitments. If there are none, invite a question, with the footnote below."""
        if request_number != self._request_number:
            return
        if not commitments:
            advice = f"{_INVITATION}\n\n{footnote}".strip()
            self._results.set_children(EmptyState("ask", "Ask about anything said", advice))
            return

        widgets = [heading("Open commitments")]
        for commitment in commitments[:_MAX_COMMITMENTS]:
            widgets.append(CommitmentRow(self.view, commitment, on_resolved=self._fetch_commitments))
        if len(commitments) > _MAX_COMMITMENTS:
            widgets.append(heading(f"And {len(commitments) - _MAX_COMMITMENTS} more"))
        self._results.set_children(*widgets)

    def _show_answer(self, request_number: int, answer: Answer) -> None:
        if request_number != self._request_number:
            return
        self._answer = answer
        self._results.set_children(*self._relevant_widgets(answer), *self._less_relevant_widgets(answer))

    def _relevant_widgets(self, answer: Answer) -> list[Widget]:
        """Return the relevant quotes under their headings, or else the message that there are none."""
        rows = self._quote_rows(answer.quotes)
        if not rows and self._shows_less_relevant and answer.less_relevant:
            return []
        if not rows:
            return [EmptyState("search", "Nothing found", "Nothing that was said seems to bear on this.")]
        if answer.weak:
            return [heading("Nothing matched well. The closest:"), *rows]
        if len(rows) == 1:
            return [heading("Best match"), rows[0]]
        return [heading("Best match"), rows[0], heading("Also said"), *rows[1:]]

    def _less_relevant_widgets(self, answer: Answer) -> list[Widget]:
        """Return the other quotes if they have been asked for, or else the button that asks for them."""
        if not answer.less_relevant:
            return []
        if self._shows_less_relevant:
            return [heading("Less relevant"), *self._quote_rows(answer.less_relevant)]
        label = f"Show {len(answer.less_relevant)} less relevant"
        return [Row(PillButton(label, self._show_less_relevant), pad=(0, 8))]

    def _quote_rows(self, quotes: list[HistoryLine]) -> list[Widget]:
        return [LineRow(self.view, line, self._on_quote_edited, as_quote=True) for line in quotes]

    def _show_less_relevant(self) -> None:
        self._shows_less_relevant = True
        if self._answer:
            self._show_answer(self._request_number, self._answer)

    def _show_error(self, request_number: int, message: str) -> None:
        if request_number != self._request_number:
            return
        advice = "Asking needs the server. History can search what is on this device."
        self._results.set_children(Notice(f"{advice}\n\n{message}", theme.BAD, PillButton("Try again", self._ask)))

    def _on_quote_edited(self, old: HistoryLine, new: HistoryLine | None) -> None:
        if self._answer:
            edited = _change_quotes(self._answer, lambda quotes: apply_edit(quotes, old, new))
            self._show_answer(self._request_number, edited)


def _change_quotes(answer: Answer, change: Callable[[list[HistoryLine]], list[HistoryLine]]) -> Answer:
    """Return an answer with both its lists of quotes changed."""
    return replace(answer, quotes=change(answer.quotes), less_relevant=change(answer.less_relevant))
