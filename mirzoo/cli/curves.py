"""`mirzoo curves`: direct targets from the shape of a time course."""

from pathlib import Path
from typing import Annotated

from typer import echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages
from mirzoo.cli.fit_files import GENE_FILES, describe_outcome, finish, write_fit
from mirzoo.cli.options import (
    GeneMap,
    Out,
    Overwrite,
    Running,
    SamplesIn,
    Scale,
    Subset,
    given,
    grouped_options,
    modelling,
    reading,
)
from mirzoo.cli.results import staged
from mirzoo.errors import InputError


@plain_messages
@grouped_options
def curves(
    mrna: Annotated[Path, reading("Gene expression: names, then one column a sample.", metavar="FILE")],
    samples: Annotated[Path, reading("One row a sample, with its time.", metavar="FILE")],
    out: Out,
    running: Running,
    overwrite: Overwrite = False,
    labels: Annotated[Path | None, reading("Columns gene and label: 1 direct target, 0 not.", metavar="FILE")] = None,
    predictions: Annotated[
        list[Path] | None,
        reading("In place of labels: a gene in all these tables is 1, one in none is 0. Repeatable.", metavar="FILE"),
    ] = None,
    targets_of: Annotated[str | None, reading("The miRNA, if the predictions name several.", metavar="NAME")] = None,
    subset: Subset = None,
    genes: Annotated[Path | None, reading("Judge only these genes, one a line.", metavar="FILE")] = None,
    time: Annotated[str | None, reading("Column of --samples with the time, if not 'time'.", metavar="COLUMN")] = None,
    control: Annotated[
        str | None,
        reading(
            "What changes are measured from: samples such as condition=mock, the 'first' time, or nothing if it is "
            "'subtracted' already. By default samples called control or mock, else the first time.",
            metavar="WHICH",
        ),
    ] = None,
    replicates: Annotated[
        list[str] | None, reading("A column whose groups are to be averaged. Repeatable.", metavar="COLUMN")
    ] = None,
    mrna_scale: Annotated[
        Scale, reading("What the values are: log, counts, linear or ct.", metavar="SCALE")
    ] = Scale.auto,
    samples_in: SamplesIn = None,
    gene_map: GeneMap = None,
    model: Annotated[str, modelling("parker (Bayesian), or the paper's npfda or lda.", metavar="NAME")] = "parker",
    priors: Annotated[Path | None, modelling("TOML file of priors that replace the defaults.", metavar="FILE")] = None,
    preset: Annotated[str | None, modelling("'paper' keeps only expressed genes that fall.", metavar="NAME")] = None,
    spacing: Annotated[str, modelling("Smooth over 'equal' steps or 'real' times.", metavar="WHICH")] = "equal",
) -> None:
    """Give each gene a probability of being a direct target, from the shape of its time course."""
    from mirzoo.data.parker.labels import labels_from_predictions, read_labels
    from mirzoo.data.tables import read_names

    functions = {"parker": mz.models.parker, "npfda": mz.methods.npfda, "lda": mz.methods.lda}
    if model not in functions:
        raise InputError(f"--model is {model!r}. Choose from: {', '.join(functions)}.")
    if priors and model != "parker":
        raise InputError(f"The method {model} has no priors. Leave out --priors, or choose --model parker.")
    if labels and predictions:
        raise InputError("--labels and --predictions both say which genes are direct. Give one of them.")
    if targets_of and not predictions:
        raise InputError("--targets-of picks a miRNA from --predictions. Give those too.")

    files = [mrna, samples, labels, genes, gene_map, priors, *(predictions or [])]
    inputs = [path.expanduser() for path in files if path]
    with staged(out, GENE_FILES, overwrite, inputs) as stage:
        how = given(samples_in=samples_in, gene_map=gene_map, subset=subset, genes=genes and read_names(genes))
        study = mz.read_study(mrna, samples=samples, mrna_scale=mrna_scale.value, **how)
        known = labels
        if predictions:
            known = labels_from_predictions(study.mrna.index, predictions, mirna=targets_of, gene_map=gene_map)["label"]
        elif labels and gene_map:
            notes = list(study.notes)
            known = read_labels(labels, study.mrna.index, notes, gene_map)
            study = study.replace(notes=tuple(notes))
        options = given(labels=known, time=time, control=control, replicates=replicates, spacing=spacing, preset=preset)
        description = f"{study}\n\n{mz.papers.parker.time_curves(study, **options)}"
        echo(description)

        options |= given(priors=priors and mz.read_priors(priors))
        result = mz.analyze(study, functions[model], progress=True, **options, **running.arguments())
        outcome = describe_outcome(result)
        write_fit(result, f"{description}\n\n{outcome}", stage)
    echo(f"\n{outcome}")
    finish(result, out, GENE_FILES)
