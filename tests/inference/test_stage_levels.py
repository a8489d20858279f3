"""The engines for ordered stages, against exact answers, the model's own prior and NUTS."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.optimize import approx_fprime

import mirzoo as mz
from mirzoo.data.stages import make_stages, order_samples
from mirzoo.inference.engines.stage_levels.conditionals import Conditionals
from mirzoo.inference.engines.stage_levels.form import Form, Layout, Moments, Steps
from mirzoo.inference.engines.stage_levels.gibbs import StageLevelsGibbs
from mirzoo.inference.engines.stage_levels.variational import Factors, StageLevelsVariational
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.simulate.godsey import ORDER

TWO_PARENTS = "IA>IIA>IIIA>IIIB, IA>PCL>IIIB"
TINY = mz.simulate_godsey(3, 2, 5, samples=(2, 2, 1, 2, 1)).study
# With these, and miRNAs measured exactly, what is left is jointly normal.
FIXED = {f"{layer}_{name}": 1 for layer in ("gene", "mirna") for name in ("precision", "distance")}
FIXED |= {"trend": 0, "gene_shift": 0, "mirna_shift": 0, "effect_df": 1e9, "mirna_technical": 1e9}


def chain(model, count, seed=0, tune=30):
    """Draws straight from the sampler, which spares the tests a whole fit's summaries."""
    engine, rng = StageLevelsGibbs(ModelGraph(model)), np.random.default_rng(seed)
    sampler = engine.sampler(rng, tune)
    point = sampler.start(engine.graph.example)
    points = [sampler.step(point).point for _ in range(tune + count)][tune:]
    return {name: np.array([each[name] for each in points]) for name in point}


def with_spots(study):
    """Two spots of each of the first two genes."""
    table = study.mrna.iloc[:2]
    apart = np.random.default_rng(0).normal(0, 0.3, table.shape)
    return pd.concat([table + apart, table - apart])


@pytest.mark.parametrize(("signs", "precision"), [((-1, 1, 1, -1), 6), ((-1, -1, 1, 1), 3)], ids=["up and down", "up"])
def test_the_papers_example_of_what_order_adds(signs, precision):
    mirna = pd.DataFrame([np.array(signs) * 3**0.5 / 2], ["miR-1"], list("abcd"))
    study = mz.Study(-mirna.set_axis(["gene"]), mirna, samples=pd.DataFrame({"time": range(4)}, list("abcd")))
    model = mz.models.godsey(study, FIXED | {"gene_technical": 1e9, "effect_precision": 1e-9})
    found = StageLevelsVariational(ModelGraph(model)).approximation
    assert found.point["effect"] == pytest.approx([1], abs=1e-4)
    assert found.parameters["effect_sd"].item() ** -2 == pytest.approx(precision, rel=1e-4)


def test_both_engines_match_a_dense_solve_where_all_is_normal():
    study = mz.simulate_godsey(2, 20, 37, samples=(3, 2, 2, 2, 1)).study  # more effects a gene than move together
    shift, technical, scale = 0.7, 9, 3
    priors = FIXED | {"gene_shift": shift, "gene_technical": technical, "effect_precision": scale}
    model = mz.models.godsey(study, priors | {"gene_distance": [1, 2, 0.5, 1]}, order=ORDER)

    stage, pairs, terms = study.samples["stage"].to_numpy(), study.pairs, model["score_terms"].get_value()
    x, y = (t.sub(t.mean(axis=1), axis=0).div(t.std(axis=1), axis=0) for t in (study.mirna, study.mrna))
    x, y = x.loc[pairs.mirnas].to_numpy(), y.to_numpy()
    walk = np.zeros((10, 10))
    for parent, child, distance in [("IA", "IIA", 1), ("IIA", "IIIA", 2), ("IIIA", "IIIB", 0.5), ("IA", "PCL", 1)]:
        change = np.eye(10)[stage == child] - (stage == parent) / (stage == parent).sum()
        walk += change.T @ np.linalg.inv(distance * (np.eye(len(change)) + shift)) @ change
    level, effect, weight = np.split(np.eye(20 + 37 + terms.shape[1]), [20, 57])
    deviation = effect - terms @ weight
    precision = deviation.T * scale * np.bincount(pairs.edge_gene)[pairs.edge_gene] @ deviation
    precision += weight.T @ weight / 100 + level.T * np.tile(technical + (stage == "IA") / 100, 2) @ level
    for gene in range(2):
        own = pairs.edge_gene == gene
        unexplained = level[10 * gene : 10 * gene + 10] + x[pairs.edge_mirna[own]].T @ effect[own]
        precision += unexplained.T @ walk @ unexplained
    covariance = np.linalg.inv(precision)
    mean, sd = covariance @ level.T @ (technical * y.ravel()), np.sqrt(covariance.diagonal())

    names, draws = ("gene_level", "effect", "score_weight"), chain(model, 2000)
    draws = np.hstack([draws[name].reshape(2000, -1) for name in names])
    assert np.abs((draws.mean(axis=0) - mean) / sd).max() < 0.15
    assert draws.std(axis=0) / sd == pytest.approx(1, abs=0.1)

    factors = Factors(Form(ModelGraph(model)))
    for update in factors.updates * 300:
        update()
    assert np.hstack([factors.value[name].ravel() for name in names]) == pytest.approx(mean, abs=1e-4)
    assert (np.hstack([factors.variance[name].ravel() for name in names[:2]]) <= sd[:57] ** 2).all()


@pytest.fixture(scope="module")
def everything_free():
    """Priors under which the data say little, so that a chain that redraws them crosses the prior quickly."""
    gamma, normal = mz.Prior("Gamma", alpha=4, beta=3), mz.Prior("Normal", mu=0.2, sigma=0.3)
    parts = ("precision", "distance", "technical")
    priors = {f"{layer}_{name}": gamma for layer in ("gene", "mirna") for name in parts}
    priors |= {"gene_spot_precision": gamma, "effect_precision": mz.Prior("Gamma", alpha=4, beta=1)}
    priors |= {"trend": normal, "score_weight": normal, "root_sd": 0.7}
    return ModelGraph(mz.models.godsey(TINY, priors, order=TWO_PARENTS, mrna_spots=with_spots(TINY)))


@pytest.mark.slow
def test_gibbs_keeps_the_prior_when_the_data_are_redrawn(everything_free):
    graph, rng = everything_free, np.random.default_rng(0)
    engine, free = StageLevelsGibbs(graph), graph.structure.free
    assert not engine.form.others
    samplers, point, forward = {name: graph.draws(name) for name in free}, {}, []
    for _ in range(500):
        for name in free:
            [point[name]] = samplers[name](point, rng)
        forward.append(np.hstack([point[name].ravel() for name in free]))

    sampler, measured, successive = engine.sampler(rng, 60), engine.form.measured, []
    redraw = graph.draws("mirna_values", "mrna", "gene_spot_scatter")
    point = sampler.start(point)
    for _ in range(60 + 4000):
        mirna, mrna, scatter = redraw(point, rng)
        measured["mirna"] = measured["mirna"]._replace(values=mirna)
        measured["gene"] = measured["gene"]._replace(values=mrna, spot_squares=scatter)
        point = sampler.step(point).point
        successive.append(np.hstack([point[name].ravel() for name in free]))

    name = np.repeat(free, [point[name].size for name in free])
    low, middle, high = np.quantile(forward, [0.25, 0.5, 0.75], axis=0)
    successive = np.array(successive[60:])
    for in_half in (successive < middle, (low < successive) & (successive < high)):
        share = pd.Series(in_half.mean(axis=0)).groupby(name).mean()
        assert (share - 0.5).abs().max() < 0.09, share


@pytest.mark.slow
def test_gibbs_agrees_with_nuts_after_priors_are_swapped():
    swapped = {"effect": mz.Prior("Laplace", mu=0.2, b=0.4), "gene_precision": mz.Prior("LogNormal", mu=0, sigma=0.5)}
    priors = {name: value for name, value in FIXED.items() if name not in {"effect_df", "mirna_technical"}} | swapped
    study = mz.simulate_godsey(2, 2, 3, samples=(1, 2, 1, 1, 1)).study
    model = mz.models.godsey(study, priors | {"root_sd": 1}, order=ORDER, technical_sd=0.6)
    ours = chain(model, 1200, tune=100)
    nuts = mz.fit(model, engine="nuts", seed=0, chains=1, tune=150, draws=500, keep=500, progress=False)
    for name, draws in ours.items():
        theirs = nuts["complete"][name].to_numpy()[0]
        assert np.abs((draws.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max() < 0.3, name
        assert np.abs(np.log(draws.std(axis=0) / theirs.std(axis=0))).max() < np.log(1.25), name
    with pytest.raises(mz.UnsupportedModelError, match="no update for 'effect'"):
        mz.fit(model, engine="variational")


def assert_bound_never_falls(graph):
    factors, bounds = Factors(Form(graph)), []
    for update in factors.updates * 12:
        update()
        bounds.append(factors.bound())
    assert np.diff(bounds).min() > -1e-9 * abs(bounds[-1])
    assert bounds[-1] > bounds[0] + 1


@pytest.mark.parametrize("design", ["I-O", "G-O", "I-R"])
def test_the_bound_never_falls_with_the_papers_preset(design):
    study = mz.simulate_godsey(30, 10, samples=(4, 4, 4, 4, 2)).study
    assert_bound_never_falls(ModelGraph(mz.models.godsey(study, order=ORDER, design=design, preset="paper")))


def test_the_bound_never_falls_with_shifts_spots_and_heavy_tails(everything_free):
    assert_bound_never_falls(everything_free)


def test_expected_squares_are_those_of_draws_from_the_factors(everything_free):
    form, rng = Form(everything_free), np.random.default_rng(0)
    factors = Factors(form)
    for update in factors.updates * 3:
        update()
    state, names = Conditionals(form, factors.value), factors.precisions("gene") + factors.precisions("mirna")
    totals = []
    for _ in range(600):
        state.load(state.value | {n: rng.normal(factors.value[n], v**0.5) for n, v in factors.variance.items()})
        totals.append([state.squares(name)[1].sum() for name in names])
    assert np.mean(totals, axis=0) == pytest.approx([factors.squares(name)[1].sum() for name in names], rel=0.05)


@pytest.mark.parametrize("tied", [True, False])
def test_the_distances_gradient_is_exact(tied):
    stages, rng = make_stages(order_samples(TINY, TWO_PARENTS), TINY.mrna.columns, tied=tied), np.random.default_rng(0)
    walks, trend = rng.normal(size=(6, 8)), rng.normal(size=6)
    layout, moments = Layout(stages.link, stages.members), Moments(6, walks.T @ walks, trend @ walks, trend @ trend)

    def at(position):
        return Steps(layout, np.exp(position[:-1]), np.exp(position[-1])).log_likelihood(moments)

    position = rng.normal(size=layout.n_links + 1)
    assert at(position)[1] == pytest.approx(approx_fprime(position, lambda x: at(x)[0], 1e-7), abs=1e-3)


def test_an_edit_is_refused_and_not_ignored():
    model = mz.models.godsey(TINY, FIXED | {"effect_precision": 1}, order=ORDER)
    with model.copy() as edited:
        pm.Potential("smooth", -(edited["gene_level"] ** 2).sum())
    with pytest.raises(mz.UnsupportedModelError, match="'gene_level' is not a free variable that only"):
        Form(ModelGraph(edited))
    pm.set_data({"sample_stage": np.arange(8)[::-1]}, model=model)
    assert list(StageLevelsGibbs(ModelGraph(model)).form.sample_stage) == list(range(8))[::-1]
