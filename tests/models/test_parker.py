import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import softmax

import mirzoo as mz
from mirzoo.data.curves import time_curves
from mirzoo.inference.labelled import LabelledGraph
from mirzoo.models import parker
from mirzoo.results.measures import auc

STUDY, TRUTH = mz.simulate_parker(labelled=10)
ACTIVE, UNLABELLED = TRUTH["active"].to_numpy(), TRUTH["label"].isna().to_numpy()
QUIET = {"seed": 0, "progress": False}


@pytest.fixture(scope="module")
def at_mode():
    return mz.fit(parker(STUDY, labels=TRUTH["label"]), engine="mode", **QUIET)


@pytest.mark.slow
def test_ten_labels_a_class_are_enough(at_mode):
    probability = at_mode["genes"]["probability"].to_numpy()[UNLABELLED]
    assert auc(probability, ACTIVE[UNLABELLED]) > 0.94
    assert (probability > 0.9).sum() > 100 and ACTIVE[UNLABELLED][probability > 0.9].mean() >= 0.95


def test_a_genes_probability_does_not_use_its_own_label(at_mode):
    gene, flipped = TRUTH["label"].first_valid_index(), TRUTH["label"].copy()
    flipped[gene] = 1 - flipped[gene]
    other = mz.fit(parker(STUDY, labels=flipped), engine="mode", **QUIET)
    before, after = (mz.genes(fit).set_index("gene")["probability"].sort_index() for fit in (at_mode, other))
    assert before[gene] == after[gene] and not np.allclose(before, after, atol=0.01)


def test_cross_validation_with_many_labels_reaches_the_reference():
    study, truth = mz.simulate_parker(157, 157)
    curves, model = time_curves(study, truth["label"]), parker(study, labels=truth["label"])
    row = mz.papers.parker.cross_validate(curves, model=model, repeats=1).table().loc["model"]
    assert row["auc"] > 0.93 and row["accuracy"] > 0.82


@pytest.mark.parametrize("model", [parker, mz.methods.lda, mz.methods.npfda])
def test_without_labels_nothing_is_classified(model):
    with pytest.raises(mz.InputError, match="No gene is labelled"):
        mz.analyze(STUDY, model)


def test_parameters_are_recovered_from_the_models_own_data():
    model, rng = parker(STUDY, labels=TRUTH["active"]), np.random.default_rng(0)
    mean = np.array([[0, 0, -0.1, -0.3, -0.6, -1.7, -0.9], [-0.1, -0.4, -0.7, -0.9, -1, -1.8, -1]])
    truth = {"mean": mean, "amplitude": np.array([0.2, 0.5]), "nu": np.array(4.0), "share": np.array(0.5)}
    truth |= {"noise": np.full(7, 0.6), "carry": np.zeros(21)}
    [simulated] = LabelledGraph(model).draws("curves")(truth, rng)
    pm.set_data({"change": simulated * model["typical_change"].get_value()}, model=model)
    graph = LabelledGraph(model)
    found = graph.block().point(graph.peak.position, graph.example)
    for name, tolerance in {"mean": 0.12, "amplitude": 0.08, "nu": 1.2}.items():
        np.testing.assert_allclose(found[name], truth[name], atol=tolerance)
    assert found["share"] == pytest.approx(ACTIVE.mean(), abs=0.01)


class TestAgainstQuadrature:
    """Twelve genes, and all variables fixed but `share` and `nu`, so that the posterior is a sum over a grid."""

    study, truth = mz.simulate_parker(6, 6, 2, hours=(8, 16, 32, 72), seed=3)
    mean, amplitude = np.array([[-0.1, -0.2, -0.7, -1.6], [-0.3, -0.5, -0.9, -1.6]]), np.array([0.2, 0.4])
    noise, carry, voice = np.array([0.9, 0.8, 0.9, 0.5]), np.linspace(-0.2, 0.3, 6), 6

    def model(self):
        fixed = {name: getattr(self, name) for name in ("mean", "amplitude", "noise", "carry", "voice")}
        return parker(self.study, fixed, labels=self.truth["label"])

    def exact(self, label):
        y = time_curves(self.study, self.truth["label"]).change.to_numpy()
        y = y / np.sqrt(np.mean(y**2))
        root = np.diag(self.noise)
        root[np.tril_indices(4, -1)] = self.carry
        root = np.linalg.cholesky(np.cov(y.T) + 0.01 * np.eye(4)) @ root
        shapes = [root @ root.T + size**2 * np.outer(m, m) for m, size in zip(self.mean, self.amplitude, strict=True)]
        shares, nus = np.linspace(0.005, 0.995, 100)[:, None, None], np.geomspace(0.1, 200, 60)
        off, on = (
            weight * np.array([stats.multivariate_t.pdf(y, m, shape, nu + 2) for nu in nus])
            for weight, m, shape in zip((1 - shares, shares), self.mean, shapes, strict=True)
        )
        discount = min(1, max(self.voice, np.sum(label >= 0)) / np.sum(label < 0))
        likelihood = np.select([label == 0, label == 1], [off, on], (off + on) ** discount)
        prior = stats.beta.pdf(shares[..., 0], 2, 2) * stats.gamma.pdf(nus, 2, scale=10) * nus
        posterior = softmax(np.log(prior) + np.log(likelihood).sum(axis=2))
        return np.einsum("sn,sng->g", posterior, on / (off + on)), posterior.sum(axis=1) @ shares.ravel()

    @pytest.fixture(scope="class")
    @classmethod
    def sampled(cls):
        return mz.fit(cls().model(), chains=2, draws=250, tune=60, **QUIET)

    @pytest.mark.slow
    def test_the_sampler_gives_the_exact_probabilities(self, sampled):
        label, found = sampled["genes"]["label"].to_numpy(), sampled["genes"]["probability"].to_numpy()
        probability, share = self.exact(label)
        assert sampled.attrs["engine"] == "nuts" and np.sum(np.abs(probability - 0.5) < 0.4) >= 5
        assert mz.draws(sampled, "share").mean() == pytest.approx(share, abs=0.025)
        np.testing.assert_allclose(found[label < 0], probability[label < 0], atol=0.025)
        for gene in np.flatnonzero(label >= 0):
            blind = np.where(np.arange(len(label)) == gene, -1, label)
            assert found[gene] == pytest.approx(self.exact(blind)[0][gene], abs=0.02)

    def test_a_sampled_probability_does_not_use_its_own_label(self, sampled):
        labels, model = self.truth["label"], self.model()
        first, second = labels.idxmax(), labels.idxmin()
        flipped = model["label"].get_value()
        flipped[labels.index.get_loc(first)] = 0
        pm.set_data({"label": flipped}, model=model)
        before, after = sampled["genes"], mz.fit(model, chains=1, draws=5, tune=5, seed=1, progress=False)["genes"]
        assert before["probability"].loc[first] == after["probability"].loc[first]
        assert abs(before["probability"].loc[second] - after["probability"].loc[second]) > 0.001

    def test_the_table_is_ranked_and_has_intervals(self, sampled):
        table = mz.genes(sampled)
        assert list(table.columns[:2]) == ["gene", "probability"] and table["probability"].is_monotonic_decreasing
        assert (table["probability_low"] < table["probability"]).all()
        assert (table["probability"] < table["probability_high"]).all()
        assert table["label"].value_counts().tolist() == [2, 2]


def test_an_edit_that_ties_the_labels_together_is_refused():
    with time_curves(STUDY, TRUTH["label"]).model() as model:
        pm.Potential("count", model["label"].sum() * pm.Normal("pull"))
    with pytest.raises(mz.InputError, match="'count' ties one gene's label"):
        mz.fit(model)


def test_every_prior_can_be_swapped_and_simulated_from():
    model = parker(STUDY, labels=TRUTH["label"])
    priors = mz.describe_priors(model)
    assert set(priors.index[priors["swappable"]]) == {"share", "mean", "amplitude", "noise", "carry", "nu", "voice"}
    assert priors["swappable"].all()
    assert np.isfinite(mz.prior_predictive(model, 2)["prior_predictive"]["curves"]).all()
