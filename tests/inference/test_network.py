"""The network sampler against exact posteriors, under the default priors, swapped ones and edits."""

from functools import partial

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import mirzoo as mz
from mirzoo.inference.engines.network import gibbs as engine
from tests.networks import conjugate, exact_posterior, falling_only, largest_error, tiny_study

QUIET = {"seed": 1, "chains": 1, "tune": 100, "keep": 5, "progress": False}


def fit(study, priors=None, draws=2500, **options):
    result = mz.fit(mz.models.chu(study, priors, **options), draws=draws, **QUIET)
    assert result.attrs["engine"] == "network"
    return result


def test_probabilities_and_effects_are_exact():
    study = tiny_study()
    result, exact = fit(study, draws=8000), exact_posterior(study)
    assert len(exact) == 10 and exact["probability"].between(0.1, 0.9).sum() >= 5
    assert largest_error(result, exact) < 0.01
    assert largest_error(result, exact, "effect") < 0.02


def test_is_exact_with_covariates_missing_values_and_a_gene_without_a_protein():
    study = tiny_study(20)
    protein = study.protein.copy()
    protein.iloc[1, 4:12] = np.nan
    mrna = study.mrna.copy()
    mrna.loc["C"] = np.random.default_rng(0).normal(size=20) + 0.4 * study.protein.loc["B"]
    study = study.replace(mrna=mrna, protein=protein).subset(genes=mrna.index)
    result = fit(study, {"eta": -1, "protein_eta": -1}, covariates="batch", protein_regulators=["A"])
    assert largest_error(result, exact_posterior(study, prior=special.expit(-1), batch=True, regulators=["A"])) < 0.025


def test_is_exact_with_a_missing_value_of_a_regulator():
    study = tiny_study(10)
    mrna, protein = study.mrna.copy(), study.protein.copy()
    mrna.loc["B"] += 2 * protein.loc["A"]
    protein.loc["A", protein.loc["A"].sub(mrna.loc["A"]).abs().idxmax()] = np.nan  # which its child gives away
    study = study.replace(mrna=mrna, protein=protein)
    result, exact = fit(study, protein_regulators=["A"]), exact_posterior(study, regulators=["A"])
    assert largest_error(result, exact) < 0.025
    assert largest_error(result, exact, "effect") < 0.05


def test_is_exact_when_its_buffers_must_grow(monkeypatch):
    monkeypatch.setattr(engine, "_FIRST_ROOM", 1)
    study = tiny_study()
    assert largest_error(fit(study, {"c": 0.3}), exact_posterior(study, partial(conjugate, sd=0.3))) < 0.025


def known_noise(x, y, from_mirna):
    centre, variance = np.where(from_mirna, -0.5, 0), np.where(from_mirna, 0.2, 0.8) ** 2
    return stats.multivariate_normal.logpdf(y, centre @ x, 0.8**2 * np.eye(len(y)) + x.T * variance @ x), np.ones(
        len(x)
    )


def test_is_exact_with_known_noise_and_a_slab_off_centre():
    study = tiny_study()
    result = fit(study, {"noise": 0.8, "effect": mz.Prior("Normal", mu=0.5, sigma=0.2)})
    assert largest_error(result, exact_posterior(study, known_noise)) < 0.025


def test_is_exact_with_priors_that_are_not_conjugate():
    study = tiny_study()
    priors = {"noise": mz.Prior("LogNormal", mu=0, sigma=0.5), "effect": mz.Prior("Exponential", scale=0.5)}
    result = fit(study, priors, 500, protein_regulators=())  # the benchmark has the directions too
    assert largest_error(result, exact_posterior(study, falling_only, regulators=())) < 0.05


def test_a_shared_prior_is_learned_from_the_edges():
    study, _ = mz.simulate_chu(8, 5, 100, seed=2)
    result = fit(study, {"eta": mz.Prior("Normal", mu=-6, sigma=3)}, 60, protein_regulators=())
    share = special.expit(result["posterior"]["eta"].to_numpy()).mean()
    assert share == pytest.approx(result["edges"]["probability"].mean().item(), abs=0.04) and share > 0.15


def test_a_potential_on_the_edges_is_refused():
    with mz.models.chu(tiny_study()) as model:
        pm.Potential("penalty", -(model["linked"].sum() ** 2))
    with pytest.raises(mz.UnsupportedModelError, match="'penalty' depends on 'linked'"):
        mz.fit(model, engine="network")


def test_the_step_method_leaves_pymc_a_possible_point():
    model = mz.models.chu(tiny_study())
    step = mz.NetworkStep(model=model)
    step.setup_chain(np.random.default_rng(0), 0, 20)
    point = {"rank_interval__": np.array([0.0, 1, 2]), "noise_squared_log__": np.zeros(5), "translation": np.zeros(2)}
    point |= {
        "active": np.zeros(4, int),
        "linked": np.zeros(6, int),
        "effect": np.ones(4),
        "protein_effect": np.ones(6),
    }
    counts = []
    for _ in range(20):
        point, [figures] = step.step(point)
        rank, unit = point["rank_interval__"], model["feature_unit"].get_value()
        assert (rank[0] < rank[unit[model["edge_target"].get_value()]])[point["active"] > 0].all()
        counts.append(figures["n_active"])
    assert set(point) == {value.name for value in model.value_vars} and len(set(counts)) > 1
