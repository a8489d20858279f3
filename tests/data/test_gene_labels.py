import numpy as np
import pandas as pd
import pytest

import mirzoo as mz
from mirzoo.data.gene_labels import assign_folds, match_labels, read_labels
from mirzoo.readers.site_labels import labels_from_predictions

GENES = pd.Index(["ACTB", "TP53", "MYC", "EGFR", "KRAS", "PTEN", "CDK4", "CDK6", "SP1"])


def labels_of(tmp_path, text, notes=None):
    (tmp_path / "labels.csv").write_text(text)
    return match_labels(tmp_path / "labels.csv", GENES, [] if notes is None else notes).tolist()


def test_labels_are_read_as_people_write_them(tmp_path):
    notes = []
    text = "id,symbol,Target,sites\n7,actb,direct,2\n8,TP53,TRUE,1\n9,MYC,0,0\n10,EGFR,no,0\n11,KRAS,,0\n12,XIST,1,3\n"
    assert labels_of(tmp_path, text, notes) == [1, 1, 0, 0, -1, -1, -1, -1, -1]
    assert any("have no curve: 'XIST'" in note for note in notes)
    series = pd.Series([True, False, True, False], GENES[::-1][:4])
    assert match_labels(series, GENES, []).tolist() == [-1] * 5 + [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,label\nACTB,1\nTP53,2\n", r"line 3, column 'label': '2' is no label"),
        ("gene,label\nACTB,1\nACTB,0\n", "both labels to 'ACTB'"),
        ("gene,label\nENSG1,1\nENSG2,0\n", "labels none of the genes"),
        ("gene,label\nACTB,\nTP53,\n", "labels none of the genes"),
        ("gene,label\nACTB,1\nTP53,1\nMYC,1\n", "0 as not"),
        ("gene,sites,score\nACTB,1,2\n", "no column of labels"),
        ("ACTB,1\nTP53,0\n", "no column of labels"),
        ("ACTB\nTP53\n", "a plain list.*--predictions"),
    ],
    ids=["value", "both", "names", "empty", "one class", "no column", "no header", "list"],
)
def test_bad_labels_are_refused(tmp_path, text, message):
    with pytest.raises(mz.InputError, match=message):
        labels_of(tmp_path, text)


def predicted(*genes, mirna="hsa-miR-124-3p"):
    return pd.DataFrame({"mirna": mirna, "gene": list(genes)})


def test_predictions_give_the_papers_sets():
    tables = {
        "confident": [predicted("ACTB", "TP53"), predicted("ACTB")],
        "others": [predicted("MYC", "TP53")],
        "weak": [predicted("EGFR")],
        "with_utr": GENES.drop("KRAS"),
    }
    sets = labels_from_predictions(GENES, **tables)
    assert sets["set"].tolist() == ["direct", "unclear", "non-conserved", "unclear", "unclear", *["indirect"] * 4]
    np.testing.assert_array_equal(sets["label"], [1, *[np.nan] * 4, 0, 0, 0, 0])
    balanced = labels_from_predictions(GENES, **tables, balanced=True)
    assert balanced["set"].value_counts()[["indirect", "indirect, test"]].tolist() == [1, 3]


def test_predictions_of_several_mirnas_need_a_choice():
    table = pd.concat([predicted("ACTB"), predicted("MYC", mirna="hsa-miR-1-3p")])
    with pytest.raises(mz.InputError, match="names 2 miRNAs"):
        labels_from_predictions(GENES, [table])
    assert labels_from_predictions(GENES, [table], mirna="hsa-mir-1-3p")["label"].idxmax() == "MYC"


def test_a_gene_map_joins_labels_and_predictions_to_probes():
    probes = pd.DataFrame({"probe": ["a_at", "b_at", "c_at"], "symbol": ["MYC", "MYC", "ACTB"]})
    assert labels_from_predictions(probes["probe"], [predicted("MYC")], gene_map=probes)["label"].tolist() == [1, 1, 0]
    assert read_labels({"ACTB": 1}, probes["probe"], [], probes)["c_at"] == 1


def test_folds_are_even_and_blind_to_the_labels():
    label = np.random.default_rng(0).integers(-1, 2, 300)
    fold = assign_folds(label)
    np.testing.assert_array_equal(fold, assign_folds(np.where(label < 0, -1, 1 - label)))
    assert ((fold < 0) == (label < 0)).all() and np.ptp(np.bincount(fold[fold >= 0])) <= 1
