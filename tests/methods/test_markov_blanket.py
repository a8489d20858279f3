import itertools
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import mirzoo as mz
from mirzoo.methods.markov_blanket import resample
from mirzoo.methods.mmhc import mmhc
from mirzoo.methods.stepwise import Response, best_parents, regress


@pytest.mark.parametrize("theta", [0.5, 8])
def test_the_count_regression_reaches_scipys_maximum_likelihood(theta):
    rng = np.random.default_rng(0)
    x, offset = np.vstack([np.ones(80), rng.normal(size=(2, 80))]), rng.normal(0, 0.3, 80)
    y = rng.negative_binomial(theta, theta / (theta + np.exp([2, 0.5, -0.4] @ x + offset))).astype(float)

    def loss(values):
        size = np.exp(values[3])
        return -stats.nbinom.logpmf(y, size, size / (size + np.exp(values[:3] @ x + offset))).sum()

    best, fit = optimize.minimize(loss, [2, 0, 0, 0]), regress(x, np.arange(3), Response(y, offset, True), 10.0)
    assert fit.deviance / 2 == pytest.approx(best.fun, abs=1e-3)
    assert [*fit.coefficients, np.log(fit.dispersion)] == pytest.approx(best.x, abs=0.01)


def test_orientation_finds_the_best_of_all_graphs():
    rng = np.random.default_rng(1)
    a, b, mrna, protein = rng.normal(size=(4, 40))
    mrna += 0.6 * a
    protein += mrna - 0.5 * a
    x = np.array([a, b + protein + a, mrna, protein, np.ones(40)])

    def bic(graph):
        residuals = (np.linalg.lstsq(x[[4, *graph.predecessors(i)]].T, x[i])[1][0] for i in range(4))
        return sum(40 * np.log(each) for each in residuals) + graph.number_of_edges() * np.log(40)

    optional = [edge for edge in itertools.permutations(range(4), 2) if edge[0] != 2 and edge != (3, 2)]
    graphs = [nx.DiGraph([(2, 3), *itertools.compress(optional, on)]) for on in itertools.product([0, 1], repeat=8)]
    for graph in graphs:
        graph.add_nodes_from(range(4))
    parents = best_parents(x, np.array([4]), np.arange(4), Response(x[3], np.zeros(40), False))
    found = nx.DiGraph([(j, i) for i in range(4) for j in range(4) if parents[i] >> j & 1])
    assert bic(found) == pytest.approx(min(map(bic, filter(nx.is_directed_acyclic_graph, graphs))))
    assert found.has_edge(3, 1)


def test_mmhc_recovers_a_collider_and_what_follows_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, 2000))
    x[2] += x[0] + x[1]
    x[3] += x[2]
    assert np.argwhere(mmhc(x, rng)).tolist() == [[2, 0], [2, 1], [3, 2]]


def test_the_searches_rank_true_regulators_first():
    study, truth = mz.simulate_chu()
    targets = mz.papers.chu.choose_targets(truth)
    results = {
        "mRNA": mz.methods.mbsmrn(study, targets=targets),
        "protein": mz.methods.mbsnig(study, targets=targets[:6]),
    }
    scores = mz.papers.chu.recovery(results, truth, targets).query("target_kind == method")
    assert scores.query("method == 'mRNA'")["partial_auc"].mean() > 0.72
    assert scores.query("method == 'protein' and target in @targets[:6]")["partial_auc"].mean() > 0.9

    table = mz.papers.chu.network(results["protein"]).merge(truth, on=list(truth.columns[:4]), suffixes=("", "_true"))
    found = table[table["active"] & (table["frequency"] >= 0.5)]
    assert np.median(found["effect"] / found["effect_true"]) == pytest.approx(1, abs=0.15)


def depth_and_batch():
    """The protein follows only its mRNA and the depth. The miRNAs follow the depth, the batch and the mRNA's cause."""
    rng = np.random.default_rng(0)
    depth, batch, cause = rng.normal(size=120), np.arange(120) % 2, rng.normal(size=120)
    mrna = 3 * batch - cause + rng.normal(0, 0.5, 120)
    mirna = np.array([-depth, -3 * batch, cause]) + rng.normal(0, 0.3, (3, 120))
    tables = [
        pd.DataFrame(values, index).rename(columns=str)
        for values, index in [
            ([mrna], ["g"]),
            (mirna, ["depth", "batch", "cause"]),
            ([rng.poisson(np.exp(3 + 0.3 * mrna + depth))], ["g"]),
        ]
    ]
    samples = pd.DataFrame({"size": np.exp(depth), "batch": np.where(batch, "x", "y")}, tables[0].columns)
    return mz.Study(*tables[:2], samples=samples, protein=tables[2], protein_scale="counts")


def called(result):
    return set(mz.edges(result).query("frequency >= 0.5")[["mirna", "target_kind"]].itertuples(False, None))


def test_covariates_and_library_sizes_remove_the_edges_that_they_explain():
    study = depth_and_batch()
    assert called(mz.methods.mbs(study)) >= {("depth", "protein"), ("batch", "mRNA"), ("cause", "mRNA")}
    assert called(mz.methods.mbs(study, covariates="batch", library_size="size")) == {("cause", "mRNA")}


def test_missing_counts_are_not_taken_for_low_ones():
    study = depth_and_batch()
    gappy = study.replace(protein=study.protein.mask(study.mirna.loc[["cause"]].to_numpy() > 0.4))
    assert called(mz.methods.mbs(gappy, covariates="batch", library_size="size")) == {("cause", "mRNA")}


def test_a_gene_without_a_protein_is_searched_and_flagged():
    study = depth_and_batch()
    study = study.replace(mrna=pd.concat([study.mrna, study.mrna.rename({"g": "h"})])).subset(genes=["g", "h"])
    result = mz.methods.mbs(study, covariates="batch", protein_regulators=(), targets=["h"], bootstrap=True)
    assert called(result) == {("cause", "mRNA")} and "unoriented" in result.attrs["model_notes"]


@pytest.mark.parametrize(("bootstrap", "each"), [(False, 48), (True, 60)])
def test_resamples_keep_the_groups_shares(bootstrap, each):
    rows = resample(depth_and_batch(), 5, np.random.default_rng(0), bootstrap, "batch")
    assert rows.shape == (5, 2 * each) and ((rows % 2).sum(axis=1) == each).all()
    assert all((len(set(row)) < len(row)) == bootstrap for row in rows) and len(np.unique(rows, axis=0)) == 5


@pytest.mark.parametrize("method", [mz.methods.mbsmrn, mz.methods.mbsnig], ids=["mbsmrn", "mbsnig"])
def test_the_search_of_one_level_gets_the_seed_of_the_analysis(method):
    assert mz.analyze(depth_and_batch(), method, seed=5, controls=False, resamples=1).attrs["seed"] == 5


def test_the_result_is_the_same_wherever_the_searches_run():
    study = mz.simulate_chu(6, 5).study
    alone = mz.methods.mbs(study, resamples=3, cores=1)
    assert alone["edges"]["frequency"].any()
    assert mz.methods.mbs(study, resamples=3, cores=3).identical(alone)
    sent = []

    class Counting(ThreadPoolExecutor):
        def submit(self, *task):
            sent.append(task)
            return super().submit(*task)

    with Counting(2) as pool:
        assert mz.methods.mbs(study, resamples=3, executor=pool).identical(alone)
        mz.analyze(study, mz.methods.mbsnig, resamples=1, controls=False, executor=pool)
    assert len(sent) == 12 + 6  # each mRNA and protein, then each protein


def test_a_contrast_is_refused_before_any_search(monkeypatch):
    monkeypatch.delattr("mirzoo.methods.markov_blanket.ResampledSearch")
    with pytest.raises(mz.InputError, match="cannot take account of a contrast"):
        mz.methods.mbs(depth_and_batch().with_experiment("batch:x:y"))
