"""What the commands that fit print and write."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import mirzoo as mz
from mirzoo.cli.console import INTERRUPTED, tell, typed_command
from mirzoo.cli.results import FIT, write_csv

if TYPE_CHECKING:
    import xarray as xr

PAIR_FILES = ("report.html", "edges.csv", "mirnas.csv", "groups.csv", "activities.csv", "summary.txt", FIT)
GENE_FILES = ("report.html", "genes.csv", "summary.txt", FIT)
NETWORK, ACTIVITIES = "network.csv", "activities.csv"


def write_fit(result: xr.DataTree, summary: str, folder: Path, names: Sequence[str] = PAIR_FILES) -> None:
    """Write the fit, the summary, the report and those tables that `names` lists."""
    tables = {"edges.csv": mz.edges, "mirnas.csv": mz.mirnas, "groups.csv": mz.groups, "genes.csv": mz.genes}
    tables = {name: table for name, table in (tables | {NETWORK: mz.papers.chu.network}).items() if name in names}
    if "activities" in result.children:
        tables[ACTIVITIES] = lambda fit: mz.activities(fit).reset_index(allow_duplicates=True)
    result.attrs |= {"command": typed_command(), "tables": " ".join(tables)}
    mz.save(result, folder / FIT)
    for name, table in tables.items():
        write_csv(table(result), folder / name)
    (folder / "summary.txt").write_text(summary + "\n", encoding="utf-8")
    try:
        mz.report(result, folder / "report.html")
    except OSError:
        raise
    except Exception as error:  # the fit may have taken hours
        tell(f"Warning: the report could not be made ({error!r}). The other results are complete.")


def _was_interrupted(result: xr.DataTree) -> bool:
    return result.attrs.get("stopped") == "interrupted"


def describe_outcome(result: xr.DataTree) -> str:
    label = ["INTERRUPTED: these results are from a partial fit."] if _was_interrupted(result) else []
    return "\n\n".join([*label, mz.summarize(result), str(mz.diagnose(result))])


def finish(result: xr.DataTree, out: Path | None, names: Sequence[str]) -> None:
    if out:
        written = [name for name in names if (out.expanduser() / name).exists()]
        tell(f"Wrote {'a partial fit: ' if _was_interrupted(result) else ''}{', '.join(written)} to {out}")
    if _was_interrupted(result):
        raise typer.Exit(INTERRUPTED)
