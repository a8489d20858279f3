import numpy as np
import pandas as pd
import pytest

from mirzoo import InputError, Study
from mirzoo.data.experiment import Experiment
from mirzoo.data.samples import matching

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "group": ["tumour", "normal"] * 4 + ["tumour", "blood", None],
        "patient": [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6],
        "time": [0, 0, 0.5, 0.5, 6, 6, 12, 12, 12, 12, np.nan],
        "site": ["liver, left"] * 2 + ["Lung"] * 9,
    },
    list("abcdefghijk"),
)
MRNA = pd.DataFrame(rng.normal(size=(4, 11)), list("wxyz"), TABLE.index)
PREDICTIONS = pd.DataFrame({"mirna": "miR-1-3p", "gene": ["w", "x"]})
STUDY = Study(MRNA, pd.DataFrame(rng.normal(size=(1, 11)), ["miR-1-3p"], TABLE.index), PREDICTIONS, TABLE)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("group=normal,blood", "bdfhj"),
        ("group != tumour", "bdfhj"),
        (["Site==lung", "time<=6"], "cdef"),
        ("site=liver, left", "ab"),
        ("time=0.50,6", "cdef"),
        ({"patient": [1, 6], "site": "Lung"}, "k"),
    ],
)
def test_conditions_pick_rows(conditions, expected):
    assert "".join(TABLE.index[matching(TABLE, conditions)]) == expected


def test_a_subset_keeps_its_samples_and_counts_the_rest():
    part = STUDY.subset(where="time>=6")
    assert "".join(part.mirna.columns) == "".join(part.samples.index) == "efghij"
    assert "Left out 5 of 11 samples that are not in the subset" in part.notes[-1]


def test_a_paired_contrast_keeps_only_whole_pairs_of_its_two_groups():
    study = STUDY.with_experiment("group:tumour:normal", paired_by="patient")
    assert "".join(study.mrna.columns) == "abcdefgh"
    assert study.treatment.tolist() == [1, 0] * 4
    assert "neither group" in study.notes[0] and "no partner: 'i'" in study.notes[1]


def test_a_knock_out_is_one_unit_down_in_the_treated_samples():
    study = Study(MRNA, None, PREDICTIONS, TABLE).with_experiment("time:6:0", perturbed={"miR-1-3p": "down"})
    assert study.mirna.loc["miR-1-3p"].to_dict() == {"a": 0, "b": 0, "e": -1, "f": -1}


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"contrast": "tumour:normal"}, "three parts"),
        ({"contrast": "grp:tumour:normal"}, "no column 'grp'.*'group'"),
        ({"contrast": "group:tumor:normal"}, "No sample has 'tumor'.*'tumour', 'normal', 'blood'"),
        ({"contrast": "group:normal:Normal"}, "on both sides"),
        ({"contrast": "patient:1:6"}, "With 3 samples, too few degrees of freedom"),
        ({"contrast": "time:0:6", "paired_by": "group"}, "4 samples in 2 pairs, too few degrees of freedom"),
        ({"contrast": "time:0:6", "paired_by": "patient"}, "names no pairs"),
        ({"paired_by": "group"}, "is missing for 1 of .* samples: 'k'"),
        ({"perturbed": "miR-1-3p"}, "needs a name and a direction"),
        ({"perturbed": "miR-1-3p:up"}, "needs a contrast"),
        ({"perturbed": "miR-1:up", "contrast": "time:6:0"}, "nearest names are 'miR-1-3p'"),
    ],
)
def test_a_design_that_cannot_be_analysed_says_why(design, message):
    with pytest.raises(InputError, match=message):
        STUDY.replace(mirna=None).with_experiment(**design)


def test_a_measured_mirna_cannot_also_be_perturbed():
    with pytest.raises(InputError, match="only one of the two"):
        STUDY.with_experiment("time:6:0", perturbed="miR-1-3p:up")


@pytest.mark.parametrize(("where", "message"), [("liver", "a column and a value"), ("site<3", "Only numbers")])
def test_a_faulty_subset_says_why(where, message):
    with pytest.raises(InputError, match=message):
        STUDY.subset(where=where)


def test_a_model_that_does_not_say_it_honours_the_design_is_refused():
    study = STUDY.replace(experiment=Experiment.parse("group:tumour:normal", "patient"))
    with pytest.raises(InputError, match="cannot take account of paired samples"):
        study.model(honours=["contrast"])
    with pytest.raises(InputError, match="cannot take account of a contrast"):
        study.gene_model()
