"""The Ask tab, which answers a question with quotes. While there is no question, it lists the open commitments."""

from dataclasses import replace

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
            lambda: self.controller.account.with_current_names(answer.quotes),
            on_success=lambda quotes: self._show_answer(request_number, replace(answer, quotes=quotes)),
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

        rows = [LineRow(self.view, line, self._on_quote_edited, as_quote=True) for line in answer.quotes]
        if not rows:
            self._results.set_children(EmptyState("search", "Nothing found", "Nothing that was said bears on this."))
        elif answer.weak:
            self._results.set_children(heading("Nothing matched well. The closest:"), *rows)
        elif len(rows) == 1:
            self._results.set_children(heading("Best match"), rows[0])
        else:
            self._results.set_children(heading("Best match"), rows[0], heading("Also said"), *rows[1:])

    def _show_error(self, request_number: int, message: str) -> None:
        if request_number != self._request_number:
            return
        advice = "Asking needs the server. History can search what is on this device."
        self._results.set_children(Notice(f"{advice}\n\n{message}", theme.BAD, PillButton("Try again", self._ask)))

    def _on_quote_edited(self, old: HistoryLine, new: HistoryLine | None) -> None:
        if self._answer:
            quotes = apply_edit(self._answer.quotes, old, new)
            self._show_answer(self._request_number, replace(self._answer, quotes=quotes))
