import numpy as np
import pandas as pd

from mirzoo import simulate_study
from mirzoo.data import scramble


def study_with(samples, **columns):
    study = simulate_study("clean", samples, 60, 8).study
    return study.replace(samples=pd.DataFrame(columns, index=study.mrna.columns))


def test_negation_flips_each_mirna_and_keeps_its_abundance():
    study = simulate_study("clean", 10, 60, 8).study
    flipped = scramble.negated(study).mirna
    np.testing.assert_allclose(flipped.corrwith(study.mirna, axis=1), -1)
    np.testing.assert_allclose(flipped.mean(axis=1), study.mirna.mean(axis=1))


def test_a_decoy_gives_every_mirna_the_values_of_another():
    study = simulate_study("clean", 10, 60, 8).study
    before, after = study.mirna.to_numpy(), scramble.decoy(study, np.random.default_rng(0)).mirna.to_numpy()
    assert (before != after).all()
    assert sorted(map(tuple, before)) == sorted(map(tuple, after))


def test_shuffles_leave_the_covariates_effect_in_place():
    batch = np.repeat([0, 1], 20)
    study = study_with(40, batch=batch)
    study = study.with_mirna_values(study.mirna.to_numpy() + 10 * batch)
    [order] = scramble.sample_orders(study, 1, np.random.default_rng(0), "batch")
    change = (scramble.shuffled(study, order, "batch").mirna - study.mirna).to_numpy()
    assert 1 < change.std() < 2


def test_paired_samples_are_swapped_only_within_their_pair():
    patient = np.array(list("abcabc"))
    orders = scramble.sample_orders(study_with(6, patient=patient), 19, np.random.default_rng(0), "patient")
    assert 4 <= len(orders) <= 7
    assert (patient[orders] == patient).all()
    assert len({tuple(order) for order in orders} - {tuple(range(6))}) == len(orders)


def test_shuffles_do_not_depend_on_the_order_of_the_columns():
    study = study_with(12, patient=np.repeat(list("abcd"), 3))
    turned = study.subset(samples=study.mrna.columns[::-1])
    one, other = (scramble.chance_runs(s, 3, np.random.default_rng(0), "patient")[-1](s).mirna for s in (study, turned))
    pd.testing.assert_frame_equal(other[one.columns], one)


def test_shuffles_that_reproduce_the_groups_are_left_out():
    group = np.repeat([0, 1], 3)
    study = study_with(6, group=group)
    study = study.with_mirna_values(study.mirna.to_numpy() + 20 * group)
    orders = scramble.sample_orders(study, 720, np.random.default_rng(0))
    assert len(orders) == 720 - 36
    assert (group[orders] != group).any(axis=1).all()
