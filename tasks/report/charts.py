"""Drawing a chart."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def figure(chart: Chart, titled: bool = True) -> Iterator[Figure]:
    """To be saved within the block, where the style holds."""
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        drawn = Figure(figsize=(5.2, 3.1), layout="constrained")
        axes, colours, dashes = drawn.subplots(), cycle(COLOURS), cycle(("--", ":"))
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
        drawn.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9, columnspacing=1)
        axes.set_title(chart.title * titled, fontsize=10)
        yield drawn


def svg(chart: Chart) -> Markup:
    """For a page, whose colours its text and grid take."""
    with figure(chart, titled=False) as drawn:
        no_metadata = dict.fromkeys(("Date", "Creator", "Type", "Format"))
        drawn.savefig(saved := io.StringIO(), format="svg", transparent=True, metadata=no_metadata)
    text = saved.getvalue()
    return Markup(text[text.index("<svg") :].replace(INK, "currentColor"))
