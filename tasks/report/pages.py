"""Fills a template. Every value is escaped, and a page may load nothing and run no script."""

import math
import re
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from storage.workspace import Workspace
from tasks.results import Chart, cell_text

FIGURE = re.compile(r"[-+]?[\d,]*\.?\d+(?:%|e-\d+)?|undefined.*|")
WITH_INTERVAL = re.compile(r"(\S+) \((\S+ to \S+)\)")


def render(template: str, workspace: Workspace, **content: object) -> str:
    return _TEMPLATES.get_template(template).render(content, simulated=workspace.is_simulated)


def _figure_columns(rows: Sequence[Mapping[str, object]]) -> set[str]:
    return {name for name in rows[0] if all(FIGURE.fullmatch(_split_interval(cell_text(row[name]))[0]) for row in rows)}


def _split_interval(text: str) -> tuple[str, str]:
    found = WITH_INTERVAL.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def _svg(chart: Chart) -> Markup:
    from tasks.report.charts import svg  # matplotlib is slow to import, and most pages have no chart.

    return svg(chart)


_TEMPLATES = Environment(
    loader=PackageLoader("tasks.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"cell": cell_text, "split_interval": _split_interval, "svg": _svg}
_TEMPLATES.globals |= {"figure_columns": _figure_columns, "exp": math.exp}
