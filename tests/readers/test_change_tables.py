import numpy as np
import pandas as pd
import pytest

from mirzoo import InputError, read_study, simulate_experiment
from tests.change_files import write_changes

STUDY = simulate_experiment(genes=600, mirnas=8, fold_changes=True).study
GENES, MIRNAS = STUDY.changes


def read(genes, **arguments):
    return read_study(genes, predictions=STUDY.predictions, **{"perturbed": "miR-1:up"} | arguments)


@pytest.mark.parametrize("program", ["DESeq2", "edgeR", "limma"])
def test_each_programs_table_gives_back_the_changes(program, tmp_path):
    study = read(write_changes(GENES, program, tmp_path / "genes.txt"))
    found = study.changes.genes.loc[GENES.index]
    np.testing.assert_allclose(found[["log_fold_change", "z"]], GENES[["log_fold_change", "z"]], atol=1e-6)
    assert found["abundance"].corr(GENES["abundance"], method="spearman") == pytest.approx(1)
    assert (found["error"] / GENES["error"]).median() == pytest.approx(1, abs=0.1)
    assert any("were not tested: 'silent'" in note for note in study.notes) == (program == "DESeq2")


def test_probes_are_matched_by_their_symbols_as_geo2r_lists_them(tmp_path):
    table = pd.read_csv(write_changes(GENES, "limma", tmp_path / "a.txt"), sep="\t").drop(columns="AveExpr")
    table = table.rename_axis("Gene.symbol").reset_index().rename(index="{}_at".format).rename_axis("ID")
    table.to_csv(tmp_path / "b.tsv", sep="\t")
    assert len(read(tmp_path / "b.tsv").pairs) == len(STUDY.subset(mirnas=["miR-1"]).pairs)


def test_of_repeated_names_the_most_expressed_row_is_kept_and_a_p_value_of_0_is_usable():
    table = pd.DataFrame({"logFC": GENES["log_fold_change"], "logCPM": 1.0, "PValue": np.linspace(0, 1, 600)})
    repeat = pd.DataFrame({"logFC": 9, "logCPM": 2.0, "PValue": 0.9}, GENES.index[5:6])
    genes = read(pd.concat([table, repeat])).changes.genes
    assert genes["log_fold_change"][GENES.index[5]] == 9 and 30 < abs(genes["z"].iloc[0]) < 40


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("abs(z) > 1.96", "only significant genes"),
        ("abs(log_fold_change) > 0.3", "only (genes with large changes|significant genes)"),
        ("log_fold_change < 0", "only genes that fall"),
        ("abundance > 11", r"only \d+ genes"),
    ],
)
def test_a_filtered_table_of_genes_is_refused_with_the_remedy(rows, message, tmp_path):
    with pytest.raises(InputError, match=f"{message}.*export every row"):
        read(write_changes(GENES.query(rows), "DESeq2", tmp_path / "genes.csv"))


def test_the_significant_mirnas_alone_will_do(tmp_path):
    mirnas = write_changes(MIRNAS.query("abs(z) > 2.5"), "edgeR", tmp_path / "mirnas.txt")
    study = read(write_changes(GENES, "limma", tmp_path / "genes.txt"), mirna=mirnas, perturbed=None)
    assert set(study.pairs.mirnas) == set(MIRNAS.query("abs(z) > 2.5").index)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"contrast": "a:b:c"}, "already hold their contrast"),
        ({"subset": "a=b"}, "--subset cannot be used"),
        ({"perturbed": None}, "--perturbed"),
        ({"mirna": pd.DataFrame(np.eye(4), list("abcd"), list("wxyz")), "perturbed": None}, "one column a sample"),
    ],
)
def test_options_that_do_not_go_with_fold_changes_are_refused(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_changes(GENES, "DESeq2", tmp_path / "genes.csv"), **arguments)


@pytest.mark.parametrize(
    ("columns", "message"), [({"PValue": "other"}, "unadjusted p-values"), ({"logFC": "logFC.B"}, "one contrast")]
)
def test_a_table_without_a_needed_column_says_which(columns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(pd.read_csv(write_changes(GENES, "edgeR", tmp_path / "a.txt"), sep="\t").rename(columns=columns))
