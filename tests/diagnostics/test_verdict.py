import numpy as np
import pytest
import xarray as xr

import mirzoo as mz
from mirzoo.results.controls import judged_controls
from tests import fits
from tests.problems import QUIET, tiny_study


@pytest.fixture(scope="module")
def good():
    study = tiny_study(10)
    study = study.replace(predictions=study.predictions.assign(source="<b>site</b>"))
    return mz.fit(mz.models.stingo(study, {"eta": -1}), **QUIET)


def test_a_good_fit_passes_and_displays(good):
    verdict = mz.diagnose(good)
    assert (bool(verdict), verdict.converged, verdict.controls_passed, verdict.reasons) == (True, True, None, [])
    assert verdict.edges["chain_correlation"] > 0.95
    assert "tau[&lt;b&gt;site&lt;/b&gt;]" in verdict._repr_html_()


@pytest.mark.parametrize(
    ("group", "name", "change", "reason"),
    [
        ("posterior", "tau", lambda x: x + x["chain"], "disagree on tau"),
        ("posterior", "n_active", lambda x: 0 * x + x["chain"], "disagree on n_active"),
        ("posterior", "tau", lambda x: x.copy(data=np.zeros(x.shape)), "has 0 effective draws"),
        ("wide", "noise", lambda x: x + x["chain"] * (x["gene"] == "g17"), "disagree on noise[g17]"),
        ("edges", "mcse", lambda x: x.where(x["edge"] > 5, 0.06), "pairs have a Monte Carlo error"),
        ("sample_stats", "diverging", None, "diverged"),
    ],
)
def test_each_fault_is_named(good, group, name, change, reason):
    broken = good.copy(deep=True)
    broken[group][name] = change(good[group][name]) if change else xr.ones_like(good["posterior"]["n_active"])
    verdict = mz.diagnose(broken)
    assert not verdict
    assert reason in " ".join(verdict.reasons)
    assert all(problem.remedy for problem in verdict.problems)


@pytest.mark.filterwarnings("error", "default::ResourceWarning")
@pytest.mark.parametrize("draws", [1, 5, None])
def test_one_chain_is_undefined_and_no_pass(draws):
    verdict = mz.diagnose(mz.fit(mz.models.stingo(tiny_study()), chains=1, draws=draws, **QUIET))
    assert not verdict
    assert np.isnan(verdict.variables["r_hat"]).all()
    assert "undefined" in repr(verdict)


def test_chains_stuck_apart_and_a_short_run_get_different_remedies(good):
    stuck = good.copy(deep=True)
    stuck["posterior"]["tau"] = good["posterior"]["tau"] + 20 * good["posterior"]["chain"]
    assert "a tighter prior, or fix it" in mz.diagnose(stuck).problems[0].remedy
    [short] = mz.diagnose(mz.fit(mz.models.stingo(tiny_study()), draws=20, **QUIET)).problems
    assert "too few" in short.finding and "`draws`" in short.remedy and "tighter" not in short.remedy


def test_a_model_that_fails_its_controls_fails_though_it_converged():
    verdict = mz.diagnose(fits.fooled())
    assert (bool(verdict), verdict.converged, verdict.controls_passed) == (False, True, False)
    assert "failed its controls" in repr(verdict) and "negated" in verdict.reasons[0] and "robust" in verdict.reasons[0]


@pytest.mark.parametrize(
    ("make", "has_calls"), [(fits.found, True), (fits.nothing_found, False)], ids=["calls", "none"]
)
def test_good_fits_pass_their_controls(make, has_calls):
    verdict = mz.diagnose(make())
    assert (mz.edges(make())["q_value"] <= 0.1).any() == has_calls
    assert verdict and verdict.controls_passed


@pytest.mark.parametrize(
    ("real", "negated", "result"),
    [(200, 20, "passed"), (200, 50, "high"), (200, 70, "failed"), (3, 1, "passed"), (3, 3, "high"), (0, 9, "high")],
)
def test_a_control_fails_only_beyond_the_noise_of_a_count(real, negated, result):
    fit = fits.found().copy(deep=True)
    fit["controls"] = fit["controls"].to_dataset().assign(real_calls=real, negated_calls=negated, decoy_calls=real)
    assert judged_controls(fit).set_index("control")["result"]["negated"] == result
    assert bool(mz.diagnose(fit)) == (result != "failed")


@pytest.mark.parametrize("name", ["edges", "mirnas", "groups", "genes", "diagnose", "summarize"])
def test_a_path_in_place_of_a_fit_gets_a_message(name):
    with pytest.raises(mz.InputError, match="must be a fit, not a str"):
        getattr(mz, name)("results/fit.nc")
