from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import simpson
from scipy.spatial.distance import pdist, squareform
from scipy.special import expit

import mirzoo as mz
from mirzoo.data.curves import time_curves
from mirzoo.data.splines import smooth
from mirzoo.methods.discriminants import npfda_predictor
from mirzoo.methods.functional import functional_pca, register, slope_coordinates

STUDY, TRUTH = mz.simulate_parker(40, 40, 15, seed=1)
CURVES = time_curves(STUDY, TRUTH["label"])
VALUES = CURVES.change.to_numpy()
GRID = np.linspace(0, 6, 601)


def test_harmonics_are_orthonormal_and_their_scores_have_the_stated_variances():
    curves = smooth(VALUES)
    components = functional_pca(curves)
    harmonics = components.harmonics(GRID)
    np.testing.assert_allclose(simpson(harmonics[:, None] * harmonics, x=GRID), np.eye(9), atol=1e-4)
    np.testing.assert_allclose(np.cov(components.scores.T, bias=True), np.diag(components.variances), atol=1e-12)
    np.testing.assert_allclose(components.mean(GRID) + components.scores @ harmonics, curves(GRID), atol=1e-10)
    assert (np.diff(components.variances) <= 0).all() and (harmonics.max(axis=1) > -harmonics.min(axis=1))[:4].all()


def test_distances_are_those_between_slopes():
    curves = smooth(VALUES[:5])
    slopes = curves(GRID, 1)
    integrals = simpson((slopes[:, None] - slopes) ** 2, x=GRID)
    np.testing.assert_allclose(squareform(pdist(slope_coordinates(curves))) ** 2, integrals, atol=1e-6)


def test_registration_scales_to_a_mean_of_minus_one_down_to_a_floor():
    values, at_floor = register([[-1, -3], [0.1, -0.2], [1, 2]])
    np.testing.assert_allclose(values, [[-0.5, -1.5], [1, -2], [10, 20]])
    assert at_floor.tolist() == [False, True, True]


def test_npfda_follows_its_definition():
    points, known = slope_coordinates(smooth(register(VALUES).values)), np.flatnonzero(CURVES.label >= 0)

    def probability(gene, k):
        others = sorted((np.linalg.norm(points[gene] - points[each]), each) for each in known if each != gene)
        reach = (others[k - 1][0] + others[k][0]) / 2
        weights = [1 - (distance / reach) ** 2 for distance, _ in others[:k]]
        return np.average([CURVES.label[each] for _, each in others[:k]], weights=weights)

    k = min([3, 5, 7, 10, 15], key=lambda k: sum((probability(gene, k) - CURVES.label[gene]) ** 2 for gene in known))
    found = mz.methods.npfda(STUDY, labels=TRUTH["label"])["genes"]["probability"].to_numpy()
    unlabelled = np.flatnonzero(CURVES.label < 0)
    np.testing.assert_allclose(found[unlabelled], [probability(gene, k) for gene in unlabelled], atol=1e-5)


def test_scaling_a_gene_leaves_its_npfda_probability_unchanged():
    scale = np.where(register(VALUES).at_floor, 1, np.linspace(1, 4, len(VALUES)))
    plain, scaled = (
        expit(npfda_predictor(replace(CURVES, change=CURVES.change.mul(each, axis=0)))(CURVES.label, CURVES.label < 0))
        for each in (1, scale)
    )
    np.testing.assert_allclose(plain, scaled, atol=1e-8)


@pytest.mark.parametrize("method", ["npfda", "lda"])
def test_a_genes_probability_does_not_use_its_own_label(method):
    gene, flipped = TRUTH["label"].first_valid_index(), TRUTH["label"].copy()
    flipped[gene] = 1 - flipped[gene]
    before, after = (
        mz.genes(getattr(mz.methods, method)(STUDY, labels=labels)).set_index("gene")["score"].sort_index()
        for labels in (TRUTH["label"], flipped)
    )
    assert before[gene] == after[gene] and not np.allclose(before, after)


@pytest.mark.parametrize("method", ["npfda", "lda"])
def test_the_fewest_labels_allowed_give_probabilities(method):
    labels = TRUTH["active"].groupby(TRUTH["active"]).head(2)
    assert mz.genes(mz.analyze(STUDY, getattr(mz.methods, method), labels=labels))["probability"].between(0, 1).all()
