"""What the default model observes: whitened genes, the families' activities, and which of them are active."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mirzoo import InputError, Study, simulate_cohort, simulate_study
from mirzoo.data import scramble
from mirzoo.data.activities.background import normal_scores
from mirzoo.data.activities.estimate import estimate
from mirzoo.data.activities.whitening import spectrum
from tests.observed import observed


def with_samples(study, **columns):
    return study.replace(samples=pd.DataFrame(columns, index=study.mrna.columns))


@pytest.fixture(scope="module")
def cohort():
    return simulate_cohort(genes=6000, families=30)


def test_slopes_and_intervals_are_those_of_least_squares():
    study, truth = simulate_study("clean", 24, 3000, 1)
    age = np.linspace(0, 1, 24) ** 2
    found = observed(with_samples(study, age=age), "age", factors=0)
    for edge in (0, 17, len(truth) - 1):
        x = np.column_stack([study.mirna.loc[truth.mirna[edge]], np.ones(24), age])
        coefficients, [square], *_ = np.linalg.lstsq(x, study.mrna.loc[truth.gene[edge]])
        margin = stats.t.ppf(0.975, 21) * np.sqrt(square / 21 * np.linalg.inv(x.T @ x)[0, 0])
        assert found.slope[edge] == pytest.approx(coefficients[0], abs=1e-4)
        assert margin - 1e-4 < found.slope_margin[edge] < 1.03 * margin


@pytest.mark.parametrize("factors", [0, "auto"])
def test_intervals_cover_the_true_slopes_despite_confounding(factors):
    study, truth = simulate_study("confounded")
    found = observed(study, factors=factors)
    assert np.mean(np.abs(found.slope - truth.effect) < found.slope_margin) > 0.9


@pytest.mark.parametrize("samples", [6, 20, 60])
def test_pairs_that_are_not_real_are_standard_normal_despite_confounding(samples):
    study, truth = simulate_study("confounded", samples)
    null = observed(study).association[~truth.active]
    assert np.mean(null < stats.norm.ppf(0.05)) == pytest.approx(0.05, abs=0.015)


def test_the_spectrum_is_right_with_fewer_genes_than_samples():
    rng = np.random.default_rng(0)
    genes = rng.normal(size=(80, 200))
    genes[:, 0] *= 8
    variance, axes = spectrum(genes)
    assert abs(axes[0, 0]) > 0.95 and variance[0] == pytest.approx(64, rel=0.3)
    np.testing.assert_allclose(variance[1:], 1, atol=0.25)


def test_normal_scores_undo_skew_and_keep_the_order():
    falls = np.random.default_rng(0).gamma(9, size=(3, 6000)).astype(np.float32)
    scores = np.array(list(normal_scores(falls, [np.arange(6000) % 2 == 0] * 3)))
    assert stats.kstest(scores[0, 1::2], "norm").pvalue > 0.01
    assert np.all(np.diff(scores[0, np.argsort(falls[0])]) >= -1e-6)


def test_the_active_families_are_found_with_or_without_their_levels(cohort):
    for study in (cohort.study, cohort.study.replace(mirna=None)):
        found = estimate(study)
        active = set(found.sites.pairs.mirnas[found.evidence.is_active])
        real = set(cohort.truth.mirna[cohort.truth.active])
        assert len(active & real) >= 4 and len(active - real) <= 1


def test_shuffled_levels_and_permuted_genes_leave_few_families_active(cohort):
    study, rng = cohort.study, np.random.default_rng(0)
    runs = [scramble.shuffled(study, rng.permutation(100)) for _ in range(10)]
    runs += [scramble.permuted_genes(study.replace(mirna=None), rng) for _ in range(4)]
    assert sum(estimate(run).evidence.is_active.any() for run in runs) <= 3


def test_targets_measure_an_activity_better_than_a_noisy_level_does(monkeypatch):
    study, truth = simulate_cohort()
    noisy = study.with_mirna_values(study.mirna + np.random.default_rng(0).normal(0, 1, study.mirna.shape))
    with_targets = observed(noisy).association[truth.active].mean()
    monkeypatch.setattr("mirzoo.data.activities.estimate.FEWEST_GENES", 10_000)
    assert with_targets < 1.15 * observed(noisy).association[truth.active].mean() < 0


def test_a_gene_has_no_part_in_the_activity_that_judges_it(cohort):
    """Without cross-fitting, the candidates of families that do nothing would all lean toward repression."""
    study, truth = cohort
    idle = ~truth.groupby("mirna").active.transform("any")
    assert abs(observed(study.replace(mirna=None)).association[idle].mean()) < 0.08


def test_modules_are_found_and_no_longer_look_like_repression():
    study, truth = simulate_study("modules")
    innocent = (study.pairs.edge_mirna < 5) & ~truth.active
    assert estimate(study).activities.modules.any(axis=1)[:5].all()
    assert np.mean(observed(study, factors=0).association[innocent] < -2) > 0.08
    assert np.mean(observed(study).association[innocent] < -2) < 0.04


def test_a_bias_of_all_target_sets_is_removed_and_a_dominant_family_is_not(cohort):
    study, rng = cohort.study, np.random.default_rng(0)
    strength = estimate(study).sites.strength
    bias = np.outer(strength @ rng.normal(0, 0.6, strength.shape[1]), rng.normal(size=100))
    assert estimate(study.replace(mrna=study.mrna + bias)).activities.removed.shape[1] == 1
    assert estimate(simulate_study("dominant").study).activities.removed.shape[1] == 0


def test_asking_about_fewer_genes_keeps_the_whole_background():
    study, truth = simulate_study("clean", 30, 400, 6)
    genes = truth.gene.unique()[:5]
    part = observed(study.subset(genes=genes), factors=0).association
    np.testing.assert_allclose(part, observed(study, factors=0).association[truth.gene.isin(genes)], atol=0.1)


def test_without_a_background_strong_repression_still_shows():
    study, truth = simulate_study("dominant", 40, 300, 1)
    study = study.replace(mrna=study.mrna.loc[truth.gene])
    assert not estimate(study).sites.has_background.any()
    assert np.median(observed(study).association[truth.active]) < -2.5


def test_values_changed_in_place_are_read_again():
    study = simulate_study("clean", 20, 200, 2).study
    before = observed(study, factors=0).slope
    study.mrna.iloc[:] *= 2
    np.testing.assert_allclose(observed(study, factors=0).slope, 2 * before, atol=1e-4)


def test_rows_that_the_covariates_explain_are_neutral_and_leave_the_rest_alone():
    study = simulate_study("clean", 20, 300, 4).study
    dose = study.mirna.iloc[0].to_numpy()
    found = observed(with_samples(study, dose=dose), "dose")
    flat = study.pairs.edge_mirna == 0
    assert np.all(found.association[flat] == 0)
    assert np.array_equal(np.isinf(found.slope_margin), flat)
    with pytest.raises(InputError, match="explain all the variation of 'miR-1'"):
        observed(with_samples(study, dose=dose).subset(mirnas=["miR-1"]), "dose")


@pytest.mark.parametrize("factors", [-1, 7, 1.5, "many"])
def test_impossible_numbers_of_factors_are_refused(factors):
    with pytest.raises(InputError, match="from 0 to 6"):
        observed(simulate_study("clean", 10, 50, 2).study, factors=factors)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(4, 14), st.sampled_from([1, 2, 15, 60]), st.integers(1, 4), st.booleans(), st.integers(0, 99))
def test_any_small_study_gives_finite_results_that_ignore_units(samples, genes, mirnas, predicted, seed):
    rng = np.random.default_rng(seed)
    mrna = pd.DataFrame(rng.normal(size=(genes, samples))).add_prefix("g", axis=0).add_prefix("s")
    mirna = pd.DataFrame(rng.normal(size=(mirnas, samples))).add_prefix("m", axis=0).add_prefix("s")
    predictions = pd.DataFrame({"mirna": "m0", "gene": mrna.index[::2]}) if predicted else None
    found = observed(Study(mrna, mirna, predictions), factors=0)
    rescaled = observed(Study(4 * mrna + 7, mirna / 2 + 3, predictions), factors=0)
    np.testing.assert_allclose(rescaled.association, found.association, atol=0.1, rtol=0.01)
    np.testing.assert_allclose(rescaled.slope, 8 * found.slope, atol=1e-3, rtol=1e-3)
    automatic = observed(Study(mrna, mirna, predictions))
    assert np.isfinite([*automatic.association, *automatic.slope]).all()
