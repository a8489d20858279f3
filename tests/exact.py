"""Exact posteriors of tiny regressions, by enumeration and quasi-Monte Carlo. Nothing here uses mirzoo or PyMC."""

import itertools

import numpy as np
from scipy import special, stats

UNIFORM = stats.qmc.Sobol(6, seed=0).random_base2(15).T  # a row each: noise, three effects, two spare
PATTERNS = np.array(list(itertools.product([0, 1], repeat=3)))


def paper_noise(u, k):
    return np.sqrt(stats.invgamma.ppf(u, (3 + k) / 2, scale=0.1))


def paper_slab(u, sd):
    return stats.expon.ppf(u) * 0.7 * sd


def normal(y, mean, sd, spare):
    return stats.norm.logpdf(y, mean, sd)


def log_evidence(x, y, slab=paper_slab, noise=paper_noise, likelihood=normal):
    """Gene × pattern: the log density of a gene's values given which of three miRNAs regulate it."""
    evidence = np.empty((len(y), len(PATTERNS)))
    sd_given = [noise(UNIFORM[0], k) for k in range(4)]
    for column, pattern in enumerate(PATTERNS):
        sd = sd_given[pattern.sum()]
        mean = -(slab(UNIFORM[1:4], sd).T * pattern) @ x
        for gene, values in enumerate(y):
            density = likelihood(values, mean, sd[:, None], UNIFORM[4][:, None]).sum(axis=1)
            evidence[gene, column] = special.logsumexp(density)
    return evidence


def inclusion(evidence, log_odds, copies=1):
    """Gene × miRNA probabilities. `log_odds` is gene × miRNA, after an axis of prior draws if it is not fixed."""
    log_odds = np.reshape(log_odds, (-1, len(evidence), 3))
    joint = evidence + log_odds @ PATTERNS.T - np.logaddexp(0, log_odds).sum(axis=2, keepdims=True)
    weights = special.softmax(copies * special.logsumexp(joint, axis=2).sum(axis=1))
    return np.tensordot(weights, special.softmax(joint, axis=2) @ PATTERNS, 1)
