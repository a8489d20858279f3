"""Expression as programs write it: in their own layouts, in workbooks, and one file a sample."""

import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from mirzoo.errors import InputError
from mirzoo.io.tables import limits, text
from mirzoo.readers.expression.loading import read_expression
from mirzoo.readers.study import read_study

TWO = pd.DataFrame([[10.0, 20], [30, 40]], ["A", "B"], ["s1", "s2"], float)
# Cells are set apart by spaces here, and by tabs in the file; ~ is a space.
SEVERAL_SAMPLES = {
    "featureCounts": "#~Program:featureCounts\nGeneid Chr Start End Strand Length s1 s2\nA 1;1 5;9 7;12 +;+ 6 10 20\n"
    "B 2 5 9 - 4 30 40",
    "GCT 1.2": "#1.2\n2 2\nName Description s1 s2\nA na 10 20\nB na 30 40",
    "GCT 1.3": "#1.3\n2 2 1 2\nid score s1 s2\nage na 61 47\nsex na f m\nA 0.5 10 20\nB 0.7 30 40",
    "a title like GCT's": "#1.3\ngene s1 s2\nA 10 20\nB 30 40",
    "GEO": '!Series_title "A,~b"\n\n!Sample_title "x" "y"\n!series_matrix_table_begin\n"ID_REF" "s1" "s2"\n'
    '"A" 10 20\n"B" 30 40\n!series_matrix_table_end',
    "GEO data set": "^DATASET~=~GDS1\n!dataset_title~=~x\n#ID_REF~=~Probe\n#s1~=~Value\n!dataset_table_begin\n"
    "ID_REF IDENTIFIER s1 s2\nA X 10 20\nB Y 30 40\n!dataset_table_end",
    "Firehose": "Hybridization~REF s1 s1 s1 s2 s2 s2\nmiRNA_ID read_count reads_per_million_miRNA_mapped cross-mapped "
    "read_count reads_per_million_miRNA_mapped cross-mapped\nA 10 0.5 N 20 0.6 N\nB 30 0.7 Y 40 0.8 N",
    "cBioPortal": "Hugo_Symbol Entrez_Gene_Id s1 s2\nA 1001 10 20\nB 1002 30 40",
    "miRDeep2": "#miRNA read_count precursor total s1 s2 s1(norm) s2(norm)\n"
    "A 30 a 30 10 20 .1 .2\nB 70 b 70 30 40 .3 .4",
    "miRge 2": "miRNA s1 s2\nmiRNAtotal 40 60\nA 10 20\nB 30 40",
    "nSolver": "Probe~Name Class~Name Avg~Count s1 s2\nA|0 Endogenous1 15 10 20\nB|0.014 Endogenous1 35 30 40\n"
    "LIG_POS_A Ligation 9 9 9\nNEG_A Negative 1 1 1",
    "Illumina": "ID_REF s1 Detection~Pval s2 Detection~Pval\nA 10 0.01 20 0\nB 30 0.5 40 0",
    "HTSeq, several": "  s1 s2\nA a 10 20\nB b 30 40\n__no_feature  9 9",
    "biomaRt": "id chromosome_name entrezgene_id AveExpr s1 s2\nA 1 7105 1.5 10 20\nB 2 64102 2.5 30 40",
    "saved twice by R": " X gene s1 s2\n1 4 A 10 20\n2 9 B 30 40",
    "with a group's mean": "gene s1 s2 tumour_mean\nA 10 20 15\nB 30 40 35",
    "with test results": "gene baseMean s1 s2\nA 15 10 20\nB 35 30 40",
    "groups above the samples": "group tumour tumour\ngene s1 s2\nA 10 20\nB 30 40",
    "groups below the samples": "gene s1 s2\ngroup tumour normal\nA 10 20\nB 30 40",
    "numbered rows": "ID Gene s1 s2\n1 A 10 20\n2 B 30 40",
    "qPCR export": "Well Sample~Name Target~Name CT\n1 s1 A 9\n2 s1 A 11\n3 s1 B 30\n4 s2 A 20\n5 s2 B 40",
    "mirtop": "UID Read miRNA Variant iso_5p iso_snp s1 s2\nu1 AC A NA 0 0 4 20\nu2 AG A iso_3p:-1 -1 1 6 0\n"
    "u3 AT B NA 0 0 30 40",
    "ShortStack": "Coords Name MIRNA s1 s2\nc:1-9 A Y 10 20\nc:11-19 B Y 30 40\nc:21-29 C N 50 60\nTotal   90 120",
    "NanoString's collector": "File~name   r1 r2\nSample~ID   s1 s2\nGeneRLF   P P\n\nFOV~Count   600 600\n"
    "Code~Class Name Accession  \nPositive POS_A(128) x 9 9\nEndogenous A y 10 20\nEndogenous B z 30 40",
    "tidy": "gene sample log_level\nA s1 10\nA s2 20\nB s1 30\nB s2 40",
}
ONE_SAMPLE = {
    "HTSeq": "A 10\nB 30\n__no_feature 900",
    "STAR": "N_unmapped 9 9 9\nN_noFeature 9 9 9\nA 10 1 9\nB 30 2 28",
    "GDC STAR": "#~gene-model:~GENCODE~v36\ngene_id gene_name unstranded stranded_first stranded_second tpm_unstranded "
    "fpkm_uq_unstranded\nN_unmapped  9 9 9  \nA a 10 5 5 0.1 0.2\nB b 30 15 15 0.3 0.4",
    "GDC miRNA": "miRNA_ID read_count reads_per_million_miRNA_mapped cross-mapped\nA 10 2.5 N\nB 30 7.5 Y",
    "salmon": "Name Length EffectiveLength TPM NumReads\nA 900 750.25 2.5 10.000\nB 800 650.25 7.5 30.000",
    "kallisto": "target_id length eff_length est_counts tpm\nA 900 750.25 10 2.5\nB 800 650.25 30 7.5",
    "RSEM": "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\nA a,b 9.00 7.00 10.00 2.5 2\n"
    "B c 8.00 6.00 30.00 7.5 6",
    "StringTie": "Gene~ID Gene~Name Reference Strand Start End Coverage FPKM TPM\n"
    "A a 1 + 5 9 0.5 2 10\nB b 1 - 5 9 0.7 6 30",
    "Cufflinks": "tracking_id class_code coverage FPKM FPKM_conf_lo FPKM_conf_hi\nA - - 10 9 11\nB - - 30 29 31",
    "TCGA RSEM": "gene_id raw_count scaled_estimate transcript_id\nA 10.00 1e-7 a\nB 30.00 3e-7 b",
    "sRNAbench": "name unique~reads read~count read~count~(mult.~map.~adj.) RPM~(lib) RPM~(total) coordinateString\n"
    "A 3 10 9.5 2.5 1.5 x,1,22,+\nB 4 30 29.5 7.5 6.5 x,1,22,+",
    "RCC": "<Header>\nFileVersion,1.7\n</Header>\n\n<Code_Summary>\nCodeClass,Name,Accession,Count\nEndogenous,A,x,10\n"
    "Endogenous,B,y,30\nPositive,POS_A(128),z,900\n</Code_Summary>\n\n<Messages>\n</Messages>",
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content.replace(" ", "\t").replace("~", " ") + "\n")
    return path


def same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_index_type=False, check_column_type=False)


@pytest.mark.parametrize("name", SEVERAL_SAMPLES)
def test_tables_of_programs(tmp_path, name):
    same(read_expression(save(tmp_path / "table.txt", SEVERAL_SAMPLES[name])), TWO)


@pytest.mark.parametrize("name", ONE_SAMPLE)
def test_a_folder_with_one_file_a_sample(tmp_path, name):
    for sample in ("s1", "s2"):
        save(tmp_path / f"{sample}.gene.counts.txt", ONE_SAMPLE[name])
    save(tmp_path / "MANIFEST.txt", "id md5\n1 2")
    same(read_expression(tmp_path), TWO.assign(s2=TWO["s1"]))


def test_of_several_measures_for_each_sample_the_counts_are_read(tmp_path):
    table = read_expression(save(tmp_path / "t", "id s1_fpkm s2_fpkm s1_count s2_count\nA .1 .2 10 20\nB .3 .4 30 40"))
    same(table, TWO.add_suffix("_count"))


def test_tcgabiolinks_columns_are_paired_by_their_barcodes():
    barcodes = [f"TCGA-ZZ-000{patient}-01A-11R-Z001" for patient in range(3)]
    measures = {"read_count": 63, "reads_per_million_miRNA_mapped": 0.5, "cross-mapped": "N"}
    mirna = pd.DataFrame(
        {f"{measure}_{barcode}-13": [value] for barcode in barcodes for measure, value in measures.items()},
        pd.Index(["hsa-mir-21"], name="miRNA_ID"),
    ).assign(**{f"read_count_{barcodes[0]}-13": 127})
    study = read_study(pd.DataFrame([[1.5, 2.5, 3.5]], ["PTEN"], [f"{one}-07" for one in barcodes[::-1]]), mirna)
    assert study.mirna.to_numpy().tolist() == [[6, 6, 7]]


def test_a_pattern_may_lie_in_a_folder_with_brackets(tmp_path):
    for sample in ("s1", "s2"):
        save(tmp_path / "run [2]" / f"{sample}.txt", ONE_SAMPLE["HTSeq"])
    assert list(read_expression(tmp_path / "run [2]" / "*.txt").columns) == ["s1", "s2"]


def test_umis_are_read_rather_than_reads(tmp_path):
    table = read_expression(
        save(tmp_path / "t", "miRNA s1-UMIs s2-UMIs s1-READs s2-READs\nA 10 20 91 92\nB 30 40 93 94")
    )
    same(table, TWO.add_suffix("-UMIs"))


def test_a_first_gene_is_not_taken_for_the_header(tmp_path):
    with pytest.raises(InputError, match="no header"):
        read_expression(save(tmp_path / "t", "ENSG1 A 10 20\nENSG2 B 30 40\nENSG3 C 50 60"))


def test_the_row_numbers_of_a_filtered_table_are_not_entrez_ids(tmp_path):
    table = read_expression(save(tmp_path / "t", " ENTREZID s1 s2\n3 7105 10 20\n7 64102 30 40"))
    same(table, TWO.set_axis(["7105", "64102"]))


def test_files_of_one_name_are_called_after_their_folders(tmp_path):
    for sample in ("s1", "s2"):
        save(tmp_path / sample / "quant.sf", ONE_SAMPLE["salmon"])
        save(tmp_path / sample / "aux_info" / "ambig_info.tsv", "UniqueCount AmbigCount\n1 2")
    for source in (tmp_path, tmp_path / "*" / "quant.sf", sorted(tmp_path.glob("*/quant.sf"))):
        assert list(read_expression(source).columns) == ["s1", "s2"]


def test_a_file_of_another_kind_is_not_taken_for_a_sample(tmp_path):
    save(tmp_path / "a.txt", "A 10\nB 30")
    save(tmp_path / "lengths.txt", "chr1 5000\nchr2 4000")
    with pytest.raises(InputError, match=r"lengths.txt has other rows"):
        read_expression(tmp_path)


def test_a_download_from_the_gdc_is_a_study(tmp_path):
    sheet = ["File~ID File~Name Data~Type Sample~ID Sample~Type"]
    for number, barcode in enumerate(["TCGA-AA-0001-01A", "TCGA-AA-0001-11A", "TCGA-AA-0002-01A"]):
        genes, mirnas = f"{9 - number}.rna_seq.star_gene_counts.tsv", f"{number}.mirbase21.isoforms.quantification.txt"
        save(
            tmp_path / "data" / f"g{number}" / genes,
            f"gene_id gene_name unstranded\nENSG00000171862.11 PTEN {2**number - 1}",
        )
        save(
            tmp_path / "data" / f"m{number}" / mirnas,
            "miRNA_ID read_count miRNA_region\nhsa-mir-21 500 precursor\nhsa-mir-21 60 mature,MIMAT0000076\n"
            f"hsa-mir-21 {3 + 64 * number} mature,MIMAT0000076" + "\nhsa-mir-21 7 star,MIMAT0004494" * (number == 1),
        )
        sheet += [f"{name} {name} {name[-3:]} {barcode} type{barcode[13]}" for name in (genes, mirnas)]
    study = read_study(
        tmp_path / "data",
        tmp_path / "data",
        pd.DataFrame({"mirna": ["hsa-miR-21-5p"], "gene": ["PTEN"]}),
        save(tmp_path / "gdc_sample_sheet.2024.tsv", "\n".join(sheet)),
        aliases=save(tmp_path / "aliases.txt", "MIMAT0000076 hsa-miR-21;hsa-miR-21-5p;"),
    )
    assert study.pairs.names().to_numpy().tolist() == [["MIMAT0000076", "ENSG00000171862.11"]]
    assert study.mrna.iloc[0].tolist() == [0, 1, 2] and study.samples["Sample Type"].tolist() == [
        "type0",
        "type1",
        "type0",
    ]
    np.testing.assert_allclose(2**study.mirna - 1, [[63, 127, 191], [0, 7, 0]])


def test_geo_series_are_paired_by_title_and_describe_their_samples(tmp_path):
    def series(first, assay, row, order):
        accessions = " ".join(f"GSM{first + number}" for number in order)
        return (
            f"!Series_title x\n!Sample_title {' '.join(f'P{number}_{assay}' for number in order)}\n"
            f"!Sample_geo_accession {accessions}\n"
            f"!Sample_characteristics_ch1 {' '.join(f'age:~{40 + number}' for number in order)}\n"
            f"ID_REF {accessions}\n{row} {' '.join(f'{number}.5' for number in order)}"
        )

    genes = save(tmp_path / "genes.txt", series(10, "mRNA", "PTEN", [0, 1, 2]))
    study = read_study(genes, save(tmp_path / "mirnas.txt", series(20, "miRNA", "miR-21", [2, 0, 1])))
    assert study.mirna.iloc[0].to_dict() == {"GSM10": 0.5, "GSM11": 1.5, "GSM12": 2.5}
    assert study.samples["age"].tolist() == [40, 41, 42]
    assert read_expression(genes).attrs["samples"]["age"]["GSM11"] == "41"
    counted = study.mrna.set_axis(["P0", "P1", "P2"], axis=1)
    assert read_study(counted, samples=genes).samples["age"].tolist() == [40, 41, 42]


def test_workbooks_parquet_zip_and_anndata(tmp_path):
    anndata = pytest.importorskip("anndata")
    TWO.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    TWO.to_parquet(tmp_path / "t.parquet")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", TWO.to_csv())
    data = anndata.AnnData(TWO.T, obs=pd.DataFrame({"age": [61, 47]}, TWO.columns))
    data.write_h5ad(tmp_path / "t.h5ad")
    for source in [data, *(tmp_path / f"t.{kind}" for kind in ("xlsx", "parquet", "zip", "h5ad"))]:
        same(read_expression(source), TWO)
    assert read_expression(data).attrs["samples"] == {"age": {"s1": 61, "s2": 47}}


def test_a_workbook_with_two_tables_needs_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["Made in May"]}).to_excel(book, sheet_name="About", index=False)
        TWO.to_excel(book, sheet_name="Genes")
        TWO.set_axis([datetime(2020, 9, 2), "B"]).to_excel(book, sheet_name="Dates")
    with pytest.raises(InputError, match=r"t.xlsx#Genes"):
        read_expression(tmp_path / "t.xlsx")
    same(read_expression(tmp_path / "t.xlsx#genes"), TWO)
    assert "into dates: '2020-09-02'" in read_expression(tmp_path / "t.xlsx#Dates").attrs["notes"][0]


@pytest.mark.parametrize(
    "content", [b"PK\x03\x04 cut", b"PAR1 cut", b"\xd0\xcf\x11\xe0 cut", b"\x89HDF cut"], ids=range(4)
)
def test_a_damaged_file_is_bad_input(tmp_path, content):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match="again"):
        read_expression(tmp_path / "t")


@pytest.mark.parametrize(
    ("across", "down", "turned"),
    [
        (["ZNF10", "SLC2A1", "KRT8", "MYB"], ["a", "b"], True),
        (["MYB", "KIT"], ["TCGA-AA-0001-01", "TCGA-AA-0002-01"], True),
        (["miR-124", "miR-1", "miR-7", "miR-9"], ["ZNF10", "SLC2A1", "KRT8", "MYB"], False),
    ],
    ids=["symbols", "barcodes", "transfections"],
)
def test_the_labels_show_where_the_samples_are(across, down, turned):
    table = read_expression(pd.DataFrame(1.5, pd.Index(down, name="sample"), across))
    assert list(table.columns) == (down if turned else across)


def test_a_table_read_in_parts_is_the_same_and_keeps_its_line_numbers(tmp_path, monkeypatch):
    for name, size in {"FIRST_PART": 100, "LATER_PART": 100, "_FEWEST_LINES": 5}.items():
        monkeypatch.setattr(text, name, size)
    table = pd.DataFrame(np.arange(300).reshape(60, 5) / 4, [f"g{row}" for row in range(60)], list("abcde"))
    table.to_csv(tmp_path / "t.csv")
    same(read_expression(tmp_path / "t.csv"), table)
    table.replace(70.75, "x").to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match="line 58, column 'd'"):
        read_expression(tmp_path / "t.csv")


def test_a_table_is_refused_as_soon_as_its_rows_outgrow_the_memory(tmp_path, monkeypatch):
    for name in ("FIRST_PART", "LATER_PART"):
        monkeypatch.setattr(text, name, 10_000)
    monkeypatch.setattr(limits, "free_memory", lambda: 2e6)
    with pytest.raises(InputError, match=r"at least \d,\d+ rows.*GB of memory"):
        read_expression(save(tmp_path / "t.txt", "gene a b\n" + "G 1.5 2.5\n" * 20_000 + "never read at all"))


def test_a_table_that_is_too_large_is_refused_from_its_first_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "FIRST_PART", 100_000)
    path = save(tmp_path / "t.txt", "gene a b\n" + "G 1.5 2.5\n" * 100_000 + "never read at all")
    monkeypatch.setattr(limits, "free_memory", lambda: 2e6)
    with pytest.raises(InputError, match="GB of memory"):
        read_expression(path)
    monkeypatch.setattr(limits, "MAX_VALUES", 150_000)
    with pytest.raises(InputError, match="the limit is 150,000 values"):
        read_expression(path)
