import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mirzoo import InputError, Study, simulate_study
from mirzoo.data.associations.adjusted import associations
from mirzoo.data.associations.background import find_background
from mirzoo.data.associations.null import Null, effect_sizes, fit_null


def with_samples(study, **columns):
    return study.replace(samples=pd.DataFrame(columns, index=study.mrna.columns))


def test_slopes_and_intervals_are_those_of_least_squares():
    study, truth = simulate_study("clean", 24, 3000, 1)
    age = np.linspace(0, 1, 24) ** 2
    found = associations(with_samples(study, age=age), "age", factors=0)
    for edge in (0, 17, len(truth) - 1):
        x = np.column_stack([study.mirna.loc[truth.mirna[edge]], np.ones(24), age])
        coefficients, [square], *_ = np.linalg.lstsq(x, study.mrna.loc[truth.gene[edge]])
        margin = stats.t.ppf(0.975, 21) * np.sqrt(square / 21 * np.linalg.inv(x.T @ x)[0, 0])
        assert found.slope[edge] == pytest.approx(coefficients[0], abs=1e-4)
        assert margin - 1e-4 < found.slope_margin[edge] < 1.03 * margin


def test_intervals_widen_to_cover_confounding_that_was_left_in():
    study, truth = simulate_study("confounded")
    found = associations(study, factors=0)
    assert np.mean(np.abs(found.slope - truth.effect) < found.slope_margin) > 0.9


@pytest.mark.parametrize(("setting", "components"), [("clean", 0), ("confounded", 3), ("dominant", 0)])
def test_hidden_factors_are_removed_and_a_mirnas_own_effect_is_not(setting, components):
    found = associations(simulate_study(setting, seed=1).study)
    assert found.components == components
    assert not found.has_module.any()


def test_modules_are_found_and_no_longer_look_like_repression():
    study, truth = simulate_study("modules")
    innocent = (study.pairs.edge_mirna < 5) & ~truth.active
    found = associations(study)
    assert np.flatnonzero(found.has_module).tolist() == [0, 1, 2, 3, 4]
    assert np.mean(associations(study, factors=0).u[innocent] < -2) > 0.15
    assert np.mean(found.u[innocent] < -2) < 0.04


@pytest.mark.parametrize("samples", [6, 20, 60])
def test_pairs_that_are_not_real_follow_the_null_despite_confounding(samples):
    study, truth = simulate_study("confounded", samples)
    found = associations(study, factors=0)
    p = stats.t.cdf(found.u[~truth.active], found.null.df, scale=found.null.scale)
    assert np.mean(p < 0.05) == pytest.approx(0.05, abs=0.015)
    assert found.by_rank == (samples == 6)


def test_asking_about_fewer_pairs_keeps_the_whole_background():
    study, truth = simulate_study("clean", 30, 400, 6)
    genes = truth.gene.unique()[:5]
    part = associations(study.subset(genes=genes), factors=0)
    np.testing.assert_allclose(part.u, associations(study, factors=0).u[truth.gene.isin(genes)], atol=0.05)
    assert part.has_background.all()


def test_without_background_the_null_is_never_narrower_than_chance():
    study, truth = simulate_study("dominant", 40, 300, 1)
    found = associations(study.replace(mrna=study.mrna.loc[truth.gene]))
    assert not found.has_background.any()
    assert found.null.scale >= 0.8
    assert np.median(found.u[truth.active]) < -2.5


def test_background_weights_match_the_candidates_number_of_other_regulators():
    rng = np.random.default_rng(0)
    study = simulate_study("clean", 10, 3000, 600).study
    listed = rng.random((3000, 600)) < rng.gamma(1, 0.008, (3000, 1))
    gene, mirna = np.nonzero(listed)
    study = study.replace(predictions=pd.DataFrame({"mirna": study.mirna.index[mirna], "gene": study.mrna.index[gene]}))
    background, count = find_background(study), listed.sum(axis=1)
    weight = background.unpredicted * background.gene_weight
    assert np.sum(weight * count) / weight.sum() == pytest.approx(count[gene].mean() - 1, rel=0.05)
    assert count.mean() < 0.7 * count[gene].mean()


def test_rows_that_the_covariates_explain_are_neutral_and_leave_the_rest_alone():
    study = simulate_study("clean", 20, 300, 4).study
    dose = study.mirna.iloc[0].to_numpy()
    found = associations(with_samples(study, dose=dose), "dose")
    flat = study.pairs.edge_mirna == 0
    assert np.all(found.u[flat] == 0)
    assert np.array_equal(np.isinf(found.slope_margin), flat)
    assert found.null.scale == pytest.approx(1, abs=0.1)
    with pytest.raises(InputError, match="explain all the variation of 'miR-1'"):
        associations(with_samples(study, dose=dose).subset(mirnas=["miR-1"]), "dose")


@pytest.mark.parametrize("factors", [-1, 7, 1.5, "many"])
def test_impossible_numbers_of_factors_are_refused(factors):
    with pytest.raises(InputError, match="from 0 to 6"):
        associations(simulate_study("clean", 10, 50, 2).study, factors=factors)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(4, 14), st.sampled_from([1, 2, 15, 60]), st.integers(1, 4), st.booleans(), st.integers(0, 99))
def test_any_small_study_gives_finite_results_that_ignore_units(samples, genes, mirnas, predicted, seed):
    rng = np.random.default_rng(seed)
    mrna = pd.DataFrame(rng.normal(size=(genes, samples))).add_prefix("g", axis=0).add_prefix("s")
    mirna = pd.DataFrame(rng.normal(size=(mirnas, samples))).add_prefix("m", axis=0).add_prefix("s")
    predictions = pd.DataFrame({"mirna": "m0", "gene": mrna.index[::2]}) if predicted else None
    found = associations(Study(mrna, mirna, predictions), factors=0)
    rescaled = associations(Study(4 * mrna + 7, mirna / 2 + 3, predictions), factors=0)
    np.testing.assert_allclose(rescaled.u, found.u, atol=0.1, rtol=0.01)
    np.testing.assert_allclose(rescaled.slope, 8 * found.slope, atol=1e-3, rtol=1e-3)
    automatic = associations(Study(mrna, mirna, predictions))
    assert np.isfinite([*automatic.u, *automatic.slope, *automatic.null]).all()


def test_the_null_fit_recovers_a_weighted_student_t():
    rng = np.random.default_rng(0)
    u = np.r_[0.8 * rng.standard_t(5, 50_000), np.full(10_000, 9.0)]
    null = fit_null(u, np.r_[np.ones(50_000), np.zeros(10_000)])
    assert null.df == pytest.approx(5, abs=0.6)
    assert null.scale == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("null", [Null(30, 1), Null(3, 0.6)])
def test_a_positive_association_is_never_evidence_of_repression(null):
    assert null.size_log_bayes_factors(np.linspace(0, 50, 101), effect_sizes(np.array([-40.0]))).max() < 0


def test_sizes_reach_further_only_when_associations_do():
    assert effect_sizes(np.array([-12.0, 50])).tolist() == [1, 2, 4, 8]
    assert effect_sizes(np.array([-40.0])).tolist() == [1, 2, 4, 8, 16, 32]
