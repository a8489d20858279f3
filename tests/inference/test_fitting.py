import json
import signal
import threading
import time

import arviz as az
import matplotlib
import numpy as np
import pymc as pm
import pytest
import xarray as xr

import mirzoo as mz
from mirzoo.inference.chain import Chain
from mirzoo.inference.engines.base import Sampler
from mirzoo.parallel import stop_requested
from tests.exact import inclusion, log_evidence
from tests.problems import FIXED, QUIET, SCORES, X, Y, probabilities, tiny_study

matplotlib.use("Agg")


@pytest.fixture(scope="module")
def model():
    return mz.models.stingo(mz.simulate_stingo(genes=100, mirnas=6, samples=20, tau=(2, 1)).study)


@pytest.fixture(scope="module")
def fit(model):
    return mz.fit(model, **QUIET)


def test_runs_on_until_it_converges(fit):
    assert fit.attrs["stopped"] == "converged"
    assert fit.attrs["draws"] == fit["posterior"].sizes["draw"] > 200
    assert mz.diagnose(fit)


def test_stops_at_the_cap_and_says_so(model, caplog):
    capped = mz.fit(model, max_draws=60, **QUIET)
    assert (capped.attrs["stopped"], capped.attrs["draws"]) == ("limit", 60)
    assert "Not converged" in caplog.text
    assert "max_draws" in repr(mz.diagnose(capped))


def test_arviz_reads_a_fit_as_it_is(fit):
    assert "tau[source1]" in az.summary(fit).index
    assert "tau" in az.plot_trace(fit).viz["plot"]


def test_a_fit_holds_thinned_indicators_only(fit):
    assert "active" not in fit["posterior"]
    assert mz.draws(fit, "active").shape == (4, 250, 600)
    assert mz.draws(fit, "noise").dims == ("chain", "draw", "gene")
    with pytest.raises(mz.InputError, match="It has: tau"):
        mz.draws(fit, "tua")


@pytest.mark.parametrize("engine", ["sweep", "add_delete_swap"])
def test_the_seed_decides_the_result_on_any_number_of_cores(model, engine):
    def run(seed, cores):
        return mz.fit(model, engine=engine, seed=seed, cores=cores, tune=20, draws=20, chains=3, progress=False)

    unseeded = run(None, 1)
    xr.testing.assert_identical(unseeded, run(unseeded.attrs["seed"], 3))
    assert not run(1, 1)["edges"].equals(run(2, 1)["edges"])


def test_chains_start_apart(model, monkeypatch):
    starts = []
    monkeypatch.setattr(Sampler, "start", lambda sampler, point: starts.append(point) or point)
    mz.fit(model, tune=0, draws=1, chains=10, **QUIET)
    assert len(starts) == 10
    assert np.ptp(np.log([start["tau"] for start in starts]), axis=0).min() > 0.5
    assert np.ptp([start["active"].mean() for start in starts]) > 0.05


def test_mcse_describes_the_actual_error():
    edges = mz.fit(mz.models.stingo(tiny_study(50), FIXED), draws=300, chains=2, **QUIET)["edges"]
    error = edges["probability"].to_numpy().reshape(-1, 4, 3) - inclusion(log_evidence(X, Y), -1 + SCORES)
    assert np.std(error.ravel() / edges["mcse"].to_numpy()) == pytest.approx(1, abs=0.25)


def test_columns_are_what_they_say():
    fit = mz.fit(mz.models.stingo(tiny_study(), FIXED), draws=100, chains=2, **QUIET)
    edges, logit = fit["edges"], lambda p: np.log(p / (1 - p))
    np.testing.assert_allclose(logit(edges["prior_probability"]), (-1 + SCORES).ravel())
    np.testing.assert_allclose(edges["log_bayes_factor"], (logit(probabilities(fit)) + 1 - SCORES).ravel())
    np.testing.assert_allclose(edges["correlation"], np.corrcoef(Y, X)[:4, 4:].ravel())
    assert ((edges["effect_low"] < edges["effect"]) & (edges["effect"] < edges["effect_high"])).all()
    assert json.loads(fit.attrs["priors"])["effect"] == "Exponential(scale=c * noise)"


@pytest.mark.parametrize("at_step", [5, 700])
def test_ctrl_c_returns_what_there_is(model, monkeypatch, request, at_step):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    advance, steps = Chain.advance, iter(range(10**6))

    def press_once():
        if next(steps) == at_step:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while not stop_requested():
                time.sleep(0.01)

    monkeypatch.setattr(Chain, "advance", lambda chain, steps, report: advance(chain, steps, press_once))
    partial = mz.fit(model, tune=100, draws=5000, cores=1, **QUIET)

    assert partial.attrs["stopped"] == "interrupted"
    assert partial["edges"]["probability"].notnull().all()
    assert (partial.attrs["draws"] == 1) if at_step == 5 else (1 <= partial.attrs["draws"] < 5000)
    assert "interrupted" in repr(mz.diagnose(partial))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "quick"}, "sweep, sum_out"),
        ({"engine": "gibbs"}, "a model with other variables"),
        ({"draws": 0}, "draws"),
        ({"chains": 1.5}, "chains"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_named(model, options, message):
    with pytest.raises(mz.InputError, match=message):
        mz.fit(model, **options)


def test_a_model_must_know_its_pairs():
    with pm.Model() as bare:
        pm.Normal("x")
    with pytest.raises(mz.InputError, match=r"study\.model\(\)"):
        mz.fit(bare)


def test_impossible_parameters_are_reported():
    with pytest.raises(mz.InputError, match="'eta' has an impossible parameter"):
        mz.fit(mz.models.stingo(tiny_study(), {"eta": mz.Prior("Normal", mu=0, sigma=-1)}), **QUIET)


def test_a_fit_cannot_change_its_models_data(fit):
    with pytest.raises(ValueError, match="read-only"):
        fit["constant_data"]["mrna_expression"].values[0] = 0
