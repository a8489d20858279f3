"""The look that all figures share, and `Panel`, in which a figure or table is handed to the report."""

from __future__ import annotations

from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mirzoo.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
BLUE, ORANGE, GREEN, RED, PURPLE = COLOURS[:5]
GREY, LIGHT_GREY = "#444444", "#bbbbbb"


class _Shown(Figure):
    """Displays in Jupyter as a cell's last value, whether or not pyplot has been started."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """An empty figure of this size in inches, which pyplot does not know of."""
    return _Shown((width, height), dpi=90, layout="constrained")


def panel_grid(figure: Figure, count: int, abreast: int, **sharing: bool) -> list[Axes]:
    """`count` small panels, at most `abreast` in a row."""
    grid = figure.subplots(-(-count // abreast), min(count, abreast), squeeze=False, **sharing).ravel()  # type: ignore[call-overload]
    for position, axes in enumerate(grid):
        axes.set_visible(position < count)
        axes.tick_params(labelsize=8)
    return list(grid[:count])


def nth_colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def plain(text: object) -> str:
    """A user's name as a label, in which `$` starts no formula."""
    return str(text).replace("$", r"\$")


def tidy(axes: Axes, **labels: Any) -> None:
    """Set the title, labels or limits, and remove the frame's top and right."""
    axes.set(**labels)
    axes.title.set_fontsize(10)
    axes.spines[["top", "right"]].set_visible(False)


def name_label(text: object, most: int = 28) -> str:
    """A user's name as a `plain` label on one line, cut short if it would squeeze the figure."""
    name = " ".join(str(text).split())
    return plain(name if len(name) <= most else f"{name[: most - 1]}…")


class NothingToPlotError(InputError):
    """The fit lacks what a figure shows. The report leaves such a figure out."""


@dataclass(frozen=True, eq=False)
class Panel:
    """`caption` says in plain words how to read `content`. Both texts are escaped, as is every cell of a table."""

    title: str
    caption: str
    content: Figure | pd.DataFrame
