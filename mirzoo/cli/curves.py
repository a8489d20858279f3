"""`mirzoo curves`: direct targets from the shape of a time course."""

from pathlib import Path
from typing import Annotated, Literal

from typer import echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages
from mirzoo.cli.inputs import input_files
from mirzoo.cli.model_choice import CurveModel
from mirzoo.cli.options import (
    GeneMap,
    MrnaScale,
    Out,
    Overwrite,
    SamplesIn,
    Subset,
    given,
    grouped_options,
    modelling,
    reading,
)
from mirzoo.cli.results import GENE_FILES, ResultFolder, describe_outcome, finish, write_fit
from mirzoo.cli.running import Running
from mirzoo.errors import InputError


@plain_messages
@grouped_options
def curves(
    mrna: Annotated[Path, reading("Gene expression: names, then one column a sample.", metavar="FILE")],
    samples: Annotated[Path, reading("One row a sample, with its time.", metavar="FILE")],
    out: Out,
    model: CurveModel,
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
    time: Annotated[
        str | None,
        reading("Column of --samples with the time; by default one named like time, hours or day.", metavar="COLUMN"),
    ] = None,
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
    mrna_scale: MrnaScale = "auto",
    samples_in: SamplesIn = None,
    gene_map: GeneMap = None,
    preset: Annotated[Literal["paper"] | None, modelling("Keep only expressed genes that fall, as published.")] = None,
    spacing: Annotated[Literal["equal", "real"], modelling("Smooth over equal steps, or the real times.")] = "equal",
) -> None:
    """Give each gene a probability of being a direct target, from the shape of its time course."""
    model.require_suited(running)
    if labels and predictions:
        raise InputError("--labels and --predictions both say which genes are direct. Give one of them.")
    if targets_of and not predictions:
        raise InputError("--targets-of picks a miRNA from --predictions. Give those too.")

    from mirzoo.data.curves import time_curves
    from mirzoo.data.gene_labels import read_labels
    from mirzoo.io.tables.files import read_names
    from mirzoo.readers.site_labels import labels_from_predictions

    inputs = input_files({"mRNA": [mrna]}, predictions or [], [samples, labels, genes, gene_map])
    folder = ResultFolder(out, GENE_FILES, overwrite, [*inputs, *model.files()])
    how = given(samples_in=samples_in, gene_map=gene_map, subset=subset, genes=genes and read_names(genes))
    study = mz.read_study(mrna, samples=samples, mrna_scale=mrna_scale, **how)
    known = labels
    if predictions:
        known = labels_from_predictions(study.mrna.index, predictions, mirna=targets_of, gene_map=gene_map)["label"]
    elif labels and gene_map:
        notes = list(study.notes)
        known = read_labels(labels, study.mrna.index, notes, gene_map)
        study = study.replace(notes=tuple(notes))
    options = given(labels=known, time=time, control=control, replicates=replicates, spacing=spacing, preset=preset)
    description = f"{study}\n\n{time_curves(study, **options).require_labels()}"
    echo(description)

    with running.arguments() as arguments:
        build = model.function(**options)
        result = mz.analyze(study, build, progress=True, **arguments)
    outcome = describe_outcome(result)
    with folder.staged(result) as stage:
        write_fit(result, f"{description}\n\n{outcome}", stage, GENE_FILES)
    echo(f"\n{outcome}")
    finish(result, out, GENE_FILES)
