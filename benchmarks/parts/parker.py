"""Parker and Wen's curve classification: on their kind of experiment, simulated, and on zebrafish embryos."""

import numpy as np
import pandas as pd
from commands import on_real_data
from harness import data_folder, seeds

import mirzoo as mz
from mirzoo.analysis.gene_controls import model_predictor
from mirzoo.inference.labelled import LabelledGraph
from mirzoo.methods.discriminants import lda_predictor, npfda_predictor
from mirzoo.results.measures import auc

paper = mz.papers.parker

LEAST = {  # in every simulated study
    "cross-validated AUC": {"npfda": 0.91, "lda": 0.93, "model": 0.93},
    "cross-validated accuracy": {"npfda": 0.82, "lda": 0.82, "model": 0.82},
    "test AUC, 10 labels a class": {"model": 0.94},
    "direct above 0.9, 10 labels a class": {"model": 0.95},
}
ZEBRAFISH = {  # AUC from an independent implementation, and the genes that the filters on fold change keep
    "polya": ({"npfda": (0.702, 0.711), "lda": (0.695, 0.721), "model": (0.713,)}, 0.630, 1479),
    "ribo": ({"npfda": (0.665, 0.674), "lda": (0.652, 0.690), "model": (0.671,)}, 0.650, 5288),
}


def unlabelled_scores(study, labels, priors=None):
    """Each method's log odds for the genes without a label, the model's at its mode; and which genes those are."""
    curves, graph = paper.time_curves(study, labels), LabelledGraph(mz.models.parker(study, priors, labels=labels))
    predictors = {"npfda": npfda_predictor(curves), "lda": lda_predictor(curves), "model": model_predictor(graph)}
    return {name: predict(curves.label, curves.label < 0) for name, predict in predictors.items()}, curves.label < 0


def simulated_figures(seed):
    study, truth = mz.simulate_parker(seed=seed)
    labelled, labels = study.subset(genes=truth.dropna().index), truth["label"].dropna()
    model = mz.models.parker(labelled, labels=labels)
    table = paper.cross_validate(paper.time_curves(labelled, labels), model=model, repeats=1, seed=seed).table()
    figures = {"cross-validated AUC": table["auc"], "cross-validated accuracy": table["accuracy"]}
    for count in (157, 10):
        scores, test = unlabelled_scores(study, labels.groupby(labels).head(count))
        active = truth["active"].to_numpy()[test]
        figures[f"test AUC, {count} labels a class"] = {name: auc(score, active) for name, score in scores.items()}
    figures["direct above 0.9, 10 labels a class"] = {
        name: active[score > np.log(9)].mean() for name, score in scores.items() if name == "model"
    }
    return pd.DataFrame(figures).unstack().dropna()


def parker_simulations(options):
    runs = pd.DataFrame([simulated_figures(seed) for seed in seeds(options)])
    for (figure, method), values in runs.items():
        least = LEAST.get(figure, {}).get(method, 0)
        text = f"{figure}, {method}: {values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"
        yield text + f", each at least {least}" * bool(least), values.min() >= least


def zebrafish(options, library):
    folder = data_folder(options, "zebrafish_mir430")
    study = mz.read_study(folder / "mrna.csv.gz", samples=folder / "samples.csv", subset=f"library={library}")
    return study, pd.read_csv(folder / "labels.csv.gz", index_col="gene")["target"]


def parker_zebrafish(options):
    for library, (references, single_time, kept) in ZEBRAFISH.items():
        study, labels = zebrafish(options, library)
        curves, model = paper.time_curves(study, labels), mz.models.parker(study, labels=labels)
        tables = [
            paper.cross_validate(curves, model=model, repeats=1, folds=5).table(),
            paper.cross_validate(curves, register=False, repeats=1, folds=5).table(),
        ]
        for method, expected in references.items():
            for table, reference, kind in zip(tables, expected, ["", ", unregistered"], strict=False):
                found = table["auc"][method]
                text = f"{library}, {method}{kind}: AUC {found:.3f} (within 0.02 of {reference:.3f})"
                yield text, abs(found - reference) <= 0.02
        best = paper.single_times(curves).max()
        yield f"{library}, best single time: AUC {best:.3f} ({single_time:.3f})", abs(best - single_time) <= 0.001
        passing = len(paper.filter_genes(study, expressed=False).mrna)
        yield f"{library}: {passing:,} genes pass the filters on fold change ({kept:,})", passing == kept


def parker_few_labels(options):
    """What discounting the unlabelled genes does on real data, where the two classes are not the main pattern."""
    study, labels = zebrafish(options, "polya")
    for count in (10, 50, 200):
        runs = []
        for seed in seeds(options):
            chosen = labels.groupby(labels).sample(count, random_state=seed)
            scores, test = unlabelled_scores(study, chosen)
            scores["undiscounted"] = unlabelled_scores(study, chosen, {"voice": len(labels)})[0]["model"]
            runs.append({name: auc(score, labels.to_numpy()[test]) for name, score in scores.items()})
        means = pd.DataFrame(runs).mean()
        text = ", ".join(f"{name} {value:.3f}" for name, value in means.items())
        yield f"polya, {count} labels a class, test AUC: {text}", means["model"] > means["undiscounted"]


def curves_command(options):
    cost, fit = on_real_data(options, "zebrafish_mir430", "mrna labels samples", "curves", "--subset=library=polya")
    table, verdict = mz.genes(fit), mz.diagnose(fit)
    area = auc(table["probability"], table["label"])
    text = f"mirzoo curves on polya: {cost}, out-of-fold AUC {area:.3f} (at least 0.70). {verdict.headline}"
    yield text, area >= 0.7 and bool(verdict)


ACCURACY = [parker_simulations, parker_zebrafish, parker_few_labels]
SPEED = [curves_command]
