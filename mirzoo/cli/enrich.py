"""`mirzoo enrich`: a fit's calls in gene sets."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages
from mirzoo.cli.options import BestPairs, Fdr, GeneMap, SavedFit, fit_file
from mirzoo.cli.results import write_csv

_LEVEL, _SETS_SHOWN, _GENES_WIDTH = 0.05, 20, 50


@plain_messages
def enrich(
    folder: SavedFit,
    gene_sets: Annotated[Path, Option(help="A GMT file, such as MSigDB's pathways.", metavar="FILE")],
    fdr: Fdr = 0.1,
    top: BestPairs = None,
    mirna: Annotated[str | None, Option(help="Count only this miRNA's pairs.", metavar="NAME")] = None,
    gene_map: GeneMap = None,
    csv: Annotated[bool, Option("--csv", help="Print the whole table as CSV.")] = False,
) -> None:
    """Say which gene sets hold more of a fit's called genes than chance would give them."""
    fit = mz.load(fit_file(folder))
    table = mz.enrichment(fit, gene_sets, fdr=fdr, top=top, mirna=mirna, gene_map=gene_map)
    if csv:
        echo(write_csv(table), nl=False)
    else:
        shown = table.head(_SETS_SHOWN)
        echo(f"Enriched at q ≤ {_LEVEL}: {(table['q_value'] <= _LEVEL).sum():,} sets. The best {len(shown)}:")
        echo(shown.to_string(index=False, float_format="%.3g", max_colwidth=_GENES_WIDTH) + "\n")
    for note in table.attrs["notes"]:
        echo(note, err=csv)
