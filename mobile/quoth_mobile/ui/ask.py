"""Asking a question, and reading the quotes that answer it. Until there is one, it lists the open commitments."""

from dataclasses import replace

from quoth_mobile.account import Answer, Commitment
from quoth_mobile.core import Overview
from quoth_mobile.journal import Line
from quoth_mobile.ui import theme
from quoth_mobile.ui.commitments import CommitmentRow
from quoth_mobile.ui.controls import Empty, Field, Notice, Pill, heading
from quoth_mobile.ui.layout import Column, Row, Scroller
from quoth_mobile.ui.lines import LineRow, with_edit
from quoth_mobile.ui.shell import Screen, Shell

_INVITATION = "Try “What did we decide about the kitchen?” The answer is what was said, word for word."
_LISTED = 50


class AskScreen(Screen):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._field = Field("What do you want to know?", self._ask, icon="ask", fill=theme.SURFACE)
        self._results = Column(gap=8, pad=(theme.MARGIN, 8))
        self._scroller = Scroller(self._results)
        self._asked = 0
        self._answer: Answer | None = None
        self._names: list[tuple[str, str]] = []
        self.add_widget(self.title("Ask"))
        self.add_widget(Row(self._field, pad=(theme.MARGIN, 0)))
        self.add_widget(self._scroller)
        self._field.input.bind(text=lambda _, text: None if text else self._ask())

    def enter(self) -> None:
        # A quote may have been deleted on another screen, and must not linger here.
        if self._answer or not self._field.value:
            self._ask()

    def update(self, overview: Overview) -> None:
        names, self._names = self._names, [(voice.id, label) for voice, label in overview.speakers]
        if names != self._names and (answer := self._answer):
            turn = self._asked
            self.shell.run(
                lambda: self.core.account.labelled(answer.quotes),
                lambda quotes: self._answered(turn, replace(answer, quotes=quotes)),
            )

    def _ask(self) -> None:
        self._asked += 1
        question, turn, self._answer = self._field.value, self._asked, None
        self._scroller.scroll_y = 1
        if not question:
            self._listed(turn, [])
            self._list_commitments()
            return
        self._results.hold(heading("Looking…"))
        self.shell.run(
            lambda: self.core.account.ask(question),
            lambda answer: self._answered(turn, answer),
            lambda message: self._failed(turn, message),
        )

    def _list_commitments(self) -> None:
        turn, excuse = self._asked, "Open commitments show here when the server answers."
        self.shell.run(
            lambda: self.core.account.commitments(),
            lambda commitments: self._listed(turn, commitments),
            lambda _: self._listed(turn, [], excuse),
        )

    def _listed(self, turn: int, commitments: list[Commitment], excuse: str = "") -> None:
        if turn != self._asked:
            return
        rows = [CommitmentRow(self.shell, one, self._list_commitments) for one in commitments[:_LISTED]]
        if not rows:
            self._results.hold(Empty("ask", "Ask about anything said", f"{_INVITATION}\n\n{excuse}".strip()))
        else:
            more = len(commitments) - len(rows)
            self._results.hold(heading("Open commitments"), *rows, *([heading(f"And {more} more")] if more else []))

    def _answered(self, turn: int, answer: Answer) -> None:
        if turn != self._asked:
            return
        self._answer = answer
        rows = [LineRow(self.shell, line, self._edited, quote=True) for line in answer.quotes]
        if not rows:
            self._results.hold(Empty("search", "Nothing found", "Nothing that was said bears on this."))
        elif answer.weak:
            self._results.hold(heading("Nothing matched well. The closest:"), *rows)
        else:
            self._results.hold(heading("Best match"), rows[0], *([heading("Also said"), *rows[1:]] if rows[1:] else []))

    def _failed(self, turn: int, message: str) -> None:
        if turn == self._asked:
            advice = "Asking needs the server. History can search what is on this device."
            self._results.hold(Notice(f"{advice}\n\n{message}", theme.BAD, Pill("Try again", self._ask)))

    def _edited(self, old: Line, new: Line | None) -> None:
        if self._answer:
            self._answered(self._asked, replace(self._answer, quotes=with_edit(self._answer.quotes, old, new)))
