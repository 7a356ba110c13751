"""The emulated likelihood, less its error as IBS measures it near the posterior.

An emulator smooths over what it cannot predict, so it tends to explain a person's unusual moves better than the model
does, most of all for a deep and wide search. Uncorrected, that would shift the posterior towards search.
"""

import math

import numpy as np

from fitting.data.trials import Trials
from fitting.emulation import EmulatedLikelihood, Emulator
from fitting.inference.sampling.error_model import ErrorModel
from fitting.inference.sampling.no_search import can_disable_search
from fitting.likelihood import ibs
from fitting.likelihood.estimation import make_move_matcher
from fitting.models.model import Model
from fourinarow_env.runtime.array_types import Float32s, Floats

_TYPICAL_COST = 10  # about that of the published fits, in the units of `Model.cost`
_TYPICAL_MOVE_COUNT = 150
_MAX_PROBABILITY = 0.98  # for the allocation of repeats, because the emulator cannot prove that a move is certain


class CorrectedLikelihood(EmulatedLikelihood):
    """An `EmulatedLikelihood` whose totals are corrected. The results of `with_model` share its measurements."""

    def __init__(self, emulator: Emulator, model: Model, *unit_trials: Trials) -> None:
        super().__init__(emulator, model, *unit_trials)
        self._unit_trials = unit_trials
        self._error_models = [ErrorModel(len(trials)) for trials in unit_trials]

    @property
    def has_search_lesion(self) -> bool:
        """Whether `model` is a cognitive one whose range includes a player who does not search."""
        return self._emulator.domain.has_lapses and can_disable_search(self.model)

    def compute_unit_totals(self, points: Floats) -> Floats:
        """Return the `[S, U]` corrected log-likelihoods of each unit at its own `[S, U, D]` `points`."""
        totals = [
            log_probs.sum(axis=0, dtype=np.float64) - error_model.predict_errors(log_probs)
            for error_model, log_probs in zip(self._error_models, self._compute_unit_log_probs(points), strict=True)
        ]
        return np.stack(totals, axis=1)

    def measure_errors(self, points: Floats, repeats: float, rng: np.random.Generator) -> Floats:
        """Improve the correction near some points, by running IBS at them.

        Args:
            points: `[K, U, D]` points of each unit.
            repeats: Mean number of IBS repeats per move, for a point of typical cost and a typical number of moves.
            rng: The source of the seeds.

        Returns:
            The `[K, U]` errors at `points`, as predicted from all measurements so far.
        """
        predicted_errors = np.empty(points.shape[:2])
        for unit_index, log_probs in enumerate(self._compute_unit_log_probs(points)):
            measurements = [
                self._run_ibs(self._unit_trials[unit_index], point, point_log_probs, repeats, rng)
                for point, point_log_probs in zip(points[:, unit_index], log_probs.T, strict=True)
            ]
            totals = np.array([counts.compute_log_probs().sum() for counts in measurements])
            variances = np.array([counts.compute_variances().sum() for counts in measurements])
            error_model = self._error_models[unit_index]
            error_model.add_measurements(log_probs, log_probs.sum(axis=0, dtype=np.float64) - totals, variances)
            predicted_errors[:, unit_index] = error_model.predict_errors(log_probs)
        return predicted_errors

    def _compute_unit_log_probs(self, points: Floats) -> list[Float32s]:
        return np.split(self.compute_log_probs(points), self.move_starts[1:])

    def _run_ibs(
        self, trials: Trials, point: Floats, log_probs: Float32s, repeats: float, rng: np.random.Generator
    ) -> ibs.IbsCounts:
        """Run IBS at `point`, where the `[N]` emulated `log_probs` allocate the repeats in place of a pilot run."""
        values = self.model.decode_point(point)
        relative_cost = self.model.cost(values) / _TYPICAL_COST * max(len(trials) / _TYPICAL_MOVE_COUNT, 1)
        mean_repeats = repeats / math.sqrt(relative_cost)  # this minimises the variance for a given total cost
        probabilities = np.exp(log_probs, dtype=np.float64).clip(max=_MAX_PROBABILITY)
        matcher = make_move_matcher(self.model.build(values), trials)
        seed = rng.bit_generator.random_raw()
        return ibs.sample_until_matched(matcher, ibs.allocate_repeats(probabilities, mean_repeats), seed)
