"""Godsey et al.'s model of ordered stages: on its simulator, against NUTS, on the kidney time course, and its speed."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
from commands import on_real_data
from harness import LEVEL, data_folder, seconds, seeds
from sklearn.metrics import roc_auc_score

import mirzoo as mz
from mirzoo.simulate.godsey import ORDER

PAPER_SIZE = {"genes": 367, "mirnas": 28, "pairs": 1754}
QUIET = {"cores": 1, "progress": False}
SHORT = {"tune": 150, "draws": 600, "chains": 1, **QUIET}
LEARNT = mz.Prior("Gamma", alpha=1, beta=0.01)

# Simulator options, model options, and the least of each figure.
RECOVERY = {
    "default": ({}, {}, {"AUC": 0.87, "covered": 0.88, "real covered": 0.9, "trends covered": 0.9}),
    "no shifts": ({"shifts": False}, {}, {"real covered": 0.9}),
    "dense effects": ({"effects": "dense"}, {}, {"covered": 0.9}),
    "no effects": ({"effects": "none"}, {}, {"covered": 0.95}),
    "informative scores": ({"score_gain": 1}, {}, {}),
    "technical sd 0.6": ({"technical_sd": 0.6}, {}, {}),
    "16 candidates a gene": ({"genes": 40, "mirnas": 30, "pairs": 640}, {}, {}),
    "normal effects, learnt scale": ({}, {"priors": {"effect_df": 1e6, "effect_precision": LEARNT}}, {}),
    "Student-t effects, learnt scale": ({}, {"priors": {"effect_precision": LEARNT}}, {}),
    "shifts left out of the model": ({}, {"priors": {"gene_shift": 0, "mirna_shift": 0}}, {}),
    "I-R": ({}, {"design": "I-R"}, {}),
    "G-O": ({}, {"design": "G-O"}, {}),
}
CALLS = {
    "default": {},
    "genes with trends of their own": {"gene_trends": 1.0},
    "those trends and no effects": {"gene_trends": 1.0, "effects": "none"},
}
SWAPS = {
    "default priors": {},
    "swapped priors": {
        "priors": {
            "effect": mz.Prior("Laplace", mu=0.1, b=0.3),
            "gene_precision": mz.Prior("LogNormal", mu=0, sigma=0.7),
            "trend": mz.Prior("Normal", mu=0.5, sigma=mz.Prior("Gamma", alpha=8, beta=4)),
        }
    },
    "two parent groups, learnt scale": {
        "order": "IA>IIA>IIIA>IIIB, IA>PCL>IIIB",
        "priors": {"effect_precision": LEARNT},
    },
}


def _recovery(seed, simulation, arguments):
    study, truth = mz.simulate_godsey(**simulation, seed=seed)
    model = mz.models.godsey(study, order=ORDER, **arguments)
    fit = mz.fit(model, seed=seed, **SHORT)
    truth = truth.rename(columns={"effect": "true_effect", "trend": "true_trend"})
    pairs = truth.merge(mz.edges(fit))
    mirnas = truth.drop_duplicates("mirna").merge(mz.papers.godsey.trends(fit))
    covered = pairs["true_effect"].between(pairs["effect_low"], pairs["effect_high"])
    figures = {"covered": covered.mean(), "real covered": covered[pairs["active"]].mean()}
    figures["trends covered"] = mirnas["true_trend"].between(mirnas["trend_low"], mirnas["trend_high"]).mean()
    if pairs["active"].nunique() == 2:
        variational = mz.fit(model, engine="variational", **QUIET)["edges"]["score"]
        scores = {"AUC": pairs["score"], "variational AUC": variational, "Pearson AUC": -pairs["correlation"]}
        figures |= {name: roc_auc_score(pairs["active"], score) for name, score in scores.items()}
    return figures


def godsey_recovery(options):
    for name, (simulation, arguments, limits) in RECOVERY.items():
        means = pd.DataFrame([_recovery(seed, simulation, arguments) for seed in seeds(options)]).mean().dropna()
        limits = limits | ({"AUC": max(limits["AUC"], means["Pearson AUC"])} if "AUC" in limits else {})
        shown = [
            f"{key} {mean:.3f}" + (f" (at least {limits[key]:.2f})" if key in limits else "")
            for key, mean in means.items()
        ]
        yield f"{name}: {', '.join(shown)}", all(means[key] >= least for key, least in limits.items())


def godsey_calls(options):
    """Whether q-values are honest, also where genes follow the stages for reasons of their own."""
    for name, simulation in CALLS.items():
        for engine, run in {"Gibbs": SHORT, "variational": {"engine": "variational", **QUIET}}.items():
            counts = []
            for seed in seeds(options):
                study, truth = mz.simulate_godsey(genes=200, mirnas=20, **simulation, seed=seed)
                pairs = mz.edges(mz.analyze(study, mz.models.godsey, order=ORDER, seed=seed, **run))
                real = pairs.query("q_value <= @LEVEL").merge(truth, on=["mirna", "gene"])["active"]
                counts.append((len(real), len(real) - real.sum()))
            calls, false = np.array(counts).T
            share = np.mean(false / np.maximum(calls, 1))
            text = f"{calls.mean():.0f} calls a study, on average {share:.1%} of a study's false (at most 13%)"
            yield f"{name}, {engine}: {text}", share <= 0.13


def _stock(model, **run):
    """PyMC's own NUTS, with the levels started at the data."""
    start = {"mirna_level": "mirna_values", "gene_level": "mrna"}
    start = {level: model.rvs_to_values[model[name]].eval() for level, name in start.items()}
    return pm.sample(model=model, initvals=start, cores=1, quiet=True, compute_convergence_checks=False, **run)


def godsey_against_nuts(options):
    study = mz.simulate_godsey(genes=25, mirnas=6, pairs=75).study
    for name, arguments in SWAPS.items():
        model = mz.models.godsey(study, **{"order": ORDER} | arguments)
        fit = mz.fit(model, seed=1, draws=2000, chains=2, keep=1000, **QUIET)
        nuts = _stock(model, tune=500, draws=750, chains=2, random_seed=1)["posterior"]
        figures = {}
        for variable in [*(rv.name for rv in model.free_RVs), "trend_per_step"]:
            ours, theirs = fit["complete"][variable].to_numpy(), nuts[variable].to_numpy()
            if (ours > 0).all():  # compared where they are round
                ours, theirs = np.log(ours), np.log(theirs)
            gap, ratio = ours.mean((0, 1)) - theirs.mean((0, 1)), ours.std((0, 1)) / theirs.std((0, 1))
            figures[variable] = np.abs(gap / theirs.std((0, 1))).max(), ratio.min(), ratio.max()
        gap, low, high = (column for _, column in pd.DataFrame(figures).T.items())
        name = f"{name} ({fit.attrs['engine']})"
        yield f"{name}: means within {gap.max():.2f} sd ({gap.idxmax()}; at most 0.3)", gap.max() <= 0.3
        text = f"sd ratios {low.min():.2f} ({low.idxmin()}) to {high.max():.2f} ({high.idxmax()})"
        yield f"{name}: {text}, within 0.8 to 1.25", low.min() >= 0.8 and high.max() <= 1.25


def godsey_kidney(options):
    folder = data_folder(options, "kidney_uuo")
    for engine in ("walk_gibbs", "variational"):
        command = "fit", "--model=godsey", "--time=time", f"--engine={engine}"
        cost, fit = on_real_data(options, "kidney_uuo", "mrna mirna predictions samples", *command)
        table = mz.evaluate(fit, validated=folder / "validated.csv.gz")
        print(table.round(4).to_string(), mz.papers.godsey.trends(fit).head(5).round(2).to_string(), sep="\n")
        verdict = mz.diagnose(fit)
        yield f"{verdict.headline} {cost}", verdict.converged
        calls, precision = (mz.edges(fit)["q_value"] <= LEVEL).sum(), table["average_precision"]
        yield f"{calls} calls; average precision {precision['model']:.4f}, random {precision['random']:.4f}", True


def godsey_variational(options):
    study = mz.simulate_godsey(**PAPER_SIZE).study
    before_filter = mz.simulate_godsey(genes=600, mirnas=45, pairs=4600).study
    for name, (data, preset) in {"default": (study, None), "paper's preset": (before_filter, "paper")}.items():
        model = mz.models.godsey(data, order=ORDER, preset=preset)
        mz.fit(model, engine="variational", **QUIET)
        elapsed, fit = seconds(mz.fit, model, engine="variational", **QUIET)
        size = f"{fit['edges'].sizes['edge']:,} pairs, {fit['variational'].sizes['iteration']} iterations"
        yield f"{name}, {size}: {elapsed:.2f} s (at most 2)", elapsed <= 2


def godsey_sampling(options):
    """Effective draws of the effects a second. Both samplers get the same run, and neither pays for compiling."""
    model, run = mz.models.godsey(mz.simulate_godsey(**PAPER_SIZE).study, order=ORDER), {"chains": 1, "draws": 300}
    mz.fit(model, tune=2, draws=2, chains=1, **QUIET)
    elapsed, fit = seconds(mz.fit, model, seed=1, tune=200, keep=run["draws"], **run, **QUIET)
    ours = az.ess(fit["complete"]["effect"].to_numpy(), chain_axis=0, draw_axis=1)
    trace = _stock(model, tune=200, random_seed=1, var_names=["effect"], **run)
    theirs = az.ess(trace["posterior"]["effect"].to_numpy(), chain_axis=0, draw_axis=1)
    stock, after_warm_up = trace["posterior"].attrs["sampling_time"], trace["sample_stats"]["perf_counter_diff"].sum()
    for name, share in {"median effect": 0.5, "worst 1% of effects": 0.01}.items():
        gibbs, nuts = np.quantile(ours, share) / elapsed, np.quantile(theirs, share) / stock
        without = gibbs / 0.6 / (nuts * stock / float(after_warm_up))  # the draws are 0.6 of the Gibbs sweeps
        text = f"{gibbs:.0f} a second against {nuts:.1f}, {gibbs / nuts:.0f} times (at least 10)"
        yield f"{name}: {text}; {without:.0f} times without warm-up", gibbs >= 10 * nuts


ACCURACY = [godsey_recovery, godsey_calls, godsey_against_nuts, godsey_kidney]
SPEED = [godsey_variational, godsey_sampling]
