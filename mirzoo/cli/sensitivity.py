"""`mirzoo sensitivity`: the same fit under other priors."""

from pathlib import Path
from typing import Annotated

from typer import echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages, recorded_command, tell
from mirzoo.cli.inputs import Inputs
from mirzoo.cli.model_choice import PairModel
from mirzoo.cli.options import Out, Overwrite, assignment, grouped_options, modelling
from mirzoo.cli.results import ResultFolder, write_csv
from mirzoo.cli.running import Running
from mirzoo.errors import InputError

_SENSITIVITY_FILES = ("sensitivity.csv", "sensitivity.png", "sensitivity.nc")


@plain_messages
@grouped_options
def sensitivity(
    inputs: Inputs,
    model: PairModel,
    running: Running,
    out: Out,
    overwrite: Overwrite = False,
    vary: Annotated[
        list[str] | None, modelling("Values to try, such as eta=-3.5,-3,-2.5. Repeatable.", metavar="PRIOR=VALUES")
    ] = None,
    choices: Annotated[
        Path | None,
        modelling(
            "TOML file of priors to try, which may be distributions.", metavar="FILE", exists=True, dir_okay=False
        ),
    ] = None,
    leave_out_sources: Annotated[
        bool, modelling("Also refit without each prediction source.", "--leave-out-sources")
    ] = False,
) -> None:
    """Refit under other priors and say which calls survive every choice."""
    values = _parse_vary(vary or [])
    if not (values or choices or leave_out_sources):
        raise InputError("There is nothing to vary. Give --vary eta=-3.5,-3,-2.5, --choices or --leave-out-sources.")
    model.require(covariates=inputs.covariates)
    if model.is_method:
        raise InputError("A method has no priors to vary. Choose a model, or leave out --model.")
    folder = ResultFolder(out, _SENSITIVITY_FILES, overwrite, [*inputs.files(), *model.files()])
    with running.arguments() as arguments:
        study, _ = inputs.read_aloud()
        build = model.function(covariates=inputs.covariates)
        tried = mz.read_prior_choices(choices) if choices else {}
        tried |= {name: [*tried.get(name, []), *numbers] for name, numbers in values.items()}
        result = mz.sensitivity(build, study, tried, leave_out_sources=leave_out_sources, **arguments)
    result.attrs["command"] = recorded_command()
    calls = mz.surviving_calls(result)

    from mirzoo.io.saved_fits import write_netcdf

    with folder.staged() as stage:
        write_csv(calls, stage / "sensitivity.csv")
        mz.plot_sensitivity(result).savefig(stage / "sensitivity.png", dpi=150)
        write_netcdf(result, stage / "sensitivity.nc")
    echo(f"\n{result[['n_calls', 'converged']].to_dataframe().reset_index().to_string(index=False)}\n")
    echo(f"{calls['survives'].sum():,} of the {len(calls):,} pairs that any fit calls are called by every fit.")
    if not running.controls:
        echo("No controls were run, so these calls rest on the model's own FDR, which can be far too sure.")
    tell(f"Wrote {', '.join(_SENSITIVITY_FILES)} to {out}")


def _parse_vary(texts: list[str]) -> dict[str, list[float]]:
    """Turn `["eta=-3.5,-3"]` into `{"eta": [-3.5, -3.0]}`."""
    choices: dict[str, list[float]] = {}
    for text in texts:
        name, values = assignment(text, "--vary", "eta=-3.5,-3,-2.5")
        try:
            choices.setdefault(name, []).extend(float(value.replace("−", "-")) for value in values.split(","))
        except ValueError as error:
            raise InputError(
                f"--vary {text!r} needs numbers with commas between them. For distributions, use a --choices file."
            ) from error
    return choices
