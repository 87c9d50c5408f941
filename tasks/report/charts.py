"""A chart as inline SVG, whose text and grid take the page's colours."""

import io
from datetime import date
from itertools import cycle

import matplotlib
from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tasks.results import Chart

INK = "#010203"  # Stands for the page's own text colour.
COLOURS = ("#2f6fde", "#e07b1a", "#1a9e6e", "#b04fc4")
STYLE = {
    **dict.fromkeys(("text.color", "xtick.labelcolor", "ytick.labelcolor", "grid.color"), INK),
    **{f"axes.spines.{side}": False for side in ("top", "right", "left", "bottom")},
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    "svg.fonttype": "none",
    "svg.hashsalt": "newsvane",
    "font.size": 10,
    "grid.alpha": 0.12,
    "text.parse_math": False,
}


def svg(chart: Chart) -> Markup:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(5.2, 3.1), layout="constrained")
        axes, colours, dashes = figure.subplots(), cycle(COLOURS), cycle(("--", ":"))
        for label, values in chart.lines.items():
            quiet = {"color": "#8893a2", "linestyle": next(dashes)} if label in chart.baselines else None
            marker = "o" if len(values) < 12 else ""
            axes.plot(chart.x, values, label=label, linewidth=1.5, marker=marker, **quiet or {"color": next(colours)})  # type: ignore[arg-type]
        if isinstance(chart.x[0], date):
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=7))  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        if chart.is_percent:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9, columnspacing=1)
        figure.savefig(
            drawn := io.StringIO(),
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")),
        )
    text = drawn.getvalue()
    return Markup(text[text.index("<svg") :].replace(INK, "currentColor"))
