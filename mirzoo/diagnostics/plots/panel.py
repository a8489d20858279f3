"""A titled figure or table, as a paper's analyses hand it to the report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Panel:
    """`caption` says in plain words how to read `content`. Both texts are escaped, as is every cell of a table."""

    title: str
    caption: str
    content: Figure | pd.DataFrame
