"""A planned study of two conditions, and sampling its participants."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

import fitting
from experiments.recovery import simulate_player
from fitting.data import ParticipantCondition
from fitting.emulation import Emulator
from fitting.models import GaussianDistribution
from fourinarow_env.runtime.array_types import Floats

WITHIN_DESIGN = "within"
BETWEEN_DESIGN = "between"
CONDITIONS = ("control", "treatment")


class SampleSize(NamedTuple):
    """The total `participant_count`, and each participant's `move_counts` in the two conditions."""

    participant_count: int
    move_counts: tuple[int, int]


@dataclasses.dataclass(frozen=True, eq=False)
class Scenario:
    """Everything about a planned study except its size.

    Attributes:
        model: The model of the participants, which is also fitted.
        emulator: An emulator that is valid for it.
        population: The distribution of the parameters, midway between the conditions.
        parameter_index: The index, among the free parameters, of the one that differs between the conditions.
        effect: That difference, in the units of the parameter or, if it has a log scale, of its natural logarithm.
        design: "within" if everybody takes part in both conditions, or "between" if each half takes part in one.
        stability: The correlation between a participant's true parameters in the two conditions.
    """

    model: fitting.Model
    emulator: Emulator
    population: GaussianDistribution
    parameter_index: int
    effect: float
    design: str
    stability: float

    @property
    def parameter(self) -> fitting.Parameter:
        """The parameter that differs between the conditions."""
        return self.model.free[self.parameter_index]

    @property
    def units_per_coordinate(self) -> float:
        """The effect that moves the parameter's search coordinate by 1."""
        low, high = map(self.parameter.unbounded_from_search, (0, 1))
        return math.log(high / low) if self.parameter.log else high - low

    @property
    def shift(self) -> Floats:
        """The `[D]` difference between the conditions' means, in search coordinates."""
        return np.eye(len(self.model.free))[self.parameter_index] * self.effect / self.units_per_coordinate

    def sample_points(self, count: int, rng: np.random.Generator) -> Floats:
        """Return `[count, 2, D]` parameters of `count` participants from `rng`, in both conditions."""
        mean = self.population.mean
        traits, *states = (self.population.sample_points(count, rng) - mean for _ in range(1 + len(CONDITIONS)))
        deviations = np.sqrt(self.stability) * traits[:, None] + np.sqrt(1 - self.stability) * np.stack(states, axis=1)
        return mean + deviations + np.outer([-1 / 2, 1 / 2], self.shift)

    def simulate_moves(self, point: Floats, move_count: int, seed: int) -> fitting.Trials:
        """Return `move_count` moves from `seed`, which the model itself plays at the `[D]` `point`."""
        values = {name: float(value) for name, value in self.model.decode_points(point).items()}
        return simulate_player(self.model, values, 0, move_count, seed)

    def simulate_study(self, size: SampleSize, rng: np.random.Generator) -> dict[ParticipantCondition, fitting.Trials]:
        """Return the moves of each unit of a study of `size`, with random numbers from `rng`."""
        trials_by_unit = {}
        for index, points in enumerate(self.sample_points(size.participant_count, rng)):
            for condition_index, condition in enumerate(CONDITIONS):
                if self.design == WITHIN_DESIGN or index % len(CONDITIONS) == condition_index:
                    seed = int(rng.bit_generator.random_raw())
                    trials = self.simulate_moves(points[condition_index], size.move_counts[condition_index], seed)
                    trials_by_unit[ParticipantCondition(str(index), condition)] = trials
        return trials_by_unit
