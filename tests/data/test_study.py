import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirzoo.data.study import Study
from mirzoo.errors import InputError

SAMPLES = ["a", "b", "c", "d", "e"]
MRNA = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 5)), ["G1", "G2", "G3"], SAMPLES)
MIRNA = pd.DataFrame(np.random.default_rng(1).normal(size=(2, 5)), ["m1", "m2"], SAMPLES)
PREDICTIONS = pd.DataFrame(
    [("m1", "G1", "energy", -9), ("m1", "G1", "energy", -20), ("m2", "G1", "sites", 2), ("m2", "G3", "sites", None)],
    columns=["mirna", "gene", "source", "score"],
)
STUDY = Study(MRNA, MIRNA, PREDICTIONS, directions={"energy": "lower"})


def with_cell(value):
    table = MRNA.astype(object if isinstance(value, str) else float)
    table.loc["G2", "c"] = value
    return table


def test_pairs_keep_the_strongest_score_and_pairs_with_none():
    assert STUDY.pairs.names().to_numpy().tolist() == [["m1", "G1"], ["m2", "G1"], ["m2", "G3"]]
    np.testing.assert_array_equal(STUDY.pairs.scores, [[20, np.nan], [np.nan, 2], [np.nan, np.nan]])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.permutations(SAMPLES), st.permutations(SAMPLES))
def test_samples_are_paired_by_name_in_any_order(mirna_order, table_order):
    table = pd.DataFrame({"label": table_order}, table_order)
    study = Study(MRNA, MIRNA[mirna_order].assign(extra=1.0), samples=table)
    pd.testing.assert_frame_equal(study.mirna, MIRNA)
    assert list(study.samples["label"]) == SAMPLES
    assert "1 of 6 samples" in study.notes[0] and "'extra'" in study.notes[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mirna": MIRNA.add_prefix("x")}, r"no shared samples(.|\n)*'a'(.|\n)*'xa'"),
        ({"mirna": MIRNA[["a", "b"]]}, "only 2 shared samples"),
        ({"mrna": MRNA.rename({"G2": "G1"})}, "repeated row names: 'G1'"),
        ({"mrna": MRNA.rename(columns={"b": "a"})}, "repeated sample names: 'a'"),
        ({"mrna": with_cell("low")}, "column 'c': 'low' in row 'G2'"),
        ({"mrna": with_cell(np.nan)}, "1 missing or infinite values, the first for 'G2' in 'c'"),
        ({"mrna": with_cell(-np.inf)}, "infinite"),
        ({"mrna": "genes.csv"}, "read_study"),
        ({"mirna": MIRNA * 0}, "no miRNA differs"),
        ({"mrna": MRNA.add_prefix("ENS", axis=0)}, r"no candidate pairs(.|\n)*'G1'.*'ENSG1'"),
        ({"predictions": PREDICTIONS.rename(columns={"gene": "target"})}, "'target'"),
        ({"predictions": PREDICTIONS.assign(score=np.inf)}, "infinite score"),
        ({"predictions": PREDICTIONS[["mirna", "gene"]].assign(pct=1)}, "numbers in 'pct'"),
        ({"directions": {"enrgy": "lower"}}, "'enrgy'.*'energy', 'sites'"),
        ({"directions": {"energy": "down"}}, "higher or lower"),
        ({"samples": pd.DataFrame({"batch": range(5)})}, "none of the samples"),
        ({"candidates": "some"}, "'predicted' or 'all'"),
    ],
)
def test_bad_tables_are_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        STUDY.replace(**changes)


def test_the_predictions_can_be_edited_as_text():
    study = STUDY.replace(predictions=STUDY.predictions.replace({"G3": "G2"}))
    assert list(study.pairs.genes) == ["G1", "G2"]


def test_constant_rows_are_counted_once_and_in_no_pair():
    study = Study(MRNA.mul([1, 0, 1], axis=0), MIRNA).replace(candidates="all")
    assert list(study.pairs.genes) == ["G1", "G3"]
    assert [note for note in study.notes if "constant" in note and "'G2'" in note] == list(study.notes) != []


def test_a_list_without_scores_is_a_source_only_where_it_tells_pairs_apart():
    study = Study(MRNA, MIRNA, PREDICTIONS[["mirna", "gene"]])
    assert study.pairs.scores.shape == (3, 0)
    assert study.replace(candidates="all").pairs.unit_scores()[:, 0].tolist() == [1, 1, 0, 0, 0, 1]


def test_a_source_that_is_negative_once_turned_keeps_its_order():
    rows = pd.DataFrame({"mirna": "m1", "gene": MRNA.index, "source": "p", "score": [0.5, 1e-8, 0.01]})
    scores = Study(MRNA, MIRNA, rows, directions={"p": "lower"}).pairs.unit_scores()[:, 0]
    assert 0 < scores[0] < scores[2] < scores[1] == 1


def test_leaving_out_a_source_keeps_the_pairs_that_only_it_lists():
    study = STUDY.without_source("energy").subset(samples=SAMPLES[:4])
    pd.testing.assert_frame_equal(study.pairs.names(), STUDY.pairs.names())
    assert study.pairs.sources == ("sites",)
    assert study.without_source("sites").pairs.scores.shape == (3, 0)
    with pytest.raises(InputError, match="'sites'"):
        study.without_source("energy")


def test_subset_narrows_the_pairs_and_keeps_the_background():
    study = STUDY.subset(genes="G1", mirnas=["m2"], samples=["d", "a", "b"])
    assert study.pairs.names().to_numpy().tolist() == [["m2", "G1"]]
    pd.testing.assert_frame_equal(study.mrna, MRNA[["d", "a", "b"]])


@pytest.mark.parametrize("kind", ["genes", "mirnas", "samples"])
def test_subset_refuses_unknown_names(kind):
    with pytest.raises(InputError, match="not in the study: 'nope'"):
        STUDY.subset(**{kind: ["nope"]})


def test_too_many_pairs_are_refused_until_subset():
    rng = np.random.default_rng(0)
    study = Study(*(pd.DataFrame(rng.normal(size=(rows, 3))) for rows in (100_000, 50_000)))
    with pytest.raises(InputError, match=r"5,000,000,000 candidate pairs.*2,000,000"):
        _ = study.pairs
    assert "limit" in repr(study)
    assert len(study.subset(genes=[1, 2], mirnas=[3]).pairs) == 2


def test_new_mirna_values_reuse_the_pairs_and_leave_the_original():
    negated = STUDY.with_mirna_values(-MIRNA.to_numpy())
    assert negated.pairs is STUDY.pairs
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(negated)).mirna, -STUDY.mirna)


def test_summaries_state_directions_and_escape_names():
    assert "energy: 1 pairs" in repr(STUDY)
    rows = PREDICTIONS.assign(source="<b>", score=[1, 2, 3, 4])
    html = Study(MRNA, MIRNA, rows, directions={"<b>": "lower"}, notes=("<i>",))._repr_html_()
    assert "&lt;b&gt;: 3 pairs, lower is stronger" in html and "&lt;i&gt;" in html
