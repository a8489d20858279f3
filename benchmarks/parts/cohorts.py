"""The default analysis of real cohorts, judged by independent transfections, and on data with nothing to find.

Calls are family–gene pairs. No parameter of the model is fitted to the transfections or to miRTarBase.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from harness import LEVEL, Checks, analyze, data_folder, read
from transfections import fall_of_uncalled_neighbours, family_pairs, rising, top_hundreds

import mirzoo as mz
from mirzoo.data import scramble
from mirzoo.provenance import record_of

COHORTS = ("cptac_ucec", "nci60")
# Each experiment's contrast, its miRNA, its covariates, and the calls of a model that judged each pair alone.
PERTURBATIONS = {
    "mcgeary_hela": ("hsa-miR-155-5p:treated:control", "hsa-miR-155-5p:up", "batch", 183),
    "ko_mir218_motoneuron": ("group:treated:control", "mmu-miR-218-5p:down", None, 328),
    "mimic_mir138_neuron": ("group:treated:control", "mmu-miR-138-5p:up", None, 110),
}
_BINS, _FEWEST_IN_BIN = np.linspace(0, 1, 11), 20


def cohorts(options: argparse.Namespace) -> Checks:
    tables = {}
    for name in COHORTS:
        fit = analyze(options, read(options, name), 0)
        tables[name] = pairs = family_pairs(options, name, mz.edges(fit))
        active, calls = _active(fit), pairs[pairs["called"]]
        yield f"{name}: {active['family'].nunique()} active families (at least 15)", active["family"].nunique() >= 15
        for mirna in ("hsa-miR-29a-3p", "hsa-miR-200c-3p"):
            yield f"{name}: {mirna} is active", mirna in active["mirna"].tolist()
        yield f"{name}: {len(calls)} calls (at least 200)", len(calls) >= 200
        share, tested = rising(calls)
        yield f"{name}: {share:.1%} rise (at most 8%; {rising(pairs)[0]:.0%} of all candidates)", share <= 0.08
        yield f"{name}: {tested} calls are tested (at least 60)", tested >= 60
        known, usual = calls["validated"].mean(), pairs["validated"].mean()
        yield f"{name}: {known:.1%} are in miRTarBase (at least 45%; {usual:.0%} of all candidates)", known >= 0.45
        fall, others = calls["t"].mean(), fall_of_uncalled_neighbours(pairs)
        text = f"calls fall by {-fall:.2f}, {fall / others:.2f} times as far as uncalled pairs of their score"
        yield f"{name}: {text} (at least 1.3)", fall / others >= 1.3
        model, context = top_hundreds(pairs[pairs["mirna"].isin(active["mirna"])])
        yield f"{name}: top 100, mean t {model:.2f} (below the context score's {context:.2f})", model < context
        for low, row in _reliability(pairs).query("index >= 0.6").iterrows():
            text = (
                f"probability {row['probability']:.2f}, at least {row['real']:.2f} real in {row['tested']:.0f} tested"
            )
            yield f"{name}: from {low:.1f}, {text} (at most 0.1 less)", row["real"] >= row["probability"] - 0.1
    _plot_reliability(tables, options.plot.with_stem(f"{options.plot.stem}_real"))


def without_mirnas(options: argparse.Namespace) -> Checks:
    for name in COHORTS:
        fit = analyze(options, _genes_alone(options, name), 0)
        pairs = family_pairs(options, name, mz.edges(fit))
        calls = pairs[pairs["called"]]
        (share, tested), known = rising(calls), calls["validated"].mean()
        found = f"{len(calls)} calls of {_active(fit)['family'].nunique()} active families, {known:.0%} in miRTarBase"
        yield f"{name}: {found} (at least 100 calls)", len(calls) >= 100
        yield f"{name}: {share:.1%} of {tested} tested calls rise (at most 10%)", share <= 0.1


def cohort_shuffles(options: argparse.Namespace) -> Checks:
    skin = read(options, "skin_wound")
    donors = skin.subset(samples=skin.samples.index[skin.samples["donor"].duplicated(keep=False)])
    cases = {name: (read(options, name), None) for name in COHORTS}
    cases["cptac_ucec, adjusted for group"] = cases["cptac_ucec"][0], "group"
    cases["skin_wound, within donors"] = donors.with_experiment(paired_by="donor"), None
    cases["kidney_uuo"] = read(options, "kidney_uuo"), None
    for name, (study, covariates) in cases.items():
        orders = scramble.sample_orders(study, options.runs, np.random.default_rng(2024), covariates)
        studies = (scramble.shuffled(study, order, covariates) for order in orders)
        count, most = _count_reports(studies, covariates), 8 * len(orders) // 50
        yield f"{name}: {count} of {len(orders)} shuffles report a family or a pair (at most {most})", count <= most


def decoys(options: argparse.Namespace) -> Checks:
    runs = 2 * options.runs // 5
    for name in COHORTS:
        for kind, study in {"with": read(options, name), "without": _genes_alone(options, name)}.items():
            studies = (scramble.permuted_genes(study, rng) for rng in np.random.default_rng(2024).spawn(runs))
            count, most = _count_reports(studies), 3 * runs // 20
            yield f"{name}, {kind} miRNAs: {count} of {runs} report a family or a pair (at most {most})", count <= most


def cuts(options: argparse.Namespace) -> Checks:
    for kind, whole in {"": read(options, "cptac_ucec"), ", no miRNAs": _genes_alone(options, "cptac_ucec")}.items():
        for name, studies in _cuts(whole, np.random.default_rng(options.first_seed)).items():
            fits = [analyze(options, study, 0) for study in studies]
            calls = pd.concat([family_pairs(options, "cptac_ucec", mz.edges(fit)).query("called") for fit in fits])
            (share, tested), families = rising(calls), [_active(fit)["family"].nunique() for fit in fits]
            found = f"{families} active families, {len(calls)} calls"
            yield f"{name}{kind}: {found}; {share:.1%} of {tested} tested rise (at most 10%)", share <= 0.1


def perturbations(options: argparse.Namespace) -> Checks:
    for name, (contrast, perturbed, covariates, before) in PERTURBATIONS.items():
        folder = data_folder(options, name)
        files = folder / "mrna.csv.gz", None, folder / "predictions.csv.gz", folder / "samples.csv"
        fit = analyze(options, mz.read_study(*files, contrast=contrast, perturbed=perturbed), 0, covariates=covariates)
        calls, least = (mz.edges(fit)["q_value"] <= LEVEL).sum(), int(np.ceil(0.9 * before))
        yield f"{name}, {perturbed}: {calls} calls (at least {least})", calls >= least


def mode_agrees(options: argparse.Namespace) -> Checks:
    studies = {name: read(options, name) for name in COHORTS}
    studies |= {"dense": mz.simulate_cohort().study, "confounded": mz.simulate_study().study}
    for name, study in studies.items():
        fits = [mz.analyze(study, engine=engine, progress=False) for engine in (None, "mode")]
        both = pd.merge(*(mz.edges(fit) for fit in fits), on=["mirna", "family", "gene"]).drop_duplicates(
            ["family", "gene"]
        )
        sampled, at_mode = both["q_value_x"] <= LEVEL, both["q_value_y"] <= LEVEL
        shared, correlation = (sampled & at_mode).sum(), both["probability_x"].corr(both["probability_y"])
        text = f"{sampled.sum()} calls by sampling, {at_mode.sum()} at the mode, {shared} by both"
        agrees = correlation > 0.99 and shared >= 0.85 * max(sampled.sum(), at_mode.sum())
        yield f"{name}: {text}; probabilities correlate at {correlation:.4f} (85% shared, and 0.99)", agrees


def _genes_alone(options: argparse.Namespace, name: str) -> mz.Study:
    folder = data_folder(options, name)
    return mz.read_study(folder / "mrna.csv.gz", predictions=folder / "predictions.csv.gz")


def _active(fit: xr.DataTree) -> pd.DataFrame:
    return mz.mirnas(fit).query("q_value <= @LEVEL")


def _count_reports(studies: Iterator[mz.Study], covariates: str | None = None) -> int:
    """Only active families' pairs are called, and which families are active is settled when the model is built."""
    models = (mz.models.robust(study, covariates=covariates) for study in studies)
    return sum(bool(record_of(model)["families"]["mirnas"]["q_value"].min() <= LEVEL) for model in models)


def _cuts(whole: mz.Study, rng: np.random.Generator) -> dict[str, list[mz.Study]]:
    genes, samples = whole.mrna, whole.mrna.columns
    panels = {"2,000 most variable genes": [genes.std(axis=1).nlargest(2000).index]}
    panels["300 genes"] = [rng.choice(genes.index, 300, replace=False) for _ in range(5)]
    studies = {
        name: [whole.replace(mrna=genes[genes.index.isin(each)]) for each in kept] for name, kept in panels.items()
    }
    for count in (20, 40):
        studies[f"{count} samples"] = [
            whole.subset(samples=rng.choice(samples, count, replace=False)) for _ in range(5)
        ]
    return studies


def _reliability(pairs: pd.DataFrame) -> pd.DataFrame:
    """By bin: the mean probability, and the least share of real pairs that the transfections allow."""
    tested = pairs.dropna(subset="t").assign(rises=lambda rows: rows["t"] > 0)
    bins = tested.groupby(_BINS[np.minimum(tested["probability"] * 10, 9).astype(int)].round(1))
    table = pd.DataFrame({"probability": bins["probability"].mean(), "real": 1 - 2 * bins["rises"].mean()})
    return table.assign(tested=bins.size()).query("tested >= @_FEWEST_IN_BIN")


def _plot_reliability(tables: dict[str, pd.DataFrame], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.8, 4), layout="constrained")
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    for name, pairs in tables.items():
        bins = _reliability(pairs)
        error = np.sqrt((1 - bins["real"] ** 2) / bins["tested"])
        axes.errorbar(bins["probability"], bins["real"], error, fmt="o-", markersize=4, elinewidth=0.8, label=name)
    axes.set(
        xlabel="reported probability", ylabel="1 − 2 × share that rises when transfected", xlim=(0, 1), ylim=(0, 1.02)
    )
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)
    print(f"Reliability plot: {path}")


ACCURACY = [cohorts, without_mirnas, cohort_shuffles, decoys, cuts, perturbations, mode_agrees]
