import numpy as np
import pytest
import xarray as xr
from scipy.stats import binom

import mirzoo as mz

paper = mz.papers.parker
STUDY, TRUTH = mz.simulate_parker(157, 157)
CURVES = paper.time_curves(STUDY, TRUTH["label"])


@pytest.fixture(scope="module")
def validation():
    return paper.cross_validate(CURVES, repeats=2)


def test_cross_validation_reaches_the_reference(validation):
    table = validation.table()
    assert table["auc"]["npfda"] > 0.91 and table["auc"]["lda"] > 0.93 and (table["accuracy"] > 0.82).all()
    assert table["auc_sd"].between(1e-6, 0.02).all()


def test_shuffled_labels_give_chance():
    shuffled = TRUTH["label"].sample(frac=1, random_state=0).set_axis(TRUTH.index)
    assert 0.38 < paper.cross_validate(paper.time_curves(STUDY, shuffled), repeats=1).table()["auc"]["npfda"] < 0.62


def test_mcnemars_test_counts_the_genes_on_which_two_methods_differ():
    scores = {"npfda": np.array([[1] * 9 + [-1] * 3]), "lda": np.array([[1] + [-1] * 8 + [1, -1, -1]])}
    assert paper.CrossValidation(scores, np.ones(12)).mcnemar() == pytest.approx(2 * binom.cdf(1, 9, 0.5))


def test_the_best_single_time_and_the_first_harmonic():
    assert paper.single_times(CURVES).idxmax() in (16, 24)
    for label in (0, 1):
        assert paper.functional_pca(paper.smooth(CURVES.change[CURVES.label == label])).shares[0] > 0.4


def test_figures_show_the_numbers(validation):
    legend = [text.get_text() for text in paper.plot_roc(validation).axes[0].get_legend().texts]
    assert legend == [f"{method}: AUC {area:.3f}" for method, area in validation.table()["auc"].items()]
    [line] = paper.plot_phase_plane(CURVES, ["gene3"]).axes[0].lines[1:]
    curve = paper.smooth(CURVES.change.loc["gene3"])
    np.testing.assert_allclose(line.get_xydata()[::20].T, [curve(), curve(derivative=1)], atol=1e-12)


def test_without_labels_there_are_no_panels_of_agreement_and_other_fits_have_none():
    saved = mz.methods.lda(STUDY, labels=TRUTH["label"])
    saved["genes"].attrs["curves"] = saved["genes"].attrs["curves"].replace('"given"', '"timing"')
    titles = [panel.title for panel in paper.panels(saved)]
    assert "Phase plane" in titles and "Agreement with the labels" not in titles
    assert paper.panels(xr.DataTree()) == []


def test_more_folds_than_labels_are_refused():
    with pytest.raises(mz.InputError, match="smaller class has labels"):
        paper.cross_validate(CURVES, folds=200)
