"""`mirzoo evaluate`: a saved fit against known targets or held-out samples."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages, tell, typed_command, warn_unused
from mirzoo.cli.options import Aliases, GeneMap, SavedFit, Scale, Species, Top, fit_file, in_panel
from mirzoo.cli.results import write_csv
from mirzoo.errors import InputError

_holding_out = in_panel("Held-out samples")


@plain_messages
def evaluate(
    folder: SavedFit,
    validated: Annotated[
        Path | None, Option(help="Known targets: columns mirna and gene, or labels.", metavar="FILE")
    ] = None,
    strong_only: Annotated[bool, Option("--strong-only", help="Count only pairs with strong evidence.")] = False,
    top: Top = 0.02,
    csv: Annotated[bool, Option("--csv", help="Print the table as CSV.")] = False,
    species: Species = None,
    aliases: Aliases = None,
    gene_map: GeneMap = None,
    held_out_mrna: Annotated[Path | None, _holding_out("Gene expression in other samples.", metavar="FILE")] = None,
    held_out_mirna: Annotated[Path | None, _holding_out("Their miRNA expression.", metavar="FILE")] = None,
    held_out_samples: Annotated[Path | None, _holding_out("Their sample table.", metavar="FILE")] = None,
    covariates: Annotated[str | None, _holding_out("Its columns to adjust for.", metavar="FORMULA")] = None,
    mrna_scale: Annotated[Scale, _holding_out("What the gene values are.")] = "auto",
    mirna_scale: Annotated[Scale, _holding_out("What the miRNA values are.")] = "auto",
) -> None:
    """Score a fit's ranking, beside simple baselines, against validated pairs or held-out samples."""
    held_out = None
    if held_out_mrna and held_out_mirna:
        held_out = mz.read_study(
            held_out_mrna, held_out_mirna, None, held_out_samples, mrna_scale=mrna_scale, mirna_scale=mirna_scale
        )
    elif held_out_mrna or held_out_mirna or held_out_samples or covariates:
        raise InputError("Held-out samples need both --held-out-mrna and --held-out-mirna.")
    for option, scale in {"--mrna-scale": mrna_scale, "--mirna-scale": mirna_scale}.items():
        if scale != "auto" and held_out is None:
            warn_unused(option, "without held-out tables")
    if strong_only and not validated:
        warn_unused("--strong-only", "without --validated")
    result = mz.load(fit_file(folder))
    table = mz.evaluate(
        result,
        validated,
        held_out=held_out,
        covariates=covariates,
        top=top,
        strong_only=strong_only,
        species=species,
        aliases=aliases,
        gene_map=gene_map,
    )
    if csv:
        echo(write_csv(table.reset_index()), nl=False)
    else:
        echo(table.rename_axis(None).to_string(float_format="%.3f", na_rep="-") + "\n")
    for note in [*table.attrs["notes"], *(f"Held out: {note}" for note in (held_out.notes if held_out else ()))]:
        echo(note, err=csv)

    from mirzoo.diagnostics.report.folder import keep_evaluation

    try:
        path = keep_evaluation(result, table, fit_file(folder).parent, typed_command())
    except OSError as error:  # the table has been printed, so a read-only folder is no error
        tell(f"Warning: the result could not be kept for the report. {error.strerror}")
    else:
        tell(f"Wrote {path}, which `mirzoo report` adds to the report.")
