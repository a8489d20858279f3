"""Turns figures and tables into what the templates show."""

from __future__ import annotations

import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from io import BytesIO
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from mirzoo.plots.style import NothingToPlotError, Panel

_MOST_ROWS, _MOST_CHARACTERS = 100, 300
_DOTS_PER_INCH, _PIXELS_PER_INCH = 170, 96
_WIDE_INCHES, _WIDE_CHARACTERS = 7, 75
_WORDS = {"mirna": "miRNA", "mirnas": "miRNAs", "q_value": "q-value", "r_hat": "R-hat", "mcse": "MCSE", "fdr": "FDR"}
_WORDS |= {"bayes": "Bayes", "auc": "AUC", "log_fold_change": "log FC"}


class Table(NamedTuple):
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    left_out: int


class Image(NamedTuple):
    source: str
    width: int
    height: int


class Card(NamedTuple):
    title: str
    caption: str
    table: Table | None = None
    image: Image | None = None
    is_wide: bool = False


def cards(subject: str, make: Callable[[], Iterable[Panel]]) -> list[Card]:
    """The panels' cards. If they cannot be made, one card says so: a figure must not cost a long fit its results."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")  # the page's own text still has the name
            return [_card(panel) for panel in make()]
    except NothingToPlotError:
        return []
    except Exception as error:
        warnings.warn(f"The report lacks {subject!r}, which could not be drawn: {error!r}", stacklevel=2)
        return [Card(subject, f"This could not be drawn: {error!r}")]


def _card(panel: Panel) -> Card:
    if isinstance(panel.content, pd.DataFrame):
        shown = table(panel.content)
        width = sum(2 + max(map(len, column)) for column in zip(shown.headings, *shown.rows, strict=True))
        return Card(panel.title, panel.caption, table=shown, is_wide=width > _WIDE_CHARACTERS)
    panel.content.savefig(png := BytesIO(), format="png", dpi=_DOTS_PER_INCH)
    width, height = panel.content.get_size_inches()
    source = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    image = Image(source, round(width * _PIXELS_PER_INCH), round(height * _PIXELS_PER_INCH))
    return Card(panel.title, panel.caption, image=image, is_wide=width > _WIDE_INCHES)


def table(frame: pd.DataFrame, most: int = _MOST_ROWS) -> Table:
    """The first rows as text. An index that is more than row numbers becomes the first column."""
    shown = frame.head(most)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        shown = shown.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    columns = [(str(name), column) for name, column in shown.items()]
    return Table(
        [heading(name) for name, _ in columns],
        [is_number(column) for _, column in columns],
        [
            list(row)
            for row in zip(*([_cell(value, name) for value in column] for name, column in columns), strict=True)
        ],
        len(frame) - len(shown),
    )


def is_number(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def heading(name: str) -> str:
    for word, shown in _WORDS.items():
        name = re.sub(rf"(?<![a-z]){word}(?![a-z])", shown, name)
    return name.replace("_", " ")


def is_rate(name: str) -> bool:
    """Whether the column is a probability or an FDR, which rounding must not turn into a certain 0 or 1."""
    return "probability" in name or name.endswith(("q_value", "bayes_fdr"))


def _cell(value: object, column: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or value is pd.NA or (isinstance(value, float) and np.isnan(value)):
        return "–"
    if not isinstance(value, Real):
        return text if len(text := str(value)) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
    number = float(value)
    if is_rate(column):
        return "<0.001" if number < 0.001 else ">0.999" if number > 0.999 else f"{number:.3f}"
    if column == "r_hat":
        return f"{number:.3f}" if number < 100 else ">100"
    is_whole = isinstance(value, Integral) or abs(number) >= 100 or number.is_integer()
    return (f"{number:,.0f}" if is_whole and abs(number) < 1e12 else f"{number:#.3g}").replace("-", "−")


def with_code(text: str) -> Markup:
    """The text, escaped, with what stands in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
