"""Genome scale: 20,000 genes, 1,000 miRNAs, 1,000 samples and a million pairs; and a tenth of the genes and pairs.

Each run is a process of its own, on all cores, and includes reading the files.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from commands import measured, mirzoo
from harness import LEVEL

import mirzoo as mz

GENES, MOST_SECONDS, MOST_GB = 20_000, 600, 4
TABLES = ("mrna", "mirna", "predictions")
STINGO_FIT = """
import sys
import mirzoo as mz

study = mz.read_study(*(f"{sys.argv[1]}/{name}.csv" for name in ("mrna", "mirna", "predictions")))
fit = mz.fit(mz.models.stingo(study), seed=0)
print(mz.diagnose(fit).headline)
"""


def _write_study(genes, folder):
    study, truth = mz.simulate_study(samples=1000, genes=genes, mirnas=1000, share_predicted=0.05)
    tables = study.mrna.reset_index(names="gene"), study.mirna.reset_index(names="mirna"), study.predictions
    for name, table in zip(TABLES, tables, strict=True):
        pyarrow.csv.write_csv(pa.Table.from_pandas(table.round(4), preserve_index=False), folder / f"{name}.csv")
    return truth


def _at_two_sizes(run):
    costs = []
    for genes in (GENES // 10, GENES):
        with tempfile.TemporaryDirectory() as folder:
            truth = _write_study(genes, Path(folder))
            cost, outcome = run(Path(folder), truth)
        costs.append(cost)
        within = cost.seconds <= MOST_SECONDS and cost.gigabytes <= MOST_GB
        yield f"{len(truth):,} pairs: {cost} (at most {MOST_SECONDS} s and {MOST_GB} GB). {outcome}", within
    time, memory = costs[1].seconds / costs[0].seconds, costs[1].gigabytes / costs[0].gigabytes
    yield f"ten times the data: {time:.1f} times the time, {memory:.1f} times the memory", max(time, memory) <= 10


def _verdict(cost):
    return [line for line in cost.output.splitlines() if "onverged" in line][-1]


def robust_at_scale(options):
    def run(folder, truth):
        cost = mirzoo("fit", *(f"--{name}={folder / name}.csv" for name in TABLES), f"--out={folder / 'out'}")
        edges = pd.read_csv(folder / "out" / "edges.csv", usecols=["mirna", "gene", "q_value"])
        real = edges[edges["q_value"] <= LEVEL].merge(truth)["active"]
        return cost, f"{_verdict(cost)} {len(real):,} calls, {1 - real.mean():.1%} false"

    yield from _at_two_sizes(run)


def stingo_at_scale(options):
    def run(folder, truth):
        cost = measured(sys.executable, "-c", STINGO_FIT, folder)
        return cost, _verdict(cost)

    yield from _at_two_sizes(run)


SPEED = [robust_at_scale, stingo_at_scale]
