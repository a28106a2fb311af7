"""The two regressions that the learner is made of."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, special

from tagctl.classify.learner.similarity import Matrix

Vector = NDArray[np.float64]


def ridge(kernel: Matrix, targets: Matrix, penalty: float) -> tuple[Matrix, Matrix]:
    """Kernel ridge regression. Returns the weights, and each row's leave-one-out scores.

    Those come in closed form. To save memory, the kernel is overwritten.
    """
    kernel[np.diag_indices_from(kernel)] += penalty
    factor = linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    root, _ = linalg.lapack.strtri(factor, lower=True, overwrite_c=True)
    weights = root.T @ (root @ targets.astype(np.float32))
    return weights, targets - weights / np.einsum("ij,ij->j", root, root)[:, None]


def logistic(
    log_odds: Callable[[Vector], Vector],
    gradient: Callable[[Vector], Vector],
    truth: Vector,
    prior: tuple[Vector, Vector],
    weights: Vector | float = 1.0,
) -> Vector:
    """The likeliest coefficients of a logistic regression, under a Gaussian prior.

    `log_odds` maps coefficients to predictions, and `gradient` maps residuals back to coefficients.
    The prior is the coefficients' means and precisions.
    """
    means, precisions = prior

    def loss(coefficients: Vector) -> tuple[float, Vector]:
        predicted, distance = log_odds(coefficients), coefficients - means
        misfit = weights * (np.logaddexp(0, predicted) - truth * predicted)
        slope = gradient(weights * (special.expit(predicted) - truth))
        return misfit.sum() + precisions @ distance**2 / 2, slope + precisions * distance

    return np.asarray(optimize.minimize(loss, means, jac=True, method="L-BFGS-B").x)
