"""`mirzoo fit`: from a study's files to its results."""

from typer import echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages
from mirzoo.cli.fit_files import NETWORK, PAIR_FILES, describe_outcome, finish, write_fit
from mirzoo.cli.inputs import Inputs
from mirzoo.cli.model_choice import PairModel
from mirzoo.cli.option_groups import grouped_options
from mirzoo.cli.options import Out, Overwrite
from mirzoo.cli.results import ResultFolder
from mirzoo.cli.running import Running


@plain_messages
@grouped_options
def fit(inputs: Inputs, model: PairModel, running: Running, out: Out, overwrite: Overwrite = False) -> None:
    """Fit a model, run its controls and write the ranked pairs and a report."""
    model.require(covariates=inputs.covariates)
    model.require_suited(running)
    files = (*PAIR_FILES, NETWORK) if model.takes("protein_regulators") else PAIR_FILES
    folder = ResultFolder(out, files, overwrite, [*inputs.files(), *model.files()])
    with running.arguments() as arguments:
        study, description = inputs.read_aloud()
        build = model.function(covariates=inputs.covariates)
        result = mz.analyze(study, build, progress=True, **arguments)
    outcome = describe_outcome(result)
    with folder.staged() as stage:
        write_fit(result, f"{description}\n\n{outcome}", stage, files)
    echo(f"\n{outcome}")
    finish(result, out, files)
