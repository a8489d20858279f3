"""Time the samplers at the size of Stingo et al.: 1,297 genes × 23 miRNAs, 12 samples, all pairs.

    python benchmarks/speed.py [sweeps] [edits] [grid] [nci60]

Everything but `nci60` runs warm, on one thread, through `mz.fit`. A sweep is one proposal for each edge, with the
updates of all other variables that go with it.
"""

import argparse
import logging
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pymc as pm
from edits import NORMAL_EDITS, OTHER_EDITS, build
from threadpoolctl import threadpool_limits

import mirzoo as mz

NCI60 = Path(__file__).resolve().parents[2] / "shared" / "data" / "nci60"
QUIET = {"seed": 1, "cores": 1, "progress": False}
STOCK_EDGES = 2000


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def sweep_seconds(model, engine=None):
    """The time of a whole warm fit, set-up and summary included, divided by its sweeps."""
    engine = mz.fit(model, engine=engine, tune=2, draws=2, chains=1, **QUIET).attrs["engine"]
    tune, draws = (200, 800) if engine == "sweep" else (100, 200)
    elapsed, _ = seconds(mz.fit, model, engine=engine, tune=tune, draws=draws, chains=1, **QUIET)
    return elapsed / (tune + draws), engine


def stock_sweep_seconds(model):
    """PyMC's BinaryGibbsMetropolis on some of the edges, scaled to all. Its NUTS step is left out, in its favour."""
    step, point = pm.BinaryGibbsMetropolis([model["active"]], model=model), model.initial_point()
    step.order = list(range(STOCK_EDGES))
    step.step(point)
    return seconds(step.step, point)[0] * len(point["active"]) / STOCK_EDGES


def agreement_seconds(model, engine):
    """The shortest fit, warm-up included, whose two chains' probabilities correlate at 0.99."""
    for draws in np.round(25 * 1.5 ** np.arange(14)).astype(int):
        elapsed, fit = seconds(mz.fit, model, engine=engine, tune=draws // 3, draws=draws, chains=2, **QUIET)
        if np.corrcoef(fit["edges"]["chain_probability"])[0, 1] >= 0.99:
            return f"{elapsed:.1f} s ({draws} draws a chain)"
    return "not reached"


def sweeps(study):
    model = mz.models.stingo(study)
    stock = stock_sweep_seconds(model)
    print(f"stock PyMC: {stock:.1f} s a sweep")
    for engine, goal in [("sweep", 2000), ("add_delete_swap", 100)]:
        each, _ = sweep_seconds(model, engine)
        print(f"{engine}: {each * 1000:.1f} ms a sweep, {stock / each:,.0f} times faster (goal {goal:,})")
        print(f"{engine}: two chains correlate at 0.99 after {agreement_seconds(model, engine)}")


def edits(study):
    unedited, _ = sweep_seconds(mz.models.stingo(study))
    print(f"unedited: {unedited * 1000:.1f} ms a sweep")
    for name in NORMAL_EDITS:
        each, engine = sweep_seconds(build(name, study))
        print(
            f"{name} ({engine}): {each * 1000:.1f} ms, {each / unedited:.1f} times the unedited sweep (goal: at most 5)"
        )
    for name in OTHER_EDITS:
        model = build(name, study)
        (each, engine), stock = sweep_seconds(model), stock_sweep_seconds(model)
        print(f"{name} ({engine}): {each * 1000:.1f} ms, {stock / each:,.0f} times faster than stock PyMC (goal 100)")


def grid(study):
    options, values = {"tune": 100, "draws": 200, "chains": 2, **QUIET}, list(np.linspace(-4, -2, 10))
    models = [mz.models.stingo(study, {"eta": value}) for value in values]
    mz.fit(models[0], **options)
    ten_fits = sum(seconds(mz.fit, model, **options)[0] for model in models)
    elapsed, _ = seconds(mz.sensitivity, mz.models.stingo, study, {"eta": values}, **options)
    print(f"a ten-point grid: {elapsed:.1f} s, {elapsed / ten_fits:.2f} times ten warm fits (goal: at most 1.2)")

    result = mz.sensitivity(mz.models.stingo, study, {"eta": [-3.5, -3, -2.5]}, **QUIET)
    print(result["tau_mean"].to_pandas().round(2))


def nci60(_):
    if not NCI60.exists():
        print(f"nci60: skipped, since {NCI60} is absent")
        return
    files = [f"--{name}={NCI60 / name}.csv.gz" for name in ("mrna", "mirna", "predictions")]
    with tempfile.TemporaryDirectory() as out:
        command = [
            Path(sys.executable).parent / "mirzoo",
            "fit",
            "--model=stingo",
            "--no-controls",
            f"--out={out}",
            *files,
        ]
        elapsed, _ = seconds(subprocess.run, command, check=True, capture_output=True)
        verdict = mz.diagnose(mz.load(Path(out) / "fit.nc"))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"mirzoo fit --model stingo on nci60, all cores: {elapsed:.0f} s, {peak:.2f} GB\n{verdict}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nci60, sweeps, edits, grid)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    logging.getLogger("mirzoo").setLevel(logging.ERROR)
    sys.stdout.reconfigure(line_buffering=True)
    with threadpool_limits(1):
        for name in parser.parse_args().parts or parts:
            parts[name](mz.simulate_stingo().study)
