"""A run's summary as one SVG picture that needs no script, style sheet or font file."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from html import escape

from quoth.cli.output import counted
from quoth_server.evaluation.runs import STAGES
from quoth_server.evaluation.summaries import Summary
from quoth_server.evaluation.terminal import method

_TITLES = {"evidence": "Evidence recall, %", "ndcg": "nDCG, %", "accuracy": "Answer accuracy, %"}
_INK, _FAINT, _RULE, _BAND = "#1d2733", "#5d6977", "#dde2e8", "#f3f5f8"
# After Okabe and Ito, so that they stay apart for colour-blind readers.
_SERIES = ("#3d8fc4", "#e69f00", "#2bb08c", "#cc79a7", "#d55e00", "#9aa5b1")
_STAGE_COLOURS = dict(
    zip(STAGES, ("#1d2733", "#6b4c2a", "#8a6d00", "#a8432a", "#4a5568", "#6b5ca5", "#1b7a68"), strict=True)
)
_MARGIN, _LABELS, _PLOT, _GAP, _BAR = 32, 210, 200, 72, 11  # Pixels, as is all else.
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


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
        _text(_MARGIN, 42, _fitted(title, width // 13), size=20, bold=True),
        _text(_MARGIN, 64, _fitted(setup, width // 7), fill=_FAINT),
        *_legend(_MARGIN, 92, [(f"{budget:,} tokens", _colour(n)) for n, budget in enumerate(budgets)]),
        _box(_MARGIN - 8, top, width - 2 * _MARGIN + 16, step, _BAND),
    ]
    for n, row in enumerate(summary.rows):
        middle = top + step * (n + 0.5) + 4
        parts.append(_text(_MARGIN, middle, _fitted(row.kind, 25), bold=n == 0))
        parts.append(_text(lefts[0] - 14, middle, f"{row.questions:,}", fill=_FAINT, anchor="end", size=11))
    parts.append(_text(lefts[0] - 14, top - 12, "questions", fill=_FAINT, anchor="end", size=11))
    for left, metric in zip(lefts, metrics, strict=False):
        parts += _axis(left, top, bottom, _TITLES[metric], 100)
        parts += _shares(summary, metric, left, top, step)
    parts += _latencies(summary, lefts[-1], top, step)
    parts += _losses(summary, lefts[0], bottom + 62, width - lefts[0] - _MARGIN - _GAP)
    foot = bottom + 112 + 26 * len(budgets)
    notes = [f"Lines are {method(everything.p50_ms)}", *(f"Faults: {why}: {n:,}" for why, n in summary.faults.items())]
    parts += [_text(_MARGIN, foot + 16 * n, _fitted(t, width // 6), fill=_FAINT, size=11) for n, t in enumerate(notes)]
    height = foot + 16 * len(notes) + 8
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' role="img" font-family="Inter, Segoe UI, Helvetica, Arial, DejaVu Sans, sans-serif">'
    )
    return "\n".join([head, f"<title>{_safe(title)}</title>", _box(0, 0, width, height, "#fff"), *parts, "</svg>\n"])


def _shares(summary: Summary, metric: str, left: int, top: int, step: int) -> Iterator[str]:
    for n, row in enumerate(summary.rows):
        for place, marks in enumerate(row.budgets.values()):
            if found := marks.get(metric):
                y = top + step * (n + 0.5) + (place - (len(row.budgets) - 1) / 2) * (_BAR + 3)
                yield _box(left, y - _BAR / 2, _PLOT * found.value, _BAR, _colour(place))
                yield _whisker(left + _PLOT * found.low, left + _PLOT * found.high, y)
                yield _text(left + _PLOT + 38, y + 4, f"{100 * found.value:.1f}", size=11, anchor="end", bold=n == 0)


def _latencies(summary: Summary, left: int, top: int, step: int) -> Iterator[str]:
    """The axis ends at a round number near the slowest p95, and an interval that goes further is cut off there."""
    slowest = max(1, *(row.p95_ms.value * 1.2 for row in summary.rows))
    power = 10 ** math.floor(math.log10(slowest))
    most = next(power * factor for factor in (1, 2, 4, 6, 8, 10) if power * factor >= slowest)
    yield from _axis(left, top, top + step * len(summary.rows), "Latency, ms", most)
    for n, row in enumerate(summary.rows):
        for name, found, shift, fill in (("p50", row.p50_ms, -7, _SERIES[0]), ("p95", row.p95_ms, 7, "#fff")):
            y = top + step * (n + 0.5) + shift
            low, x, high = (left + _PLOT * min(1, ms / most) for ms in (found.low, found.value, found.high))
            yield _whisker(low, high, y)
            yield f'<circle cx="{x:.1f}" cy="{y}" r="3.5" fill="{fill}" stroke="{_SERIES[0]}" stroke-width="1.5"/>'
            yield _text(left + _PLOT + 8, y + 4, name, size=10, fill=_FAINT)
            yield _text(left + _PLOT + _GAP, y + 4, f"{found.value:.1f}", size=11, anchor="end", bold=n == 0)


def _losses(summary: Summary, left: int, top: int, room: int) -> Iterator[str]:
    misses = summary.rows[0].misses
    most = max(1, *(sum(lost.values()) for lost in misses.values()))
    yield _text(_MARGIN, top, "Labelled records lost, by stage", bold=True)
    stages = [(stage, colour) for stage, colour in _STAGE_COLOURS.items() if any(stage in m for m in misses.values())]
    yield from _legend(left + 24, top, stages)
    for n, (budget, lost) in enumerate(misses.items()):
        x, y = float(left), top + 16 + 26 * n
        yield _text(_MARGIN, y + 14, f"{budget:,} tokens")
        for stage, count in lost.items():
            yield _box(x, y, max(1, (size := room * count / most) - 1), 19, _STAGE_COLOURS[stage])
            if size > 8 * len(f"{count:,}") + 4:
                yield _text(x + size / 2, y + 14, f"{count:,}", fill="#fff", anchor="middle", size=11)
            x += size
        yield _text(x + 8, y + 14, f"{sum(lost.values()):,}" if lost else "none", size=11, bold=True)


def _axis(left: int, top: int, bottom: int, title: str, most: float) -> Iterator[str]:
    yield _text(left, top - 12, title, bold=True)
    for quarter in range(5):
        x = left + _PLOT * quarter / 4
        yield f'<path d="M{x} {top}V{bottom}" stroke="{_RULE}"/>'
        yield _text(x, bottom + 16, f"{most * quarter / 4:,g}", fill=_FAINT, anchor="middle", size=10)


def _legend(x: float, y: float, entries: Sequence[tuple[str, str]]) -> Iterator[str]:
    for name, colour in entries:
        yield _box(x, y - 10, 11, 11, colour)
        yield _text(x + 16, y, name)
        x += 36 + 7 * len(name)


def _whisker(low: float, high: float, y: float) -> str:
    ends = "".join(f"M{x:.1f} {y - 3}v6" for x in (low, high))
    return f'<path d="M{low:.1f} {y}H{high:.1f}{ends}" stroke="{_INK}" fill="none"/>'


def _box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" rx="2" fill="{fill}"/>'


def _text(
    x: float, y: float, text: str, *, size: int = 12, fill: str = _INK, anchor: str = "start", bold: bool = False
) -> str:
    style = f'font-size="{size}" fill="{fill}" text-anchor="{anchor}" font-weight="{"bold" if bold else "normal"}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{_safe(text)}</text>'


def _colour(series: int) -> str:
    return _SERIES[series % len(_SERIES)]


def _fitted(text: str, letters: int) -> str:
    """Cut in the middle, since labels differ at either end. An East Asian character takes the room of two letters."""
    if any(unicodedata.east_asian_width(character) in "WF" for character in text):
        letters //= 2
    return text if len(text) <= letters else f"{text[: letters // 3]}…{text[letters // 3 + 1 - letters :]}"


def _safe(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text))
