import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirzoo.errors import InputError
from mirzoo.io.names.genes import match_genes
from mirzoo.io.names.mirnas import match_mirnas
from mirzoo.io.names.references import References
from mirzoo.io.names.samples import match_samples, match_without_additions

quickly = settings(max_examples=60, deadline=None, derandomize=True)
mirna_names = st.builds(
    "{}-{}{}{}{}".format,
    st.just("hsa"),
    st.sampled_from(["miR-1", "miR-11", "miR-101", "let-7"]),
    st.sampled_from(["", "a", "ab"]),
    st.sampled_from(["", "-1", "-2"]),
    st.sampled_from(["", "-5p", "-3p", "*"]),
)
SPELLINGS = {
    "upper case": str.upper,
    "no prefix": lambda name: name.removeprefix("hsa-"),
    "R": lambda name: name.replace("-", ".").replace("*", "."),
    "underscores": lambda name: name.replace("-", "_"),
    "en dashes": lambda name: name.replace("-", "–"),
    "Affymetrix": lambda name: name.replace("*", "-star") + "_st",
    "TaqMan": lambda name: name.replace("*", "#") + "-002438",
    "NanoString": lambda name: f"{name}|0.007",
    "FASTA": lambda name: f"{name} MIMAT0000001 Homo sapiens {name[4:]}",
    "LC Sciences": lambda name: f"{name}_L-1R+1_1ss22AT",
    "microT": lambda name: f"{name}(18)",
    "MSigDB": lambda name: name[4:].upper().replace("-", "", 1).replace("-", "_"),
}


@pytest.fixture
def aliases(tmp_path):
    (tmp_path / "aliases.txt").write_text(
        "MI0000077\thsa-mir-21;\nMIMAT0000076\thsa-miR-21;hsa-miR-21-5p;\nMIMAT0004494\thsa-miR-21*;hsa-miR-21-3p;\n"
        "MIMAT0000685\thsa-miR-34b;hsa-miR-34b*;hsa-miR-34b-5p;\nMIMAT0004676\thsa-miR-34b;hsa-miR-34b-3p;\n"
    )
    return References(aliases=tmp_path / "aliases.txt")


@quickly
@given(st.lists(mirna_names, min_size=1, max_size=8, unique=True), st.sampled_from(sorted(SPELLINGS)))
def test_a_mirna_is_found_in_any_spelling_and_is_never_another(names, style):
    written = {SPELLINGS[style](name): name for name in names}
    assert match_mirnas(written, names).spelling == written
    assert match_mirnas(names, written).spelling == {name: spelled for spelled, name in written.items()}
    assert not match_mirnas(list(written)[:1], [*names[1:], "hsa-miR-9-5p"]).spelling


@quickly
@given(
    st.lists(st.text(max_size=12), max_size=6), st.lists(st.text("TCGAmirletX-./_*|;(+ 0135p", max_size=14), max_size=6)
)
def test_any_text_can_be_a_name(odd, plausible):
    known = list(dict.fromkeys(odd + plausible))
    names = [*known, *(name.swapcase() for name in known)]
    for spelling in (match_genes(names, known).spelling, match_mirnas(names, known).spelling):
        assert all(spelling[name] == name for name in known)
    samples = match_samples(dict.fromkeys(names), known)
    assert len(set(samples.values())) == len(samples) and all(samples[name] == name for name in known if name)


@pytest.mark.parametrize(
    ("measured", "members"),
    [
        ("hsa-miR-21-5p_R+1", ["hsa-miR-21-5p"]),
        ("hsa-mir-21|hsa-miR-21-3p", ["hsa-miR-21-3p"]),
        ("hsa-miR-199a/b-3p", ["hsa-miR-199a-3p", "hsa-miR-199b-3p"]),
    ],
)
def test_a_compound_name_stands_for_its_members_alone(measured, members):
    others = ["hsa-miR-1", "hsa-miR-21", "hsa-miR-199a"]
    assert list(match_mirnas(members + others, [measured]).spelling) == members


def test_arms_and_species_are_never_guessed():
    assert not match_mirnas(["hsa-miR-21", "hsa-miR-21*", "hsa-miR-21-3p", "mmu-miR-21-5p"], ["hsa-miR-21-5p"]).spelling
    with pytest.raises(InputError, match="--species"):
        match_mirnas(["hsa-miR-21-5p", "mmu-miR-21-5p"], ["miR-21-5p"])
    assert list(match_mirnas(["hsa-miR-21-5p", "mmu-miR-21-5p"], ["miR-21-5p"], References("mouse")).spelling) == [
        "mmu-miR-21-5p"
    ]


def test_aliases_settle_arms_and_report_names_with_two_meanings(aliases):
    known = ["hsa-miR-21-5p", "hsa-miR-21-3p", "hsa-miR-34b-3p"]
    matches = match_mirnas(["hsa-miR-21*", "miR-21", "MIMAT0004676", "hsa-miR-34b"], known, aliases)
    assert matches.spelling == {"hsa-miR-21*": known[1], "miR-21": known[0], "MIMAT0004676": known[2]}
    assert matches.ambiguous == ["hsa-miR-34b"]


@pytest.mark.parametrize(
    ("merged", "members"),
    [
        ("hsa-let-7a-5p/7c-5p", ["hsa-let-7a-5p", "hsa-let-7c-5p"]),
        ("hsa.miR.103a.3p.107", ["hsa-miR-103a-3p", "hsa-miR-107"]),
        ("hsa-miR-106a-5p+hsa-miR-17-5p", ["hsa-miR-106a-5p", "hsa-miR-17-5p"]),
        ("let-7-5p/98-5p", ["hsa-miR-98-5p"]),
        ("TGCTGCT_MIR15A_MIR16", ["hsa-miR-15a", "hsa-miR-16"]),
    ],
)
def test_a_merged_measurement_is_one_feature(merged, members):
    assert match_mirnas(members, [merged, "hsa-miR-1"]).spelling == dict.fromkeys(members, merged)


def test_a_precursor_stands_in_for_both_arms_whatever_their_old_names(aliases):
    known, arms = ["hsa-mir-21", "hsa-let-7a-3", "hsa-let-7a-2"], ["hsa-miR-21-5p", "hsa-miR-21-3p"]
    found = match_mirnas([*arms, "hsa-let-7a-5p", "hsa-let-7a-2-3p"], known).spelling
    assert list(found.values()) == ["hsa-mir-21", "hsa-mir-21", "hsa-let-7a-3", "hsa-let-7a-3"]
    assert list(match_mirnas([*arms, "MIMAT0004494"], known, aliases).spelling) == [*arms, "MIMAT0004494"]


def test_names_that_mirbase_22_changed_match_either_way_without_any_file():
    assert match_mirnas(
        ["hsa-miR-375", "mmu-miR-137"], ["hsa-miR-375-3p", "hsa-miR-375-5p", "mmu-miR-137-3p"]
    ).spelling == {"hsa-miR-375": "hsa-miR-375-3p"}
    assert list(match_mirnas(["hsa-miR-217-3p", "hsa-miR-217-5p"], ["hsa-miR-217"]).spelling) == ["hsa-miR-217-5p"]


@pytest.mark.parametrize(
    ("name", "known", "found"),
    [
        ("ENSG00000141510.7", ["ENSG00000141510.18", "ENSG00000141510.18_PAR_Y"], True),
        ("NM_000546", ["NM_000546.6"], True),
        ("AC004381.6", ["AC004381.1"], False),
        ("TP53", ["TP53|7157"], True),
        ("7157.0", ["TP53|7157"], True),
        ("?|1", ["?|2"], False),
        ("SLC35E2|9906", ["SLC35E2|9906.0", "SLC35E2|728661"], True),
        ("ENSG00000141510(TP53)", ["TP53"], True),
        ("TP53", ["ENSG00000141510_TP53"], True),
        ("AT1G01010.2", ["AT1G01010"], True),
        ("FUN_000100-T1::scaf1:0-1000(+)", ["FUN_000100"], True),
        ("A::scaf1:0-1000(+)", ["B::scaf2:0-1000(+)"], False),
        ("NKX2.1", ["NKX2"], False),
        ("Ensembl:ENSG00000141510", ["ENSG00000141510"], True),
        ("HLA-A", ["HLA.A"], True),
        ("2310009B15Rik", ["X2310009B15Rik"], True),
        ("SEPTIN4", ["4-Sep"], True),
        ("MARCHF5", ["2021-03-05"], True),
        ("MARCH1", ["1-Mar"], False),
        ("DL", ["dl", "Dl"], False),
    ],
)
def test_genes(name, known, found):
    assert match_genes([name], known).spelling == ({name: known[0]} if found else {})


def test_a_gene_map_joins_by_the_columns_that_match_and_trusts_no_alias_of_a_real_gene():
    table = pd.DataFrame(
        {"symbol": ["CCN1", "MYC", "MRTL"], "entrez": [3491, 4609, 1], "prev_symbol": ["CYR61|IGFBP10", "MRTL", ""]}
    )
    references = References(gene_map=table)
    assert match_genes(["4609", "1"], ["CCN1", "MYC"], None, references).spelling == {"4609": "MYC"}
    assert match_genes(["CYR61", "MRTL"], ["CCN1", "MYC"], None, references).spelling == {"CYR61": "CCN1"}


@pytest.mark.parametrize(
    ("names", "known", "partners"),
    [
        (["/data/T1.sorted.bam", "/x/T2/accepted_hits.bam"], ["T2_S4_L001_R1_001.mature", "T1_miRNA"], [1, 0]),
        (["T1Aligned.sortedByCoord.out.bam", "59"], ["t1", "059"], [0, 1]),
        (["tumour_1", "A_S2"], ["normal_1", "A_S3"], [None, None]),
        (["T1_S1_L001", "T1_S1_L002"], ["T1"], [None, None]),
        (["TCGA-AA-0001-01A-11R-A18B-13", "TCGA-AA-0002-11A"], ["TCGA.AA.0001.01A.21R", "TCGA-AA-0002-01A"], [0, None]),
        (
            ["TCGA-AA-0001-01B-11R-A900", "TCGA-AA-0001-01A-11R-A100", "TCGA-AA-0001-01A-11R-A200"],
            ["TCGA-AA-0001-01"],
            [None, None, 0],
        ),
        (["TCGA-AA-0001-11A", "TCGA-AA-0001-01A"], ["TCGA-AA-0001"], [None, 0]),
    ],
    ids=["paths", "STAR and zeros", "other samples", "lanes", "tumour and normal", "aliquots", "patients"],
)
def test_samples(names, known, partners):
    expected = {name: known[at] for name, at in zip(names, partners, strict=True) if at is not None}
    assert match_samples(names, known) == expected
    assert match_samples(known, names) == {partner: name for name, partner in expected.items()}


@pytest.mark.parametrize(
    ("pattern", "other", "matches"),
    [
        ("S{}.rma-dabg.chp", "S{}", True),
        ("[S{}.txt](normalized)", "S{}.bam", True),
        ("run7_S{}_quant", "s{}", True),
        ("P{}_tumour", "P{}_normal", False),
        ("tumour_{}", "{}", False),
    ],
)
def test_what_all_of_one_tables_samples_start_or_end_with_can_be_dropped(pattern, other, matches):
    pairs = {pattern.format(number): other.format(number) for number in (1, 2, 10)}
    assert match_without_additions(pairs, pairs.values()) == (pairs if matches else {})
    assert len(match_without_additions(pairs.values(), pairs)) == 3 * matches
