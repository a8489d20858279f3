import numpy as np
import pymc as pm
import pytest
import xarray as xr

import mirzoo as mz
from tests.exact import inclusion, log_evidence
from tests.problems import FIXED, QUIET, SCORES, X, Y, probabilities, tiny_study


@pytest.fixture(scope="module")
def sampled():
    with mz.models.stingo(tiny_study(10), FIXED) as model:
        options = {"random_seed": 1, "quiet": True, "compute_convergence_checks": False}
        return pm.sample(800, tune=50, chains=2, cores=1, step=mz.SweepStep(), **options), model


def test_a_run_of_pymc_gets_tables_a_verdict_and_a_report(sampled, tmp_path):
    (trace, _), fit = sampled, mz.from_trace(*sampled)
    posterior = trace["posterior"].to_dataset()
    np.testing.assert_allclose(fit["edges"]["probability"], posterior["active"].mean(("chain", "draw")))
    np.testing.assert_allclose(
        fit["edges"]["effect"], posterior["slope"].where(posterior["active"] > 0).mean(("chain", "draw"))
    )
    np.testing.assert_allclose(probabilities(fit), inclusion(log_evidence(X, Y), SCORES - 1), atol=0.02)
    assert mz.diagnose(fit).headline == "Converged: 2 chains of 800 draws, by pm.sample."
    mz.save(fit, tmp_path / "fit.nc")
    mz.report(mz.load(tmp_path / "fit.nc"), tmp_path / "report.html")
    assert "pm.sample" in (tmp_path / "report.html").read_text()


def test_chains_that_disagree_or_diverge_fail(sampled):
    trace = sampled[0].isel(draw=slice(100), missing_dims="ignore").copy(deep=True)
    trace["posterior"]["effect"].values[1] += 5
    trace["sample_stats"]["diverging"] = xr.ones_like(trace["sample_stats"]["n_active"], bool)
    reasons = " ".join(mz.diagnose(mz.from_trace(trace, sampled[1])).reasons)
    assert "disagree on" in reasons and "100.0% of the draws diverged" in reasons


def test_the_default_model_gets_its_tables_of_families():
    model = mz.models.robust(mz.simulate_study("families", genes=60, mirnas=8, samples=20).study)
    direct = mz.fit(model, chains=2, tune=10, draws=100, **QUIET)
    fit = mz.from_trace(mz.to_arviz(direct), model)
    np.testing.assert_allclose(fit["edges"]["probability"], direct["edges"]["probability"], atol=0.15)
    assert "family" in mz.edges(fit) and len(mz.mirnas(fit)) == 8


def test_a_trace_of_something_else_is_refused(sampled):
    trace, model = sampled
    partial = xr.DataTree.from_dict({"posterior": trace["posterior"].to_dataset().drop_vars("active")})
    for arguments, message in [
        ((partial, model), "no draws of 'active'"),
        ((trace, mz.models.stingo(tiny_study(10, Y[::-1]), FIXED)), "differ in 'mrna'"),
        ((trace, mz.models.stingo(tiny_study(10), FIXED | {"eta": -2})), "differ in 'eta'"),
        ((trace, mz.models.stingo(tiny_study(), FIXED)), "differ in 'active'"),
        (({}, model), "result of pm.sample"),
    ]:
        with pytest.raises(mz.InputError, match=message):
            mz.from_trace(*arguments)
