"""GenMiR++'s two engines against exact answers. The references here use neither mirzoo nor PyMC."""

import itertools

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import special, stats

import mirzoo as mz
from mirzoo import Prior
from mirzoo.inference.engines import choose_engine
from mirzoo.inference.engines.shared_effects.form import Form
from mirzoo.inference.engines.shared_effects.variational import MeanField
from mirzoo.inference.graph.model_graph import ModelGraph
from tests.problems import QUIET

X = np.array([[-1, -0.2, -0.6], [0.1, -0.9, -0.3]])
Z = np.array([[2, 0, 1], [0, 1.5, 1]])
FIXED = {"background": 0, "noise": 0.5, "pi": 0.5, "alpha": 0.5, "scaling": 1}
PATTERNS = np.array(list(itertools.product([0, 1], repeat=2)))


def study_of(x, z, copies=1):
    """Every pair is a candidate. Copies have miRNAs of their own, and so act as further chains."""
    mrna = pd.DataFrame(np.tile(x, (copies, 1))).rename(index="g{}".format, columns="s{}".format)
    mirna = pd.DataFrame(np.tile(z, (copies, 1))).rename(index="m{}".format, columns="s{}".format)
    gene, regulator = np.nonzero(np.kron(np.eye(copies), np.ones((len(x), len(z)))))
    predictions = pd.DataFrame({"gene": mrna.index[gene], "mirna": mirna.index[regulator]})
    return mz.Study(mrna, mirna, predictions, pd.DataFrame({"dose": np.linspace(0.5, 2, x.shape[1])}, mrna.columns))


def enumerated(z, slab, log_odds=0.0):
    """The small problem's probabilities and log evidence, with both effects on a grid of the slab's quantiles."""
    effects = np.stack(np.meshgrid(*[slab.ppf((np.arange(300) + 0.5) / 300)] * 2), -1).reshape(-1, 1, 1, 2)
    joint = stats.norm.logpdf(X[:, None], -(effects * PATTERNS) @ z, 0.5).sum(-1)
    joint += (PATTERNS * log_odds - np.logaddexp(0, log_odds)).sum(1)
    evidence = special.logsumexp(joint, axis=2).sum(axis=1)
    probability = np.tensordot(special.softmax(evidence), special.softmax(joint, axis=2) @ PATTERNS, 1)
    return probability, special.logsumexp(evidence) - np.log(len(effects))


def test_enumeration_gives_the_known_answer():
    probability, evidence = enumerated(Z, stats.expon(scale=0.5))
    np.testing.assert_allclose(probability, [[0.8231, 0.4494], [0.2204, 0.7324]], atol=5e-4)
    assert evidence == pytest.approx(-4.5899, abs=1e-3)


@pytest.mark.parametrize("z", [Z, np.array([[2, 0, 1], [1.8, 0.3, 1.2]])], ids=["distinct", "co-expressed"])
def test_sampler_agrees_with_enumeration(z):
    model = mz.models.genmir(study_of(X, z, copies=200), FIXED, baselines=False)
    fit = mz.fit(model, draws=400, tune=100, chains=1, keep=1, **QUIET)
    assert fit.attrs["engine"] == "gibbs"
    sampled = fit["edges"]["probability"].to_numpy().reshape(-1, 2, 2).mean(axis=0)
    np.testing.assert_allclose(sampled, enumerated(z, stats.expon(scale=0.5))[0], atol=0.01)


def test_variational_fit_gives_the_known_answer():
    fit = mz.fit(mz.models.genmir(study_of(X, Z), FIXED, baselines=False), engine="variational", **QUIET)
    belief = 1 / (1 + 10 ** -fit["edges"]["score"].to_numpy())
    np.testing.assert_allclose(belief, [0.7738, 0.4706, 0.2201, 0.6863], atol=2e-4)
    np.testing.assert_allclose(mz.draws(fit, "effect")[0, 0], [0.2442, 0.2544], atol=2e-4)
    assert fit["variational"]["bound"][-1] == pytest.approx(-5.4785, abs=1e-4)


# A problem in which every variable is free. The priors are narrow enough for importance sampling.
WIDE_X = np.array([[-1.3, 0.4, -0.8, 0.1, 0.9], [0.6, -0.9, 0.3, 0.8, -0.2], [-1.9, -0.7, -1.0, -1.6, -0.4]])
WIDE_Z = np.array([[2.5, 0.5, 1.5, 1.8, 0.1], [1.4, 2.2, 0.6, 0.9, 0.4]])
CONJUGATE = {
    "pi": (Prior("Beta", alpha=2, beta=3), stats.beta(2, 3)),
    "alpha": (Prior("InverseGamma", alpha=5, beta=2), stats.invgamma(5, scale=2)),
    "scaling": (Prior("Normal", mu=1, sigma=0.3), stats.norm(1, 0.3)),
    "background": (Prior("Normal", mu=0.1, sigma=0.3), stats.norm(0.1, 0.3)),
    "noise": (Prior("InverseGamma", alpha=6, beta=1.5, squared=True), stats.invgamma(6, scale=1.5)),
    "baseline_sd": (Prior("InverseGamma", alpha=5, beta=1, squared=True), stats.invgamma(5, scale=1)),
    "level_weight": (Prior("Uniform", lower=0, upper=1), stats.uniform()),
}
SWAPPED = CONJUGATE | {
    "pi": (Prior("Uniform", lower=0.1, upper=0.7), stats.uniform(0.1, 0.6)),
    "effect": (Prior("LogNormal", mu=-1, sigma=0.6), stats.lognorm(0.6, scale=np.exp(-1))),
    "scaling": (Prior("LogNormal", mu=0, sigma=0.3), stats.lognorm(0.3)),
}
del SWAPPED["alpha"]


def wide_model(priors):
    chosen = {name: prior for name, (prior, _) in priors.items()} | {"loading": Prior("Normal", mu=0, sigma=0.4)}
    return mz.models.genmir(study_of(WIDE_X, WIDE_Z), chosen, covariates="dose")


def importance_sampled(priors, n=60_000):
    """Posterior means, from prior draws with the indicators enumerated and the genes' levels integrated out."""
    rng, sizes = np.random.default_rng(0), {"effect": 2, "scaling": 5, "background": 5, "noise": 5}
    draw = {name: prior.rvs((n, sizes.get(name, 1)), rng) for name, (_, prior) in priors.items()}
    if "alpha" in draw:
        draw["effect"] = rng.exponential(draw["alpha"], (n, 2))
    dose, centred = stats.zscore(np.arange(5)), WIDE_Z - WIDE_Z.mean(axis=1, keepdims=True)
    regressor = draw["scaling"][:, None] * (centred - np.outer(centred @ dose / 5, dose))
    regressor += draw["level_weight"][:, None] * WIDE_Z.mean(axis=1, keepdims=True)
    mean = draw["background"][:, None] - (PATTERNS * draw["effect"][:, None]) @ regressor
    covariance = draw["noise"][:, None] * np.eye(5) + draw["baseline_sd"][:, None] + 0.16 * np.outer(dose, dose)
    residual = (WIDE_X[:, None] - mean[:, None]).reshape(n, -1, 5)
    joint = -0.5 * (residual @ np.linalg.inv(covariance) * residual).sum(-1).reshape(n, 3, 4)
    joint += stats.bernoulli.logpmf(PATTERNS, draw["pi"][:, None]).sum(-1)[:, None]
    weight = special.softmax(special.logsumexp(joint, axis=2).sum(1) - 1.5 * np.linalg.slogdet(covariance)[1])
    draw |= {name: np.sqrt(draw[name]) for name in ("noise", "baseline_sd")}
    probability = np.tensordot(weight, special.softmax(joint, axis=2) @ PATTERNS, 1).ravel()
    return probability, {name: weight @ values for name, values in draw.items()}


@pytest.mark.slow
@pytest.mark.parametrize("priors", [CONJUGATE, SWAPPED], ids=["conjugate", "swapped"])
def test_sampler_agrees_with_importance_sampling_when_all_is_free(priors):
    fit = mz.fit(wide_model(priors), draws=1200, tune=150, chains=1, keep=1, **QUIET)
    assert fit.attrs["engine"] == "gibbs"
    assert {"rate_acceptance", "level_weight_acceptance"} <= set(fit["sample_stats"].data_vars)
    probability, means = importance_sampled(priors)
    np.testing.assert_allclose(fit["edges"]["probability"], probability, atol=0.04)
    for name, exact in means.items():
        values = mz.draws(fit, name).to_numpy()[0]
        assert (abs(values.mean(axis=0) - exact) < 0.2 * values.std(axis=0)).all(), name


def bounds_after_each_update(mean_field, iterations=25):
    bounds = [mean_field.bound(mean_field.sums())]
    for _ in range(iterations):
        for update in (mean_field.update_edges, mean_field.update_effects, mean_field.update_levels):
            update()
            bounds.append(mean_field.bound(sums := mean_field.sums()))
        for update in (mean_field.update_scaling, mean_field.update_modes):
            update(sums)
            bounds.append(mean_field.bound(sums))
    return np.array(bounds)


def never_falls(bounds):
    return bool((np.diff(bounds) > -1e-9 * np.abs(bounds[1:])).all())


@pytest.mark.parametrize("alpha", [0.5, 0.08, 0])
@pytest.mark.parametrize("preset", ["paper", None])
def test_bound_never_falls(alpha, preset):
    model = mz.models.genmir(mz.simulate_genmir(100, 8, alpha=alpha).study, preset=preset)
    bounds = bounds_after_each_update(MeanField(Form(ModelGraph(model))))
    assert never_falls(bounds)
    assert bounds[-1] > bounds[0] + 1


def test_bound_falls_if_the_other_regulators_count_half():
    """As they do in the authors' MATLAB code."""

    class Halved(MeanField):
        def _residual(self):
            (residual, design), edges = super()._residual(), self._form.edges
            halved = np.zeros_like(residual)
            amount = 0.5 * self.probability * self.point["effect"][edges.mirna]
            np.add.at(halved, edges.gene, amount[:, None] * design.regressor[edges.mirna])
            return residual - halved, design

    model = mz.models.genmir(mz.simulate_genmir(100, 8).study, preset="paper")
    assert not never_falls(bounds_after_each_update(Halved(Form(ModelGraph(model)))))


def test_bound_is_the_models_expected_log_density_plus_the_entropy():
    graph, rng = ModelGraph(wide_model(CONJUGATE)), np.random.default_rng(0)
    q = MeanField(Form(graph))
    bounds = bounds_after_each_update(q, 3)
    assert never_falls(bounds)

    factors = {
        "active": stats.bernoulli(q.probability),
        "effect": stats.expon(scale=q.point["effect"]),
        "scaling": stats.norm(q.point["scaling"], np.sqrt(q.scaling_variance)),
    }
    levels = stats.multivariate_normal(cov=q.level_covariance)
    draws = {name: factor.rvs((3000, len(q.point[name])), rng) for name, factor in factors.items()}
    offsets = levels.rvs((3000, 3), rng)
    draws |= {"baseline": q.point["baseline"] + offsets[..., 0], "loading": q.point["loading"] + offsets[..., 1:]}
    terms = graph.terms(*graph.structure.terms)
    points = (q.point | dict(zip(draws, values, strict=True)) for values in zip(*draws.values(), strict=True))
    densities = [sum(term.sum() for term in terms(point)) for point in points]
    entropy = sum(factor.entropy().sum() for factor in factors.values()) + 3 * levels.entropy()
    assert bounds[-1] == pytest.approx(np.mean(densities) + entropy, abs=4 * stats.sem(densities))


def edited(*, transform=lambda z: z, likelihood=pm.Normal, bend=lambda mean: mean):
    with study_of(X, Z).model() as model:
        active, effect = pm.Bernoulli("active", 0.5, dims="edge"), pm.Exponential("effect", 2, dims="mirna")
        scaling, background = pm.Data("scaling", 1.0), pm.Data("background", 0.0)
        z = scaling * transform(model["mirna_expression"])
        mean = bend(background - mz.models.terms.regulation(active * effect[model["edge_mirna"]], z))
        likelihood("mrna", mean, pm.Data("noise", 0.5), observed=model["mrna_expression"], dims=("gene", "sample"))
    return ModelGraph(model)


def test_an_edit_of_the_mirnas_is_read():
    engine, _ = choose_engine(edited(transform=pm.math.tanh))
    np.testing.assert_allclose(engine.form.mirna, np.tanh(Z))


@pytest.mark.parametrize(
    ("edit", "reason"),
    [({"likelihood": pm.Laplace}, "not normal"), ({"bend": pm.math.tanh}, "density is not that of")],
    ids=["likelihood", "link"],
)
def test_other_edits_go_to_a_general_engine(edit, reason):
    graph = edited(**edit)
    with pytest.raises(mz.UnsupportedModelError, match=reason):
        choose_engine(graph, "variational")
    engine, refusals = choose_engine(graph)
    assert engine.name == "add_delete_swap"
    assert reason in refusals["gibbs"]


def test_variational_engine_refuses_a_prior_that_it_cannot_use():
    with pytest.raises(mz.UnsupportedModelError, match="exponential prior on 'effect'"):
        mz.fit(wide_model(SWAPPED), engine="variational")


def test_chains_that_keep_different_moves_give_one_fit():
    study = mz.simulate_experiment("two groups", samples=6, genes=150, mirnas=8, seed=1).study
    fit = mz.fit(mz.models.genmir(study), seed=0, draws=20, progress=False)
    dropped = fit["sample_stats"]["rate_acceptance"].isnull()
    assert set(dropped.mean("draw").values) == {0, 1}
