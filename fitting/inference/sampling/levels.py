"""One term of the population model: Gaussian effects of groups of units. Each array's first axis is the C chains."""

import dataclasses
import functools
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from fourinarow_env.runtime.array_types import Bools, Floats, Ints


class CovariancePrior(NamedTuple):
    """An inverse-Wishart prior, under which each coordinate of an effect has a Student t distribution.

    Attributes:
        relative_scale: The scale of that distribution, relative to the reference prior's standard deviation.
        degrees_of_freedom: Its degrees of freedom, which is the prior's weight in groups. With None, the covariance
            is constant and the distribution is normal.
        is_diagonal: Whether the coordinates are independent, so that a large effect on one is not shrunk by the others.
    """

    relative_scale: float
    degrees_of_freedom: int | None = None
    is_diagonal: bool = True


@dataclasses.dataclass(eq=False)
class Level:
    """The effects of G groups of U units on d of the D parameters. They are Gaussian with mean 0.

    Attributes:
        group_indices: `[U]` group of each unit.
        weights: `[U]` factor by which its group's effect enters each unit: a predictor, or 1.
        selection: `[d, D]` rows of the identity matrix, which select the parameters.
        prior: The prior of the covariance.
        prior_variances: `[d]` squared scales of that prior.
        effects: `[C, G, d]`.
        covariance: `[C, d, d]` covariance of the effects.
    """

    group_indices: Ints
    weights: Floats
    selection: Floats
    prior: CovariancePrior
    prior_variances: Floats
    effects: Floats
    covariance: Floats

    @classmethod
    def create(
        cls,
        group_indices: Ints,
        weights: Floats,
        is_affected: Bools,
        prior: CovariancePrior,
        reference_variances: Floats,
        chain_count: int,
    ) -> Self:
        """Create a level whose effects are 0.

        Args:
            group_indices: `[U]` group of each unit.
            weights: `[U]` factor for each unit.
            is_affected: `[D]` mask of the parameters that have effects.
            prior: The prior of the covariance.
            reference_variances: `[D]` variances of the reference prior.
            chain_count: C.

        Returns:
            The level.
        """
        selection = np.eye(len(is_affected))[is_affected]
        variances = prior.relative_scale**2 * reference_variances[is_affected]
        effects = np.zeros((chain_count, group_indices.max() + 1, len(selection)))
        covariance = np.tile(np.diag(variances), (chain_count, 1, 1))
        return cls(group_indices, weights, selection, prior, variances, effects, covariance)

    @property
    def group_count(self) -> int:
        """G."""
        return self.effects.shape[1]

    @property
    def precision(self) -> Floats:
        """The `[C, d, d]` inverse of the covariance."""
        return np.linalg.inv(self.covariance)

    @property
    def full_covariance(self) -> Floats:
        """The `[C, D, D]` covariance, with 0 for the parameters that have no effects."""
        return self.selection.T @ self.covariance @ self.selection

    @property
    def prior_scatter(self) -> Floats:
        """The `[d]` diagonal of the scale matrix of the inverse-Wishart prior."""
        assert self.prior.degrees_of_freedom is not None
        return self.prior.degrees_of_freedom * self.prior_variances

    @property
    def wishart_degrees_of_freedom(self) -> int:
        """The degrees of freedom of the inverse-Wishart prior, or of each of the independent ones if it is diagonal."""
        assert self.prior.degrees_of_freedom is not None
        return self.prior.degrees_of_freedom + (0 if self.prior.is_diagonal else len(self.selection) - 1)

    def compute_offsets(self, effects: Floats) -> Floats:
        """Return the `[C, U, D]` contribution of `[C, G, d]` `effects` to the units' points."""
        return (effects @ self.selection)[:, self.group_indices] * self.weights[:, None]

    def compute_log_priors(self, effects: Floats) -> Floats:
        """Return the `[C, G]` log-densities of `[C, G, d]` `effects`, up to a constant."""
        return -np.vecdot(effects, effects @ self.precision) / 2

    def sum_by_group(self, values: Floats) -> Floats:
        """Sum `[C, U, ...]` `values` of the units within each group, to `[C, G, ...]`."""
        sums = self._membership @ values.swapaxes(0, 1).reshape(len(self.group_indices), -1)
        return sums.reshape(self.group_count, len(values), *values.shape[2:]).swapaxes(0, 1)

    def sample_prior_effects(self, count: int, rng: np.random.Generator) -> Floats:
        """Return `[C, count, D]` independent effects from `rng`, given only the covariance."""
        normals = rng.standard_normal((len(self.effects), count, len(self.selection)))
        return normals @ (np.linalg.cholesky(self.covariance).mT @ self.selection)

    def sample_covariance(self, rng: np.random.Generator) -> None:
        """Replace the covariance by a sample from `rng` of its posterior given the effects, unless it is constant."""
        if self.prior.degrees_of_freedom is None:
            return
        chain_count, effect_count, dimension_count = self.effects.shape
        scatters = self.effects.mT @ self.effects + np.diag(self.prior_scatter)
        degrees_of_freedom = self.wishart_degrees_of_freedom + effect_count
        if self.prior.is_diagonal:
            chi_squares = rng.chisquare(degrees_of_freedom, (chain_count, 1, dimension_count))
            self.covariance = scatters * np.eye(dimension_count) / chi_squares
        else:
            normals = rng.standard_normal((chain_count, degrees_of_freedom, dimension_count))
            factors = np.linalg.cholesky(scatters)
            self.covariance = factors @ np.linalg.solve(normals.mT @ normals, factors.mT)

    @functools.cached_property
    def _membership(self) -> csr_array:
        unit_count = len(self.group_indices)
        return csr_array((np.ones(unit_count), (self.group_indices, np.arange(unit_count))))
