"""The directions in sample space that a regression adjusts for: covariates, then hidden factors."""

import numpy as np

from mirzoo.data.covariates import MIN_SAMPLES_LEFT, covariate_basis
from mirzoo.data.linear_algebra import principal_axes, residuals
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
    # A contrast is the signal, so factors are found within its groups.
    known = np.linalg.qr(np.column_stack([basis, study.treatment])).Q if study.experiment.contrast else basis
    genes = residuals(study.mrna.to_numpy(float), known)
    spread = np.linalg.norm(genes, axis=1)
    genes /= np.where(spread > 1e-9 * spread.max(), spread, np.inf)[:, None]
    return np.column_stack([basis, principal_axes(genes)[1][:, :factors]])
