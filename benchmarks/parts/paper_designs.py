"""The false calls of each paper's model, in each design that it accepts: small studies and short chains."""

from functools import partial

import pandas as pd
from harness import LEVEL, seeds

import mirzoo as mz
from mirzoo.simulate.godsey import ORDER

SHORT = {"chains": 1, "tune": 100, "draws": 200, "cores": 1, "progress": False}
MOST_FALSE, FEWEST_CALLS = 0.15, 20


def _experiment(design, samples, seed, declared=True):
    study, truth = mz.simulate_experiment(design, samples, genes=300, mirnas=8, seed=seed)
    return study if declared else mz.Study(study.mrna, study.mirna, study.predictions), truth


def _low_proteins_missing(seed):
    """Each protein's lowest 30% of values fall below a detection limit."""
    study, truth = mz.simulate_chu(20, 10, 100, seed=seed)
    return study.replace(protein=study.protein.mask(study.protein.rank(axis=1, method="first", pct=True) <= 0.3)), truth


BOTH = {
    "cohort of 40": partial(mz.simulate_study, "clean", 40, 200, 8),
    "confounded cohort of 40": partial(mz.simulate_study, "confounded", 40, 200, 8),
    "3 against 3": partial(_experiment, "two groups", 6),
    "10 against 10": partial(_experiment, "two groups", 20),
    "6 pairs": partial(_experiment, "pairs", 12),
}
DESIGNS = [
    *(("stingo", name, simulate, {}) for name, simulate in BOTH.items()),
    ("stingo", "3 against 3, given as a cohort", partial(_experiment, "two groups", 6, declared=False), {}),
    ("stingo", "time course of 12", partial(mz.simulate_stingo, 150, 8, eta_b=0.2), {"time": "time"}),
    *(("genmir", name, simulate, {}) for name, simulate in BOTH.items()),
    ("genmir", "transfection, 3 against 3", partial(_experiment, "transfection", 6), {}),
    ("genmir", "17 tissues", partial(mz.simulate_genmir, 150, 8), {}),
    ("godsey", "stages", partial(mz.simulate_godsey, 40, 8), {"order": ORDER}),
    ("godsey", "stages, genes with trends", partial(mz.simulate_godsey, 40, 8, gene_trends=0.5), {"order": ORDER}),
    ("chu", "cohort of 100", partial(mz.simulate_chu, 20, 10, 100), {}),
    ("chu", "low proteins missing", _low_proteins_missing, {}),
]


def _designs_of(model, options):
    for _, design, simulate, arguments in (row for row in DESIGNS if row[0] == model):
        tables = []
        for seed in seeds(options):
            study, truth = simulate(seed=seed)
            table = mz.edges(mz.analyze(study, getattr(mz.models, model), seed=seed, **SHORT, **arguments))
            tables.append(table.merge(truth.filter(["mirna", "gene", "target_kind", "active"])))
        yield _false_calls(f"{model}, {design}", pd.concat(tables))


def _false_calls(name, pairs):
    real = pairs["active"][pairs["q_value"] <= LEVEL]
    share, judged = (~real).sum() / max(len(real), 1), len(real) >= FEWEST_CALLS
    limit = f"at most {MOST_FALSE:.0%}" if judged else f"no limit below {FEWEST_CALLS} calls"
    return f"{name}: {share:.1%} of {len(real):,} calls are false ({limit})", share <= MOST_FALSE or not judged


def stingo_designs(options):
    return _designs_of("stingo", options)


def genmir_designs(options):
    return _designs_of("genmir", options)


def godsey_designs(options):
    return _designs_of("godsey", options)


def chu_designs(options):
    return _designs_of("chu", options)


ACCURACY = [stingo_designs, genmir_designs, godsey_designs, chu_designs]
