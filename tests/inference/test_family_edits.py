"""Each edit of the default model is honoured, or refused with the reason."""

import numpy as np
import pymc as pm
import pytest

import mirzoo as mz
from mirzoo.data.activities.observed import family_model
from mirzoo.models.terms import regulation_by_fold
from tests.problems import QUIET

STUDY = mz.simulate_study("clean", genes=100, mirnas=4, samples=40).study


def edited(sizes=(2.0, 4.0), sign=-1, noise=1.0, likelihood=pm.Normal):
    with family_model(STUDY) as model:
        active = pm.Bernoulli("active", 0.2, dims="edge")
        shift = pm.NormalMixture("shift", w=[0.5, 0.5], mu=pm.Data("mu", np.array(sizes)), sigma=0.5, dims="edge")
        mean = regulation_by_fold(pm.Data("sign", float(sign)) * active * shift, model["activities"])
        observed = {"observed": model["whitened_mrna"], "dims": ("gene", "component")}
        likelihood("mrna", mean, pm.Data("noise", noise), **observed)
    return model


def fit(model):
    return mz.fit(model, chains=1, draws=40, tune=10, **QUIET)


@pytest.mark.filterwarnings("ignore:Intervention expression references")
@pytest.mark.parametrize("name", ["mirna_expression", "mrna_expression"])
def test_an_intervention_on_data_that_were_read_once_is_refused(name):
    model = edited()
    for value in (-model[name].get_value(), -model[name]):
        with pytest.raises(mz.InputError, match=f"'{name}' was changed"):
            fit(pm.do(model, {name: value}))


def test_an_intervention_on_anything_else_keeps_the_tables_of_families():
    assert "members" in fit(pm.do(edited(), {"noise": 1.5})).children


@pytest.mark.parametrize("name", ["whitened_mrna", "activities"])
def test_an_intervention_on_what_is_observed_is_honoured_without_the_studys_tables(name, tmp_path):
    model = edited()
    real, changed = fit(model), fit(pm.do(model, {name: -model[name].get_value()}))
    likely = real["complete"]["active"].mean(("chain", "draw")).to_numpy() > 0.9
    assert likely.any() and changed["edges"]["probability"][likely].max() < 0.01
    assert "members" not in changed.children and mz.edges(changed)["effect"].isna().all()
    assert "data were changed" in " ".join(str(mz.summarize(changed)).split())


@pytest.mark.parametrize("edit", [{"sign": 1}, {"sizes": (-3.0, 3.0)}, {"sign": 1, "likelihood": pm.Laplace}])
def test_pairs_that_raise_their_gene_are_refused(edit):
    with pytest.raises(mz.InputError, match="would raise their gene"):
        fit(edited(**edit))


def test_under_a_likelihood_that_says_nothing_each_probability_is_its_prior():
    edges = fit(edited(noise=1e5))["edges"]
    assert edges["prior_probability"].min() > 0
    for column in ("probability", "pair_probability"):
        np.testing.assert_allclose(edges[column], edges["prior_probability"], atol=1e-3)
