"""Chu et al.'s simulation study (40 miRNAs, 80 genes, 30 targets), and the network model on NCI-60."""

import sys

import numpy as np
import pandas as pd
import pymc as pm
from commands import on_real_data
from harness import HERE, LEVEL, analyze, data_folder, read, seconds, seeds
from sklearn.metrics import average_precision_score

import mirzoo as mz
from mirzoo.data.network import ENDS, LEVELS, find_network
from mirzoo.methods.blankets import Search
from mirzoo.methods.markov_blanket import resample
from mirzoo.methods.stepwise import Response

sys.path.append(str(HERE.parent))
from tests.networks import exact_posterior, falling_only, largest_error, tiny_study

chu = mz.papers.chu
NETWORKS = 4
SHORT = {"tune": 100, "draws": 100, "progress": False}
# By samples, for mRNAs and proteins: the paper's partial AUC, and that of an independent prototype on this simulator.
PUBLISHED = {50: (0.818, 0.937), 250: (0.907, 0.997), 1250: (0.923, 0.997)}
PROTOTYPE = {50: (0.80, 0.97), 250: (0.97, 1.00), 1250: (0.98, 1.00)}
FLOORS = {("MBS", 50): (0.72, 0.90), ("MBS", 250): (0.93, 0.98), ("Bayesian", 50): (0.90, 0.92)}  # for each network


def networks(options, samples=50, most=NETWORKS, **arguments):
    for seed in seeds(options, min(options.seeds, most)):
        yield seed, *mz.simulate_chu(samples=samples, seed=seed, **arguments)


def is_true(fit, truth):
    return mz.edges(fit).merge(truth[["mirna", "gene", "target_kind", "active"]])


def chu_table(options):
    for samples in PUBLISHED:
        scores = []
        for seed, study, truth in networks(options, samples, 2 if samples > 250 else NETWORKS):
            targets = chu.choose_targets(truth, seed=seed)
            results = {"MBS": mz.methods.mbs(study, targets=targets, seed=seed)} | chu.baselines(
                study, targets, seed=seed
            )
            results["Bayesian"] = mz.fit(mz.models.chu(study), seed=seed, cores=options.cores, **SHORT)
            scores.append(chu.recovery(results, truth, targets).assign(seed=seed))
        table = pd.concat(scores)
        means = table.pivot_table(["partial_auc", "auprc"], "method", "target_kind", sort=False)
        print(f"{samples} samples", means.round(3), "On the first network:", chu.compare_methods(scores[0]), sep="\n")
        worst = table.groupby(["method", "target_kind", "seed"])["partial_auc"].mean().groupby(level=[0, 1]).min()
        for i, level in enumerate(LEVELS):
            found, goal = means["partial_auc", level], PROTOTYPE[samples][i]
            yield (
                f"{samples} samples, {level}: MBS {found['MBS']:.3f} ({goal:.2f} ± 0.03)",
                abs(found["MBS"] - goal) <= 0.03,
            )
            published = PUBLISHED[samples][i]
            text = f"{samples} samples, {level}: Bayesian {found['Bayesian']:.3f} (published: {published})"
            yield text, level != "mRNA" or found["Bayesian"] > published
            for method in (method for method in found.index if (method, samples) in FLOORS):
                floor = FLOORS[method, samples][i]
                yield (
                    f"  worst network: {method} {worst[method, level]:.3f} (above {floor})",
                    worst[method, level] > floor,
                )


def chu_calls(options):
    for samples in (50, 250):
        for name, model, arguments in [("chu", mz.models.chu, SHORT), ("mbs", mz.methods.mbs, {})]:
            calls, n_true = [], 0
            for seed, study, truth in networks(options, samples, NETWORKS if name == "chu" else 2):
                if name == "mbs":  # whole networks take minutes
                    arguments = {"targets": chu.choose_targets(truth, seed=seed)}
                fit = mz.analyze(study, model, seed=seed, cores=options.cores, **{"progress": False} | arguments)
                table = is_true(fit, truth)
                calls, n_true = [*calls, *table["active"][table["q_value"] <= LEVEL]], n_true + table["active"].sum()
                if name == "chu" and samples == 50:
                    edges = chu.network(fit).merge(truth, on=ENDS)
                    likely = edges["probability"] > 0.5
                    precision, recall = edges["active"][likely].mean(), likely[edges["active"]].mean()
                    text = f"  edges above 0.5: precision {precision:.2f} (least 0.87), recall {recall:.2f} (0.7)"
                    yield text, precision > 0.87 and recall > 0.7
            false = 1 - np.mean(calls)
            text = f"{len(calls)} calls, {false:.1%} false (at most 13%), {sum(calls) / n_true:.0%} of true edges"
            yield f"{name}, {samples} samples: {text}", false <= 0.13


def chu_orientation(options):
    """Whether orienting a protein's blanket ranks its regulators better than the blanket alone."""
    seed, study, truth = next(networks(options, 250))
    targets, network, rng = chu.choose_targets(truth, seed=seed), find_network(study), np.random.default_rng(seed)
    regulators = network.features[: network.n_units].set_axis(["regulator_kind", "regulator"], axis=1)
    tables = []
    for row, protein in enumerate(network.protein_feature):
        if (gene := regulators["regulator"][protein]) not in targets:
            continue
        x = np.vstack([network.basis.T, network.values[[protein, network.protein_mrna[row], *regulators.index]]])
        candidates, frequency = 3 + np.delete(regulators.index.to_numpy(), protein), np.zeros(len(x))
        for samples in resample(study, 25, rng):
            response = Response(network.counts[row, samples], network.offset[samples], True)
            frequency[Search(x.take(samples, axis=1), 1, response, rng).protein_blanket(np.array([2]), candidates)] += 1
        tables.append(regulators.assign(target=gene, target_kind="protein", frequency=frequency[3:]))
    results = {"oriented": mz.methods.mbsnig(study, targets=targets, seed=seed), "blanket": pd.concat(tables)}
    auprc = chu.recovery(results, truth, targets).query("target_kind == 'protein'").groupby("method")["auprc"].mean()
    text = (
        f"protein AUPRC {auprc['oriented']:.3f}, and {auprc['blanket']:.3f} for the blanket alone (a gain above 0.04)"
    )
    yield text, auprc["oriented"] - auprc["blanket"] > 0.04


def chu_priors(options):
    seed, study, truth = next(networks(options, predictions=True))
    rng = np.random.default_rng(seed)
    tables = {name: getattr(study, name) for name in ("mrna", "mirna", "protein")}
    permuted = {name: table * 0 + rng.permuted(table.to_numpy(), axis=1) for name, table in tables.items()}
    studies = {"without": study.replace(predictions=None), "with": study}
    studies["permuted"] = studies["without"].replace(**permuted)
    fits = {
        name: mz.fit(mz.models.chu(each), seed=seed, cores=options.cores, **SHORT) for name, each in studies.items()
    }
    probability = chu.network(fits.pop("permuted"))["probability"]
    likely = (probability > 0.5).sum()
    yield f"every feature permuted: {likely} of {len(probability):,} edges above 0.5 (fewer than 25)", likely < 25
    before, after = (
        average_precision_score(*is_true(fit, truth)[["active", "score"]].T.to_numpy(float)) for fit in fits.values()
    )
    yield f"sequence scores raise average precision from {before:.3f} to {after:.3f}", after > before


def chu_missing(options):
    """A third of the protein values are lost: at random, where the protein is lowest, or where one miRNA is highest."""
    for samples in (250, 50):
        seed, study, truth = next(networks(options, samples))
        noise = pd.DataFrame(np.random.default_rng(seed).random(study.protein.shape))
        keys = {"at random": noise, "lowest": study.protein, "by a miRNA": -study.mirna.iloc[np.arange(80) % 40]}
        for name, key in keys.items():
            gappy = study.replace(protein=study.protein.mask(key.rank(axis=1, pct=True).to_numpy() <= 1 / 3))
            table = is_true(mz.analyze(gappy, mz.models.chu, seed=seed, chains=2, cores=options.cores, **SHORT), truth)
            calls = table["active"][table["q_value"] <= LEVEL]
            false = 1 - calls.mean()
            yield f"{samples} samples, {name}: {len(calls)} calls, {false:.1%} false (at most 13%)", false <= 0.13


def chu_exact(options):
    study = tiny_study()
    error = largest_error(mz.fit(mz.models.chu(study), seed=1, draws=10_000, progress=False), exact_posterior(study))
    yield f"collapsed sampler, 40,000 sweeps: within {error:.4f} of enumeration (0.01)", error < 0.01
    error = pymc_error(study, lambda model: mz.NetworkStep())
    yield f"NetworkStep in pm.sample, 10,000 draws: within {error:.4f} (0.03)", error < 0.03


def chu_exact_uncollapsed(options):
    """Moves that hold the noise fixed seldom turn a strong edge round, so here the genes' proteins are unrelated."""
    study = tiny_study()
    order = np.random.default_rng(0).permutation(study.mrna.shape[1])
    mrna, protein = study.mrna.copy(), study.protein.copy()
    mrna.loc["A"], protein.loc["A"] = mrna.loc["A"].to_numpy()[order], protein.loc["A"].to_numpy()[order]
    study = study.replace(mrna=mrna, protein=protein)
    error = pymc_error(study, lambda model: [pm.Slice(model["rank"])])
    yield f"PyMC's own steps, 10,000 draws: within {error:.4f} of enumeration (0.03)", error < 0.03
    priors = {"noise": mz.Prior("LogNormal", mu=0, sigma=0.5), "effect": mz.Prior("Exponential", scale=0.5)}
    fit = mz.fit(mz.models.chu(study, priors), seed=1, draws=1500, progress=False)
    error = largest_error(fit, exact_posterior(study, falling_only))
    yield f"priors that are not conjugate, 6,000 sweeps: within {error:.4f} (0.03)", error < 0.03


def pymc_error(study, steps):
    with mz.models.chu(study) as model:
        run = {"chains": 1, "random_seed": 1, "quiet": True, "compute_convergence_checks": False}
        means = pm.sample(10_000, step=steps(model), **run)["posterior"].to_dataset().mean(("chain", "draw"))
    fit = mz.fit(model, tune=0, draws=1, chains=1, progress=False)  # only for its labels
    fit["edges"]["probability"][:], fit["links"]["probability"][:] = means["active"].values, means["linked"].values
    return largest_error(fit, exact_posterior(study))


def chu_nci60(options):
    """No accuracy is expected of either here; the figures are for the record."""
    folder = data_folder(options, "nci60")
    study = read(options, "nci60", protein=folder / "protein.csv.gz")
    study = study.subset(mirnas=(folder / "core_mirnas.txt").read_text().split())
    for name, fit in [("chu", analyze(options, study, 0, model=mz.models.chu)), ("mbs", mz.methods.mbs(study))]:
        precision = mz.evaluate(fit, folder / "validated.csv.gz")["average_precision"]
        rivals = f"Pearson {precision['pearson']:.3f}, chance {precision['random']:.3f}"
        yield (
            f"{name}: average precision {precision['model']:.3f}; {rivals}. {mz.diagnose(fit).headline}",
            bool(mz.diagnose(fit)),
        )


def chu_searches(options):
    _, study, truth = next(networks(options))
    targets = chu.choose_targets(truth)
    mz.methods.mbs(study, targets=targets[:1])
    for method, level, limit in [(mz.methods.mbsmrn, "mRNA", 0.05), (mz.methods.mbsnig, "protein", 0.5)]:
        each = seconds(method, study, targets=targets)[0] / len(targets)
        yield f"50 samples, 25 resamples: {each:.3f} s per {level} (at most {limit})", each <= limit
    model = mz.models.chu(study)
    mz.fit(model, tune=2, draws=2, chains=1, progress=False)
    elapsed, _ = seconds(mz.fit, model, seed=1, cores=1, **SHORT)
    yield f"the whole network, 4 chains of 200 sweeps on one core: {elapsed:.1f} s", True


def chu_command(options):
    cost, fit = on_real_data(options, "nci60", "mrna mirna protein predictions", "fit", "--model=chu")
    verdict = mz.diagnose(fit)
    yield f"mirzoo fit --model chu on nci60, all cores: {cost}. {verdict.headline}", bool(verdict)


ACCURACY = [chu_table, chu_calls, chu_orientation, chu_priors, chu_missing, chu_exact, chu_exact_uncollapsed, chu_nci60]
SPEED = [chu_searches, chu_command]
