"""Effects that change with time, on both samplers. The paper's own priors are in `test_oracle.py`."""

import numpy as np
import pytest
from scipy import stats

import mirzoo as mz
from benchmarks.edits import edited
from tests.exact import inclusion, log_evidence, with_offsets
from tests.problems import FIXED, QUIET, SCORES, TIME, X, Y, probabilities, tiny_study

CHANGED = Y - np.array([[0, 0, 0.8], [-0.5, 0, 0], [0, 0, 0], [0, 0.7, 0]]) @ (X * (TIME == 1))
MEAN = "mean += sum(regulation(active * change[t], x_t) for t, x_t in enumerate(x_later))"


def log_normal(u, sd):
    return stats.lognorm.ppf(u, 0.6, scale=np.exp(-1))


@pytest.fixture(scope="module")
def enumerated():
    exact = with_offsets(X, CHANGED, TIME, SCORES - 1, 0.3, log_normal, lambda u, sd: stats.laplace.ppf(u, 0.1, 0.4))
    assert np.abs(exact[0] - inclusion(log_evidence(X, CHANGED, log_normal), SCORES - 1)).max() > 0.1, "offsets matter"
    return exact


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sweep", "add_delete_swap"])
def test_swapped_priors_match_enumeration(engine, enumerated):
    priors = FIXED | {
        "eta_b": 0.3,
        "effect": mz.Prior("LogNormal", mu=-1, sigma=0.6),
        "offset": mz.Prior("Laplace", mu=0.1, b=0.4),
    }
    model = mz.models.stingo(tiny_study(150, CHANGED), priors, time="time", preprocess="none")
    fit = mz.fit(model, engine=engine, chains=1, tune=60, draws=300, **QUIET)
    exact, change, offset = enumerated

    def by_time(values):
        return values.fillna(0).transpose("later", "edge").to_numpy().reshape(2, -1, 4, 3).mean(axis=1)

    pairs, later = fit["edges"], fit["later"]
    np.testing.assert_allclose(probabilities(fit), exact, atol=0.02)
    np.testing.assert_allclose(by_time(later["change_probability"]), change, atol=0.02)
    np.testing.assert_allclose(by_time((pairs["effect"] - later["effect"]) * pairs["probability"]), offset, atol=0.02)


def test_an_edge_that_never_loses_its_offset_is_ranked_by_its_evidence():
    study = mz.simulate_stingo(genes=3, mirnas=1, samples=90, eta=-30, tau=()).study
    x, late = study.mirna.to_numpy(), study.samples["time"].to_numpy() == 2
    noise = np.random.default_rng(0).normal(0, 0.2, study.mrna.shape)
    study = study.replace(mrna=0 * study.mrna + noise - np.outer([0.2, 0.8, 0.4], x * (1 + 4 * late)), predictions=None)
    fit = mz.fit(mz.models.stingo(study, {"c": 5, "zeta": 9}, time="time"), chains=1, tune=50, draws=50, **QUIET)
    table = mz.edges(fit)

    assert (table["change_probability_at_2"] == 1).all()
    assert table["gene"].tolist() == ["gene2", "gene3", "gene1"]
    np.testing.assert_allclose(table["effect_at_2"], [-4, -2, -1], atol=0.2)


@pytest.mark.parametrize(
    ("changes", "priors", "reason"),
    [
        ({MEAN: [MEAN.replace("active * ", "")]}, {}, "at a trial point"),
        ({MEAN: [MEAN, '    pm.Potential("penalty", -1.0 * varies * active, dims=by_time)']}, {}, "'penalty'"),
        ({}, {"eta_b": 1}, "adds edges without offsets"),
    ],
    ids=["offsets of inactive edges", "a potential", "certain offsets"],
)
def test_sweep_refuses_what_it_cannot_honour(changes, priors, reason):
    with pytest.raises(mz.UnsupportedModelError, match=reason):
        mz.SweepStep(model=edited(changes)(tiny_study(), FIXED | priors, time="time"))


def test_the_step_leaves_unused_offsets_at_their_prior():
    with mz.models.stingo(tiny_study(300), FIXED | {"eta_b": 0.3, "noise": 0.5}, time="time"):
        step = mz.SweepStep()
    step.setup_chain(np.random.default_rng(0), 0, 3)
    point = {"active": np.zeros(3600, int), "effect_log__": np.zeros(3600)}
    point, _ = step.step(point | {"varies": np.zeros((2, 3600), int), "offset": np.full((2, 3600), 9.0)})

    assert point["varies"][:, point["active"] == 0].mean() == pytest.approx(0.3, abs=0.02)
    assert point["offset"][point["varies"] * point["active"] == 0].std() == pytest.approx(0.5 * 0.7**0.5, abs=0.02)
