"""Filling the templates in `assets`, for every page that fsdask writes."""

import base64
from importlib.resources import files
from typing import Any

import jinja2

import fsdask

_ASSETS = files("fsdask.report.html") / "assets"


def render(template: str, **values: Any) -> str:
    """Users' text is escaped. Each template also gets the `version` and the `style`."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(asset(template))
    return page.render(version=fsdask.__version__, style=asset("page.css"), **values)


def asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
