import numpy as np
import pymc as pm
import pytest
from pytensor.graph.traversal import ancestors
from scipy import special, stats

import mirzoo as mz
from mirzoo.inference import quick_fit
from mirzoo.inference.engines.summed_out.marginal import Marginal
from mirzoo.inference.graph.model_graph import ModelGraph
from tests.problems import QUIET, SCORES, tiny_study

U = np.array([-3.1, 0.2, -1.4, 0.9, -2.2, -0.3, -5.0, 1.5, -0.8, 0.1, -1.9, 0.6])
SIZES = np.array([1.0, 3.0])


def mixture(neighbours=0.0):
    with tiny_study().model() as model:
        active = pm.Bernoulli("active", logit_p=pm.Normal("eta", -1, 1) + model["scores"][:, 0], dims="edge")
        share = pm.Beta("share", 2, 2)
        size = pm.Categorical("size", p=pm.math.stack([1 - share, share]), dims="edge")
        mean = -active * pm.math.constant(SIZES)[size] - (neighbours * active[::-1] if neighbours else 0)
        pm.Normal("u", mean, pm.LogNormal("spread", 0, 0.3), observed=U, dims="edge")
    return model


def by_quadrature():
    eta, share, spread = np.meshgrid(np.linspace(-6, 4, 61), np.linspace(0.01, 0.99, 50), np.linspace(0.25, 3.5, 66))
    prior = stats.norm.logpdf(eta, -1) + stats.beta.logpdf(share, 2, 2) + stats.lognorm.logpdf(spread, 0.3)
    eta, share, spread = (values.reshape(-1, 1) for values in (eta, share, spread))
    p = special.expit(eta + SCORES.ravel())
    on = p * ((1 - share) * stats.norm.pdf(U, -1, spread) + share * stats.norm.pdf(U, -3, spread))
    total = on + (1 - p) * stats.norm.pdf(U, 0, spread)
    weights = special.softmax(prior.ravel() + np.log(total).sum(axis=1))
    return weights @ (on / total), weights @ eta[:, 0]


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "draws"), [(None, 800), ("blackjax", 800), ("add_delete_swap", 4000)])
def test_matches_quadrature(engine, draws):
    fit = mz.fit(mixture(), engine=engine, draws=draws, keep=800, chains=2, **QUIET)
    probability, eta = by_quadrature()

    assert fit.attrs["engine"] == (engine or "sum_out")
    np.testing.assert_allclose(fit["edges"]["probability"], probability, atol=0.025)
    assert fit["posterior"]["eta"].mean() == pytest.approx(eta, abs=0.08)
    np.testing.assert_allclose(fit["complete"]["active"].mean(("chain", "draw")), probability, atol=0.06)


def test_new_expression_that_a_model_would_ignore_is_refused():
    model = mz.models.robust(mz.simulate_study("clean", samples=20, genes=40, mirnas=3).study)
    pm.set_data({"mirna_expression": -model["mirna_expression"].get_value()}, model=model)
    with pytest.raises(mz.InputError, match="Build the model again"):
        mz.fit(model)


def test_edges_that_depend_on_each_other_are_not_summed_out():
    with pytest.raises(mz.UnsupportedModelError, match="depends on another edge"):
        mz.fit(mixture(neighbours=0.5), engine="sum_out", **QUIET)


def test_quick_fit_is_near_the_posterior_and_says_it_is_not_one():
    fit = quick_fit(mixture())
    np.testing.assert_allclose(fit["edges"]["probability"], by_quadrature()[0], atol=0.1)
    assert "Not sampled" in repr(mz.diagnose(fit))


def test_a_mode_in_the_neck_of_a_funnel_does_not_mislead_the_sampler():
    with tiny_study(10).model() as model:
        pm.Bernoulli("active", 0.5, dims="edge")
        pm.Normal("level", 0, pm.LogNormal("spread", -0.5, 0.3), dims="gene")
    fit = mz.fit(model, draws=600, chains=2, **QUIET)
    log_spread = np.log(fit["posterior"]["spread"])
    assert (log_spread.mean(), log_spread.std()) == pytest.approx((-0.5, 0.3), abs=0.07)


@pytest.mark.parametrize("form", ["usual", "edited"])
def test_the_fused_density_is_the_plain_one(form):
    if form == "usual":
        with tiny_study().model() as model:
            log_odds = pm.Normal("a", dims="mirna")[model["edge_mirna"]] + model["scores"] @ pm.Normal(
                "t", dims="source"
            )
            active = pm.Bernoulli("active", logit_p=pm.Normal("eta") + log_odds, dims="edge")
            size = pm.Categorical("size", p=pm.Dirichlet("weights", np.ones(2)), dims="edge")
            pm.Normal("u", -active * pm.math.constant(SIZES)[size], observed=U, dims="edge")
    else:  # two lookups, a product of free variables and a term of no known form
        with tiny_study().model() as model:
            a, b = pm.Normal("a", dims="mirna"), pm.Normal("b", dims="gene")
            odd = pm.Normal("c", dims=("edge", "source")) @ pm.Normal("d", dims="source") - model["scores"][:, 0] * a[0]
            active = pm.Bernoulli("active", logit_p=a[model["edge_mirna"]] + b[model["edge_gene"]] + odd, dims="edge")
            pm.Normal("u", -2 * active, observed=U, dims="edge")
    graph = ModelGraph(model)
    fused, plain = (Marginal(graph).block(plain=plain) for plain in (False, True))
    position = fused.position(graph.example)

    assert ["Fused" in str(list(ancestors(each.symbolic_density()[1:]))) for each in (fused, plain)] == [True, False]
    for ours, theirs in zip(
        fused.density(position, graph.example), plain.density(position, graph.example), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)
