"""The densities that the engines move on are PyMC's own, in the transformed space."""

from functools import cache

import numpy as np
import pymc as pm
import pytest
from pymc.distributions import transforms

import mirzoo as mz
from mirzoo.inference.engines import choose_engine
from mirzoo.inference.engines.continuous import ContinuousMoves
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.graph.unbounded import PyMCPoints
from mirzoo.simulate.godsey import ORDER
from tests import networks
from tests.inference.test_mixture import regression
from tests.problems import FIXED, QUIET, tiny_study

MODELS = {
    "stingo": lambda: mz.models.stingo(tiny_study(), FIXED),
    "genmir": lambda: mz.models.genmir(mz.simulate_genmir(6, 2, 5).study),
    "godsey": lambda: mz.models.godsey(mz.simulate_godsey(4, 2).study, order=ORDER),
    "chu": lambda: mz.models.chu(networks.tiny_study()),
    "mixture": regression,
    "genes": lambda: tiny_study().gene_model(),
}
ADDED = "ordered", "across_genes", "within_genes", "simplex", "zero_sum", "chained"


@cache
def with_transforms(name):
    with MODELS[name]() as model:
        model.add_coord("place", range(3))
        pm.Normal("ordered", shape=3, transform=transforms.ordered)
        pm.Normal("across_genes", dims="gene", transform=transforms.ordered)
        pm.Normal("within_genes", dims=("gene", "place"), transform=transforms.ordered)
        pm.Gamma("simplex", 2, 1, dims="place", default_transform=transforms.simplex)
        pm.ZeroSumNormal("zero_sum", dims="gene")
        pm.HalfNormal("chained", shape=3, transform=transforms.ordered)
    density = model.compile_logp([model[name] for name in ADDED], mode="FAST_COMPILE")
    return model, lambda values: density(
        {v.name: values[v.name] for v in density.f.maker.fgraph.inputs if v.name in values}
    )


def blocks_of(engine):
    if hasattr(engine, "marginal"):
        return [engine.marginal.block(plain=engine.name == "blackjax")]
    if engine.name == "mixture":
        return [engine.form.shared_prior()]
    return [move._block for move in ContinuousMoves(engine.blocks, np.random.default_rng(0), 0)._moves]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "engine"),
    [
        *[("stingo", "sweep"), ("stingo", "add_delete_swap"), ("genmir", "gibbs"), ("godsey", "walk_gibbs")],
        *[("chu", "network"), ("mixture", "mixture"), ("genes", "nuts"), ("genes", "mode"), ("genes", "blackjax")],
    ],
)
def test_each_engines_density_changes_as_pymcs_does(name, engine):
    model, pymcs = with_transforms(name)
    graph = ModelGraph(model)
    here, there, moved = graph.example, graph.random_point(np.random.default_rng(1)), set()
    for block in blocks_of(choose_engine(graph, engine)[0]):
        moved |= (names := set(block.names) & set(ADDED))
        points = here, here | {name: there[name] for name in names}
        ours = [block.density(block.position(point), point)[0].sum() for point in points]
        theirs = [pymcs(PyMCPoints(graph).transformed(point)) for point in points]
        assert np.diff(ours) == pytest.approx(np.diff(theirs), rel=1e-6)
    assert moved == set(ADDED)


@pytest.mark.slow
def test_ordered_normals_have_the_means_of_order_statistics():
    fit = mz.fit(with_transforms("stingo")[0], chains=2, tune=200, draws=1200, keep=1200, **QUIET)
    three, four = [-0.846, 0, 0.846], [-1.029, -0.297, 0.297, 1.029]
    for name, exact in {"ordered": three, "within_genes": [three] * 4, "across_genes": four}.items():
        np.testing.assert_allclose(fit["complete"][name].mean(("chain", "draw")), exact, atol=0.1)
