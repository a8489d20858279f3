import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mirzoo as mz
from benchmarks.edits import NORMAL_EDITS, OTHER_EDITS, build
from mirzoo.inference.graph.density import gene_density
from mirzoo.inference.graph.model_graph import ModelGraph
from mirzoo.inference.graph.program import Function, Program
from mirzoo.inference.graph.unbounded import PyMCPoints, Unbounded
from tests.problems import tiny_study


@pytest.mark.parametrize("name", [*NORMAL_EDITS, *OTHER_EDITS])
def test_density_is_pymcs_own(name):
    model = build(name, tiny_study())
    graph = ModelGraph(model)
    point, terms = graph.random_point(np.random.default_rng(0), 0.5), list(graph.structure.terms)
    by_gene = [term for term in terms if term in graph.gene_axes]
    shared = graph.terms(*(term for term in terms if term not in by_gene))

    ours = gene_density(graph, by_gene)(point)[0].sum() + sum(term.sum() for term in shared(point))
    theirs = model.compile_logp(jacobian=False, mode="FAST_COMPILE")(PyMCPoints(graph).transformed(point))
    assert ours == pytest.approx(theirs, rel=1e-7)


def test_unbounded_density_and_gradient_are_pymcs_own():
    with tiny_study().model() as model:
        top = pm.Gamma("top", 3, 1)
        inside = pm.Uniform("inside", 0, top, dims="gene")
        weights = pm.Dirichlet("weights", np.ones(3), dims="mirna")
        pm.StudentT("y", nu=top, mu=inside.sum() * weights, observed=np.ones(3))
    graph = ModelGraph(model)
    block = Unbounded(graph, graph.structure.free, "all", lambda: dict(graph.structure.terms))
    values = PyMCPoints(graph).transformed(graph.example)

    density, gradient = block.density(block.position(graph.example), graph.example)
    assert density == pytest.approx(model.compile_logp(mode="FAST_COMPILE")(values), rel=1e-7)
    np.testing.assert_allclose(gradient, model.compile_dlogp(mode="FAST_COMPILE")(values), rtol=1e-6)


A, B, C = pt.vector("a"), pt.vector("b"), pt.vector("data:0")
SHARED_PART = pt.exp(A) * C
PROGRAM = Program([SHARED_PART + pt.sigmoid(B), (SHARED_PART**3).sum(), pt.sqrt(C) * B])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sets(st.sampled_from("ab")), max_size=8))
def test_reusing_values_never_changes_a_result(changes):
    rng, data = np.random.default_rng(0), np.arange(3.0)
    function, point = Function(PROGRAM, {"data:0": data}), {"a": np.zeros(3), "b": np.zeros(3)}
    for changed in changes:
        point = point | {name: rng.normal(size=3) for name in sorted(changed)}
        part = np.exp(point["a"]) * data
        expected = part + 1 / (1 + np.exp(-point["b"])), (part**3).sum(), np.sqrt(data) * point["b"]
        for ours, theirs in zip(function(point), expected, strict=True):
            np.testing.assert_allclose(ours, theirs)


def test_models_that_differ_in_numbers_share_their_prepared_functions():
    def graph(study, eta, sigma):
        return ModelGraph(mz.models.stingo(study, {"eta": eta, "effect": mz.Prior("LogNormal", mu=0, sigma=sigma)}))

    first, second = graph(tiny_study(), -3, 0.5), graph(tiny_study(2), -2, 1)
    assert first.structure is second.structure
    assert first.structure is not ModelGraph(mz.models.stingo(tiny_study())).structure
    no_sources = {"tau": np.zeros(1)}
    assert [g.prior_log_odds_function()(no_sources)[0][0] for g in (first, second)] == [-3, -2]


def test_models_that_differ_in_a_constant_do_not():
    def density(sd):
        with tiny_study().model() as model:
            pm.Normal("x", 0, sd)
        return ModelGraph(model).terms("x")({"x": np.array(0.0)})[0]

    assert density(2.0) - density(4.0) == pytest.approx(np.log(2))
