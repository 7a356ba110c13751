"""The representation of priors, and of a posterior's summary: a Gaussian in search coordinates.

It is therefore normal or log-normal in each parameter. A value outside a parameter's bounds is clipped to them.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from scipy.special import ndtri

from fitting.models.model import Parameter
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats

INTERVAL_LEVEL = 0.9

# The stored form. For each parameter: the bounds of its interval, unclipped, and then its correlations with the
# preceding parameters. Omitted correlations are 0.
Ranges = Mapping[str, Sequence[float]]

_Z_SCORE = float(ndtri((1 + INTERVAL_LEVEL) / 2))
_MIN_VARIANCE = 1e-6  # in search coordinates


@dataclasses.dataclass(frozen=True, eq=False)
class GaussianDistribution:
    """A distribution over D parameters.

    Attributes:
        parameters: The parameters.
        mean: `[D]` in search coordinates.
        covariance: `[D, D]` in search coordinates.
    """

    parameters: Sequence[Parameter]
    mean: Floats
    covariance: Floats

    @classmethod
    def from_ranges(cls, parameters: Sequence[Parameter], ranges: Ranges) -> Self:
        """Decode the stored form.

        Args:
            parameters: The parameters. One that is not in `ranges` gets its plausible range as its interval.
            ranges: The intervals and correlations. Entries for other parameters are ignored.

        Returns:
            The distribution.

        Raises:
            InputError: The correlation matrix is not positive definite.
        """
        indices = {parameter.name: index for index, parameter in enumerate(parameters)}
        intervals = np.tile([-1.0, 1.0], (len(indices), 1))
        correlations = np.eye(len(indices))
        for name in indices.keys() & ranges.keys():
            index = indices[name]
            low, high, *preceding_correlations = ranges[name]
            intervals[index] = [parameters[index].to_search(low), parameters[index].to_search(high)]
            for preceding_name, correlation in zip(ranges, preceding_correlations, strict=False):
                if preceding_name in indices:
                    correlations[index, indices[preceding_name]] = correlation
                    correlations[indices[preceding_name], index] = correlation
        if not (np.linalg.eigvalsh(correlations) > 0).all():
            raise InputError("these correlations contradict each other: their matrix is not positive definite")
        standard_deviations = (intervals[:, 1] - intervals[:, 0]) / (2 * _Z_SCORE)
        return cls(
            parameters, intervals.mean(axis=1), correlations * np.outer(standard_deviations, standard_deviations)
        )

    @classmethod
    def from_points(cls, parameters: Sequence[Parameter], points: Floats) -> Self:
        """Return the distribution with the mean and covariance of `[..., D]` `points` for `parameters`."""
        points = points.reshape(-1, len(parameters))
        # Every point can be on one bound, but the stored form requires a positive variance.
        covariance = np.cov(points.T) + _MIN_VARIANCE * np.eye(len(parameters))
        return cls(parameters, points.mean(axis=0), covariance)

    def to_ranges(self) -> dict[str, list[float]]:
        """Return the stored form."""
        correlations = self.covariance / np.outer(self._standard_deviations, self._standard_deviations)
        ranges = {}
        for index, (parameter, bounds) in enumerate(zip(self.parameters, self._interval_bounds.T, strict=True)):
            interval = [parameter.unbounded_from_search(bound) for bound in bounds]
            ranges[parameter.name] = [*interval, *correlations[index, :index].tolist()]
        return ranges

    def get_median(self) -> dict[str, float]:
        """Return the median of each parameter."""
        return self._decode_point(self.mean)

    def get_intervals(self) -> dict[str, tuple[float, float]]:
        """Return each parameter's central interval at `INTERVAL_LEVEL`, clipped to its bounds."""
        lows, highs = map(self._decode_point, self._interval_bounds)
        return {name: (lows[name], highs[name]) for name in lows}

    def compute_log_densities(self, points: Floats) -> Floats:
        """Return the `[S]` log-densities at `[S, D]` `points` in search coordinates, less their common constant."""
        whitened = (points - self.mean) @ self._inverse_factor.T
        return np.log(self._inverse_factor.diagonal()).sum() - np.vecdot(whitened, whitened) / 2

    def sample_points(self, count: int, rng: np.random.Generator) -> Floats:
        """Return `[count, D]` independent samples from `rng`, in search coordinates."""
        return self.mean + rng.standard_normal((count, len(self.mean))) @ np.linalg.cholesky(self.covariance).T

    def sample_parameters(self, count: int, seed: int) -> list[dict[str, float]]:
        """Return `count` quasi-random samples for `seed`. The sample at a given index does not depend on `count`."""
        points = self.sample_quasi_random_points(count, np.random.default_rng(seed))
        return [self._decode_point(point) for point in points]

    def sample_quasi_random_points(self, count: int, rng: np.random.Generator) -> Floats:
        """Return `[count, D]` evenly spread samples in search coordinates, from a sequence that `rng` scrambles."""
        from scipy.stats import qmc  # slow to import

        sequence = qmc.Sobol(len(self.mean), seed=rng)
        standard_normals = ndtri(sequence.random_base2((count - 1).bit_length())[:count])
        return self.mean + standard_normals @ np.linalg.cholesky(self.covariance).T

    @functools.cached_property
    def _inverse_factor(self) -> Floats:
        return np.linalg.inv(np.linalg.cholesky(self.covariance))

    @property
    def _standard_deviations(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    @property
    def _interval_bounds(self) -> Floats:
        """The `[2, D]` lower and upper bounds of the intervals, in search coordinates."""
        return self.mean + np.outer([-_Z_SCORE, _Z_SCORE], self._standard_deviations)

    def _decode_point(self, point: Floats) -> dict[str, float]:
        coordinates = zip(self.parameters, point, strict=True)
        return {parameter.name: parameter.from_search(coordinate) for parameter, coordinate in coordinates}
