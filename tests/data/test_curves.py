import numpy as np
import pandas as pd
import pytest

import mirzoo as mz
from mirzoo.data.curves import filter_genes, time_curves

TIMES = [0, 2, 6, 24, 48]
GENES = [f"g{number}" for number in range(12)]
LABELS = {"g0": 1, "g1": 1, "g2": 0, "g3": 0}
RNG = np.random.default_rng(0)
FIRST, SECOND = RNG.normal(8, 1, (2, len(GENES), len(TIMES)))


def study_of(series, column="condition", times=TIMES):
    """One block of samples for each `name: values`, in a shuffled order."""
    samples = pd.DataFrame([(name, time) for name in series for time in times], columns=[column, "time"])
    samples.index = [f"s{number}" for number in range(len(samples))]
    mrna = pd.DataFrame(np.hstack(list(series.values())), GENES, samples.index)
    return mz.Study(mrna.sample(frac=1, axis=1, random_state=0), samples=samples)


def test_without_a_control_changes_are_from_the_first_time():
    curves = time_curves(study_of({"a": FIRST}), LABELS)
    np.testing.assert_allclose(curves.change, FIRST[:, 1:] - FIRST[:, :1])
    assert list(curves.change.columns) == TIMES[1:] and list(curves.positions) == [0, 1, 2, 3]
    assert "no control series" in repr(curves) and "2 direct, 2 not, 8 unknown" in repr(curves)
    assert list(time_curves(study_of({"a": FIRST}), LABELS, spacing="real").positions) == TIMES[1:]


@pytest.mark.parametrize(
    ("name", "option"), [("Control", None), ("mock", None), ("gfp", "condition=GFP"), ("gfp", "Condition=gfp")]
)
def test_a_control_series_is_subtracted_time_by_time(name, option):
    curves = time_curves(study_of({name: SECOND, "mimic": FIRST}), LABELS, control=option)
    np.testing.assert_allclose(curves.change, FIRST - SECOND)


def test_a_control_at_one_time_serves_all_and_times_without_a_control_are_counted():
    study = study_of({"control": SECOND, "mimic": FIRST})
    once = time_curves(study.subset(samples=["s0", "s5", "s6", "s7", "s8", "s9"]), LABELS)
    np.testing.assert_allclose(once.change, FIRST - SECOND[:, :1])
    before = time_curves(study.subset(samples=["s0", "s6", "s7", "s8"]), LABELS)
    np.testing.assert_allclose(before.change, FIRST[:, 1:4] - SECOND[:, :1])
    gap = time_curves(study.subset(samples=study.mrna.columns.drop("s2")), LABELS)
    assert list(gap.change.columns) == [0, 2, 24, 48] and "only one series has: 6" in repr(gap)


def test_a_sample_table_may_hold_nothing_but_the_time():
    study = study_of({"a": FIRST})
    curves = time_curves(study.replace(samples=study.samples[["time"]]), LABELS, control="time=0")
    np.testing.assert_allclose(curves.change, FIRST[:, 1:] - FIRST[:, :1])


def test_fold_changes_are_taken_as_they_are():
    np.testing.assert_allclose(time_curves(study_of({"a": FIRST - 8}), LABELS, control="subtracted").change, FIRST - 8)


def test_replicates_are_averaged_but_two_libraries_are_not_unless_asked():
    mean = (FIRST + SECOND) / 2
    expected = mean[:, 1:] - mean[:, :1]
    np.testing.assert_allclose(time_curves(study_of({1: FIRST, 2: SECOND}, "replicate"), LABELS).change, expected)
    libraries = study_of({"polya": FIRST, "ribo": SECOND}, "library")
    with pytest.raises(mz.InputError, match="--subset library=polya"):
        time_curves(libraries, LABELS)
    np.testing.assert_allclose(time_curves(libraries, LABELS, replicates="library").change, expected)


def test_samples_without_a_row_genes_without_change_and_times_without_change_are_counted():
    treated, control = FIRST.copy(), SECOND.copy()
    treated[:, 0], treated[-1], control[-1] = control[:, 0], 0, 0
    study = study_of({"mimic": treated, "control": control, "other": FIRST})
    curves = time_curves(study.replace(samples=study.samples.query("condition != 'other'")), LABELS)
    assert curves.change.shape == (11, 4)
    assert all(text in repr(curves) for text in ["left out 5 samples", "no gene has changed: '0'", "genes: 'g11'"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "mock"}, "a column and its value"),
        ({"control": "condition=mock"}, "No sample has"),
        ({"control": "group=mock"}, "no column 'group' for the control"),
        ({"time": "hour"}, "no column 'hour'"),
        ({"spacing": "log"}, "'equal' or 'real'"),
        ({"preset": "strict"}, "Choose 'paper'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(mz.InputError, match=message):
        time_curves(study_of({"a": FIRST}), LABELS, **options)


def test_unusable_designs_are_refused():
    for study, message in [
        (study_of({"a": FIRST[:, :3]}, times=[0, 1, 2]), "has 3 times"),
        (study_of({"a": RNG.normal(size=(12, 41))}, times=range(41)), "has 41 times"),
        (study_of({"a": FIRST}).replace(samples=None), "needs a sample table"),
        (study_of({"a": FIRST, "mock": SECOND, "untreated": SECOND}), "The control could be"),
        (study_of({"a": FIRST, "b": FIRST, "mock": SECOND}), "2 series"),
        (study_of({"a": FIRST, "mock": FIRST}), "copy of the treated"),
    ]:
        with pytest.raises(mz.InputError, match=message):
            time_curves(study, LABELS)


def test_each_filter_leaves_out_its_own_genes():
    control = np.repeat([[10.0], [2.0]], 6, axis=0) + np.zeros(5)
    change = np.tile([0, -0.2, -0.8, -0.6, -0.1], (12, 1))
    change[0], change[1, 4] = change[0] / 2, 0.5
    study = study_of({"mimic": control + change, "control": control})

    def kept(**options):
        return set(filter_genes(study, **options).mrna.index)

    assert kept() == {"g2", "g3", "g4", "g5"}
    assert kept(fall=None) - kept() == {"g0"} and kept(rise=None) - kept() == {"g1"}
    assert kept(expressed=False) - kept() == set(GENES[6:])
    assert "left out 6 of 12 rows" in filter_genes(study).notes[-3]

    averaged = filter_genes(study, probes={"g0": "A", "g2": "A", "g7": "A", "g3": "B"}).mrna
    assert list(averaged.index) == ["A", "B"]
    np.testing.assert_allclose(averaged.loc["A"], study.mrna.loc[["g0", "g2"]].mean())  # g7 is not expressed


def test_the_simulator_passes_the_filters_and_the_preset_applies_them():
    study, truth = mz.simulate_parker(60, 80, 10)
    assert truth.groupby("active")["label"].agg(["size", "count", "mean"]).values.tolist() == [[80, 10, 0], [60, 10, 1]]
    assert len(filter_genes(study, expressed=False).mrna) == 140
    curves = time_curves(study, truth["active"], preset="paper")
    assert 60 < len(curves.change) < 80 and "Filters: left out" in repr(curves)
    early = time_curves(study).change[16].groupby(truth["active"]).mean()
    assert early[True] < early[False] - 0.2
