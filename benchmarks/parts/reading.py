"""Reading: what raw counts and missing values do to the calls, false alarms, and growth with size."""

import argparse
import sys
import tempfile
from itertools import product
from pathlib import Path
from subprocess import check_output

import numpy as np
import pandas as pd
from harness import LEVEL, Checks, analyze, data_folder, false_share, seeds

import mirzoo as mz
from mirzoo.data.trouble import CHECK
from mirzoo.simulate.cohort import SETTINGS

MOST_ALARMS, MOST_GROWTH = 0.05, 12
# A fresh process, so that its peak memory is the reading's.
_READ = """
import sys, time
import mirzoo as mz
mz.read_study(*sys.argv[1:4])  # a tiny study, which loads everything
peak = lambda: int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) / 1024
before, start = peak(), time.process_time()
study = mz.read_study(*sys.argv[4:])
print(time.process_time() - start, peak() - before, len(study.pairs))
"""


def raw_counts(options: argparse.Namespace) -> Checks:
    """Negative binomial counts, with library sizes from 1 to 10."""
    for setting, shared_depth in [("clean", False), ("confounded", True)]:
        called = []
        for seed in seeds(options):
            study, truth = mz.simulate_study(setting, seed=seed)
            rng = np.random.default_rng(seed)
            depths = [rng.permutation(np.geomspace(1, 10, study.mrna.shape[1])) for _ in range(2)]
            mrna, mirna = _counts(study.mrna, depths[0], rng), _counts(study.mirna, depths[not shared_depth], rng)
            called.append(_real_calls(options, mz.read_study(mrna, mirna, study.predictions), truth, seed))
        yield false_share(
            f"{setting}, {'the same' if shared_depth else 'different'} depths in the two tables", pd.concat(called)
        )


def missing_values(options: argparse.Namespace) -> Checks:
    """A third of the rows of both tables lack the same fifth of the samples."""
    called = []
    for seed in seeds(options):
        study, truth = mz.simulate_study("confounded", seed=seed)
        rng = np.random.default_rng(seed)
        lacking = rng.permutation(study.mrna.shape[1]) < study.mrna.shape[1] / 5
        tables = [table.mask(np.outer(rng.random(len(table)) < 1 / 3, lacking)) for table in (study.mrna, study.mirna)]
        called.append(_real_calls(options, mz.read_study(*tables, study.predictions), truth, seed))
    yield false_share("confounded, with gaps", pd.concat(called))


def signs_of_trouble(options: argparse.Namespace) -> Checks:
    """How often they show in clean simulations and in random parts of real data, and how often a swap is found."""
    studies = product(SETTINGS, (6, 12, 60), seeds(options))
    simulated = (mz.simulate_study(setting, samples, seed=seed).study for setting, samples, seed in studies)
    yield _alarms("simulated studies", [_signs(study.mrna, study.mirna) for study in simulated])
    rng = np.random.default_rng(options.first_seed)
    for name in ("nci60", "kidney_uuo"):
        mrna, mirna = (mz.read_expression(data_folder(options, name) / f"{kind}.csv.gz") for kind in ("mrna", "mirna"))
        names = mrna.columns
        parts = [rng.choice(names, size, replace=False) for size in rng.integers(6, len(names) + 1, options.runs)]
        signs = [_signs(mrna[part], mirna[part]) for part in parts]
        # One healthy kidney among damaged ones is an outlier, so such parts are counted apart.
        lone = [sum(sample.startswith("day0") for sample in part) == 1 for part in parts]
        yield _alarms(f"parts of {name}", [sign for sign, apart in zip(signs, lone, strict=True) if not apart])
        if apart := [bool(sign) for sign, apart in zip(signs, lone, strict=True) if apart]:
            yield f"{sum(apart)} of {len(apart)} further parts, with one healthy sample, show a sign (no limit)", True
        found = 0
        for first, second in (sorted(rng.choice(len(names), 2, replace=False)) for _ in range(options.runs)):
            swapped = mirna.rename(columns={names[first]: names[second], names[second]: names[first]})
            found += f"{names[first]!r} and {names[second]!r} may be swapped" in _signs(mrna, swapped)
        yield f"{name}: {found} of {options.runs} swaps of two random samples are named (no limit)", True


def reading_growth(options: argparse.Namespace) -> Checks:
    """nci60, and the same with each gene ten times over. Linux only."""
    folder = data_folder(options, "nci60")
    mrna, mirna, pairs = (pd.read_csv(folder / f"{name}.csv.gz") for name in ("mrna", "mirna", "predictions"))
    with tempfile.TemporaryDirectory() as scratch:

        def saved(name: str, genes: pd.DataFrame, copies: int) -> list[str]:
            tables = {"genes": genes, "mirnas": mirna, "pairs": pairs[pairs["gene"].isin(genes["gene"])]}
            for kind, table in tables.items():
                if "gene" in table:
                    table = pd.concat(table.assign(gene=table["gene"] + f"x{copy}") for copy in range(copies))
                table.to_csv(Path(scratch, f"{name}_{kind}.csv"), index=False)
            return [str(Path(scratch, f"{name}_{kind}.csv")) for kind in tables]

        tiny = saved("tiny", mrna.iloc[:20], 1)
        runs = [check_output([sys.executable, "-c", _READ, *tiny, *saved("study", mrna, copies)]) for copies in (1, 10)]
    once, tenfold = (list(map(float, run.split())) for run in runs)
    for (measure, unit), small, large in zip([("CPU time", "s"), ("memory", "MB")], once, tenfold, strict=False):
        yield (
            f"{measure} to read {once[2]:,.0f} and {tenfold[2]:,.0f} pairs: {small:.1f} and {large:.1f} {unit}, "
            f"{large / small:.1f} times (at most {MOST_GROWTH})",
            large <= MOST_GROWTH * small,
        )


def _counts(logs: pd.DataFrame, depth: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Rows have from about 1 to 1,000 reads in the smallest library, and vary by 10% beyond Poisson."""
    mean = 2 ** (logs - 8) * depth * 10 ** rng.uniform(0, 3, (len(logs), 1))
    return pd.DataFrame(rng.poisson(rng.gamma(100, mean / 100)), logs.index, logs.columns)


def _real_calls(options: argparse.Namespace, study: mz.Study, truth: pd.DataFrame, seed: int) -> pd.Series:
    pairs = mz.edges(analyze(options, study, seed)).merge(truth[["mirna", "gene", "active"]])
    return pairs["active"][pairs["q_value"] <= LEVEL]


def _signs(mrna: pd.DataFrame, mirna: pd.DataFrame) -> str:
    return " ".join(note for note in mz.read_study(mrna, mirna, genes=mrna.index[:1]).notes if note.startswith(CHECK))


def _alarms(name: str, signs: list[str]) -> tuple[str, bool]:
    count = sum(map(bool, signs))
    return f"{count} of {len(signs)} {name} show a sign (at most {MOST_ALARMS:.0%})", count <= MOST_ALARMS * len(signs)


ACCURACY = [raw_counts, missing_values, signs_of_trouble]
SPEED = [reading_growth]
