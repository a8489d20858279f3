"""`mirzoo check`: what a study's files hold, and what to run on them."""

import shlex

from typer import echo

from mirzoo.cli.console import plain_messages, tell, typed_command
from mirzoo.cli.inputs import Inputs
from mirzoo.cli.option_groups import grouped_options


@plain_messages
@grouped_options
def check(inputs: Inputs) -> None:
    """Say what was read, matched and left out, and suggest the command to run. Fits nothing."""
    from mirzoo.data.samples.covariates import covariate_warning
    from mirzoo.data.suggestion import suggest

    study, _ = inputs.read_aloud(needs_pairs=False)
    if warning := covariate_warning(study, inputs.covariates):
        tell(f"Warning: {warning}")
    echo("\nNext, likeliest first:")
    for reason, options, command in suggest(study, inputs.covariates):
        line = typed_command().replace("mirzoo check", f"mirzoo {command}", 1)
        echo(f"  {reason}:\n    {line} {shlex.join([*options, '--out', 'results'])}")
