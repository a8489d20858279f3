"""The default model: which seed families are active, and which of their predicted targets follow them."""

from collections.abc import Mapping
from typing import Any

import pymc as pm

from mirzoo.data.activities.observed import family_model
from mirzoo.data.study import Study
from mirzoo.models.priors import Prior, Priors
from mirzoo.models.terms import regulation_by_fold
from mirzoo.provenance import described


@described
def robust(
    study: Study,
    priors: Mapping[str, Any] | None = None,
    *,
    covariates: str | None = None,
    factors: int | str = "auto",
) -> pm.Model:
    """Each gene is a regression on the activities of a few seed families, and sequence says which are likely.

    y[g] ~ Normal(-sum_f active[g, f] * shift[g, f] * activity of f, noise)

    `y` is the gene's expression, whitened against hidden factors. A family's activity combines its miRNAs' levels with
    the behaviour of its other targets. In this model a `mirna` is a family, and an `edge` a family–gene pair; the fit
    reports them through their members. The study's experiment (a contrast, pairs, a perturbed miRNA, tables of fold
    changes) is taken into account.

    Parameters
    ----------
    covariates
        A formula over the sample table.
    factors
        The number of hidden factors to remove. By default all are weighted down instead, by whitening.

    Returns
    -------
    pymc.Model

    References
    ----------
    Stingo FC, Chen YA, Vannucci M, Barrier M, Mirkes PE (2010). A Bayesian graphical modeling approach to microRNA
        regulatory network inference. Annals of Applied Statistics 4(4): 2024–2048.
    """
    with family_model(study, covariates, factors) as model, Priors(priors) as prior:
        eta = Prior("Normal", mu=-2, sigma=1.5)
        eta = prior("eta", eta, "log odds that an active family's average pair is real", per="edge")
        tau = Prior("LogNormal", mu=0.5, sigma=0.75)
        tau = prior(
            "tau", tau, "log odds from a source's worst score to its best", dims="source", support="non-negative"
        )
        crowding = Prior("Normal", mu=0, sigma=1)
        crowding = prior("crowding", crowding, "log odds from the gene with the fewest sites to that with the most")

        activity = Prior("Normal", mu=0, sigma=model["family_spread"])
        activity = prior("activity", activity, "log odds added to all pairs of a family", dims="mirna")
        inactive = prior("inactive", Prior("Normal", mu=-2, sigma=1.5), "log odds added if a family is not active")
        kappa = Prior("Normal", mu=0, sigma=1)
        kappa = prior("kappa", kappa, "log odds from the scarcest family to the most abundant")
        by_family = activity + inactive * model["inactivity"] + kappa * model["abundance"]
        if "response" in model:  # two conditions are compared
            gamma = Prior("Normal", mu=3 if study.experiment.fold_changes else 1, sigma=1)
            by_family += (
                prior("gamma", gamma, "log odds from an unchanged family to a greatly changed one") * model["response"]
            )

        log_odds = eta + by_family[model["edge_mirna"]] + model["scores"] @ tau + crowding * model["regulators"]
        ceiling = prior("ceiling", 0.95, "highest probability of a pair before its own data", support="positive")
        active = pm.Bernoulli("active", ceiling * pm.math.sigmoid(log_odds), dims="edge")

        weights = Prior("Dirichlet", a=[2] * len(model.coords["level"]))
        weights = prior("weights", weights, "share of real pairs of each size", dims="level", support="non-negative")
        shift = Prior("NormalMixture", w=weights, mu=model["sizes"], sigma=model["sizes"] / 4)
        shift = prior("shift", shift, "fall of a real pair's gene along the activity, in sds", dims="edge")

        noise = prior("noise", 1, "sd of a whitened gene around its regression", support="positive")
        mean = regulation_by_fold(-active * shift, model["activities"])
        pm.Normal("mrna", mu=mean, sigma=noise, observed=model["whitened_mrna"], dims=("gene", "component"))
    return model
