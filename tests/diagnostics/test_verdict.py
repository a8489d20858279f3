import numpy as np
import pytest
import xarray as xr

import mirzoo as mz
from tests.problems import QUIET, tiny_study


@pytest.fixture(scope="module")
def good():
    study = tiny_study(10)
    study = study.replace(predictions=study.predictions.assign(source="<b>site</b>"))
    return mz.fit(mz.models.stingo(study, {"eta": -1}), **QUIET)


def test_a_good_fit_passes_and_displays(good):
    verdict = mz.diagnose(good)
    assert (verdict.converged, verdict.reasons) == (True, [])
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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draws", [1, 5, None])
def test_one_chain_is_undefined_and_no_pass(draws):
    verdict = mz.diagnose(mz.fit(mz.models.stingo(tiny_study()), chains=1, draws=draws, **QUIET))
    assert not verdict
    assert np.isnan(verdict.variables["r_hat"]).all()
    assert "undefined" in repr(verdict)
