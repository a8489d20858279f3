"""A miRNA-mRNA-protein network with known truth, after the simulation study of Chu et al."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mirzoo.data.network import ENDS, LEVELS, MIRNA, MRNA, PROTEIN
from mirzoo.data.study import Study
from mirzoo.simulate.simulation import Simulation

_REFERENCE_SAMPLES = 5000  # a parent acts through its value standardised over these
_PARENTS = {MIRNA: {PROTEIN: (0, 1)}, MRNA: {MIRNA: (1, 2), PROTEIN: (1, 2)}, PROTEIN: {MIRNA: (1, 2), PROTEIN: (0, 1)}}
_HOURS = (0, 24, 48, 72)

type _Feature = tuple[str, str]  # name, kind


def simulate_chu(
    genes: int = 80,
    mirnas: int = 40,
    samples: int = 50,
    *,
    predictions: bool = False,
    time_course: bool = False,
    seed: int = 0,
) -> Simulation:
    """Simulate a random acyclic network of miRNAs, mRNAs and protein counts.

    The default size is that of the paper. A seed gives the same network for any number of samples.

    Parameters
    ----------
    predictions
        Add a source that lists 80% of the true pairs and 10% of the others. All pairs stay candidates.
    time_course
        Give the samples a `group`, a `condition` and a `time`, as in the paper's experiment. The group shifts every
        feature, and a third respond to the other two.

    Returns
    -------
    Simulation
        `truth` has a row for each possible edge: `regulator`, `regulator_kind`, `target`, `target_kind`, `active` and
        `effect`, the slope in log2 units. Edges from miRNAs also have `mirna` and `gene`, to merge with `edges`.
    """
    network_rng, sample_rng, prediction_rng, design_rng = np.random.default_rng(seed).spawn(4)
    design = _design(samples)
    gene_names = [f"gene{i + 1}" for i in range(genes)]
    names = {MIRNA: [f"miR-{i + 1}" for i in range(mirnas)], MRNA: gene_names, PROTEIN: gene_names}
    observed: dict[_Feature, np.ndarray] = {}
    logs: dict[_Feature, np.ndarray] = {}  # the reference samples, then the study's
    true_edges = []
    for target, weights in _structure(names, network_rng):
        total = np.zeros(_REFERENCE_SAMPLES + samples)
        for parent, weight in weights.items():
            reference = logs[parent][:_REFERENCE_SAMPLES]
            total += weight * (logs[parent] - reference.mean()) / reference.std()
            true_edges.append(
                (*parent, *target, weight / reference.std() * (0.6 / np.log(2) if PROTEIN in target else 1))
            )
        if time_course:
            total[_REFERENCE_SAMPLES:] += _shift(design, design_rng)
        if target[1] == PROTEIN:
            total = np.log(network_rng.uniform(10, 50)) + 0.6 * total
        parts = zip((network_rng.spawn(1)[0], sample_rng), np.split(total, [_REFERENCE_SAMPLES]), strict=True)
        values = np.concatenate([_draw(target[1], part, rng) for rng, part in parts])
        observed[target] = values[_REFERENCE_SAMPLES:]
        logs[target] = np.log2(1 + values) if target[1] == PROTEIN else values

    tables = {
        kind: pd.DataFrame([observed[name, kind] for name in names[kind]], names[kind], design.index) for kind in names
    }
    truth = _truth(names, pd.DataFrame(true_edges, columns=[*ENDS, "effect"]))
    listed = _predictions(truth, prediction_rng) if predictions else None
    study = Study(
        tables[MRNA],
        tables[MIRNA],
        listed,
        design if time_course else None,
        candidates="all",
        protein=tables[PROTEIN],
        protein_scale="counts",
    )
    return Simulation(study, truth)


def _structure(
    names: dict[str, list[str]], rng: np.random.Generator
) -> Iterator[tuple[_Feature, dict[_Feature, float]]]:
    """Each feature with its parents' weights, parents first."""
    units = [(name, kind) for kind in (MIRNA, PROTEIN) for name in names[kind]]
    earlier: dict[str, list[str]] = {MIRNA: [], PROTEIN: []}
    for name, unit_kind in map(units.__getitem__, rng.permutation(len(units))):
        for kind in [MIRNA] if unit_kind == MIRNA else LEVELS:
            weights = {(name, MRNA): rng.uniform(0.6, 1)} if kind == PROTEIN else {}
            for parent_kind, counts in _PARENTS[kind].items():
                for parent in rng.permutation(len(earlier[parent_kind]))[: rng.choice(counts)]:
                    sign = -1 if parent_kind == MIRNA else rng.choice([-1, 1])
                    weights[earlier[parent_kind][parent], parent_kind] = sign * rng.uniform(0.4, 0.8)
            yield (name, kind), weights
        earlier[unit_kind].append(name)


def _design(samples: int) -> pd.DataFrame:
    i = np.arange(samples)
    columns = {"group": np.array(list("ABCD"))[i // 8 % 4], "condition": np.where(i % 2, "hypoxic", "standard")}
    return pd.DataFrame(columns | {"time": np.array(_HOURS)[i // 2 % 4]}, [f"sample{n + 1}" for n in i])


def _shift(design: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    final = rng.choice([-2.5, 2.5], 2) * (rng.random() < 1 / 3)
    by_condition = final[pd.factorize(design["condition"])[0]] * design["time"].to_numpy() / _HOURS[-1]
    return by_condition + rng.normal(0, 0.4, 4)[pd.factorize(design["group"])[0]]


def _draw(kind: str, total: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if kind == PROTEIN:
        return rng.poisson(np.exp(total + rng.normal(0, 0.2, len(total)))).astype(float)
    return 8 + total + rng.normal(0, 0.7, len(total))


def _truth(names: dict[str, list[str]], true_edges: pd.DataFrame) -> pd.DataFrame:
    features = [(name, kind) for kind in names for name in names[kind]]
    regulators = pd.DataFrame([each for each in features if each[1] != MRNA], columns=ENDS[:2])
    rows = regulators.merge(pd.DataFrame(features, columns=ENDS[2:]), how="cross")
    from_mirna = rows["regulator_kind"] == MIRNA
    rows = rows.assign(mirna=rows["regulator"].where(from_mirna), gene=rows["target"].where(from_mirna))
    possible = (rows["regulator"] != rows["target"]) & ~(from_mirna & (rows["target_kind"] == MIRNA))
    rows = rows[possible].merge(true_edges, how="left", on=ENDS)
    return rows.assign(active=rows["effect"].notna(), effect=rows["effect"].fillna(0))


def _predictions(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    pairs = truth.groupby(["mirna", "gene"], as_index=False)["active"].any()
    real = pairs.pop("active").to_numpy()
    pairs = pairs.assign(source="sequence", score=rng.beta(np.where(real, 2, 1), 1))
    return pairs[rng.random(len(pairs)) < np.where(real, 0.8, 0.1)]
