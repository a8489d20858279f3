"""`mirzoo demo`: the whole analysis, on a simulated study."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages
from mirzoo.cli.fit_files import PAIR_FILES, describe_outcome, finish, write_fit
from mirzoo.cli.options import Overwrite, Seed
from mirzoo.cli.results import ResultFolder, write_csv


@plain_messages
def demo(
    out: Annotated[
        Path | None, Option(help="Also save the report, the tables and the simulated files.", metavar="DIR")
    ] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
) -> None:
    """Analyse a simulated study and show the best pairs beside the truth."""
    simulated = ("mrna.csv", "mirna.csv", "predictions.csv", "true_pairs.csv")
    names = [*PAIR_FILES, *(f"demo_{name}" for name in simulated)]
    folder = out and ResultFolder(out, names, overwrite)
    study, truth = mz.simulate_study(seed=seed)
    echo(f"A simulated study, with hidden factors that move genes and miRNAs together.\n\n{study}\n")
    result = mz.analyze(study, seed=seed, progress=True)
    outcome = describe_outcome(result)
    if folder:
        tables = [study.mrna.reset_index(names="gene"), study.mirna.reset_index(names="mirna"), study.predictions]
        with folder.staged() as stage:
            write_fit(result, f"{study}\n\n{outcome}", stage)
            for name, table in zip(simulated, [*tables, truth[truth["active"]]], strict=True):
                write_csv(table, stage / f"demo_{name}")
    pairs = mz.edges(result).merge(truth.rename(columns={"active": "real", "effect": "true_effect"}), how="left")
    shown = pairs.filter(["mirna", "gene", "probability", "q_value", "effect", "true_effect", "real"]).head(10)
    echo(f"{outcome}\n\nThe best pairs beside the truth:\n{shown.to_string(index=False, float_format='%.2f')}")
    if "q_value" in pairs:
        called = pairs["real"][pairs["q_value"] <= 0.1]
        echo(f"{called.sum()} of the {len(called)} calls are real; the study has {truth['active'].sum()} real pairs.")
    finish(result, out, names)
