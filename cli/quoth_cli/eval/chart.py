"""The parts of an SVG picture that needs no script, style sheet or font file. Sizes are in pixels.

A run's summary as one picture.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from quoth_cli.eval.reports import method
from quoth_cli.output import counted
from quoth_server.evaluation.results import STAGES, Summary

INK, FAINT, RULE, BAND = "#1d2733", "#5d6977", "#dde2e8", "#f3f5f8"
# After Okabe and Ito, so that they stay apart for colour-blind readers.
SERIES = ("#3d8fc4", "#e69f00", "#2bb08c", "#cc79a7", "#d55e00", "#9aa5b1")
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def picture(title: str, width: int, height: int, parts: Iterable[str]) -> str:
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' role="img" font-family="Inter, Segoe UI, Helvetica, Arial, DejaVu Sans, sans-serif">'
    )
    return "\n".join([head, f"<title>{_safe(title)}</title>", box(0, 0, width, height, "#fff"), *parts, "</svg>\n"])


def legend(x: float, y: float, entries: Sequence[tuple[str, str]]) -> Iterator[str]:
    for name, colour in entries:
        yield box(x, y - 10, 11, 11, colour)
        yield text(x + 16, y, name)
        x += 36 + 7 * len(name)


def whisker(low: float, high: float, y: float) -> str:
    ends = "".join(f"M{x:.1f} {y - 3}v6" for x in (low, high))
    return f'<path d="M{low:.1f} {y}H{high:.1f}{ends}" stroke="{INK}" fill="none"/>'


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" rx="2" fill="{fill}"/>'


def text(
    x: float, y: float, words: str, *, size: int = 12, fill: str = INK, anchor: str = "start", bold: bool = False
) -> str:
    style = f'font-size="{size}" fill="{fill}" text-anchor="{anchor}" font-weight="{"bold" if bold else "normal"}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{_safe(words)}</text>'


def colour(series: int) -> str:
    return SERIES[series % len(SERIES)]


def fitted(words: str, letters: int) -> str:
    """Cut in the middle, since labels differ at either end. An East Asian character takes the room of two letters."""
    if any(unicodedata.east_asian_width(character) in "WF" for character in words):
        letters //= 2
    return words if len(words) <= letters else f"{words[: letters // 3]}…{words[letters // 3 + 1 - letters :]}"


def _safe(words: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", words))


_TITLES = {"evidence": "Evidence recall, %", "ndcg": "nDCG, %", "accuracy": "Answer accuracy, %"}
_STAGE_COLOURS = dict(
    zip(STAGES, ("#1d2733", "#6b4c2a", "#8a6d00", "#a8432a", "#4a5568", "#6b5ca5", "#1b7a68"), strict=True)
)
_MARGIN, _LABELS, _PLOT, _GAP, _BAR = 32, 210, 200, 72, 11  # Pixels, as is all else.


def draw(summary: Summary) -> str:
    everything = summary.rows[0]
    budgets = list(everything.budgets)
    metrics = [metric for metric in _TITLES if any(metric in marks for marks in everything.budgets.values())]
    lefts = [_MARGIN + _LABELS + n * (_PLOT + _GAP) for n in range(len(metrics) + 1)]
    width = max(lefts[-1] + _PLOT + _GAP + _MARGIN, 820)
    step, top = max(len(budgets), 2) * (_BAR + 3) + 14, 136
    bottom = top + step * len(summary.rows)
    sizes = f"{counted(everything.questions, 'question')} in {counted(summary.scopes, 'scope')}"
    setup = " · ".join([sizes, *(f"{name} {value}" for name, value in summary.setup.items())])
    title = f"Recall on {', '.join(summary.sets)}"
    parts = [
        text(_MARGIN, 42, fitted(title, width // 13), size=20, bold=True),
        text(_MARGIN, 64, fitted(setup, width // 7), fill=FAINT),
        *legend(_MARGIN, 92, [(f"{budget:,} tokens", colour(n)) for n, budget in enumerate(budgets)]),
        box(_MARGIN - 8, top, width - 2 * _MARGIN + 16, step, BAND),
    ]
    for n, row in enumerate(summary.rows):
        middle = top + step * (n + 0.5) + 4
        parts.append(text(_MARGIN, middle, fitted(row.kind, 25), bold=n == 0))
        parts.append(text(lefts[0] - 14, middle, f"{row.questions:,}", fill=FAINT, anchor="end", size=11))
    parts.append(text(lefts[0] - 14, top - 12, "questions", fill=FAINT, anchor="end", size=11))
    for left, metric in zip(lefts, metrics, strict=False):
        parts += _axis(left, top, bottom, _TITLES[metric], 100)
        parts += _shares(summary, metric, left, top, step)
    parts += _latencies(summary, lefts[-1], top, step)
    parts += _losses(summary, lefts[0], bottom + 62, width - lefts[0] - _MARGIN - _GAP)
    foot = bottom + 112 + 26 * len(budgets)
    notes = [f"Lines are {method(everything.p50_ms)}", *(f"Faults: {why}: {n:,}" for why, n in summary.faults.items())]
    parts += [text(_MARGIN, foot + 16 * n, fitted(t, width // 6), fill=FAINT, size=11) for n, t in enumerate(notes)]
    height = foot + 16 * len(notes) + 8
    return picture(title, width, height, parts)


def _shares(summary: Summary, metric: str, left: int, top: int, step: int) -> Iterator[str]:
    for n, row in enumerate(summary.rows):
        for place, marks in enumerate(row.budgets.values()):
            if found := marks.get(metric):
                y = top + step * (n + 0.5) + (place - (len(row.budgets) - 1) / 2) * (_BAR + 3)
                yield box(left, y - _BAR / 2, _PLOT * found.value, _BAR, colour(place))
                yield whisker(left + _PLOT * found.low, left + _PLOT * found.high, y)
                yield text(left + _PLOT + 38, y + 4, f"{100 * found.value:.1f}", size=11, anchor="end", bold=n == 0)


def _latencies(summary: Summary, left: int, top: int, step: int) -> Iterator[str]:
    """The axis ends at a round number near the slowest p95, and an interval that goes further is cut off there."""
    slowest = max(1, *(row.p95_ms.value * 1.2 for row in summary.rows))
    power = 10 ** math.floor(math.log10(slowest))
    most = next(power * factor for factor in (1, 2, 4, 6, 8, 10) if power * factor >= slowest)
    yield from _axis(left, top, top + step * len(summary.rows), "Latency, ms", most)
    for n, row in enumerate(summary.rows):
        for name, found, shift, fill in (("p50", row.p50_ms, -7, SERIES[0]), ("p95", row.p95_ms, 7, "#fff")):
            y = top + step * (n + 0.5) + shift
            low, x, high = (left + _PLOT * min(1, ms / most) for ms in (found.low, found.value, found.high))
            yield whisker(low, high, y)
            yield f'<circle cx="{x:.1f}" cy="{y}" r="3.5" fill="{fill}" stroke="{SERIES[0]}" stroke-width="1.5"/>'
            yield text(left + _PLOT + 8, y + 4, name, size=10, fill=FAINT)
            yield text(left + _PLOT + _GAP, y + 4, f"{found.value:.1f}", size=11, anchor="end", bold=n == 0)


def _losses(summary: Summary, left: int, top: int, room: int) -> Iterator[str]:
    misses = summary.rows[0].misses
    most = max(1, *(sum(lost.values()) for lost in misses.values()))
    yield text(_MARGIN, top, "Labelled records lost, by stage", bold=True)
    stages = [(stage, colour) for stage, colour in _STAGE_COLOURS.items() if any(stage in m for m in misses.values())]
    yield from legend(left + 24, top, stages)
    for n, (budget, lost) in enumerate(misses.items()):
        x, y = float(left), top + 16 + 26 * n
        yield text(_MARGIN, y + 14, f"{budget:,} tokens")
        for stage, count in lost.items():
            yield box(x, y, max(1, (size := room * count / most) - 1), 19, _STAGE_COLOURS[stage])
            if size > 8 * len(f"{count:,}") + 4:
                yield text(x + size / 2, y + 14, f"{count:,}", fill="#fff", anchor="middle", size=11)
            x += size
        yield text(x + 8, y + 14, f"{sum(lost.values()):,}" if lost else "none", size=11, bold=True)


def _axis(left: int, top: int, bottom: int, title: str, most: float) -> Iterator[str]:
    yield text(left, top - 12, title, bold=True)
    for quarter in range(5):
        x = left + _PLOT * quarter / 4
        yield f'<path d="M{x} {top}V{bottom}" stroke="{RULE}"/>'
        yield text(x, bottom + 16, f"{most * quarter / 4:,g}", fill=FAINT, anchor="middle", size=10)
