"""Quadratic approximations of each unit's log-likelihood, from which a population's proposals are built.

A unit's likelihood can have several modes, so its points are clustered, and each cluster has its own approximation.
Its curvature is a regression of the gradients on the points. Unlike the Fisher information, that averages correctly
over the flat region beyond a bound, which doubles the distance that a chain moves.
"""

from typing import NamedTuple, Self

import numpy as np

from fourinarow_env.runtime.array_types import Floats

_CLUSTERING_ITERATIONS = 4
_PRIOR_CLUSTER_FRACTION = 0.125  # added to each cluster's share, so that a mode with few points is proposed often
_RIDGE_SCATTER = 0.2  # in squared search coordinates; a direction with less scatter keeps the Fisher information


class QuadraticApproximations(NamedTuple):
    """K functions `x @ natural_mean - x @ information @ x / 2` for each of U units.

    Attributes:
        weights: `[K, U]` probabilities.
        natural_means: `[K, U, D]`.
        information: `[K, U, D, D]`.
    """

    weights: Floats
    natural_means: Floats
    information: Floats

    @classmethod
    def fit(cls, points: Floats, gradients: Floats, information: Floats, cluster_count: int) -> Self:
        """Fit an approximation to the derivatives in each cluster of points.

        Args:
            points: `[S, U, D]` recent points of the chains.
            gradients: `[S, U, D]` gradients of the log-likelihood at them.
            information: `[S, U, D, D]` Fisher information at them.
            cluster_count: K.

        Returns:
            The approximations.
        """
        memberships = _cluster_points(points, cluster_count)
        mean_points = _average_clusters(memberships, points)
        offsets = memberships[..., None] * (points - mean_points[:, None])
        curvatures = _regress_curvatures(offsets, gradients, _average_clusters(memberships, information))
        natural_means = _average_clusters(memberships, gradients) + np.matvec(curvatures, mean_points)
        shares = memberships.mean(axis=1) + _PRIOR_CLUSTER_FRACTION
        return cls(shares / shares.sum(axis=0), natural_means, curvatures)

    def add_constant(self, weight: float) -> QuadraticApproximations:
        """Add a constant function with probability `weight`. Its proposals are from the prior, and cover the tails."""
        return QuadraticApproximations(
            np.concatenate([(1 - weight) * self.weights, np.full_like(self.weights[:1], weight)]),
            np.concatenate([self.natural_means, np.zeros_like(self.natural_means[:1])]),
            np.concatenate([self.information, np.zeros_like(self.information[:1])]),
        )


def _regress_curvatures(offsets: Floats, gradients: Floats, information: Floats) -> Floats:
    """Return the `[K, U, D, D]` positive semidefinite matrices that best explain the gradients.

    Args:
        offsets: `[K, S, U, D]` offsets of each cluster's points from their mean, and 0 for other points.
        gradients: `[S, U, D]` gradients at the points.
        information: `[K, U, D, D]` matrices towards which the regression is shrunk.
    """
    columns = offsets.transpose(0, 2, 3, 1)
    products = columns @ gradients.swapaxes(0, 1)
    # A symmetric least-squares solution satisfies a Lyapunov equation, which the scatter's eigenvectors diagonalise.
    scatters, basis = np.linalg.eigh(columns @ columns.mT)
    targets = basis.mT @ (2 * _RIDGE_SCATTER * information - products - products.mT) @ basis
    divisors = scatters[..., None] + scatters[..., None, :] + 2 * _RIDGE_SCATTER
    eigenvalues, eigenvectors = np.linalg.eigh(basis @ (targets / divisors) @ basis.mT)
    return eigenvectors * eigenvalues.clip(0)[..., None, :] @ eigenvectors.mT


def _cluster_points(points: Floats, cluster_count: int) -> Floats:
    """Return `[K, S, U]` indicators of the k-means clusters of each unit's `[S, U, D]` `points`."""
    unit_indices = np.arange(points.shape[1])
    centres = points.mean(axis=0, keepdims=True)
    while len(centres) < cluster_count:
        farthest_indices = _compute_distances(points, centres).min(axis=0).argmax(axis=0)
        centres = np.concatenate([centres, [points[farthest_indices, unit_indices]]])
    for _ in range(_CLUSTERING_ITERATIONS):
        cluster_indices = _compute_distances(points, centres).argmin(axis=0)
        memberships = (cluster_indices == np.arange(cluster_count)[:, None, None]).astype(float)
        centres = _average_clusters(memberships, points)
    return memberships


def _compute_distances(points: Floats, centres: Floats) -> Floats:
    return np.linalg.norm(points - centres[:, None], axis=-1)


def _average_clusters(memberships: Floats, values: Floats) -> Floats:
    """Average `[S, U, ...]` `values` to `[K, U, ...]`. An empty cluster gets the average of all points."""
    weights = memberships + np.finfo(float).tiny
    return np.einsum("ksu,su...->ku...", weights / weights.sum(axis=1, keepdims=True), values)
