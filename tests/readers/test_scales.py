import numpy as np
import pandas as pd
import pytest

from mirzoo.errors import InputError
from mirzoo.readers.expression.scale import find_scale, to_log_scale
from mirzoo.readers.study import read_study

rng = np.random.default_rng(0)
LOGS = pd.DataFrame(rng.normal(9, 2, (200, 1)) + rng.normal(0, 0.1, (200, 6)))


def transform(values, scale="auto"):
    notes = []
    return to_log_scale(values, find_scale(values, scale, "miRNA"), "miRNA", notes, scale == "auto"), notes[0]


@pytest.mark.parametrize("values", [LOGS, LOGS - 9, (LOGS > 9).astype(float)])
def test_logs_and_indicators_are_not_changed(values):
    found, note = transform(values)
    assert found.equals(values) and "read as log values" in note


def test_counts_lose_their_depth_even_when_one_mirna_dominates():
    counts = (2**LOGS * [1, 1, 4, 4, 10, 10]).round()
    counts.iloc[0, :3] *= 5000
    found, note = transform(counts)
    assert "read as counts" in note and "scaled for library size" in note
    assert np.ptp((found - LOGS).iloc[1:].mean()) < 0.05


def test_a_few_rows_of_counts_are_not_their_own_library_size():
    found, note = transform(pd.DataFrame([[0, 63, 255.0]]))
    assert found.iloc[0].tolist() == [0, 6, 8] and "NOT scaled" in note


@pytest.mark.parametrize("values", [2**LOGS, 2**LOGS / (2**LOGS).sum()])
def test_linear_values_and_fractions_become_logs(values):
    found, note = transform(values)
    assert "read as linear" in note
    assert np.corrcoef(found[0], LOGS[0])[0, 1] > 0.98 and found[0].std() > 1.5


@pytest.mark.parametrize(
    "values", [2**LOGS / 1000, 2 ** pd.DataFrame(rng.normal(size=(40, 30)))], ids=["levels", "ratios"]
)
def test_linear_values_below_50_are_known_by_their_spread(values):
    assert values.max(axis=None) < 50 and "read as linear" in transform(values)[1]


def test_ct_is_negated_and_undetected_is_lowest():
    assert transform(pd.DataFrame([[20, 35, np.nan, 0, 999]]), "ct")[0].iloc[0].tolist() == [-20, -35, -35, -35, -35]
    assert "4 undetected set to Ct 40" in transform(pd.DataFrame([[20, 40, 40, 40, 40.9]]), "ct")[1]


@pytest.mark.parametrize(
    ("values", "scale", "message"),
    [
        (LOGS + 18, "auto", "Ct values.*--mirna-scale"),
        (LOGS.round(), "auto", "low counts or rounded logs"),
        (LOGS.mask(LOGS.iat[3, 2] == LOGS, 905.0), "auto", "except for 905"),
        (2**LOGS - 100, "auto", "unclear"),
        (LOGS - 9, "counts", "has no log"),
        ((2**LOGS).round() * [0, 1, 1, 1, 1, 1], "auto", "no reads in '0'"),
        (LOGS, "tpm", "auto, log, counts"),
    ],
)
def test_an_unclear_or_impossible_scale_is_refused(values, scale, message):
    with pytest.raises(InputError, match=message):
        transform(values, scale)


def test_a_table_with_only_some_samples_logged_is_refused_but_a_failed_library_is_not():
    with pytest.raises(InputError, match=r"two scales: 2 samples look like logs.*'0', '1'.*4 do not"):
        transform(LOGS.where(np.tile(np.arange(6) < 2, (200, 1)), 2**LOGS))
    assert "read as counts" in transform((2**LOGS * [0.0005, 1, 1, 1, 1, 1]).round())[1]


def test_zeros_far_below_a_log_tables_values_are_not_detected():
    logs = (LOGS + 3).rename(index="G{}".format).clip(5)
    given = logs.copy()
    given.loc[high := logs.index[logs.min(axis=1) > 13], 0] = 0
    given.loc[high[0], [1, 2]] = 0
    study = read_study(given)
    np.testing.assert_allclose(study.mrna.loc[high[1:]], logs.loc[high[1:]], atol=0.5)
    assert study.mrna.loc[high[0]].iloc[:3].between(4, 7).all()  # off in half of the samples, which is a finding
    assert f"{len(high) + 2} zeros lie far below" in repr(study)


@pytest.mark.parametrize("depth", [0.001, 0.01, 0.1])
def test_the_true_zeros_of_logged_counts_stay(depth):
    counts = np.random.default_rng(1).poisson(depth * 2 ** LOGS.to_numpy())
    counts[np.argmax(counts[:, 0]), 0] = 0
    logs = pd.DataFrame(np.log2(counts + 1)).rename(index="G{}".format)
    np.testing.assert_array_equal(read_study(logs, mrna_scale="log").mrna, logs)
