"""Comparisons of two conditions: fold changes, associations and shuffles."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mirzoo import InputError, simulate_experiment
from mirzoo.data import scramble
from mirzoo.data.activities.estimate import estimate
from mirzoo.data.changes import find_changes
from mirzoo.data.covariates import covariate_warning
from mirzoo.simulate.experiment import as_fold_changes
from tests.observed import observed


def test_fold_changes_are_those_of_least_squares_with_pairs_and_covariates():
    study = simulate_experiment("pairs", 12, 10, 3).study
    study = study.replace(samples=study.samples.assign(rin=np.linspace(0, 1, 12) ** 2))
    x = np.column_stack([study.treatment, pd.get_dummies(study.samples["patient"]), study.samples["rin"]])
    coefficients, square, *_ = np.linalg.lstsq(x, study.mrna.T)
    error = np.sqrt(square / 4 * np.linalg.inv(x.T @ x)[0, 0])  # ten genes are too few to be moderated
    genes = find_changes(study, "rin").genes
    np.testing.assert_allclose(genes["log_fold_change"], coefficients[0])
    np.testing.assert_allclose(genes["error"], error)
    np.testing.assert_allclose(stats.norm.cdf(genes["z"]), stats.t.cdf(coefficients[0] / error, 4))


@pytest.mark.parametrize("fold_changes", [False, True])
def test_pairs_that_are_not_real_follow_the_null_despite_indirect_effects(fold_changes):
    study, truth = simulate_experiment(genes=4000, fold_changes=fold_changes)
    found = observed(study)
    changed = truth["mirna"].isin(["miR-3", "miR-4", "miR-5", "miR-6"])
    p = stats.norm.cdf(found.association)
    assert np.mean(p[changed & ~truth["active"]] < 0.05) == pytest.approx(0.05, abs=0.015)
    assert np.mean(p[changed & truth["active"]] < 0.05) > 0.08
    response = found.model["response"].get_value()  # the first two miRNAs are one family
    assert response[:5].min() > np.median(response[5:]) + 0.2


def test_hidden_factors_never_take_the_treatment_of_a_contrast():
    study = simulate_experiment(samples=12, genes=1000, strength=2).study
    treatment = (study.treatment - 0.5) / np.sqrt(3)
    with_contrast, as_cohort = (estimate(each, factors=1).whitened.axes for each in (study, study.with_experiment()))
    assert np.sum((treatment @ as_cohort) ** 2) < 0.1 and np.sum((treatment @ with_contrast) ** 2) > 0.999


def test_a_transfections_slopes_estimate_the_true_changes():
    study, truth = simulate_experiment("transfection", 12)
    for found in (observed(study), observed(as_fold_changes(study))):
        assert np.median((found.slope / truth["effect"])[truth["effect"] < -0.5]) == pytest.approx(1, abs=0.15)


def test_patient_differences_do_not_reach_a_paired_analysis():
    study = simulate_experiment("pairs", 12, 300, 8).study
    shift = np.random.default_rng(0).normal(size=(300, 6)).repeat(2, axis=1)
    moved = study.replace(mrna=study.mrna + shift - shift.mean(axis=1, keepdims=True))
    np.testing.assert_allclose(observed(moved).association, observed(study).association, atol=0.05)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from([4, 5, 6, 9]), st.booleans(), st.integers(0, 99))
def test_an_inhibitor_in_one_group_is_a_mimic_in_the_other(samples, fold_changes, seed):
    mimic = simulate_experiment("transfection", samples, 200, 4, seed).study
    inhibitor = mimic.with_experiment("group:control:treated", perturbed="miR-1:down")
    one, other = (observed(as_fold_changes(s) if fold_changes else s) for s in (mimic, inhibitor))
    np.testing.assert_allclose(other.association, one.association, atol=0.05)
    np.testing.assert_allclose(other.slope, one.slope, atol=1e-3)


def test_shuffles_of_three_against_three_are_the_nineteen_other_splits():
    study = simulate_experiment(genes=100).study
    runs = [change(study) for change in scramble.chance_runs(study, 50, np.random.default_rng(0))]
    splits = {tuple(run.treatment.round()) for run in runs}
    assert len(runs) == len(splits - {tuple(study.treatment)}) == 19
    pd.testing.assert_frame_equal(find_changes(runs[0]).mirnas, find_changes(study).mirnas)


def test_a_shuffles_labels_survive_a_change_of_candidates_but_not_a_new_contrast():
    study = simulate_experiment(genes=100).study
    run = scramble.shuffled(study, np.roll(np.arange(6), 1))
    np.testing.assert_allclose(run.replace(candidates="all").treatment, 1 - study.treatment, atol=1e-9)
    run = scramble.shuffled(study, np.array([1, 0, 2, 3, 4, 5]))
    np.testing.assert_array_equal(run.with_experiment("group:control:treated").treatment, 1 - study.treatment)


def test_shuffles_of_pairs_only_swap_partners():
    study = simulate_experiment("pairs", 16, 100).study
    orders = scramble.sample_orders(study, 19, np.random.default_rng(0))
    assert len(orders) == 19 and (orders // 2 == np.arange(16) // 2).all()


def test_dealing_keeps_the_changes_and_takes_them_from_the_targets():
    study = simulate_experiment("transfection", fold_changes=True).study
    permuted = scramble.permuted_changes(study, np.random.default_rng(0))
    assert sorted(permuted.changes.genes["z"]) == sorted(study.changes.genes["z"])
    assert observed(study).association.mean() < -0.4 and abs(observed(permuted).association.mean()) < 0.2
    assert observed(scramble.negated(study)).association.mean() > 0.4


def test_a_treatment_among_the_covariates_is_pointed_out_and_a_mere_label_is_not():
    study = simulate_experiment(samples=12, genes=100).study
    study = study.replace(samples=study.samples.assign(cage=np.repeat(list("abcdef"), 2)))
    cohort = study.with_experiment()
    assert "'group' removes" in covariate_warning(cohort, "cage + group")
    assert "--contrast" in covariate_warning(cohort, "group")
    assert covariate_warning(cohort, "cage") is None
    with pytest.raises(InputError, match="would erase the result"):
        observed(study, "group")


@pytest.mark.parametrize(
    ("options", "message"), [({"covariates": "a"}, "to adjust"), ({"factors": 2}, "hidden factors")]
)
def test_fold_changes_refuse_what_needs_samples(options, message):
    with pytest.raises(InputError, match=message):
        observed(simulate_experiment(genes=200, fold_changes=True).study, **options)
