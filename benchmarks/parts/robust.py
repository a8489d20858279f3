"""The default analysis, on simulations and on real data."""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from commands import on_real_data
from harness import LEVEL, Checks, analyze, false_share, read, seeds
from sklearn.metrics import average_precision_score

import mirzoo as mz
from mirzoo.data import scramble

FEWEST_CALLS = 300
# Average precision and calls of the reference recipe, which the method must keep up with.
REFERENCE = {
    ("clean", 20): (0.59, 149),
    ("clean", 60): (0.80, 422),
    ("clean", 300): (0.96, 659),
    ("confounded", 20): (0.37, 32),
    ("confounded", 60): (0.63, 241),
    ("confounded", 300): (0.83, 505),
    ("clusters", 20): None,
    ("clusters", 60): (0.72, 104),
    ("clusters", 300): (0.86, 226),
}
# The small studies make few calls, so they get several times the seeds.
STRESS: dict[str, tuple[int, dict[str, Any]]] = {
    "one miRNA, clean": (4, {"setting": "clean", "mirnas": 1}),
    "one miRNA, confounded": (4, {"setting": "confounded", "mirnas": 1}),
    "50 genes, clean": (4, {"setting": "clean", "genes": 50}),
    "50 genes, confounded": (4, {"setting": "confounded", "genes": 50}),
    "no predictions, clean": (1, {"setting": "clean", "predictions": False}),
    "no predictions, confounded": (1, {"setting": "confounded", "predictions": False}),
    "seed families": (1, {"setting": "families"}),
    "dominant miRNA": (1, {"setting": "dominant"}),
    "modules, correlation -0.3": (1, {"setting": "modules", "module_correlation": -0.3}),
    "modules, correlation -0.5": (1, {"setting": "modules", "module_correlation": -0.5}),
}


def simulations(options: argparse.Namespace) -> Checks:
    tables = {}
    for (setting, samples), reference in REFERENCE.items():
        name = f"{setting}, {samples} samples"
        tables[setting, samples] = pairs = _simulated(options, options.seeds, setting=setting, samples=samples)
        called = pairs[pairs["q_value"] <= LEVEL]
        yield false_share(name, called["active"], FEWEST_CALLS)
        precision = np.mean([average_precision_score(one["active"], one["score"]) for _, one in pairs.groupby("seed")])
        calls = len(called) / options.seeds
        if reference:
            least_precision, least_calls = reference[0] - 0.04, 0.7 * reference[1]
            yield (
                f"{name}: average precision {precision:.3f} (at least {least_precision:.2f})",
                precision >= least_precision,
            )
            yield f"{name}: {calls:.0f} calls a study (at least {least_calls:.0f})", calls >= least_calls
        else:
            yield f"{name}: average precision {precision:.3f}, {calls:.0f} calls a study (no limit)", True
        if samples >= 60:
            real = called[called["active"]]
            covered = real["true_effect"].between(real["effect_low"], real["effect_high"]).mean()
            yield f"{name}: intervals cover {covered:.1%} of called true effects (at least 90%)", covered >= 0.9
    _plot_reliability(tables, options.plot)


def stress(options: argparse.Namespace) -> Checks:
    for name, (repeats, arguments) in STRESS.items():
        pairs = _simulated(options, repeats * options.seeds, **arguments)
        yield false_share(f"{name}, {repeats * options.seeds} studies", pairs["active"][pairs["q_value"] <= LEVEL])


def nci60(options: argparse.Namespace) -> Checks:
    study, validated = read(options, "nci60"), options.data / "nci60" / "validated.csv.gz"
    fit = analyze(options, study, 0)
    table = mz.evaluate(fit, validated=validated)
    print(table.round(3).to_string(), flush=True)
    precision = table["average_precision"]["model"]
    yield f"average precision {precision:.3f} (at least 0.28)", precision >= 0.28

    called = mz.edges(fit).query("q_value <= @LEVEL")
    known = len(called.merge(pd.read_csv(validated)[["mirna", "gene"]].drop_duplicates())) / max(len(called), 1)
    yield f"{len(called)} calls, {known:.0%} of them validated (at least 45%)", known >= 0.45
    active = mz.mirnas(fit).query("q_value <= @LEVEL")["mirna"]
    found = active[active.str.match(r"hsa-miR-29[abc]")]
    yield f"{len(active)} active miRNAs, with {', '.join(found) or 'no miR-29'}", len(found) > 0
    negated = (mz.edges(analyze(options, scramble.negated(study), 0))["q_value"] <= LEVEL).sum()
    yield f"{negated} calls on negated data (at most 5)", negated <= 5

    halves = mz.replicate(mz.models.robust, study, splits=10, validated=validated)
    print(halves.round(3).to_string(), flush=True)
    share, z = halves.loc["model", ["precision_at_top", "held_out_z"]]
    yield f"half-splits: {share:.1%} of the top 2% validated (at least 40%)", share >= 0.4
    yield f"half-splits: mean held-out z {z:.3f} (at most -0.30)", z <= -0.3
    others = halves.drop("model").query("precision_at_top >= 0.4 and held_out_z <= -0.3").index
    yield f"half-splits: baselines that do both: {', '.join(others) or 'none'}", others.empty


def shuffles(options: argparse.Namespace) -> Checks:
    kidney = read(options, "kidney_uuo")
    days = kidney.samples.index[kidney.samples["group"].isin(["day0", "day14"])]
    studies = {"kidney_uuo, days 0 and 14": kidney.subset(samples=days), "kidney_uuo": kidney}
    for name, study in (studies | {"nci60": read(options, "nci60")}).items():
        orders = scramble.sample_orders(study, options.runs, np.random.default_rng(2024))
        reported = {"pair": 0, "miRNA": 0, "group": 0}
        for seed, order in enumerate(orders):
            fit = analyze(options, scramble.shuffled(study, order), seed)
            for kind, table in zip(reported, (mz.edges, mz.mirnas, mz.groups), strict=True):
                reported[kind] += bool((table(fit)["q_value"] <= LEVEL).any())
        most = 9 * len(orders) // 50
        for kind, count in reported.items():
            yield f"{name}: {count} of {len(orders)} shuffled runs report a {kind} (at most {most})", count <= most


def default_command(options: argparse.Namespace) -> Checks:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LassoCV

    command = "nci60", "mrna mirna predictions", "fit"
    all_cores, _ = on_real_data(options, *command)  # which also warms the caches
    one_core, _ = on_real_data(options, *command, "--cores=1")

    study = read(options, "nci60")
    pairs = study.pairs
    genes, mirnas = study.mrna.loc[pairs.genes].to_numpy(), study.mirna.loc[pairs.mirnas].to_numpy()
    mirnas = (mirnas - mirnas.mean(axis=1, keepdims=True)) / mirnas.std(axis=1, keepdims=True)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for index, gene in enumerate(genes):
            LassoCV().fit(mirnas[pairs.edge_mirna[pairs.edge_gene == index]].T, gene)
    lasso = time.perf_counter() - start
    share = one_core.seconds / lasso
    yield f"one core: {one_core}, {share:.2f} of LassoCV's {lasso:.0f} s (at most a quarter)", share <= 0.25
    yield f"all cores: {all_cores}", True


def _simulated(options: argparse.Namespace, count: int, **arguments: Any) -> pd.DataFrame:
    """The edge tables of several simulated studies, with the truth."""
    tables = []
    for seed in seeds(options, count):
        study, truth = mz.simulate_study(**arguments, seed=seed)
        truth = truth.rename(columns={"effect": "true_effect"})
        tables.append(mz.edges(analyze(options, study, seed)).merge(truth, on=["mirna", "gene"]).assign(seed=seed))
    return pd.concat(tables)


def _plot_reliability(tables: dict[tuple[str, int], pd.DataFrame], path: Path) -> None:
    from matplotlib.figure import Figure

    settings = list(dict.fromkeys(setting for setting, _ in tables))
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = dict(zip(settings, figure.subplots(1, len(settings), sharey=True), strict=True))
    for (setting, samples), pairs in tables.items():
        bins = pairs.groupby(np.minimum(pairs["probability"] * 10, 9).astype(int))
        points = bins[["probability", "active"]].mean()[bins.size() >= 30]
        axes[setting].plot(points["probability"], points["active"], "o-", markersize=4, label=f"{samples} samples")
    for setting, panel in axes.items():
        panel.axline((0, 0), slope=1, color="grey", linewidth=0.8)
        panel.set(title=setting, xlabel="reported probability", xlim=(0, 1), ylim=(0, 1))
    axes[settings[0]].set_ylabel("share of pairs that are real")
    axes[settings[0]].legend(frameon=False)
    figure.savefig(path, dpi=110)
    print(f"Reliability plot: {path}")


ACCURACY = [simulations, stress, nci60, shuffles]
SPEED = [default_command]
