"""`mirzoo check` and `mirzoo fit`: from a study's files to its results."""

import shlex
from typing import TYPE_CHECKING

from typer import echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages, tell, typed_command
from mirzoo.cli.fit_files import PAIR_FILES, describe_outcome, finish, write_fit
from mirzoo.cli.options import Inputs, Modelling, ModelName, Out, Overwrite, Running, grouped_options
from mirzoo.cli.results import staged

if TYPE_CHECKING:
    from mirzoo.data.study import Study


@plain_messages
@grouped_options
def check(inputs: Inputs) -> None:
    """Say what was read, matched and left out, and suggest the command to run. Fits nothing."""
    from mirzoo.data.samples.covariates import covariate_warning
    from mirzoo.data.suggestion import suggest

    study, _ = read_aloud(inputs, needs_pairs=False)
    if warning := covariate_warning(study, inputs.covariates):
        tell(f"Warning: {warning}")
    echo("\nNext, likeliest first:")
    for reason, options, command in suggest(study, inputs.covariates):
        line = typed_command().replace("mirzoo check", f"mirzoo {command}", 1)
        echo(f"  {reason}:\n    {line} {shlex.join([*options, '--out', 'results'])}")


@plain_messages
@grouped_options
def fit(
    inputs: Inputs,
    model: Modelling,
    running: Running,
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Fit a model, run its controls and write the ranked pairs and a report."""
    build = model.function(inputs.covariates)
    files = (*PAIR_FILES, *["network.csv"] * (model.model in {ModelName.chu, ModelName.mbs}))
    with staged(out, files, overwrite, inputs.files()) as stage:
        study, description = read_aloud(inputs)
        result = mz.analyze(study, build, priors=model.read_priors(), progress=True, **running.arguments())
        outcome = describe_outcome(result)
        write_fit(result, f"{description}\n\n{outcome}", stage)
    echo(f"\n{outcome}")
    finish(result, out, files)


def read_aloud(inputs: Inputs, needs_pairs: bool = True) -> tuple["Study", str]:
    """Read the study, print what it holds, and check that it can be fitted."""
    from mirzoo.data.samples.covariates import describe_covariates

    study = inputs.read()
    if study.protein is None and (needs_pairs or len(study.mirna)):  # a network has a limit of its own
        _ = study.pairs
    echo(study)
    covariates = describe_covariates(study, inputs.covariates)
    echo(covariates)
    return study, f"{study}\n{covariates}"
