"""Predictions, validated pairs and name tables in the layouts of outside programs. All values are invented."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from mirzoo.errors import InputError
from mirzoo.readers.pairs.predictions import infer_direction, read_predictions
from mirzoo.readers.pairs.validated import read_validated
from mirzoo.readers.study import read_study

SITES = "Gene~Symbol Transcript~ID miRNA Site~Type UTR_start context++~score weighted~context++~score\n"


@pytest.fixture
def saved(tmp_path):
    """Cells are set apart by spaces here, and by tabs in the file; ~ is a space."""

    def save(text, name="pairs.txt"):
        (tmp_path / name).write_text(text.replace(" ", "\t").replace("~", " "))
        return tmp_path / name

    return save


@pytest.fixture(params=["whole", "in parts"])
def _whole_and_in_parts(request):
    sizes = {"FIRST_PART": 1, "LATER_PART": 1, "_FEWEST_LINES": 3} if request.param == "in parts" else {}
    with patch.multiple("mirzoo.io.tables.text", _SEARCHED_LINES=200, **sizes):
        yield


def measured(names):
    return pd.DataFrame(np.random.default_rng(0).normal(8, 1, (len(names.split()), 4)), names.split(), list("wxyz"))


def scores(genes, mirnas, predictions, **options):
    rows = read_study(measured(genes), measured(mirnas), predictions, **options).predictions.fillna(0)
    return {(mirna, gene): round(score, 6) for mirna, gene, _, score in rows.to_numpy()}


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        (
            ">>novel_1 FUN_0001 151.0 -9.5 151.0 -9.5 1 22 90 ~3\n>>chr3_7 FUN_0002 150.0 -9.5 150.0 -9.5 2 22 90 ~3",
            1,
        ),
        ("miRNA_cluster mRNA_FUNid score\nnovel_1 FUN_0001 2\nchr3_7 FUN_0002 1", 1),
        ("a b score\nFUN_0001 novel_1 2\nFUN_0002 chr3_7 1", 1),
        ("novel_9 FUN_0001 99\nnovel_1 FUN_0001 90\nchr3_7 FUN_0002 60", 1),
        (
            "mirna gene score\nnovel_1.mature::c:0-9(+) FUN_0001::d:5-9 2\nchr3_7.mature::c:9-30(-) FUN_0002::d:1-4 1",
            1,
        ),
        ("mirna gene score identity\nnovel_1 FUN_0001 2 70.25%\nchr3_7 FUN_0002 1 71.25%", 1),
        ("mirna gene conservation\nnovel_1 FUN_0001 72.5%\nchr3_7 FUN_0002 71.25%", 1),
        ("microRNA mRNA energy targetStart qEnd\nnovel_1 FUN_0001 -20 100 120\nchr3_7 FUN_0002 -10 137 157", -1),
        (
            "FUN_0001::d:5-9:900:novel_1:22:-25.1:0.01:50:A~~U:~GG~:~CC~:U~~A\n"
            "FUN_0002:900:chr3_7:22:-20.1:0.000000:51:A~~U:~GG~:~CC~:U~~A",
            -1,
        ),
        (
            "".join(
                f"target:~{gene}\nlength:~900\nmiRNA~:~{mirna}\nlength:~22\n\nmfe:~{energy}~kcal/mol\np-value:~0.1\n\n"
                "position~~50\ntarget~5'~A~~U~3'\nmiRNA~~3'~U~~A~5'\n\n"
                for gene, mirna, energy in [("FUN_0001", "novel_1", -25.1), ("FUN_0002", "chr3_7", -20.1)]
            ),
            -1,
        ),
        (
            "#a~comment\nmiRNA_Acc. Target_Acc. Expectation UPE$ miRNA_start Multiplicity\n"
            "novel_1 FUN_0001.1 0.0 9.5 1 1\nchr3_7 FUN_0002.2 2.5 3.5 1 1",
            -1,
        ),
    ],
    ids=[
        *("miRanda", "other headings", "any headings", "no header", "FASTA names", "identity", "percentages"),
        *("positions", "RNAhybrid, compact", "RNAhybrid", "psRNATarget"),
    ],
)
def test_predictions_for_novel_mirnas(saved, text, direction):
    study = read_study(measured("FUN_0001 FUN_0002"), measured("novel_1 chr3_7"), saved(text))
    assert study.pairs.names().to_numpy().tolist() == [["novel_1", "FUN_0001"], ["chr3_7", "FUN_0002"]]
    assert study.pairs.scores.shape == (2, 1) and study.pairs.scores[0] > study.pairs.scores[1]
    assert list(study.directions.values()) == ["higher" if direction > 0 else "lower"]


def test_the_columns_can_be_named(saved):
    path = saved("Made~today\nleft gene right\nm1 X A\nm2 Y B")
    assert read_predictions(path, mirna_column="Left", gene_column="right")["gene"].tolist() == ["A", "B"]
    study = read_study(measured("A B X"), predictions=path, mirna_column="left", gene_column="right")
    assert study.pairs.names().to_numpy().tolist() == [["m1", "A"], ["m2", "B"]]
    with pytest.raises(InputError, match="--mirna-column"):
        read_predictions(path)


@pytest.mark.parametrize("other", [(-0.9, -0.1), (0.1, 0.9), (-30, -20)])
def test_scores_on_two_scales_are_not_ranked_together(other):
    with pytest.raises(InputError, match=r"two scales.*column 'source'"):
        infer_direction("score", "score", pd.Series([*np.linspace(*other, 9), *np.linspace(50, 100, 9)]))


@pytest.mark.parametrize("size", [8, 30, 3000])
def test_scores_on_one_scale_are(size):
    rng = np.random.default_rng(size)
    for _ in range(20):
        usual = rng.uniform(50, 100, size)
        for values in (usual, usual * (rng.random(size) < 0.5), rng.exponential(20, size), rng.zipf(2, size)):
            assert infer_direction("score", "score", pd.Series(values, dtype=float)) == "higher"


@pytest.mark.usefixtures("_whole_and_in_parts")
@pytest.mark.parametrize("chosen", [(), "context++ score"])
def test_targetscans_sites_are_summed_but_not_its_transcripts_seed_variants_or_repeated_rows(saved, chosen):
    sites = [
        *(("HMGA2", "T1", "let-7a-5p", start, -0.3) for start in (1, 20, 20)),
        ("CDK6", "T2", "miR-124-3p.1", 1, -0.2),
        ("CDK6", "T2", "miR-124-3p.2", 2, -0.25),
        ("HMGA2", "T3", "let-7a-5p", 90, -0.5),
        ("HMGA2", "T1", "let-7a-5p", 40, -0.3),
    ]
    path = saved(SITES + "".join("{} {} hsa-{} 3 {} {} {}\n".format(*site, site[-1]) for site in sites))
    found = scores("HMGA2 CDK6", "hsa-let-7a-5p hsa-miR-124-3p", path, score_columns=chosen)
    assert found == {("hsa-let-7a-5p", "HMGA2"): -0.9, ("hsa-miR-124-3p", "CDK6"): -0.25}
    assert read_predictions(path, columns=chosen)["score"].min() == pytest.approx(-0.9)


@pytest.mark.usefixtures("_whole_and_in_parts")
def test_a_row_with_only_another_id_gets_its_name_from_the_other_rows(saved):
    path = saved(
        "mirna target_symbol target_ensembl target_region score\nmiR-1  ENSG2 UTR 1\nmiR-1 NA ENSG9 UTR 2\n"
        "miR-1 A ENSG1 UTR 3\nmiR-2 A ENSG1 UTR 4\nmiR-2 B ENSG2 UTR 5"
    )
    expected = {("miR-1", "B"): 1, ("miR-1", "A"): 3, ("miR-2", "A"): 4, ("miR-2", "B"): 5}
    assert scores("A B", "miR-1 miR-2", path) == expected


@pytest.mark.parametrize(("usual", "rare"), [("negative", "positive"), ("positive", "negative")], ids=["9", "8"])
def test_multimirs_tarbase_rows_are_read_in_the_sense_of_their_release(saved, usual, rare):
    path = saved(
        "database mature_mirna_id target_symbol experiment support_type\n"
        "mirtarbase miR-1 A Luciferase Non-Functional~MTI\n"
        f"tarbase miR-1 B Luciferase {usual}\ntarbase miR-1 C PAR-CLIP {usual}\ntarbase miR-1 D Luciferase {rare}"
    )
    assert read_validated(path).to_numpy().tolist() == [["miR-1", "B", True], ["miR-1", "C", False]]


def test_a_target_that_goes_up_validates_no_repression(saved):
    path = saved("mirna_name gene_name experimental_method regulation\nmiR-1 A qPCR Negative\nmiR-1 B qPCR Positive")
    assert read_validated(path)["gene"].tolist() == read_predictions(path)["gene"].tolist() == ["A"]


def test_a_gene_maps_accessions_count_in_whichever_column_they_are(saved):
    hgnc = saved("symbol refseq_accession mane_select\nA NM_1 ENST000001.1|NM_11.2\nB NM_2 ENST000002.1|NM_12.2", "map")
    pairs = saved("hsa-miR-1 NM_1 60\nhsa-miR-1 NM_11 90\nhsa-miR-1 NM_2 70")
    assert scores("A B", "hsa-miR-1", pairs, gene_map=hgnc) == {("hsa-miR-1", "A"): 90, ("hsa-miR-1", "B"): 70}
    ncbi = saved(
        "#tax_id GeneID Symbol dbXrefs\n9606 1 A MIM:1|Ensembl:ENSG000001\n9606 2 B MIM:2|Ensembl:ENSG000002", "map"
    )
    assert list(scores("A B", "hsa-miR-1", saved("hsa-miR-1 ENSG000002 60"), gene_map=ncbi)) == [("hsa-miR-1", "B")]


@pytest.mark.parametrize("name", ["hsa-miR-9001-3p", "MIMAT9000001"])
def test_the_families_and_the_aliases_together_link_two_releases_names(saved, name):
    families = saved("miR~family MiRBase~ID MiRBase~Accession\nmiR-9001 hsa-miR-9001 MIMAT9000001", "families")
    aliases = saved(">hsa-miR-9001-3p~MIMAT9000001~Homo~sapiens~miR-9001-3p\nUUUG", "mature.fa")
    assert list(scores("A B", name, saved("hsa-miR-9001 A 60"), families=families, aliases=aliases)) == [(name, "A")]


def test_aliases_that_cannot_link_two_names_say_so(saved):
    with pytest.raises(InputError, match="the aliases do not link them"):
        scores("A B", "hsa-miR-9001-3p", saved("hsa-miR-9001 A 60"), aliases=saved("MIMAT9000001 hsa-miR-9001;", "a"))


def test_a_name_means_the_mirna_that_has_it_now(saved):
    aliases = saved("MIMAT9000001 hsa-miR-9;hsa-miR-9a-5p;\nMIMAT9000002 hsa-miR-9a-5p;hsa-miR-9b-5p;", "aliases")
    found = scores("A B", "MIMAT9000001 MIMAT9000002", saved("hsa-miR-9a-5p A 60\nhsa-miR-9b-5p B 70"), aliases=aliases)
    assert list(found) == [("MIMAT9000001", "A"), ("MIMAT9000002", "B")]


@pytest.mark.parametrize("scale", [lambda reads: reads, lambda reads: np.log2(reads + 1)], ids=["counts", "logs"])
def test_copies_of_a_precursor_are_summed_and_keep_their_shared_arm(saved, scale):
    aliases = saved(
        "MIMAT9000001 hsa-miR-91;hsa-miR-91-5p;\nMIMAT9000002 hsa-miR-91-2*;hsa-miR-91-2-3p;\n"
        "MIMAT9000003 hsa-miR-92;hsa-miR-92-5p;\nMIMAT9000004 hsa-miR-92-3p;",
        "aliases",
    )
    reads = pd.DataFrame([[900, 800, 0, 70], [90, 80, 0, 700], [5, 6, 7, 8]], columns=list("wxyz"))
    reads.index = ["hsa-mir-91-1", "hsa-mir-91-2", "hsa-mir-92"]
    pairs = pd.DataFrame(
        {"mirna": [f"hsa-miR-{arm}" for arm in ("91-5p", "91-2-3p", "92-5p", "92-3p")], "gene": [*"ABCD"]}
    )
    study = read_study(measured("A B C D"), scale(reads), pairs, aliases=aliases, mirnas=["hsa-mir-91-2", "hsa-mir-92"])
    np.testing.assert_allclose(2**study.mirna - 1, [[990, 880, 0, 770], [5, 6, 7, 8]])
    assert study.pairs.names().to_numpy().tolist() == [["hsa-mir-91", "A"], ["hsa-mir-92", "C"], ["hsa-mir-92", "D"]]
    assert "set aside 1 star arms" in repr(study) and "not measured" not in repr(study) and "repeat" not in repr(study)
