"""The default model: is a pair more negative than its miRNA is with comparable genes that it does not target?"""

from collections.abc import Mapping
from typing import Any

import pymc as pm

from mirzoo.data.associations import associations
from mirzoo.data.experiment import FEATURES
from mirzoo.data.study import Study
from mirzoo.models.priors import Prior, Priors
from mirzoo.provenance import described


@described
def robust(
    study: Study,
    priors: Mapping[str, Any] | None = None,
    *,
    covariates: str | None = None,
    factors: int | str = "auto",
) -> pm.Model:
    """Each pair's association is either like its miRNA's background or shifted down, and sequence says which is likely.

    u[e] ~ StudentT(null_df, shift[e], null_scale * sqrt(1 + (shift[e] / 3)²)),  shift = -active * sizes[size]

    `u` is the pair's partial correlation, standardised against genes that the miRNA is not predicted to target.
    The study's experiment (a contrast, pairs, a perturbed miRNA, tables of fold changes) is taken into account.

    Parameters
    ----------
    covariates
        A formula over the sample table.
    factors
        The number of hidden factors to adjust for. By default it is chosen from the data.

    References
    ----------
    Stingo FC, Chen YA, Vannucci M, Barrier M, Mirkes PE (2010). A Bayesian graphical modeling approach to microRNA
        regulatory network inference. Annals of Applied Statistics 4(4): 2024–2048.
    """
    data = associations(study, covariates, factors)
    with study.model(data.scores, honours=FEATURES, covariates=covariates) as model, Priors(priors) as prior:
        u, null_df, null_scale, sizes = data.register()

        eta = Prior("Normal", mu=-3, sigma=1.5)
        eta = prior("eta", eta, "log odds that a pair with average scores is real", per="edge")
        tau = Prior("LogNormal", mu=0, sigma=0.5)
        tau = prior(
            "tau", tau, "log odds from a source's worst score to its best", dims="source", support="non-negative"
        )
        activity = Prior("Normal", mu=0, sigma=0.7)
        activity = prior("activity", activity, "log odds added to all pairs of a miRNA", dims="mirna")
        kappa = Prior("Normal", mu=0, sigma=1)
        kappa = prior("kappa", kappa, "log odds from the scarcest miRNA to the most abundant")
        by_mirna = activity + kappa * model["abundance"]
        if data.response is not None:  # two conditions are compared
            gamma = Prior("Normal", mu=3 if study.experiment.fold_changes else 1, sigma=1)
            gamma = prior("gamma", gamma, "log odds from an unchanged miRNA to a greatly changed one")
            by_mirna += gamma * model["response"]
        log_odds = eta + by_mirna[model["edge_mirna"]] + model["scores"] @ tau
        active = pm.Bernoulli("active", logit_p=log_odds, dims="edge")

        weights = Prior("Dirichlet", a=[4] * len(model.coords["level"]))
        weights = prior("weights", weights, "share of real pairs of each size", dims="level", support="non-negative")
        size = pm.Categorical("size", p=weights, dims="edge")

        shift = active * pm.Deterministic("shift", -sizes[size] * model["informative"], dims="edge")
        spread = null_scale * pm.math.sqrt(1 + (shift / 3) ** 2)
        pm.StudentT("u", nu=null_df, mu=shift, sigma=spread, observed=u, dims="edge")
    return model
