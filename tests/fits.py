"""Fits that the tests of the verdict, report, plots and exports share. Copy one before changing it."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

import mirzoo as mz
from mirzoo.methods.result import method_result

SCRIPT = "</script><script>document.title='ran'</script>"
ODD_GENES = [SCRIPT, "=1+1", "$x^$", "1-Mar"]
ODD_MIRNA, ODD_SOURCE = "<img src=x onerror=alert(1)>$^$", "<b>$_$</b>"
QUICK = {"progress": False, "cores": 1}


@cache
def confounded():
    """A study whose strongest pairs have awkward names."""
    study, truth = mz.simulate_study("confounded", genes=300, mirnas=6, seed=1)
    strongest = truth.sort_values("effect").drop_duplicates("gene")
    names = dict(zip(strongest["gene"], ODD_GENES, strict=False))
    names |= {strongest["mirna"].iloc[0]: ODD_MIRNA, "context": ODD_SOURCE}
    return mz.Study(study.mrna.rename(names), study.mirna.rename(names), study.predictions.replace(names))


@cache
def found():
    return mz.analyze(confounded(), chains=2, shuffles=5, **QUICK)


@cache
def fooled():
    return mz.analyze(confounded(), mz.models.stingo, chains=2, **QUICK)


@cache
def nothing_found():
    study = confounded().subset(genes=confounded().mrna.index[:60])
    unrelated = study.with_mirna_values(np.random.default_rng(0).normal(size=study.mirna.shape))
    return mz.analyze(unrelated, mz.models.stingo, priors={"tau": 0.5}, chains=2, **QUICK)


def synthetic(genes, mirnas, samples):
    """A method's result for every pair, with random values and no fitting."""
    rng = np.random.default_rng(0)
    names = {
        "gene": np.array([f"ENSG{i:011}" for i in range(genes)], object),
        "mirna": np.array([f"hsa-miR-{i}-5p" for i in range(mirnas)], object),
    }
    gene, mirna = np.divmod(np.arange(genes * mirnas), mirnas)
    columns = ["score", "effect", "effect_low", "effect_high", "correlation"]
    edges = xr.Dataset(
        {name: ("edge", rng.normal(size=len(gene))) for name in columns},
        {"gene": ("edge", names["gene"][gene]), "mirna": ("edge", names["mirna"][mirna])},
    )
    data = xr.Dataset(
        {
            "mrna_expression": (("gene", "sample"), rng.normal(size=(genes, samples))),
            "mirna_expression": (("mirna", "sample"), rng.normal(size=(mirnas, samples))),
            "covariates": (("covariate", "sample"), rng.normal(size=(2, samples))),
            "edge_gene": ("edge", gene),
            "edge_mirna": ("edge", mirna),
        },
        names | {"sample": pd.RangeIndex(samples).astype(str).to_numpy(object)},
    )
    return method_result("random numbers", 0, edges=edges, constant_data=data)
