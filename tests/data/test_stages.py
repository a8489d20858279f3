import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mirzoo as mz
from mirzoo.data.stage_filter import differs, normalized_and_filtered, quantile_normalized
from mirzoo.data.stages import make_stages, order_samples
from mirzoo.errors import NothingLeftError
from mirzoo.simulate.godsey import ORDER

STUDY = mz.simulate_godsey(samples=(2, 2, 3, 2, 1)).study


def with_columns(**columns):
    return STUDY.replace(samples=STUDY.samples.assign(**columns))


def parents(stages):
    names = np.array(stages.names)
    return {name: " ".join(names[row >= 0]).replace("sample", "") for name, row in zip(names, stages.link, strict=True)}


def test_each_design_gives_the_papers_parents():
    ordering = order_samples(STUDY, ORDER)
    assert str(ordering) == "IA > IIA > IIIA > IIIB, IA > PCL"
    grouped, ordered, reference = (make_stages(ordering, STUDY.mrna.columns, d) for d in ("G-O", "I-O", "I-R"))
    assert parents(grouped) == {"IA": "", "IIA": "IA", "IIIA": "IIA", "IIIB": "IIIA", "PCL": "IA"}
    assert list(parents(ordered).values()) == ["", "", "1 2", "1 2", "3 4", "3 4", "3 4", "5 6 7", "5 6 7", "1 2"]
    assert list(parents(reference).values()) == ["", "", *["1 2"] * 8]
    assert ordered.links == ["IA>IIA", "IIA>IIIA", "IIIA>IIIB", "IA>PCL"]
    assert grouped.has_replicates and not ordered.has_replicates
    assert len(make_stages(ordering, STUDY.mrna.columns, tied=False).links) == 4 + 6 + 6 + 2


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.permutations(["IA > IIA", "IIA->IIIA", "IIIA→IIIB", "IA>PCL", "IA>IIA>IIIA"]), st.sampled_from(",;"))
def test_how_an_order_is_written_does_not_matter(steps, separator):
    orderings = order_samples(STUDY, separator.join(steps)), order_samples(STUDY, ORDER)
    first, second = (parents(make_stages(ordering, STUDY.mrna.columns)) for ordering in orderings)
    assert first == second


def test_orders_by_time_lists_and_numbers():
    study = with_columns(Time=["day14", "day14", "day0", "day0", "day3", "day3", "day3", "day7", "day7", "day7"])
    assert str(order_samples(study)) == str(order_samples(study, time="Time")) == "day0 > day3 > day7 > day14"
    study = with_columns(grade=[2.0] * 5 + [1.0] * 5)
    assert list(order_samples(study, [(1, 2)]).of_sample) == [1] * 5 + [0] * 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "order of the samples is not given"),
        ({"order": " "}, "empty"),
        ({"order": "IA>IIA, PCL"}, "'PCL', which does not lead"),
        ({"order": "IA>>IIA"}, "does not lead"),
        ({"order": ORDER + ", IIIB>IA"}, "circle: .*IIIB > IA"),
        ({"order": ORDER + ">IV"}, "names 'IV', but no sample"),
        ({"order": "IA>IIA>IIIA>IIIB"}, "does not place 'PCL'"),
        ({"order": "a>b"}, "No column"),
        ({"order": ORDER, "stage": "grade"}, "no column 'grade'"),
        ({"order": ORDER, "time": "stage"}, "either"),
    ],
)
def test_refuses_an_order_that_does_not_fit(options, message):
    with pytest.raises(mz.InputError, match=message):
        order_samples(STUDY, **options)


def test_never_guesses_between_columns_or_past_a_gap():
    stage = STUDY.samples["stage"].to_numpy()
    with pytest.raises(mz.InputError, match="several columns: 'stage', 'later'"):
        order_samples(with_columns(later=stage[::-1]), ORDER)
    assert order_samples(with_columns(later=stage[::-1]), ORDER, "later").of_sample[0] == 4
    with pytest.raises(mz.InputError, match="missing for 1 of 10 samples: 'sample1'"):
        order_samples(with_columns(stage=[None, *stage[1:]]), ORDER)


def test_quantile_normalisation_matches_a_worked_example():
    table = quantile_normalized(pd.DataFrame({"a": [1.0, 5, 3], "b": [8.0, 2, 2]}))
    assert table.to_numpy().tolist() == [[1.5, 6.5], [6.5, 2.0], [2.5, 2.0]]


def test_the_filter_is_a_one_way_anova():
    ordering = order_samples(STUDY, ORDER)
    p_value = stats.f_oneway(*(STUDY.mrna.loc[:, ordering.of_sample == group] for group in range(5)), axis=1).pvalue
    assert 0 < (p_value < 0.05).sum() < len(p_value)
    assert (differs(STUDY.mrna, ordering) == (p_value < 0.05)).all()
    kept = normalized_and_filtered(STUDY, ordering)
    assert 0 < len(kept.pairs) < len(STUDY.pairs)
    assert differs(kept.mirna.loc[kept.pairs.mirnas], ordering).all()
    unchanging = np.outer(np.arange(10), np.ones(10)) + np.arange(10)
    with pytest.raises(NothingLeftError, match="0 of 10 miRNAs"):
        normalized_and_filtered(STUDY.with_mirna_values(unchanging), ordering)
