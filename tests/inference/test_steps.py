import subprocess
import sys

import numpy as np
import pymc as pm
import pytest

import mirzoo as mz
from tests.exact import inclusion, log_evidence
from tests.paths import ROOT
from tests.problems import FIXED, SCORES, X, Y, tiny_study

ONE_AFTER_ANOTHER = """
import numpy as np, pymc as pm, mirzoo as mz
from tests.inference.test_summing_out import mixture
from tests.problems import tiny_study

stingo = mz.models.stingo(tiny_study(3))
robust = mz.models.robust(mz.simulate_study("clean", samples=20, genes=30, mirnas=4).study)

def fit(model, engine):
    result = mz.fit(model, engine=engine, tune=20, draws=20, chains=2, cores=2, seed=1, progress=False)
    return result["edges"]["probability"].values

def sample(method="fork"):
    with stingo:
        trace = pm.sample(20, tune=20, chains=2, cores=2, step=mz.SweepStep(), mp_ctx=method, random_seed=1, quiet=True,
                          compute_convergence_checks=False)
    return trace["posterior"]["tau"].values

jobs = [lambda: fit(stingo, "sweep"), sample, lambda: fit(mixture(), "blackjax"), lambda: fit(mixture(), "sum_out"),
        lambda: fit(robust, "mixture"), lambda: fit(stingo, "add_delete_swap")]
forwards = [job() for job in jobs]
for job, first in reversed(list(zip(jobs, forwards))):
    assert first.std() > 0
    np.testing.assert_allclose(job(), first, rtol=1e-9)
np.testing.assert_allclose(sample("spawn"), forwards[1], rtol=1e-6)
"""


@pytest.mark.slow
@pytest.mark.parametrize("step", [mz.SweepStep, mz.AddDeleteSwapStep])
def test_plain_pm_sample_matches_enumeration_on_the_present_data(step):
    with mz.models.stingo(tiny_study(100, Y[::-1]), FIXED) as model:
        made_before_the_change = step([model["active"]])
        pm.set_data({"mrna_expression": np.tile(Y, (100, 1))})
        trace = pm.sample(
            300, tune=100, chains=2, cores=1, step=made_before_the_change, random_seed=1, quiet=True,
            compute_convergence_checks=False,
        )  # fmt: skip

    active = trace["posterior"]["active"]
    exact = inclusion(log_evidence(X, Y), -1 + SCORES)
    np.testing.assert_allclose(active.to_numpy().reshape(-1, 4, 3).mean(axis=0), exact, atol=0.02)
    np.testing.assert_array_equal(trace["sample_stats"]["n_active"], active.sum("edge"))


@pytest.mark.slow
def test_fits_follow_one_another_in_any_order_forked_or_spawned():
    command = [sys.executable, "-c", ONE_AFTER_ANOTHER]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
