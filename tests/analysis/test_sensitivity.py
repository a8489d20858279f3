from functools import partial

import numpy as np
import pytest
import xarray as xr

import mirzoo as mz
from tests.problems import QUIET

SHORT = {"draws": 150, "tune": 100, "chains": 2, **QUIET}
ETAS = [-3.5, -3, -2.5]


@pytest.fixture(scope="module")
def study():
    return mz.simulate_stingo(genes=500, mirnas=10, tau=(2.5, 0)).study


@pytest.fixture(scope="module")
def result(study):
    return mz.sensitivity(mz.models.stingo, study, {"eta": ETAS}, cores=2, controls=False, **SHORT)


def test_tau_rises_as_eta_falls(result):
    assert result["eta"].values.tolist() == ETAS
    assert (np.diff(result["tau_mean"].sel(source="source1")) < 0).all()


def test_each_cell_is_the_fit_it_is_labelled_as(study, result):
    alone = mz.fit(mz.models.stingo(study, {"eta": -2.5}), **SHORT)["edges"]
    np.testing.assert_array_equal(result["probability"].sel(eta=-2.5), alone["probability"])
    np.testing.assert_array_equal(result["edge_gene"], alone["gene"])


def test_surviving_calls(result):
    table = mz.surviving_calls(result)
    assert table["survives"].sum() == (result["fdr"] <= 0.1).all("eta").sum() > 0
    assert table["called_in"].sum() == result["n_calls"].sum()
    assert table["survives"].is_monotonic_decreasing
    assert table.loc[~table["survives"], "lost_under"].str.contains("eta=-3.5").mean() > 0.5
    assert (table.loc[table["survives"], "lost_under"] == "").all()


@pytest.mark.slow
def test_a_grid_of_families_and_left_out_sources(study, tmp_path):
    learned = mz.Prior("Normal", mu=-3, sigma=1)
    result = mz.sensitivity(
        mz.models.stingo, study, {"eta": [-3, learned]}, leave_out_sources=True, controls=False, **SHORT
    )

    assert dict(result["n_calls"].sizes) == {"eta": 2, "left_out": 3}
    assert result["eta_mean"].notnull().all("left_out").values.tolist() == [False, True]
    assert result["tau_mean"].sel(left_out="source1", source="source1").isnull().all()
    change = abs(result["probability"] - result["probability"].sel(left_out="(none)")).mean(["eta", "edge"])
    assert change.sel(left_out="source1") > 2 * change.sel(left_out="source2")

    result.to_netcdf(tmp_path / "result.nc", engine="h5netcdf")
    reloaded = xr.load_dataset(tmp_path / "result.nc")
    assert mz.surviving_calls(reloaded).equals(mz.surviving_calls(result))
    titles = [axes.get_title() for axes in mz.plot_sensitivity(reloaded).axes]
    assert {"tau[source1]", "eta", "n_active"} < set(titles)


def test_slab_families_with_values_fixed_per_source(study):
    slabs = [mz.Prior("LogNormal", mu=-1, sigma=0.5), mz.Prior("HalfNormal", sigma=0.5)]
    brief = SHORT | {"draws": 10, "tune": 10, "controls": False}
    result = mz.sensitivity(
        mz.models.stingo, study, {"effect": slabs}, priors={"tau": [2.5, 0]}, leave_out_sources=True, **brief
    )
    assert result["effect"].values.tolist() == list(map(repr, slabs))
    np.testing.assert_allclose(
        result["probability"].sel(left_out="source2"), result["probability"].sel(left_out="(none)")
    )


def test_by_default_the_calls_are_those_of_analyze():
    study = mz.simulate_study(samples=40, genes=150, mirnas=6).study
    result = mz.sensitivity(mz.models.robust, study, {"eta": [-3]}, **SHORT)
    table = mz.edges(mz.analyze(study, priors={"eta": -3}, **SHORT))
    np.testing.assert_allclose(np.sort(result["fdr"][0]), np.sort(table["q_value"]))
    assert "largest_q_value" in mz.surviving_calls(result)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "nothing to vary"),
        ({"eta": -3}, "must be a list"),
        ({"eta": [-3, -3.0]}, "twice"),
        ({"etta": [1]}, "Did you mean 'eta'"),
        ({"eta": range(20), "c": range(1, 20)}, "380 fits"),
    ],
)
def test_bad_choices(study, choices, message):
    with pytest.raises(mz.InputError, match=message):
        mz.sensitivity(mz.models.stingo, study, choices)


def test_power_scaling_flags_a_prior_that_fights_the_data(study):
    def check(prior):
        model = mz.models.stingo(study, {"eta": prior, "tau": [2.5, 0]})
        return mz.power_scaling(model, mz.fit(model, **SHORT | {"draws": 400}))

    tight, wide = check(mz.Prior("Normal", mu=-1.5, sigma=0.1)), check(mz.Prior("Normal", mu=-3, sigma=3))
    assert (tight.loc["eta", "reading"], wide.loc["eta", "reading"]) == ("the prior matters", "little effect")
    assert wide.loc["effect", "reading"].startswith("not checked")


def test_a_fit_without_probabilities_is_compared_by_its_scores_and_q_values():
    study, model = mz.simulate_genmir(genes=100, mirnas=6, alpha=0.5).study, mz.models.genmir
    with pytest.raises(mz.InputError, match="needs its controls"):
        mz.sensitivity(model, study, {"pi": [0.1]}, engine="variational", controls=False, **QUIET)
    result = mz.sensitivity(model, study, {"pi": [0.1, 0.4]}, engine="variational", controls=True, **QUIET)

    calls = mz.surviving_calls(result)
    assert "probability" not in result and (calls["lowest_score"] < calls["highest_score"]).any()
    assert mz.plot_sensitivity(result).axes[1].get_title().startswith("Score")


def test_a_method_is_refused_even_when_only_sources_are_left_out():
    with pytest.raises(mz.InputError, match="no priors to vary"):
        mz.sensitivity(lambda study: xr.DataTree(), mz.simulate_stingo(5, 2).study, leave_out_sources=True)


def test_time_curves_are_compared_by_gene():
    study, truth = mz.simulate_parker(30, 30, 15, hours=(8, 16, 32, 72))
    model, options = partial(mz.models.parker, labels=truth["label"]), {"engine": "mode", "cores": 1, **QUIET}
    result = mz.sensitivity(model, study, {"share": [0.1, 0.6]}, shuffles=1, **options)
    alone = mz.genes(mz.fit(model(study, {"share": 0.6}), **options)).set_index("gene")
    np.testing.assert_allclose(result["probability"].sel(share=0.6, gene=alone.index.to_numpy()), alone["probability"])
    calls = mz.surviving_calls(result)
    assert result["n_calls"][0] < result["n_calls"][1] and set(calls["lost_under"]) == {"", "share=0.1"}
    assert truth["active"][calls["gene"]].mean() > 0.75 and mz.plot_sensitivity(result).axes
