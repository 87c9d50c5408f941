"""Fills a template. Every value is escaped, and a page may load nothing and run no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from tasks.results import cell_text

_TEMPLATES = Environment(
    loader=PackageLoader("tasks.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["cell"] = cell_text


def render(template: str, **content: object) -> str:
    return _TEMPLATES.get_template(template).render(content)
