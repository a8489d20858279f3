import numpy as np
import pytest

from mirzoo import InputError, simulate_study
from mirzoo.simulate.cohort import SETTINGS


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_truth_lists_the_studys_pairs_and_follows_the_seed(setting):
    study, truth = simulate_study(setting, 10, 200, 7, seed=3)
    assert truth[["mirna", "gene"]].equals(study.pairs.names())
    assert truth.active.any()
    assert truth.active.equals(truth.effect < 0)
    assert study.mrna.equals(simulate_study(setting, 10, 200, 7, seed=3).study.mrna)
    assert not study.mrna.equals(simulate_study(setting, 10, 200, 7, seed=4).study.mrna)


def test_the_true_effects_are_the_slopes_in_the_data():
    study, truth = simulate_study("clean", 3000, 60, 5, predictions=False)
    slopes = np.linalg.lstsq((study.mirna - 8).T, (study.mrna - 8).T)[0]
    np.testing.assert_allclose(slopes.T.ravel(), truth.effect, atol=0.08)


def test_an_unknown_setting_lists_the_known_ones():
    with pytest.raises(InputError, match="'confounded'"):
        simulate_study("confused")
