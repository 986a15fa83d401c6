"""Evidence against tokens, with a line for each system."""

import math

from quoth_cli.eval import chart

LEFT, RIGHT, TOP, BOTTOM = 64, 600, 84, 364


def draw(set_name, curves):
    """`curves` gives each system's evidence, in percent, by budget."""
    budgets = sorted(next(iter(curves.values())))
    floor = 10 * math.floor(min(min(curve.values()) for curve in curves.values()) / 10)

    def x(budget):
        return LEFT + (RIGHT - LEFT) * math.log(budget / budgets[0], budgets[-1] / budgets[0])

    def y(share):
        return BOTTOM - (BOTTOM - TOP) * (share - floor) / (100 - floor)

    title = f"Labelled evidence in the prompt, on {set_name}"
    parts = [
        chart.svg_text(24, 34, title, size=18, bold=True),
        chart.svg_text(24, 56, "The same embedder for all, and no language model or reranker", fill=chart.FAINT_COLOUR),
        chart.svg_text(
            (LEFT + RIGHT) / 2, BOTTOM + 42, "Tokens in the prompt", fill=chart.FAINT_COLOUR, anchor="middle"
        ),
        *(
            chart.svg_text(x(budget), BOTTOM + 20, f"{budget:,}", fill=chart.FAINT_COLOUR, anchor="middle")
            for budget in budgets
        ),
    ]
    for share in range(floor, 101, 10):
        parts.append(f'<path d="M{LEFT} {y(share):.1f}H{RIGHT}" stroke="{chart.GRID_COLOUR}"/>')
        parts.append(chart.svg_text(LEFT - 10, y(share) + 4, f"{share}%", fill=chart.FAINT_COLOUR, anchor="end"))
    label = 0
    for n, (name, curve) in enumerate(sorted(curves.items(), key=lambda item: -item[1][budgets[-1]])):
        points, colour = [(f"{x(budget):.1f}", f"{y(curve[budget]):.1f}") for budget in budgets], chart.series_colour(n)
        line = " ".join(map(",".join, points))
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2.5"/>')
        parts += [f'<circle cx="{cx}" cy="{cy}" r="4" fill="{colour}"/>' for cx, cy in points]
        label = max(y(curve[budgets[-1]]) + 4, label + 15)  # Names must not overlap.
        parts.append(chart.svg_text(RIGHT + 12, label, name, fill=colour, bold=True))
    return chart.svg_document(title, RIGHT + 110, BOTTOM + 60, parts)
