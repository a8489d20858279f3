import numpy as np
import pandas as pd
import pytest

from mirzoo.data.study import Study
from mirzoo.errors import InputError
from mirzoo.readers.study import read_study

rng = np.random.default_rng(0)
IDS, SYMBOLS = [f"ENSG0000090000{row}" for row in range(3)], ["KRAS", "Myc", "PTEN"]
MRNA = pd.DataFrame(rng.normal(8, 1, (3, 5)), pd.Index(IDS, name="id"), list("abcde"))
MIRNA = pd.DataFrame(rng.normal(8, 1, (1, 5)), ["hsa-miR-21-5p"], list("abcde"))
PAIRS = pd.DataFrame({"mirna": "hsa-miR-21-5p", "Gene ID": [f"{name}.4" for name in IDS], "Gene Symbol": SYMBOLS})


@pytest.mark.parametrize(
    "arguments",
    [
        {"mrna": MRNA.assign(name="a long description", gene_name=SYMBOLS)[::-1]},
        {"mrna": MRNA.set_axis([f"{name}_{symbol}" for name, symbol in zip(IDS, SYMBOLS, strict=True)])},
        {"predictions": PAIRS[::-1]},
        {"gene_map": pd.DataFrame({"alias_symbol": ["X1", "X2", "X3"], "symbol": SYMBOLS, "ensembl": IDS})[::-1]},
        {"mrna": MRNA.assign(symbol=["KRAS", "NA", ""]), "predictions": PAIRS.replace("KRAS", "KRAS2")},
    ],
    ids=["annotation", "in the name", "predictions", "gene map", "the genes' own table first"],
)
def test_any_input_can_give_the_symbols(arguments):
    study = read_study(**{"mrna": MRNA, "mirna": MIRNA} | arguments)
    assert study.symbols.to_dict() == dict(zip(study.mrna.index, SYMBOLS, strict=True))
    assert study.subset(genes=study.mrna.index[:1], samples=list("abc")).symbols.equals(study.symbols)


def test_a_table_of_fold_changes_gives_its_symbols():
    ids = [f"ENSG{row:011}" for row in range(900000, 900120)]
    table = pd.DataFrame({"id": ids, "symbol": [f"G{row}" for row in range(120)], "logFC": np.linspace(-1, 1, 120)})
    pairs = PAIRS.drop(columns="Gene Symbol")
    study = read_study(table.assign(PValue=np.linspace(0, 1, 120)), predictions=pairs, perturbed="hsa-miR-21-5p:up")
    assert study.symbols[ids[7]] == "G7"


def test_genes_that_are_named_by_symbols_or_have_none_get_none():
    assert read_study(MRNA.set_axis(SYMBOLS).assign(ensembl_id=IDS), MIRNA, PAIRS).symbols is None
    assert read_study(MRNA, MIRNA, PAIRS.drop(columns="Gene Symbol")).symbols is None


def test_a_gene_has_one_symbol():
    with pytest.raises(InputError, match="repeated gene names"):
        Study(MRNA, MIRNA, symbols=pd.Series(SYMBOLS, IDS[:1] * 3))
