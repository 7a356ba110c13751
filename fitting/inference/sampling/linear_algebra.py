"""Factorising thousands of small matrices, for which LAPACK's overhead per call exceeds the arithmetic."""

import numpy as np

from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.jit import kernel


def factorise_precisions(precisions: Floats) -> tuple[Floats, Floats]:
    """Factorise `[..., D, D]` positive definite `precisions`.

    Returns:
        Upper triangular `factors`, such that `factors @ factors.mT` is the covariance, and their inverses.
    """
    # With the batch as the last axis, every inner loop is vectorised.
    size = precisions.shape[-1]
    batch_last = np.multiply(precisions.reshape(-1, size, size).T, np.tri(size)[..., None], order="C")
    lower_inverses = np.eye(size)[..., None].repeat(batch_last.shape[-1], axis=-1)
    _factorise_in_place(batch_last, lower_inverses)
    return lower_inverses.T.copy().reshape(precisions.shape), batch_last.T.copy().reshape(precisions.shape)


@kernel
def _factorise_in_place(matrices: Floats, inverses: Floats) -> None:
    """Replace the lower triangles in `[D, D, N]` `matrices` by Cholesky factors, and identities by their `inverses`."""
    size, _, count = matrices.shape
    for row in range(size):
        for column in range(row + 1):
            entries = matrices[row, column]
            for inner in range(column):
                _subtract_products(entries, matrices[row, inner], matrices[column, inner])
            pivots = matrices[column, column]
            for index in range(count):
                entries[index] = np.sqrt(entries[index]) if row == column else entries[index] / pivots[index]

        for column in range(row + 1):
            entries = inverses[row, column]
            for inner in range(column, row):
                _subtract_products(entries, matrices[row, inner], inverses[inner, column])
            pivots = matrices[row, row]
            for index in range(count):
                entries[index] /= pivots[index]


@kernel
def _subtract_products(totals: Floats, first_factors: Floats, second_factors: Floats) -> None:
    for index in range(len(totals)):
        totals[index] -= first_factors[index] * second_factors[index]
