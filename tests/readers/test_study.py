import numpy as np
import pandas as pd
import pytest

from mirzoo.errors import InputError
from mirzoo.readers.study import read_study
from mirzoo.simulate.cohort import simulate_study
from tests.paths import SHARED

DATA = SHARED / "data"
rng = np.random.default_rng(0)
SAMPLES = ["059", "T-1", "T-2", "N-1", "N-2", "N-3"]
MRNA = pd.DataFrame(rng.normal(8, 1, (4, 6)), ["Kras", "Myc", "Pten", "Tp53"], SAMPLES)
MIRNA = pd.DataFrame(rng.normal(8, 1, (2, 6)), ["mmu-let-7a-5p", "mmu-miR-21a-5p"], SAMPLES)
PAIRS = pd.DataFrame({"mirna": list(MIRNA.index), "gene": ["Kras", "Pten"]})


def noted(study, *words):
    return any(all(word in note for word in words) for note in study.notes)


@pytest.mark.parametrize(("mrna", "mirna"), [(MRNA.T, MIRNA), (MRNA, MIRNA.T), (MRNA.T, MIRNA.T)])
def test_samples_may_be_in_rows(mrna, mirna):
    study = read_study(mrna, mirna)
    assert study.mrna.equals(MRNA) and study.mirna.equals(MIRNA)


def test_sample_names_match_after_r_has_changed_them():
    study = read_study(MRNA, MIRNA.set_axis(["X059", "t.1", "T.2", "N.1", "N.2", "N.3"], axis=1).iloc[:, ::-1])
    assert study.mirna.equals(MIRNA) and noted(study, "matched 6 names")


def test_an_ambiguous_sample_is_left_out_and_not_guessed():
    study = read_study(MRNA, MIRNA.rename(columns={"T-1": "T.1", "T-2": "T_1"}))
    assert list(study.mrna.columns) == ["059", "N-1", "N-2", "N-3"] and noted(study, "2 of 6", "'T.1', 'T_1'")


def test_features_match_in_any_case_but_never_across_arms_or_species():
    rows = pd.DataFrame({"mirna": ["MMU-MIR-21A-5P", "mmu-let-7a-3p", "hsa-let-7a-5p"], "gene": "PTEN"})
    study = read_study(MRNA, MIRNA, rows, genes=["pten"])
    assert study.pairs.names().to_numpy().tolist() == [["mmu-miR-21a-5p", "Pten"]]
    assert noted(study, "1 of 2 miRNAs are not measured") and noted(study, "1 of 2 measured miRNAs", "let-7a-5p")


def test_repeats_and_gaps_are_treated_and_counted():
    mrna = pd.concat([MRNA.loc[["Myc"]] - 1, MRNA])
    mrna.loc["Tp53", "T-1"] = mrna.loc["Pten", ["T-2", "N-1"]] = np.nan
    study = read_study(mrna, MIRNA)
    assert list(study.mrna.index) == ["Kras", "Myc", "Tp53"] and study.mrna.loc["Myc"].equals(MRNA.loc["Myc"])
    assert study.mrna.loc["Tp53", "T-1"] == pytest.approx(MRNA.loc["Tp53"].drop("T-1").mean())
    assert noted(study, "repeated", "'Myc'") and noted(study, "left out 1 rows missing", "'Pten'")
    assert noted(study, "filled 1 missing", "'Tp53'")


def test_gaps_in_the_same_samples_make_no_association_once_the_batch_is_adjusted_for():
    rng, batch = np.random.default_rng(1), np.arange(30) % 2
    mrna = pd.DataFrame(rng.normal(12, 1, (100, 30)) + 6 * batch).rename(index="g{}".format)
    mirna = pd.DataFrame(rng.normal(12, 1, (20, 30)) - 6 * batch).rename(index="miR-{}".format)
    mrna.iloc[:50, 1:12:2] = mirna.iloc[0, 1:12:2] = np.nan
    study = read_study(mrna, mirna)
    genes, mirnas = (table.T - table.T.groupby(batch).transform("mean") for table in (study.mrna, study.mirna))
    correlation = genes.iloc[:, :50].corrwith(mirnas["miR-0"])
    assert abs(correlation.mean()) < 0.15 and correlation.min() > -0.5  # with both means filled in, about -0.7


def test_counts_with_few_reads_are_left_out_unless_asked_for():
    counts = pd.DataFrame(100 + np.arange(72).reshape(12, 6), columns=SAMPLES).rename(index="G{}".format)
    counts.iloc[:2] = [0, 1, 0, 90, 0, 2]
    study = read_study(counts, MIRNA, genes=["g1", "G2"])
    assert list(study.mrna.index[:2]) == ["G1", "G2"] and noted(study, "left out 1 of 12 rows", "'G0'")


def test_a_name_that_suggests_ct_is_asked_about(tmp_path):
    (MIRNA - 5).to_csv(tmp_path / "mirna_deltaCt.csv")
    with pytest.raises(InputError, match="ΔCt"):
        read_study(MRNA, tmp_path / "mirna_deltaCt.csv")


def test_one_table_can_hold_both_but_two_are_never_paired_by_position():
    joint = pd.concat([MIRNA, MRNA, MIRNA.set_axis(["mmu-miR-1", "mmu-miR-2"])]).T.reset_index(drop=True)
    study = read_study(joint, joint)
    assert list(study.mrna.index) == list(MRNA.index) and study.mirna.shape == (4, 6)
    with pytest.raises(InputError, match="never paired by position"):
        read_study(MRNA, MIRNA.T.reset_index(drop=True))


def test_the_sample_table_can_say_which_samples_are_the_same():
    key = pd.DataFrame({"small": list("uvwxyz"), "long": SAMPLES, "age": range(6)})
    study = read_study(MRNA, MIRNA.set_axis(list("uvwxyz"), axis=1).iloc[:, ::-1], samples=key.iloc[::-1])
    assert study.mirna.equals(MIRNA) and study.samples["age"].tolist() == list(range(6))


def test_a_clinical_table_describes_every_sample_of_its_patient():
    barcodes = [f"TCGA-AA-000{patient}-{kind}A" for patient in range(3) for kind in ("01", "11")]
    clinical = pd.DataFrame({"patient": ["TCGA-AA-0002", "tcga-aa-0001", "TCGA-AA-0000"], "age": [70, 60, 50]})
    study = read_study(MRNA.set_axis(barcodes, axis=1), samples=clinical)
    assert study.samples["age"].tolist() == [50, 50, 60, 60, 70, 70]


@pytest.mark.parametrize(
    ("given", "scale", "expected"),
    [
        ([0, 3, np.nan], "counts", [0, 3, np.nan]),
        ([0, 2**20, 2**22], "log", [np.nan, 20, 22]),
        ([21.5, 23, 25], "log", [21.5, 23, 25]),
        ([21.5, 0, 25], "log", [21.5, np.nan, 25]),
        ([-1.5, 0, 2], "log", [-1.5, 0, 2]),
    ],
    ids=["counts", "intensities", "logs", "log intensities with a 0", "log ratios"],
)
def test_proteins_keep_their_counts_and_gaps(given, scale, expected):
    study = read_study(MRNA, protein=pd.DataFrame([given], ["PTEN"], ["X059", "T.1", "T.2"]))
    assert study.protein_scale == scale
    np.testing.assert_allclose(study.protein.loc["Pten"], [*expected, *[np.nan] * 3], atol=1e-4)


def test_however_a_study_is_saved_it_is_the_same(tmp_path):
    clean = simulate_study(samples=8, genes=30, mirnas=5).study

    def saved(table, name):
        table = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
        table = (
            table.rename(index=lambda name: f" {name} ")
            if name != "pairs"
            else table.map(lambda cell: cell.upper() if isinstance(cell, str) else cell)
        )
        text = "My study\n\n" + table.to_csv(sep=";", decimal=",", index=name != "pairs").replace("\n", "\n\n", 3)
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        return tmp_path / name

    study = read_study(
        saved(clean.mrna, "genes"),
        saved(clean.mirna.rename(columns=str.upper), "mirnas"),
        saved(clean.predictions, "pairs"),
    )
    for found, expected in [(study.mrna, clean.mrna), (study.mirna, clean.mirna)]:
        pd.testing.assert_frame_equal(found, expected, check_like=True)
    found, expected = (
        pd.DataFrame(
            one.pairs.scores,
            pd.MultiIndex.from_frame(one.pairs.names()),
            [source.lower() for source in one.pairs.sources],
        )
        for one in (study, clean)
    )
    pd.testing.assert_frame_equal(found, expected, check_like=True)


def test_the_order_of_rows_makes_no_difference():
    rng = np.random.default_rng(2)
    mrna = pd.DataFrame(rng.poisson(90, (12, 6)), [f"{'gG'[row % 2]}ene{row}" for row in range(12)], SAMPLES)
    twin = mrna.iloc[[3]].set_axis(SAMPLES[::-1], axis=1)
    mirna = pd.DataFrame(rng.normal(8, 1, (5, 6)), [f"miR-{row}" for row in (1, 2, 10, 11, 20)], SAMPLES)
    mirna.iloc[1, 2] = np.nan
    protein = np.log2(pd.concat([mrna, twin]))  # two rows of one name, with the same mean
    pairs = pd.DataFrame({"mirna": mirna.index, "gene": mrna.index[:5], "sites": [None, 1, 2, 3, 4], "pct": 0.5})
    about = pd.DataFrame({"id": SAMPLES, "group": ["Case", "case"] * 3})
    tables = {"mrna": mrna, "mirna": mirna, "protein": protein, "predictions": pairs, "samples": about}
    one, other = (read_study(**{name: table[::step] for name, table in tables.items()}) for step in (1, -1))
    for name in tables:
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    assert list(other.mrna.index) == list(other.protein.index) == list(mrna.index)
    assert list(other.mirna.index) == list(mirna.index) and one.pairs.sources == ("sites", "pct")
    turned = read_study(mrna.iloc[:, ::-1], protein=protein.iloc[:, ::-1])
    assert list(turned.mrna.columns) == SAMPLES[::-1] and turned.protein[SAMPLES].equals(one.protein)


def test_columns_that_describe_samples_in_rows_are_no_features():
    study = read_study(MRNA, MIRNA.T.assign(Age=range(50, 56)))
    assert study.mirna.equals(MIRNA) and study.samples["Age"].tolist() == list(range(50, 56))


def test_counts_corrected_for_length_are_still_scaled_for_depth():
    counts = pd.DataFrame(np.outer(np.arange(12) * 100_000.37, [1, 2, 3, 5, 7, 9]), columns=SAMPLES)
    counts = counts.rename(index="G{}".format)
    assert noted(read_study(counts), "read as counts", "9.0 times")
    assert noted(read_study(counts / counts.sum() * 1e6), "read as linear")


def test_proteins_of_groups_are_not_to_be_renamed_as_samples():
    about = pd.DataFrame({"id": SAMPLES, "day": ["d0", "d3", "d7"] * 2})
    with pytest.raises(InputError, match="a column for each 'day'"):
        read_study(MRNA, samples=about, protein=MRNA.iloc[:, :3].set_axis(["d0", "d3", "d7"], axis=1))


def test_an_empty_sample_is_left_out_and_not_invented():
    study = read_study(MRNA.assign(**{"N-3": np.nan}), MIRNA)
    assert "N-3" not in study.mirna and noted(study, "most of their values missing", "'N-3'")


def test_each_table_has_its_own_scale():
    study = read_study(2**MRNA - 1, 35 - MIRNA, mirna_scale="ct")
    np.testing.assert_allclose(study.mrna, MRNA)
    np.testing.assert_allclose(study.mirna, MIRNA - 35)


def test_a_named_source_takes_its_direction_from_its_column_unless_told():
    sources = {"one": PAIRS.assign(energy=[-9, -20]), "two": PAIRS.assign(score=[-1, -2])}
    study = read_study(MRNA, MIRNA, sources, directions={"TWO": "higher"})
    assert study.pairs.sources == ("one", "two") and study.pairs.scores.tolist() == [[9, -1], [20, -2]]
    assert "one: 2 pairs, lower is stronger" in repr(study)


def test_two_files_with_the_same_column_stay_two_sources(tmp_path):
    for name, scores in [("a.csv", [-1, -2]), ("b.csv.gz", [-30, -10])]:
        PAIRS.assign(energy=scores).to_csv(tmp_path / name, index=False)
    pairs = read_study(MRNA, MIRNA, [tmp_path / "a.csv", tmp_path / "b.csv.gz"]).pairs
    assert pairs.sources == ("a:energy", "b:energy") and pairs.scores.tolist() == [[1, 30], [2, 10]]


def test_the_sample_table_keeps_codes_and_labels_as_text(tmp_path):
    (tmp_path / "samples.csv").write_text(
        "batch;name;RIN;drug;genotype\n01;N-3;7,5;None;AA\n02;059;8;none;Aa\n01;T-1;NA;None;aa\n02;T-2;9;NA;AA\n"
        "01;N-1;6;dex;AA\n"
    )
    study = read_study(MRNA, MIRNA, samples=tmp_path / "samples.csv")
    assert study.samples.loc["059"].tolist() == ["02", 8, "None", "Aa"] and study.samples.loc["N-3", "RIN"] == 7.5
    assert study.samples.isna().sum().tolist() == [1, 2, 2, 1] and noted(study, "no row", "'N-2'")


@pytest.mark.parametrize(
    ("title", "cells", "expected"),
    [
        ("age", ["[Not Available]", "61", "47", "70", "58", "66"], [None, 61, 47, 70, 58, 66]),
        ("age", [">89", "61", "47", "70", "58", "66"], [None, 61, 47, 70, 58, 66]),
        ("stage", ["[Not Available]", "'--", "I", "II", "I", "II"], [None, None, "I", "II", "I", "II"]),
        ("dose", ["control", "control", "1", "1", "10", "10"], ["control", "control", "1", "1", "10", "10"]),
        ("patient", ["1", "2", "3", "4", "5", "5b"], ["1", "2", "3", "4", "5", "5b"]),
        ("group", ["null"] * 3 + ["wt"] * 3, ["null"] * 3 + ["wt"] * 3),
        ("sex", ["null", "f", "m", "f", "m", "f"], [None, "f", "m", "f", "m", "f"]),
    ],
)
def test_words_for_a_gap_are_told_from_groups(title, cells, expected):
    column = read_study(MRNA, samples=pd.DataFrame({"sample": SAMPLES, title: cells})).samples[title]
    assert [None if pd.isna(value) else value for value in column] == expected


def test_samples_are_paired_and_described_in_spite_of_additions_to_their_names():
    names = list("abcdef")
    study = read_study(
        MRNA.set_axis([f"[{name}.txt](normalized)" for name in names], axis=1),
        MIRNA.set_axis(names, axis=1).iloc[:, ::-1],
        samples=pd.DataFrame({"sample": names, "age": range(6)})[::-1],
    )
    np.testing.assert_array_equal(study.mirna, MIRNA)
    assert study.samples["age"].tolist() == list(range(6))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mrna": MIRNA, "mirna": MRNA}, "Swap"),
        ({"mirna": MRNA}, "are the same"),
        ({"mirna": MIRNA.add_prefix("run")}, "no shared samples"),
        ({"mrna": MRNA.rename(columns={"T-2": "T-1"})}, "repeated sample names: 'T-1'"),
        ({"samples": pd.DataFrame({"id": ["x", "y"], "batch": 1})}, "holds the samples' names"),
        ({"predictions": PAIRS, "score_columns": ["pct"]}, "score column 'pct'"),
        ({"predictions": PAIRS, "gene_column": "target"}, "has the column 'target'"),
        ({"change_columns": "logFC"}, "has the column 'logFC'"),
        ({"directions": {"energy": "lower"}}, "not a prediction source"),
    ],
)
def test_mismatched_tables_say_what_to_do(arguments, message):
    with pytest.raises(InputError, match=message):
        read_study(**{"mrna": MRNA, "mirna": MIRNA} | arguments)


@pytest.mark.skipif(not DATA.exists(), reason="the public data sets are not beside the repository")
def test_nci60_is_read_unchanged():
    files = [DATA / "nci60" / f"{name}.csv.gz" for name in ("mrna", "mirna", "predictions")]
    study = read_study(*files, DATA / "nci60" / "samples.csv")
    assert len(study.pairs) == 61_753 and study.samples["tissue"].nunique() == 9
    assert study.directions == {"miranda": "higher", "targetscan_context": "lower", "targetscan_sites": "higher"}
    np.testing.assert_array_equal(study.mirna, pd.read_csv(files[1], index_col=0).loc[study.mirna.index])
