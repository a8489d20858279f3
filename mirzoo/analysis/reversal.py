"""Finds input whose signs are the wrong way round: the miRNAs' predicted targets rise with them.

Calls in the negated control do not show that, since co-expression gives those too. So the default model's test of
active families, which sets targets against other genes, is run both ways, whichever model is being fitted.
"""

import numpy as np

from mirzoo.data import scramble
from mirzoo.data.activities.estimate import family_tests
from mirzoo.data.study import Study
from mirzoo.errors import InputError

# What suffices: so many families with at most this q-value and at least this t. The t is of all a family's targets
# together, so that its host gene alone does not count. Tables need less, since their test assumes a large variance.
_ENOUGH_WITH_SAMPLES = (1, 0.001, 3), (2, 0.02, 2)
_ENOUGH_WITH_TABLES = (1, 0.01, 2), (2, 0.1, 2)
_LEAST_RATIO = 3


def reversal(study: Study, covariates: str | None = None) -> str:
    """Why the signs seem reversed, in words; empty if they do not, or if the study cannot show it."""
    if study.predictions is None or study.infers_mirnas:
        return ""
    try:
        rising, t = family_tests(scramble.negated(study).as_control(), covariates)
    except InputError:  # another model can take a study that this test cannot
        return ""
    enough = _ENOUGH_WITH_TABLES if study.experiment.fold_changes else _ENOUGH_WITH_SAMPLES
    if not any(np.sum((rising.q_value <= level) & (t >= least)) >= count for count, level, least in enough):
        return ""
    n_rising, n_falling = rising.is_active.sum(), family_tests(study, covariates)[0].is_active.sum()
    if n_rising <= _LEAST_RATIO * n_falling:
        return ""
    counts = f", in {n_rising} of {len(t)} families, and against it in {n_falling or 'none'}" * (len(t) > 1)
    return f"The signs seem to be reversed: the predicted targets move with their miRNA{counts}."
