"""Excerpts of real files, against the results recorded beside them."""

import pandas as pd
import pytest

from mirzoo.errors import InputError
from mirzoo.readers.expression.loading import read_expression
from mirzoo.readers.pairs.predictions import read_predictions
from mirzoo.readers.study import read_study
from tests.paths import SHARED

FORMATS = SHARED / "formats"
pytestmark = pytest.mark.skipif(not FORMATS.exists(), reason="the excerpts are not beside the repository")

EXPRESSION = {
    "GSE108395_series_matrix.txt.gz": (40, 233, "hsa-let-7a-5p", "GSM2897336", 11252.40818),
    "featurecounts.txt": (100, 6, "CECR2", "/data/RNASeq/mapping/HBR_1/HBR_1.bam", 110),
    "htseq.counts": (60, 1, "ENSG00000000003.13", "column 2", 2621),
    "gdc.mirnas.quantification.txt": (60, 1, "hsa-let-7a-1", "read_count", 11763),
    "gdc.isoforms.quantification.txt": (5, 1, "MIMAT0000062", "read_count", 249835),
    "tcga_genes.gct": (60, 3, "TSPAN6", "TCGA-D8-A1JM-01", 4971),
    "mirdeep2_quantifier.csv": (7, 1, "cel-miR-37", "seq", 118131),
    "mirge3_miR.Counts.csv": (60, 49, "hsa-let-7a-5p/7c-5p", "059_S13_R1_001", 185273),
    "salmon.merged.gene_counts.tsv": (60, 6, "ENSG00000000003", "X2O", 740.999),
    "rsem.merged.gene_counts.tsv": (40, 10, "ENSOARG00020000003", "T1_R10", 2561),
    "r_write_table_short_header.txt": (30, 26, "ebv-mir-bart1-3p", "Stom_363", 744.1752319),
    "r_write_csv_tcga_aliquots.csv": (20, 572, "hsa-let-7a-3p", "TCGA-BJ-A2N8-01A-11R-A18B", 213),
    "samples_in_rows_smrnaseq.csv": (
        *(1412, 18, "mmu-let-7g-5p_MIMAT0000121_Mus_musculus_let-7g-5p"),
        *("U120-H-014_S14_ME_L001_R1_001.mature", 97312),
    ),
    "samples_in_rows_joint.csv": (18, 47, "hsa-miR-141", "1", 11.34),
    "qpcr_ct.csv": (100, 12, "hsa-let-7a", "control2", 31.78),
    "nanostring_ncounter.csv": (64, 4, "mmu-miR-106b", "Tumor 1", 310),
    "decimal_comma.csv": (19, 23, "NMUR1", "TCGA-A1-A0SD-01", 0.637319989),
    "excel_mangled_symbols.txt": (101, 50, "2-Mar", "786-0", 14.18),
    "gene_counts.xlsx": (40, 16, "WASH7P", "ieILC1_D2", 166),
}
TARGETS = {
    "targetscan_Predicted_Targets_Info.txt": (10, "miR-15-5p/16-5p/195-5p/424-5p/497-5p", "A4GNT", 0.45),
    "targetscan8_one_family.txt": (80, "hsa-miR-199a-5p", "ZNF776", -4.68),
    "targetscan_script_context_scores.txt": (25, "hsa-miR-607", "CDC2L6", -0.0174),
    "mirdb_prediction_result.txt": (120, "hsa-miR-548d-3p", "NM_003106", 52.6254),
    "mirdb_web_table.csv": (60, "mmu-miR-182-5p", "Cacnb4", 100),
    "microrna_org_via_R.csv": (60, "dme-miR-1", "CG18769", -0.7045),
    "miranda_six_columns.txt.gz": (77, "ebv-mir-BART1-3p", "EBNA-1", 161),
    "MicroT_hsa-miR-204-5p.csv": (60, "hsa-miR-204-5p", "ENSG00000166974", 0.999962046),
    "mirwalk3.csv": (51, "hsa-miR-138-5p", "DNAJB6", 1),
    "mirtarbase_strong_evidence.csv": (50, "hsa-miR-148a-3p", "DNMT1", float("nan")),
    "mirtarbase.xlsx": (4, "hsa-miR-20a-5p", "HIF1A", float("nan")),
    "tarbase_v9.tsv": (1, "hsa-miR-103a-3p", "C1orf112", float("nan")),
    "talasso/putative.txt": (79, "mir-1", "ENSG00000001629", 1),
    "two_columns.csv": (100, "hsa-let-7b-5p", "H19", float("nan")),
    "layout_only_pathways.gmt": (609, "KEGG_N_GLYCAN_BIOSYNTHESIS", "ALG13", float("nan")),
}


def measured(*names):
    return pd.DataFrame([[row + 1.5, 2.5, 3.25] for row in range(len(names))], list(names), ["a", "b", "c"])


@pytest.mark.parametrize("name", EXPRESSION)
def test_expression(name):
    rows, columns, feature, sample, value = EXPRESSION[name]
    table = read_expression(FORMATS / "expression" / name)
    assert table.shape == (rows, columns) and table.loc[feature, sample] == pytest.approx(value)


def test_an_empty_series_matrix_points_to_its_supplement():
    with pytest.raises(InputError, match=r"is empty.*12 samples.*!Series_supplementary_file.*counts.csv.gz"):
        read_expression(FORMATS / "expression" / "GSE99709_series_matrix.txt")


@pytest.mark.parametrize("name", TARGETS)
def test_targets(name):
    pairs, mirna, gene, score = TARGETS[name]
    table = read_predictions(FORMATS / "targets" / name).set_index(["mirna", "gene"])
    assert len(table) == pairs and table.index.is_unique
    assert table.loc[(mirna, gene), "score"] == pytest.approx(score, nan_ok=True)


def test_families_and_old_names_meet():
    study = read_study(
        measured("ENSG00000118017", "ENSG00000121410"),
        measured("hsa-miR-15a", "hsa-miR-6838-5p", "hsa-miR-15a*", "MIMAT0000078"),
        FORMATS / "targets" / "targetscan_Predicted_Targets_Info.txt",
        aliases=FORMATS / "names" / "aliases.txt",
        families=FORMATS / "names" / "miR_Family_Info.txt",
    )
    assert study.pairs.names().to_numpy().tolist() == [
        ["hsa-miR-15a", "ENSG00000118017"],
        ["hsa-miR-6838-5p", "ENSG00000118017"],
        ["MIMAT0000078", "ENSG00000121410"],
    ]


def test_transcripts_become_genes_through_a_map():
    source, gene_map = FORMATS / "targets" / "mirdb_prediction_result.txt", FORMATS / "names" / "refseq_to_symbol.txt"
    genes, mirnas = pd.read_table(gene_map)["Symbol"].unique(), read_predictions(source)["mirna"].unique()
    assert len(read_study(measured(*genes) / 9, measured(*mirnas), source, gene_map=gene_map).pairs) == 56
