"""Predictions that the data chose, and signs that are the wrong way round, on every route."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import mirzoo as mz
from mirzoo.analysis.circularity import circularity
from mirzoo.analysis.reversal import reversal
from mirzoo.data.activities.estimate import family_tests
from mirzoo.data.changes import find_changes
from mirzoo.data.experiment import Experiment
from mirzoo.data.scramble import negated
from mirzoo.reporting import opening
from mirzoo.reporting.summary import Results
from mirzoo.simulate.experiment import as_fold_changes
from tests.paths import SHARED

QUICK = {"engine": "mode", "shuffles": 3, "cores": 1, "progress": False}
ROUTES = ["cohort", "contrast", "tables", "perturbed", "perturbed table"]
pytestmark = pytest.mark.filterwarnings("ignore:The covariate")


def null(route, seed=0):
    """A treatment moves genes and miRNAs, but the predictions are random."""
    rng, n_samples, n_mirnas = (
        np.random.default_rng(seed),
        30 if route == "cohort" else 8,
        1 + 5 * ("pert" not in route),
    )
    treated = np.arange(n_samples) % 2

    def table(prefix, count, share):
        change = rng.normal(0, 1.5, count) * (rng.random(count) < share) * (route != "cohort")
        values = rng.normal(8, 0.5, (count, n_samples)) + np.outer(change, treated)
        return pd.DataFrame(values, [f"{prefix}{i}" for i in range(count)], [f"s{i}" for i in range(n_samples)])

    genes, mirnas = table("gene", 600, 0.3), table("miR-", n_mirnas, 1)
    pairs = pd.MultiIndex.from_product([mirnas.index, genes.index], names=["mirna", "gene"]).to_frame(index=False)
    perturbed = "miR-0:up" if "pert" in route else None
    study = mz.Study(
        genes,
        None if perturbed else mirnas,
        pairs[rng.random(len(pairs)) < (0.5 if perturbed else 0.15)],
        pd.DataFrame({"group": np.where(treated, "t", "c")}, genes.columns),
        experiment=Experiment.parse(None if route == "cohort" else "group:t:c", perturbed=perturbed),
    )
    return as_fold_changes(study) if "table" in route else study


def falls(study, column="z"):
    """For each prediction, how far the gene goes against the miRNA: as a z-score, or in the `column`."""
    rows = study.predictions
    if not study.experiment.compares:
        ends = study.mrna.loc[rows["gene"]].to_numpy(), study.mirna.loc[rows["mirna"]].to_numpy()
        return -np.array([np.corrcoef(*both)[0, 1] for both in zip(*ends, strict=True)]) * ends[0].shape[1] ** 0.5
    genes, mirnas = find_changes(study)
    return -genes[column][rows["gene"]].to_numpy() * np.sign(mirnas["z"][rows["mirna"]].to_numpy())


def keeping(study, rows):
    return study.replace(predictions=study.predictions[rows])


@cache
def real(route):
    if route == "cohort":
        return mz.simulate_study("clean", genes=300, mirnas=4).study
    design = "transfection" if "pert" in route else "two groups"
    return mz.simulate_experiment(design, strength=3, fold_changes="table" in route).study


@pytest.mark.parametrize("least", [0, 1.5])
@pytest.mark.parametrize("route", ROUTES)
def test_a_filter_by_sign_or_by_threshold_is_found(route, least):
    study = null(route)
    assert "chosen by these same data" in circularity(keeping(study, falls(study) > least))


@pytest.mark.parametrize("route", ROUTES)
def test_predictions_may_not_be_cut_by_significance_but_the_genes_asked_about_may(route):
    study = null(route)
    is_significant = np.abs(falls(study)) > 1.5
    assert "significant genes" in circularity(keeping(study, is_significant))
    assert not circularity(study.subset(genes=study.predictions["gene"][is_significant].unique()))


def test_a_filter_is_found_in_fold_changes_one_source_the_genes_asked_about_and_the_table():
    study = null("contrast")
    is_kept = falls(study, "log_fold_change") > 0.5
    assert circularity(keeping(study, is_kept))
    rows = pd.concat([study.predictions.assign(source="all"), study.predictions[is_kept].assign(source="mine")])
    assert "the pairs of 'mine'" in circularity(study.replace(predictions=rows))
    study = null("perturbed")
    fallen = study.predictions["gene"][falls(study) > 0]
    assert circularity(study.subset(genes=fallen))
    assert circularity(study.replace(mrna=study.mrna.loc[fallen], mirna=None))


@pytest.mark.parametrize("route", ROUTES)
def test_null_data_and_true_repression_are_not_at_fault(route):
    studies = [real(route), *(null(route, seed) for seed in range(3))]
    assert not any(circularity(study) or reversal(study) for study in studies)


@pytest.mark.parametrize("mirnas", [1, 6])
def test_a_list_of_only_true_targets_is_not_taken_for_a_filter(mirnas):
    study, truth = mz.simulate_study("clean", samples=150, genes=2000, mirnas=mirnas)
    study = study.replace(predictions=truth.loc[truth["active"], ["mirna", "gene"]], directions={})
    assert np.mean(falls(study) > 0) > 0.95 and not circularity(study)


@pytest.mark.parametrize(
    ("route", "model"), [*((route, "robust") for route in ROUTES[:4]), ("cohort", "stingo"), ("contrast", "genmir")]
)
def test_chosen_predictions_give_no_calls_and_the_reason(route, model):
    study = keeping(null(route), falls(null(route)) > 1)
    options = (
        QUICK if model == "robust" else QUICK | {"engine": None, "chains": 1, "draws": 10, "tune": 10, "shuffles": 1}
    )
    fit = mz.analyze(study, getattr(mz.models, model), **options)
    assert all((table(fit)["q_value"] == 1).all() for table in (mz.edges, mz.mirnas, mz.groups))
    verdict = mz.diagnose(fit)
    assert verdict.controls_passed is False and "chosen by these same data" in verdict.reasons[0]
    assert "active families" not in mz.summarize(fit)
    assert "chosen by these same data" in mz.summarize(fit) and "chosen by" in opening.of(Results(fit)).headline


def test_without_controls_the_choice_is_a_warning():
    with pytest.warns(UserWarning, match="chosen by these same data"):
        mz.analyze(keeping(null("cohort"), falls(null("cohort")) > 0), **QUICK, controls=False)


@pytest.mark.parametrize(
    ("route", "causes"),
    [
        ("cohort", ["delta Ct"]),
        ("contrast", ["delta Ct", "swapped"]),
        ("tables", ["control against treated"]),
        ("perturbed", ["`:up`", "`--contrast`"]),
        ("perturbed table", ["`:up`", "control against treated"]),
    ],
)
def test_a_reversed_sign_fails_the_verdict_and_names_the_causes(route, causes, tmp_path):
    mz.save(mz.analyze(negated(real(route)), **QUICK), tmp_path / "fit.nc")
    fit = mz.load(tmp_path / "fit.nc")
    verdict, first_screen = mz.diagnose(fit), opening.of(Results(fit))
    assert verdict.controls_passed is False and all(cause in verdict.reasons[0] for cause in causes)
    assert "reversed" in mz.summarize(fit) and "signal is weak" not in mz.summarize(fit)
    assert "reversed" in first_screen.headline and first_screen.checks[1].state == "bad"


def test_a_papers_model_is_told_of_a_reversed_sign_too():
    found = mz.controls(mz.models.stingo, negated(real("cohort")), shuffles=1, cores=1)
    assert "reversed" in found.attrs["reversed"]


def test_one_host_gene_is_no_reversal():
    study = null("cohort")
    mirna, gene = study.predictions.iloc[0][["mirna", "gene"]]
    genes = study.mrna.copy()
    genes.loc[gene] = study.mirna.loc[mirna] + 0.1 * genes.loc[gene]
    assert not reversal(study.replace(mrna=genes))


@pytest.mark.parametrize(
    ("name", "perturbed"),
    [("ko_mir218_motoneuron", "mmu-miR-218-5p:down"), ("mimic_mir138_neuron", "mmu-miR-138-5p:up")],
)
def test_real_experiments_are_at_fault_only_when_they_are_made_so(name, perturbed):
    if not (folder := SHARED / "data" / name).is_dir():
        pytest.skip("needs the benchmark data")
    files = folder / "mrna.csv.gz", None, folder / "predictions.csv.gz", folder / "samples.csv"
    study = mz.read_study(*files, contrast="group:treated:control", perturbed=perturbed)
    assert not circularity(study) and not reversal(study) and reversal(negated(study))
    best = study.pairs.names().iloc[np.argsort(-study.pairs.unit_scores().sum(axis=1))]
    assert not any(circularity(study.subset(genes=best["gene"][:count])) for count in (20, 40, 100))
    changes = find_changes(study)
    against = changes.genes["z"] * changes.mirnas["z"].iloc[0] < 0
    assert circularity(study.subset(genes=against.index[against]))


def test_a_treatment_that_moves_random_genes_far_makes_no_mirna_active():
    q_values = [family_tests(null("perturbed", seed), None)[0].q_value.item() for seed in range(40)]
    assert np.mean(np.less_equal(q_values, 0.1)) <= 0.15 and min(q_values) > 0.001
