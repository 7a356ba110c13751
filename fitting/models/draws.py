"""The representation of a posterior by draws, which can have any shape and several modes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from fitting.models.distributions import INTERVAL_LEVEL
from fitting.models.model import Model
from fourinarow_env.runtime.array_types import Floats


@dataclasses.dataclass(frozen=True)
class UnitDesign:
    """One unit's row of a study's regressions. The field names are stored keys.

    Attributes:
        covariates: The value of each variable that a formula uses.
        levels: The labels of each categorical variable, in order.
        terms: The value of each term of all formulas together.
        terms_by_parameter: The same for each parameter that has a formula.
    """

    covariates: Mapping[str, float | str]
    levels: Mapping[str, Sequence[str]]
    terms: Mapping[str, float]
    terms_by_parameter: Mapping[str, Mapping[str, float]]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """Draws of some named quantities for one unit.

    Attributes:
        values: `[chains, draws]` values by name.
        population_means: For a joint posterior of a population, the `[chains, draws]` values at the population's mean
            for this unit's condition and covariates. Draws of different units with equal indices then belong together.
        design: The unit's row of that population's regressions, if it has any.
    """

    values: Mapping[str, Floats]
    population_means: Mapping[str, Floats] = dataclasses.field(default_factory=dict)
    design: UnitDesign | None = None

    @classmethod
    def from_points(cls, model: Model, points: Floats, population_means: Floats | None = None) -> Self:
        """Decode the free and tied parameters of `model` from `[chains, draws, D]` search coordinates."""
        free_names = [parameter.name for parameter in model.free]
        names = [name for name in model.parameter_names if model.fixed.get(name, name) in free_names]

        def decode_points(coordinates: Floats) -> dict[str, Floats]:
            values = model.decode_points(coordinates)
            return {name: values[name] for name in names}

        return cls(decode_points(points), {} if population_means is None else decode_points(population_means))

    def to_points(self, model: Model) -> Floats:
        """Return the `[chains, draws, D]` search coordinates of the free parameters of `model`."""
        return np.stack([parameter.to_search_array(self.values[parameter.name]) for parameter in model.free], axis=-1)

    @property
    def is_joint(self) -> bool:
        """Whether these are part of a population's joint posterior."""
        return bool(self.population_means)

    def get_median(self) -> dict[str, float]:
        """Return the median of each quantity."""
        return {name: float(np.median(values)) for name, values in self.values.items()}

    def get_intervals(self) -> dict[str, tuple[float, float]]:
        """Return each quantity's central interval at `INTERVAL_LEVEL`."""
        intervals = {}
        for name, values in self.values.items():
            # With this method, a further draw falls inside with the nominal probability at any number of draws.
            low, high = np.quantile(values, [(1 - INTERVAL_LEVEL) / 2, (1 + INTERVAL_LEVEL) / 2], method="weibull")
            intervals[name] = (float(low), float(high))
        return intervals

    def select_evenly(self, count: int) -> list[dict[str, float]]:
        """Return `count` draws, evenly spaced over all chains. The indices depend only on the shape and `count`."""
        total_count = next(iter(self.values.values())).size
        indices = np.arange(count) * total_count // count
        return [{name: float(values.flat[index]) for name, values in self.values.items()} for index in indices]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Draws)
            and _are_equal(self.values, other.values)
            and _are_equal(self.population_means, other.population_means)
            and self.design == other.design
        )

    def __repr__(self) -> str:
        return f"<{next(iter(self.values.values())).size} draws>"


def _are_equal(first: Mapping[str, Floats], second: Mapping[str, Floats]) -> bool:
    return first.keys() == second.keys() and all(
        np.array_equal(first[name], second[name], equal_nan=True) for name in first
    )
