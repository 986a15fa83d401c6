"""A run's summary as one SVG picture, which needs no script, style sheet or font file.

Each group of questions is a row. Each metric is a plot of bars, with a bar for each budget, and the last plot shows
latency. Below them, stacked bars show which stages lost labelled records. All sizes are in pixels. The SVG elements
are built by the functions at the end, which the benchmarks' charts use too.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from quoth_cli.eval.reports import describe_intervals, describe_size
from quoth_server.evaluation.results import STAGES, RunSummary

_INK_COLOUR = "#1d2733"
FAINT_COLOUR = "#5d6977"
GRID_COLOUR = "#dde2e8"
_HIGHLIGHT_COLOUR = "#f3f5f8"
_WHITE = "#fff"
_SERIES_COLOURS = ("#3d8fc4", "#e69f00", "#2bb08c", "#cc79a7", "#d55e00", "#9aa5b1")
"""After Okabe and Ito, so that they stay apart for colour-blind readers."""
_STAGE_COLOURS = dict(
    zip(
        STAGES,
        ("#1d2733", "#9c2f62", "#6b4c2a", "#8a6d00", "#a8432a", "#4a5568", "#6b5ca5", "#1f5f99", "#1b7a68"),
        strict=True,
    )
)

_METRIC_TITLES = {"evidence": "Evidence recall, %", "ndcg": "nDCG, %", "accuracy": "Answer accuracy, %"}

_MIN_WIDTH = 820
_MARGIN = 32
_LABELS_WIDTH = 210
_PLOTS_LEFT = _MARGIN + _LABELS_WIDTH
_PLOTS_TOP = 136
_PLOT_WIDTH = 200
_PLOT_GAP = 72
"""The room to the right of each plot, where its figures are written."""
_BAR_HEIGHT = 11
_BAR_SPACING = _BAR_HEIGHT + 3
_ROW_PADDING = 14
_LOSS_BAR_HEIGHT = 19
_LOSS_BAR_SPACING = 26
_FOOTNOTE_SPACING = 16
_BASELINE_OFFSET = 4
"""How far below a point a text's baseline goes, for the text to look centred on it."""
_MAX_LABEL_LETTERS = 25

_NOT_ALLOWED_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class _Layout:
    """The sizes that depend on how many plots, rows and budgets a chart has."""

    plot_count: int
    row_count: int
    budget_count: int

    @property
    def width(self) -> int:
        """The width of the whole picture."""
        return max(self.plot_left(self.plot_count) + _MARGIN, _MIN_WIDTH)

    @property
    def row_height(self) -> int:
        """The height of a row, which has room for a bar for each budget, and for the two lines of latency."""
        return max(self.budget_count, 2) * _BAR_SPACING + _ROW_PADDING

    @property
    def plots_bottom(self) -> int:
        """The y at which the last row ends."""
        return _PLOTS_TOP + self.row_height * self.row_count

    @property
    def losses_top(self) -> int:
        """The y of the title of the stacked bars."""
        return self.plots_bottom + 62

    @property
    def footnotes_top(self) -> int:
        """The y of the first footnote."""
        return self.losses_top + 50 + _LOSS_BAR_SPACING * self.budget_count

    def plot_left(self, plot_index: int) -> int:
        """Return the x at which a plot begins."""
        return _PLOTS_LEFT + plot_index * (_PLOT_WIDTH + _PLOT_GAP)

    def row_middle(self, row_index: int) -> float:
        """Return the y of the middle of a row."""
        return _PLOTS_TOP + self.row_height * (row_index + 0.5)


def draw_summary(summary: RunSummary) -> str:
    """Return the chart of a run's summary, as the text of an SVG file."""
    overall = summary.rows[0]
    metrics = [metric for metric in _METRIC_TITLES if any(metric in marks for marks in overall.budgets.values())]
    layout = _Layout(plot_count=len(metrics) + 1, row_count=len(summary.rows), budget_count=len(overall.budgets))
    title = f"Recall on {', '.join(summary.sets)}"

    elements = [*_draw_header(summary, title, layout), *_draw_row_labels(summary, layout)]
    for plot_index, metric in enumerate(metrics):
        elements += _draw_metric_plot(summary, metric, layout.plot_left(plot_index), layout)
    elements += _draw_latency_plot(summary, layout.plot_left(len(metrics)), layout)
    elements += _draw_losses(overall.misses, layout)

    footnotes = [f"Lines are {describe_intervals(overall.p50_ms)}"]
    footnotes += [f"Faults: {cause}: {count:,}" for cause, count in summary.faults.items()]
    elements += _draw_footnotes(footnotes, layout)

    height = layout.footnotes_top + _FOOTNOTE_SPACING * len(footnotes) + 8
    return svg_document(title, layout.width, height, elements)


def _draw_header(summary: RunSummary, title: str, layout: _Layout) -> Iterator[str]:
    """Yield the title, the run's size and settings, and the legend of the budgets."""
    settings = [f"{name} {value}" for name, value in summary.setup.items()]
    subtitle = " · ".join([describe_size(summary), *settings])
    yield svg_text(_MARGIN, 42, _fit_width(title, layout.width, letter_width=13), size=20, bold=True)
    yield svg_text(_MARGIN, 64, _fit_width(subtitle, layout.width, letter_width=7), fill=FAINT_COLOUR)

    budgets = summary.rows[0].budgets
    legend_entries = [(f"{budget:,} tokens", series_colour(index)) for index, budget in enumerate(budgets)]
    yield from _draw_legend(_MARGIN, 92, legend_entries)


def _draw_row_labels(summary: RunSummary, layout: _Layout) -> Iterator[str]:
    """Yield each row's name and number of questions, and a band behind the first row, which is for all of them."""
    yield _svg_box(_MARGIN - 8, _PLOTS_TOP, layout.width - 2 * _MARGIN + 16, layout.row_height, fill=_HIGHLIGHT_COLOUR)

    counts_right = _PLOTS_LEFT - 14
    for row_index, row in enumerate(summary.rows):
        baseline = layout.row_middle(row_index) + _BASELINE_OFFSET
        yield svg_text(_MARGIN, baseline, _shorten_middle(row.kind, _MAX_LABEL_LETTERS), bold=row_index == 0)
        yield svg_text(counts_right, baseline, f"{row.questions:,}", fill=FAINT_COLOUR, anchor="end", size=11)
    yield svg_text(counts_right, _PLOTS_TOP - 12, "questions", fill=FAINT_COLOUR, anchor="end", size=11)


def _draw_metric_plot(summary: RunSummary, metric: str, left: int, layout: _Layout) -> Iterator[str]:
    """Yield one metric's plot: for each row and budget a bar, its interval and its figure."""
    yield from _draw_axis(_METRIC_TITLES[metric], left, layout, axis_end=100)

    for row_index, row in enumerate(summary.rows):
        middle_bar_index = (len(row.budgets) - 1) / 2
        for budget_index, marks in enumerate(row.budgets.values()):
            share = marks.get(metric)
            if share is None:
                continue
            y = layout.row_middle(row_index) + (budget_index - middle_bar_index) * _BAR_SPACING
            yield _svg_box(
                left, y - _BAR_HEIGHT / 2, _PLOT_WIDTH * share.value, _BAR_HEIGHT, fill=series_colour(budget_index)
            )
            yield _svg_interval(left + _PLOT_WIDTH * share.low, left + _PLOT_WIDTH * share.high, y)

            figure = f"{100 * share.value:.1f}"
            figure_right = left + _PLOT_WIDTH + 38
            yield svg_text(figure_right, y + _BASELINE_OFFSET, figure, size=11, anchor="end", bold=row_index == 0)


def _draw_latency_plot(summary: RunSummary, left: int, layout: _Layout) -> Iterator[str]:
    """Yield the plot of latency: for each row a filled dot for p50 and a hollow one for p95, with their intervals.

    The axis ends at a round number above the slowest p95, and an interval that goes further is cut off there.
    """
    slowest_p95_ms = max(row.p95_ms.value for row in summary.rows)
    axis_end = _round_up(max(1, slowest_p95_ms * 1.2))
    yield from _draw_axis("Latency, ms", left, layout, axis_end=axis_end)

    def x_of(milliseconds: float) -> float:
        return left + _PLOT_WIDTH * min(1, milliseconds / axis_end)

    right = left + _PLOT_WIDTH
    dot_colour = series_colour(0)
    for row_index, row in enumerate(summary.rows):
        middle = layout.row_middle(row_index)
        quantiles = (
            ("p50", row.p50_ms, middle - 7, dot_colour),
            ("p95", row.p95_ms, middle + 7, _WHITE),
        )
        for name, latency, y, fill in quantiles:
            baseline = y + _BASELINE_OFFSET
            yield _svg_interval(x_of(latency.low), x_of(latency.high), y)
            yield _svg_dot(x_of(latency.value), y, fill=fill, outline=dot_colour)
            yield svg_text(right + 8, baseline, name, size=10, fill=FAINT_COLOUR)
            yield svg_text(
                right + _PLOT_GAP, baseline, f"{latency.value:.1f}", size=11, anchor="end", bold=row_index == 0
            )


def _draw_losses(losses_by_budget: dict[int, dict[str, int]], layout: _Layout) -> Iterator[str]:
    """Yield a stacked bar for each budget, of how many labelled records each stage lost."""
    top = layout.losses_top
    yield svg_text(_MARGIN, top, "Labelled records lost, by stage", bold=True)
    legend_entries = [
        (stage, stage_colour)
        for stage, stage_colour in _STAGE_COLOURS.items()
        if any(stage in losses for losses in losses_by_budget.values())
    ]
    yield from _draw_legend(_PLOTS_LEFT + 24, top, legend_entries)

    full_width = layout.width - _PLOTS_LEFT - _MARGIN - _PLOT_GAP
    largest_total = max(1, *(sum(losses.values()) for losses in losses_by_budget.values()))
    for budget_index, (budget, losses) in enumerate(losses_by_budget.items()):
        y = top + 16 + _LOSS_BAR_SPACING * budget_index
        baseline = y + 14
        yield svg_text(_MARGIN, baseline, f"{budget:,} tokens")

        x: float = _PLOTS_LEFT
        for stage, count in losses.items():
            width = full_width * count / largest_total
            yield _svg_box(x, y, max(1, width - 1), _LOSS_BAR_HEIGHT, fill=_STAGE_COLOURS[stage])
            label = f"{count:,}"
            label_fits = width > 8 * len(label) + 4
            if label_fits:
                yield svg_text(x + width / 2, baseline, label, fill=_WHITE, anchor="middle", size=11)
            x += width

        total = f"{sum(losses.values()):,}" if losses else "none"
        yield svg_text(x + 8, baseline, total, size=11, bold=True)


def _draw_footnotes(footnotes: Sequence[str], layout: _Layout) -> Iterator[str]:
    for index, footnote in enumerate(footnotes):
        y = layout.footnotes_top + _FOOTNOTE_SPACING * index
        yield svg_text(_MARGIN, y, _fit_width(footnote, layout.width, letter_width=6), fill=FAINT_COLOUR, size=11)


def _draw_axis(title: str, left: int, layout: _Layout, *, axis_end: float) -> Iterator[str]:
    """Yield a plot's title, and a labelled grid line at each quarter from 0 to `axis_end`."""
    bottom = layout.plots_bottom
    yield svg_text(left, _PLOTS_TOP - 12, title, bold=True)
    for quarter in range(5):
        x = left + _PLOT_WIDTH * quarter / 4
        yield f'<path d="M{x} {_PLOTS_TOP}V{bottom}" stroke="{GRID_COLOUR}"/>'
        yield svg_text(x, bottom + 16, f"{axis_end * quarter / 4:,g}", fill=FAINT_COLOUR, anchor="middle", size=10)


def _draw_legend(x: float, y: float, entries: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Yield a row of coloured squares with their names, from pairs of a name and a colour."""
    for name, fill in entries:
        yield _svg_box(x, y - 10, width=11, height=11, fill=fill)
        yield svg_text(x + 16, y, name)
        x += 36 + 7 * len(name)


def _round_up(value: float) -> int:
    """Return the least of 1, 2, 4, 6, 8, 10, 20, 40 and so on that is not below a value of 1 or more."""
    power_of_ten: int = 10 ** math.floor(math.log10(value))
    return next(power_of_ten * factor for factor in (1, 2, 4, 6, 8, 10) if power_of_ten * factor >= value)


def _fit_width(label: str, width: int, *, letter_width: int) -> str:
    """Shorten a label to fit a width. No font is at hand to measure, so this goes by the width of a usual letter."""
    return _shorten_middle(label, width // letter_width)


def _shorten_middle(label: str, max_letters: int) -> str:
    """Cut the middle out of a long label, since labels differ at either end.

    A label with East Asian characters gets half as many, because each takes the room of two letters.
    """
    if any(unicodedata.east_asian_width(character) in ("W", "F") for character in label):
        max_letters //= 2
    if len(label) <= max_letters:
        return label

    head_letters = max_letters // 3
    tail_letters = max_letters - head_letters - 1
    return f"{label[:head_letters]}…{label[-tail_letters:]}"


def series_colour(series_index: int) -> str:
    """Return the colour of a series, such as a budget. The colours repeat after six."""
    return _SERIES_COLOURS[series_index % len(_SERIES_COLOURS)]


def svg_document(title: str, width: int, height: int, elements: Iterable[str]) -> str:
    """Return the text of an SVG file that shows the elements on a white background."""
    opening_tag = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' role="img" font-family="Inter, Segoe UI, Helvetica, Arial, DejaVu Sans, sans-serif">'
    )
    background = _svg_box(0, 0, width, height, fill=_WHITE)
    return "\n".join([opening_tag, f"<title>{_escape_xml(title)}</title>", background, *elements, "</svg>\n"])


def svg_text(
    x: float,
    y: float,
    content: str,
    *,
    size: int = 12,
    fill: str = _INK_COLOUR,
    anchor: str = "start",
    bold: bool = False,
) -> str:
    """Return a text element with its baseline at `y`. `anchor` says whether `x` is its start, middle or end."""
    weight = "bold" if bold else "normal"
    style = f'font-size="{size}" fill="{fill}" text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{_escape_xml(content)}</text>'


def _svg_box(x: float, y: float, width: float, height: float, *, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" rx="2" fill="{fill}"/>'


def _svg_dot(x: float, y: float, *, fill: str, outline: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="3.5" fill="{fill}" stroke="{outline}" stroke-width="1.5"/>'


def _svg_interval(low_x: float, high_x: float, y: float) -> str:
    """Return a horizontal line with a tick at each end."""
    ticks = "".join(f"M{x:.1f} {y - 3}v6" for x in (low_x, high_x))
    return f'<path d="M{low_x:.1f} {y}H{high_x:.1f}{ticks}" stroke="{_INK_COLOUR}" fill="none"/>'


def _escape_xml(content: str) -> str:
    return escape(_NOT_ALLOWED_IN_XML.sub(" ", content))
