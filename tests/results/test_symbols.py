"""Genes that are named by ids show their symbols everywhere."""

from functools import cache

import networkx as nx
import pandas as pd
import pytest

import mirzoo as mz
from mirzoo.reporting import explorer, opening
from mirzoo.reporting.summary import Results

QUICK = {"engine": "mode", "progress": False}


@cache
def study():
    """The strongest pair's gene shares its symbol, and the last genes have none."""
    plain, truth = mz.simulate_study("clean", genes=150, mirnas=4)
    symbols = {gene: f"SYM{number}" for number, gene in enumerate(plain.mrna.index[:-20])}
    twins = truth.sort_values("effect")["gene"].unique()[:2]
    return plain.replace(symbols=symbols | dict.fromkeys(twins, "TWIN"))


@cache
def fit():
    return mz.analyze(study(), shuffles=3, cores=1, **QUICK)


def assert_has_symbols(table, symbols):
    assert list(table).index("symbol") == list(table).index("gene") + 1
    assert table["symbol"].fillna("").tolist() == [symbols.get(gene, "") for gene in table["gene"]]


def test_every_table_of_genes_has_the_symbols_after_saving(tmp_path):
    mz.save(fit(), tmp_path / "fit.nc")
    saved, plain_fit = mz.load(tmp_path / "fit.nc"), mz.fit(mz.models.robust(study()), **QUICK)
    workbook = pd.read_excel(mz.export(saved, tmp_path / "pairs.xlsx"))
    ranks = mz.compare({"first": saved, "second": plain_fit}).ranks
    for table in (mz.edges(saved), mz.groups(saved), mz.edges(plain_fit), workbook, ranks):
        assert_has_symbols(table, study().symbols)
    assert mz.edges(saved)["symbol"].isna().any()
    best = mz.mirnas(saved).iloc[0]
    assert best["best_symbols"].split(", ") == [study().symbols.get(g, g) for g in best["best_targets"].split(", ")]


def test_refits_have_them():
    refits = mz.sensitivity(mz.models.robust, study(), {"eta": [-2]}, cores=1, **QUICK)
    calls = mz.surviving_calls(refits)
    assert len(calls)
    assert_has_symbols(calls, study().symbols)


def test_a_methods_genes_have_them():
    curves, truth = mz.simulate_parker(15, 15, 5)
    curves = curves.replace(symbols={gene: gene.lower() + "x" for gene in curves.mrna.index})
    result = mz.methods.lda(curves, labels=truth["label"].dropna())
    assert_has_symbols(mz.genes(result), curves.symbols)


def test_without_symbols_no_table_changes():
    plain = mz.fit(mz.models.robust(study().replace(symbols=None)), **QUICK)
    assert "symbol" not in mz.edges(plain) and "best_symbols" not in mz.mirnas(plain)


def test_the_summary_the_report_and_the_network_show_them(tmp_path):
    assert "TWIN" in mz.summarize(fit()) and "nan" not in mz.summarize(fit(), top=1000)
    assert any("TWIN" in row for row in opening.of(Results(fit())).leaders[1].table.rows)
    [column] = [each for each in explorer.of(Results(fit())).payload["columns"] if each["name"] == "symbol"]
    assert column["main"] and "TWIN" in column["texts"]
    graph = nx.read_graphml(mz.export(fit(), tmp_path / "network.graphml"))
    assert list(nx.get_node_attributes(graph, "symbol").values()).count("TWIN") == 2
    assert [text.get_text() for text in mz.plot_network(fit()).axes[0].texts].count("TWIN") == 2


def test_a_pair_is_plotted_by_id_or_by_a_symbol_that_is_one_genes():
    pair = mz.edges(fit()).dropna(subset="symbol").query("symbol != 'TWIN'").iloc[0]
    by_id, by_symbol = (mz.plot_pair(fit(), pair["mirna"], pair[name]).axes[0] for name in ("gene", "symbol"))
    assert by_id.get_ylabel().startswith(pair["symbol"]) and by_id.get_title() == by_symbol.get_title()
    with pytest.raises(mz.InputError, match="Several genes have the symbol"):
        mz.plot_pair(fit(), pair["mirna"], "TWIN")


def test_gene_sets_may_use_symbols():
    calls = mz.edges(fit()).dropna(subset="symbol").query("q_value <= 0.1 and symbol != 'TWIN'").drop_duplicates("gene")
    [row] = mz.enrichment(fit(), {"set": calls["symbol"].head(3).tolist()}).itertuples()
    assert (row.genes, row.symbols) == tuple(", ".join(calls[name].head(3)) for name in ("gene", "symbol"))
