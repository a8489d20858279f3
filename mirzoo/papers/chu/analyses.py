"""The paper's application: the features that differ between conditions, and a fit's whole network."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from mirzoo.data.covariates import MIN_SAMPLES_LEFT, covariate_basis
from mirzoo.data.network import ENDS, LEVELS, MIRNA, MRNA, PROTEIN, log_library_sizes
from mirzoo.data.study import Study
from mirzoo.errors import InputError, examples
from mirzoo.methods.stepwise import Response, regress
from mirzoo.results.contents import group_of

LIKELY = 0.5
_COLUMNS = ("probability", "frequency", "downstream", "effect", "effect_low", "effect_high", "chain_difference")
_FDR, _LEAST_MEAN_COUNT = 0.05, 2


def has_network(fit: xr.DataTree) -> bool:
    return "link_target" in group_of(fit)


def features(fit: xr.DataTree) -> pd.DataFrame:
    """The `kind` and `name` of each of the network's features, in the fit's order."""
    if not has_network(fit):
        raise InputError("This fit holds no miRNA-mRNA-protein network. Fit `models.chu`, or run `methods.mbs`.")
    return pd.DataFrame(
        [label.split(" ", 1) for label in fit["constant_data"]["feature"].to_numpy()], columns=["kind", "name"]
    )


def network(fit: xr.DataTree, gene: str | None = None) -> pd.DataFrame:
    """List every possible edge, from miRNAs and from proteins, or only those into one gene.

    Returns
    -------
    pandas.DataFrame
        The surest edge first, whatever its sign. A model's fit gives a `probability`, and a method's a `frequency`.
        `downstream` is how often MBSNIG put the target below the regulating protein, directly or not. There are no
        q-values, since the controls scramble only the miRNAs: see `mirzoo.edges`.
    """
    nodes, data = features(fit), fit["constant_data"]
    source, target = (
        np.r_[data[edge], data[link]]
        for edge, link in [("edge_mirna", "link_regulator"), ("edge_target", "link_target")]
    )
    ends = [nodes[column].to_numpy()[end] for end in (source, target) for column in ("name", "kind")]
    groups = fit["edges"], fit["links"] if "links" in fit.children else _links_of_draws(fit)
    values = [pd.DataFrame({name: group[name].to_numpy() for name in _COLUMNS if name in group}) for group in groups]
    table = pd.DataFrame(dict(zip(ENDS, ends, strict=True))).join(pd.concat(values, ignore_index=True))
    table = table[ENDS + [name for name in _COLUMNS if name in table]]
    table = table.dropna(how="all", subset=table.columns.intersection(_COLUMNS[:3]))
    if gene is not None:
        table = table[(table["target"] == gene) & (table["target_kind"] != MIRNA)]
        if table.empty:
            raise InputError(
                f"No edge runs into {gene!r}. The fit's genes include {examples(data['gene'].to_numpy())}."
            )
    return table.sort_values(support_of(table), ascending=False, kind="stable", ignore_index=True)


def _links_of_draws(fit: xr.DataTree) -> xr.Dataset:
    """For an engine that keeps no summary of the links."""
    complete = fit["complete"].to_dataset()
    if "linked" in complete:
        return complete["linked"].mean(("chain", "draw")).to_dataset(name="probability")
    return xr.Dataset({"probability": ("link", np.full(fit["constant_data"].sizes["link"], np.nan))})


def support_of(table: pd.DataFrame) -> str:
    """The column of a `network` table that says how sure each edge is."""
    return "probability" if "probability" in table else "frequency"


def likely_edges(fit: xr.DataTree, least: float = LIKELY) -> pd.DataFrame:
    """The rows of `network` with at least this probability or frequency."""
    table = network(fit)
    return table[table[support_of(table)] >= least]


def level_overlap(fit: xr.DataTree, least: float = LIKELY) -> pd.Series:
    """Test whether the same miRNAs act on mRNAs and on proteins, by Fisher's exact test.

    Returns
    -------
    pandas.Series
        How many `miRNAs` there are; how many regulate some `mRNA`, some `protein` and `both`, with a probability or
        frequency of `least` or more; `both_by_chance`; and the `p_value`.
    """
    found = likely_edges(fit, least).query("regulator_kind == @MIRNA")
    mrna, protein = (set(found["regulator"][found["target_kind"] == level]) for level in LEVELS)
    return overlap_test(fit["constant_data"].sizes["mirna"], len(mrna), len(protein), len(mrna & protein))


def overlap_test(mirnas: int, mrna: int, protein: int, both: int) -> pd.Series:
    """Do the test of `level_overlap` on given counts of miRNAs.

    Returns
    -------
    pandas.Series
    """
    test = stats.fisher_exact([[both, mrna - both], [protein - both, mirnas - mrna - protein + both]])
    counts = {"miRNAs": mirnas, "mRNA": mrna, "protein": protein, "both": both}
    return pd.Series(counts | {"both_by_chance": mrna * protein / mirnas, "p_value": test.pvalue})


def log_tables(study: Study) -> dict[str, pd.DataFrame]:
    """The study's tables by kind, with protein counts as log2(1 + count)."""
    tables = {MIRNA: study.mirna, MRNA: study.mrna}
    if study.protein is not None:
        tables[PROTEIN] = np.log2(1 + study.protein) if study.protein_scale == "counts" else study.protein
    return {kind: table.astype(float) for kind, table in tables.items() if len(table)}


def differential_expression(
    study: Study, conditions: str, covariates: str | None = None, *, library_size: str | None = None
) -> pd.DataFrame:
    """Find the features that differ with the formula `conditions`, as the paper does to choose its targets.

    The test is a likelihood ratio, after `covariates`, in a normal or, for protein counts, a negative binomial
    regression. It is referred to the F distribution, which is exact for normal values.

    Returns
    -------
    pandas.DataFrame
        One row a feature: `kind`, `name`, `mean`, `p_value`, and Benjamini and Hochberg's `q_value` within each kind.
        `selected` marks those at 5% that, if they are counts, have a mean of at least 2.
    """
    full = covariate_basis(study, f"{covariates} + {conditions}" if covariates else conditions)
    reduced = covariate_basis(study, covariates)
    if full.shape[1] == reduced.shape[1]:
        raise InputError(f"The conditions {conditions!r} add nothing to the covariates, so there is nothing to test.")
    offset = np.zeros(len(full)) if study.protein is None else log_library_sizes(study, library_size, [])
    results = []
    for kind, table in log_tables(study).items():
        is_count = kind == PROTEIN and study.protein_scale == "counts"
        values = (study.protein if is_count and study.protein is not None else table).astype(float)
        p_value = _p_values(values.to_numpy(), full, reduced, offset if is_count else None)
        q_value, tested = np.full(len(table), np.nan), np.isfinite(p_value)
        q_value[tested] = stats.false_discovery_control(p_value[tested])
        mean = values.mean(axis=1).to_numpy()
        selected = (q_value <= _FDR) & (mean >= (_LEAST_MEAN_COUNT if is_count else -np.inf))
        columns = {"mean": mean, "p_value": p_value, "q_value": q_value, "selected": selected}
        results.append(pd.DataFrame({"kind": kind, "name": table.index} | columns).sort_values("p_value"))
    return pd.concat(results, ignore_index=True)


def _p_values(values: np.ndarray, full: np.ndarray, reduced: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
    """NaN for a row that is constant or has too few values. Rows are counts if there is an offset."""
    p_value = np.full(len(values), np.nan)
    patterns, pattern_of = np.unique(np.isfinite(values), axis=0, return_inverse=True)
    for pattern, seen in enumerate(patterns):
        designs = [np.ascontiguousarray(basis[seen].T) for basis in (reduced, full)]
        ranks = [np.linalg.matrix_rank(design) if design.size else 0 for design in designs]
        n, tested, left = seen.sum(), ranks[1] - ranks[0], seen.sum() - ranks[1]
        if not tested or left < MIN_SAMPLES_LEFT:
            continue
        rows = [row for row in np.flatnonzero(pattern_of == pattern) if np.ptp(values[row, seen])]
        ratio = np.empty(len(rows))
        for i, row in enumerate(rows):
            response = Response(values[row, seen], np.zeros(n) if offset is None else offset[seen], offset is not None)
            small, large = (regress(design, np.arange(len(design)), response, 10.0).deviance for design in designs)
            ratio[i] = small - large
        p_value[rows] = stats.f.sf(np.expm1(ratio / n) * left / tested, tested, left)
    return p_value
