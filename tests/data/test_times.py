import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mirzoo as mz
from mirzoo.data.times import sample_times


def study_with(times):
    names = [f"s{i}" for i in range(len(times))]
    mrna = pd.DataFrame(np.arange(2.0 * len(names)).reshape(2, -1), ["a", "b"], names)
    return mz.Study(mrna, samples=pd.DataFrame({"when": times}, names))


@pytest.mark.parametrize(
    ("written", "values", "unit"),
    [
        ([14, 0, 3.5], [14, 0, 3.5], ""),
        (["day14", "Day 3", "D0", "day_3"], [14, 3, 0, 3], "days"),
        (["30 min", "2h", "0", "1d", "4 hrs"], [0.5, 2, 0, 24, 4], "h"),
        (["T10", "t2", "T1"], [10, 2, 1], ""),
        (["E10.5", "E9,5", "E12"], [10.5, 9.5, 12], ""),
        (["day-14", "day-3", "day-0"], [14, 3, 0], "days"),
        (["day-1", "day0", "day3"], [-1, 0, 3], "days"),
        (["-2h", "0h", "t=6h"], [-2, 0, 6], "h"),
        (["24hpf", "24 hpf", "3dpf"], [24, 24, 72], "h"),
        (["2024-03-01", "2024-02-28", "2024-03-08"], [2, 0, 9], "days"),
        (pd.to_timedelta(["90min", "0s", "1D"]), [1.5, 0, 24], "h"),
        (pd.Categorical(["late", "early", "late"], ["early", "mid", "late"], ordered=True), [1, 0, 1], ""),
    ],
)
def test_times_are_read_as_people_write_them(written, values, unit):
    times = sample_times(study_with(written), "when")
    assert times.values.tolist() == pytest.approx(values)
    assert times.unit == unit


def test_points_keep_the_tables_own_labels():
    assert sample_times(study_with(["1d", "24h", "2h", "2h"]), "when").labels == ["2h", "1d"]
    assert sample_times(study_with([3.0, 0.0, 0.5]), "when").labels == ["0", "0.5", "3"]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["control", "day3", "day7"], "cannot be read from 'control' .sample 's0'"),
        (["day3_rep1", "day3_rep2", "day7_rep1"], "one number"),
        (["E18", "P0", "P7"], "cannot be put in order: 'E18', 'P0'"),
        (["5m", "1h", "2h"], "cannot be put in order"),
        (["3", "1h", "2h"], "cannot be put in order"),
        ([0, None, 2], "missing for 1 of 3 samples: 's1'"),
        ([0, np.inf, 2], "infinite for 's1'"),
        (["1d", "24h", "24h"], "At least two times"),
    ],
)
def test_unclear_times_are_refused(written, message):
    with pytest.raises(mz.InputError, match=message):
        sample_times(study_with(written), "when")


def test_a_missing_column_or_table_is_named():
    study = study_with([0, 1, 2])
    with pytest.raises(mz.InputError, match=r"no column 'day'.*'when'"):
        sample_times(study, "day")
    with pytest.raises(mz.InputError, match="needs a sample table"):
        sample_times(study.replace(samples=None), "when")


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 200), st.booleans()), min_size=3, max_size=8, unique_by=lambda pair: pair[0]))
def test_the_order_does_not_depend_on_the_units(hours):
    written = [f"{60 * hour} min" if in_minutes else f"{hour}h" for hour, in_minutes in hours]
    expected = np.argsort(np.argsort([hour for hour, _ in hours]))
    assert sample_times(study_with(written), "when").index.tolist() == expected.tolist()
