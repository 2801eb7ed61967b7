"""A report as one HTML file that needs no network. Every string in it is shown as plain text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from math import isfinite
from typing import Any

import numpy as np
from jinja2 import Environment

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")


@dataclass(frozen=True)
class Chart:
    """Plotly traces and layout, as plain data or arrays. A newline in a label breaks the line."""

    caption: str
    data: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any] = field(default_factory=dict)
    height: int = 360


@dataclass(frozen=True)
class Table:
    """What follows a newline in a cell is set smaller, beneath the rest."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the first ones, set flush left; the others hold numbers
    parts: int = 1  # a long, narrow table is set in so many parts, side by side


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[str | Chart | Table]  # a string is a paragraph


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """The page. Figures and tables are numbered in order."""
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["chart"] = lambda item: isinstance(item, Chart)
    template = environment.from_string((files("son_core") / "page.html").read_text("utf-8"))
    charts = [item for section in sections for item in section.items if isinstance(item, Chart)]
    return template.render(
        title=title,
        subtitle=subtitle,
        sections=sections,
        charts=[_plain({"data": chart.data, "layout": chart.layout}) for chart in charts],
        colours=COLOURS,
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
    )


def _plain(value: object) -> object:
    """JSON for Plotly, which would otherwise obey tags and links in its labels."""
    match value:
        case str():
            return escape(value, quote=False).replace("\n", "<br>")
        case float():
            return float(f"{value:.7g}") if isfinite(value) else None
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Mapping():
            return {key: _plain(each) for key, each in value.items()}
        case Sequence():
            return [_plain(each) for each in value]
    return value
