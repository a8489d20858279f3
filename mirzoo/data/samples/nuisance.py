"""The directions in sample space that a regression adjusts for: covariates, then hidden factors."""

import numpy as np

from mirzoo.data.samples.covariates import MIN_SAMPLES_LEFT, covariate_basis
from mirzoo.data.study import Study
from mirzoo.errors import require_count


def nuisance_basis(study: Study, covariates: str | None, factors: int) -> np.ndarray:
    """Orthonormal columns: the intercept, the covariates, and the leading principal components of all genes."""
    basis = covariate_basis(study, covariates)
    require_count(
        "factors", factors, 0, max(min(len(basis) - basis.shape[1] - MIN_SAMPLES_LEFT, len(study.mrna) - 1), 0)
    )
    if not factors:
        return basis
    genes = study.mrna.to_numpy(float)
    # A contrast is the signal, so factors are found within its groups.
    known = np.linalg.qr(np.column_stack([basis, study.treatment])).Q if study.experiment.contrast else basis
    genes = genes - genes @ known @ known.T
    spread = np.linalg.norm(genes, axis=1)
    varying = spread > 1e-9 * spread.max()
    components = np.linalg.svd(genes[varying] / spread[varying, None], full_matrices=False).Vh
    return np.column_stack([basis, components[:factors].T])
