"""The templates of every page. Whatever is put into them is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hldata.pages.escaping import latex, markdown


@cache
def _environment() -> Environment:
    loader = PackageLoader(__name__, "")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"markdown": markdown, "latex": latex}
    return environment


def render_page(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def render_text(template: str, **values: Any) -> str:
    """For a template that is not HTML, and escapes its own values."""
    return _environment().overlay(autoescape=False).get_template(template).render(values)
