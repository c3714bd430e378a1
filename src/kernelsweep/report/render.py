"""The templates, in which every value is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("kernelsweep.report"), autoescape=True, undefined=StrictUndefined
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
