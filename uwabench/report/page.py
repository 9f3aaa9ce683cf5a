"""The leaderboard as one HTML file that needs no other.

The overall rankings are plain HTML. Every other table and plot is rendered here too, and travels
compressed until the page's script shows it.
"""

import base64
import gzip
import json
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2

from uwabench.report import glossary, published, text
from uwabench.report.board import Leaderboard
from uwabench.report.figures import looks_in
from uwabench.report.markup import heading_lines, html_row
from uwabench.report.plots.svg import svg
from uwabench.report.section import Section
from uwadata.errors import counted


def render_page(board: Leaderboard) -> str:
    order = {name: k for k, name in enumerate(glossary.SUITE_QUESTIONS)}
    looks = looks_in(board.standings)
    in_order = sorted(board.standings, key=lambda each: order.get(each.suite.name, len(order)))
    parts: Any = _environment().get_template("parts.html").module
    sections = [Section(each, looks, parts) for each in in_order]
    panels = [[list(view.panels.values()) for view in each.views] for each in sections]
    packed = gzip.compress(json.dumps(panels).encode(), compresslevel=4, mtime=0)
    return (
        _environment()
        .get_template("page.html")
        .render(
            sections=sections,
            packed=base64.b64encode(packed).decode(),
            version=version("uwabench"),
            citation=published.CITATION,
        )
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("uwabench.report"),
        autoescape=True,
        optimized=False,  # folding constants takes longer than it saves
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (text.number_text, counted, text.listed, heading_lines, html_row, svg, zip)
    environment.globals |= {helper.__name__: helper for helper in helpers} | {"glossary": glossary}
    return environment
