"""The SVG chart of evidence against the token budget, with a line for each system."""

import math

from quoth_cli.eval import chart

# The edges of the plot, in pixels.
LEFT = 64
RIGHT = 600
TOP = 84
BOTTOM = 364

GRID_STEP_PERCENT = 10
NAME_SPACING = 15  # The least distance between two systems' names, so that they do not overlap.


class Axes:
    """The plot's scales: logarithmic for the budget, and linear for the evidence, up to 100%."""

    def __init__(self, curves):
        self.budgets = sorted(next(iter(curves.values())))
        lowest_percent = min(min(curve.values()) for curve in curves.values())
        self.floor_percent = GRID_STEP_PERCENT * math.floor(lowest_percent / GRID_STEP_PERCENT)

    def x(self, budget):
        """Return the horizontal position of a budget."""
        smallest = self.budgets[0]
        largest = self.budgets[-1]
        return LEFT + (RIGHT - LEFT) * math.log(budget / smallest, largest / smallest)

    def y(self, percent):
        """Return the vertical position of a share of the evidence."""
        return BOTTOM - (BOTTOM - TOP) * (percent - self.floor_percent) / (100 - self.floor_percent)


def draw_axes(axes):
    """Return the SVG elements of the axes' labels and the grid."""
    faint = chart.FAINT_COLOUR
    elements = [chart.svg_text((LEFT + RIGHT) / 2, BOTTOM + 42, "Tokens in the prompt", fill=faint, anchor="middle")]
    for budget in axes.budgets:
        elements.append(chart.svg_text(axes.x(budget), BOTTOM + 20, f"{budget:,}", fill=faint, anchor="middle"))

    for percent in range(axes.floor_percent, 101, GRID_STEP_PERCENT):
        y = axes.y(percent)
        elements.append(f'<path d="M{LEFT} {y:.1f}H{RIGHT}" stroke="{chart.GRID_COLOUR}"/>')
        elements.append(chart.svg_text(LEFT - 10, y + 4, f"{percent}%", fill=faint, anchor="end"))
    return elements


def draw_curves(axes, curves):
    """Return the SVG elements of each system's line, points and name, from the best system to the worst."""
    largest_budget = axes.budgets[-1]
    names = sorted(curves, key=lambda name: -curves[name][largest_budget])
    elements = []
    name_y = 0
    for rank, name in enumerate(names):
        curve = curves[name]
        colour = chart.series_colour(rank)
        points = [(axes.x(budget), axes.y(curve[budget])) for budget in axes.budgets]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        elements.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2.5"/>')
        elements += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}"/>' for x, y in points]

        name_y = max(axes.y(curve[largest_budget]) + 4, name_y + NAME_SPACING)
        elements.append(chart.svg_text(RIGHT + 12, name_y, name, fill=colour, bold=True))
    return elements


def draw_chart(set_name, curves):
    """Return the chart as an SVG document. `curves` gives each system's evidence, in per cent, by budget."""
    axes = Axes(curves)
    title = f"Labelled evidence in the prompt, on {set_name}"
    elements = [
        chart.svg_text(24, 34, title, size=18, bold=True),
        chart.svg_text(24, 56, "The same embedder for all, and no language model or reranker", fill=chart.FAINT_COLOUR),
        *draw_axes(axes),
        *draw_curves(axes, curves),
    ]
    return chart.svg_document(title, RIGHT + 110, BOTTOM + 60, elements)
