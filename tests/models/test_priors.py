import numpy as np
import preliz as pz
import pymc as pm
import pytest

import mirzoo as mz
from mirzoo import Prior
from tests.problems import QUIET, tiny_study


def stingo(**priors):
    return mz.models.stingo(tiny_study(), priors)


def test_a_misspelt_name_lists_the_valid_ones():
    with pytest.raises(mz.InputError, match=r"no prior 'efect'. Did you mean 'effect'.*eta, tau, delta, d, noise, c"):
        stingo(efect=1)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"noise": Prior("Normal", mu=10, sigma=1)}, "'noise' must be positive"),
        ({"noise": Prior("Normal", mu=10, sigma=1, squared=True)}, "'noise' must be positive"),
        ({"effect": Prior("Uniform", lower=-0.01, upper=5)}, "'effect' must be positive"),
        ({"c": Prior("TruncatedNormal", mu=1, sigma=1, upper=3)}, "'c' must be positive"),
        ({"tau": pz.Normal(1, 1)}, "'tau' must be non-negative"),
        ({"c": 0}, "'c' must be positive"),
        ({"eta": np.inf}, "finite"),
        ({"eta": Prior("Poisson", mu=1)}, "whole numbers"),
        ({"eta": "low"}, "Give a Prior"),
        ({"tau": Prior("HalfNormal", sigma=[1, 2])}, "2 values of 'sigma'"),
        ({"tau": [1, 2]}, "or 1 of them"),
        ({"eta": Prior("Gamma", alpha=1)}, "cannot be built"),
        ({"eta": Prior("Normal", dims="mirnas")}, "Choose from"),
        ({"eta": Prior("Normal", dims="sample")}, "can use only"),
        ({"c": 1, "effect": Prior("HalfNormal", sigma=1)}, "'c' would have no effect"),
    ],
    ids=repr,
)
def test_unusable_priors_are_refused(priors, message):
    with pytest.raises(mz.InputError, match=message):
        stingo(**priors)


def test_a_misspelt_family_gets_a_suggestion():
    with pytest.raises(mz.InputError, match="LogNormal"):
        Prior("lognormal")


def test_a_misspelt_parameter_is_not_ignored():
    with pytest.raises(mz.InputError, match=r"no parameter 'sd'\. It takes: mu, sigma, tau"):
        Prior("Normal", mu=0, sd=2)


class Foreign:
    def create_variable(self, name):
        return pm.HalfNormal(name, 2, dims="edge")


@pytest.mark.parametrize("prior", [Prior("HalfNormal", sigma=2), pz.HalfNormal(2), Foreign()])
def test_every_kind_of_prior_gives_the_same_variable(prior):
    model = stingo(effect=prior)
    density = pm.logp(model["effect"], np.ones(12)).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(density, pz.HalfNormal(2).logpdf(1), rtol=1e-6)
    assert model.named_vars_to_dims["effect"] == ("edge",)


@pytest.mark.parametrize(
    "prior", [Prior("LogitNormal", mu=-1, sigma=0.5), pz.LogitNormal(-1, 0.5)], ids=["ours", "PreliZ"]
)
def test_a_logit_normal_prior_is_sampled_on_the_log_odds(prior):
    model = stingo(c=prior)
    [density] = model.logp(model["c"], sum=False)
    assert density.eval({"c_logodds__": 3.0}, mode="FAST_COMPILE") == pytest.approx(pz.Normal(-1, 0.5).logpdf(3))
    assert 0 < mz.prior_predictive(model, 1)["prior"]["c"].item() < 1


@pytest.mark.slow
def test_hierarchical_priors_learn_a_value_per_mirna():
    study, truth = mz.simulate_stingo(genes=300, mirnas=4, samples=30, eta=-1, tau=(1,))
    silent = truth[truth["mirna"] == "miR-4"].set_index("gene")["effect"]
    study = study.replace(mrna=study.mrna - np.outer(silent, study.mirna.loc["miR-4"]))
    eta = Prior("Normal", mu=Prior("Normal", mu=-2, sigma=1), sigma=2, dims="mirna")
    c = Prior("LogNormal", mu=-0.4, sigma=0.2, dims="mirna")

    fit = mz.fit(mz.models.stingo(study, {"eta": eta, "c": c}), draws=300, chains=2, **QUIET)

    assert fit.attrs["engine"] == "sweep"
    assert fit["posterior"]["c"].dims == ("chain", "draw", "mirna")
    draws = fit["posterior"]["eta"].to_numpy().reshape(-1, 4)
    rates, sds = draws.mean(axis=0), draws.std(axis=0)
    assert (abs(rates + 1) < 3.5 * sds)[:3].all()
    assert sds[:3].max() < 0.3
    assert rates[3] < rates[:3].min() - 0.5


def test_a_per_mirna_parameter_reaches_that_mirnas_edges():
    model = stingo(effect=Prior("Exponential", scale=Prior("HalfNormal", sigma=1, dims="mirna")))
    fixed = pm.do(model, {"effect_scale": np.array([1.0, 2.0, 4.0])})
    density = pm.logp(fixed["effect"], np.zeros(12)).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(np.exp(density), np.tile([1, 1 / 2, 1 / 4], 4))


def test_priors_are_described_as_they_now_are():
    model = stingo(effect=Prior("LogNormal", mu=-1, sigma=0.5))
    pm.set_data({"eta": -2.0}, model=model)
    table = mz.describe_priors(pm.do(model, {"d": 0.3}))

    assert table.loc["eta", "prior"] == "-2"
    assert table.loc["effect"].tolist() == [
        "LogNormal(mu=-1, sigma=0.5)", "edge", "fall of the gene per unit of the miRNA", True,
    ]  # fmt: skip
    assert table.loc["noise", "swappable"]
    assert "c" not in table.index, "nothing depends on it any more"
    assert "effect -> slope" in model.to_graphviz().source


def test_prior_files(tmp_path):
    path = tmp_path / "priors.toml"
    path.write_text(
        '\ufefftau = [2]\r\n[eta]\r\ndistribution = "Normal"\r\ndims = "mirna"\r\nsigma = 1\r\n'
        'mu = { distribution = "Normal", mu = -3 }\r\n'
    )
    assert mz.describe_priors(stingo(**mz.read_priors(path))).loc[["eta", "tau"], "prior"].tolist() == [
        "Normal(sigma=1, mu=Normal(mu=-3), dims=mirna)", "[2]",
    ]  # fmt: skip
    path.write_text('c = [0.5, { distribution = "HalfNormal", sigma = 1 }]\neta = -2')
    assert repr(mz.read_prior_choices(path)) == "{'c': [0.5, HalfNormal(sigma=1)], 'eta': [-2]}"


@pytest.mark.parametrize(
    ("text", "message"),
    [("eta: -3", "line 1"), ("eta = true", "eta is True"), ("[eta]\nmu = 1", "names no family"), ("", "no priors")],
)
def test_bad_prior_files_name_the_place(tmp_path, text, message):
    (tmp_path / "priors.toml").write_text(text)
    with pytest.raises(mz.InputError, match=f"priors.toml.*{message}"):
        mz.read_priors(tmp_path / "priors.toml")
