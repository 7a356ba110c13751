"""The stages of a maximum-likelihood fit. `docs/methods/maximum_likelihood.md` gives the reasons for them."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fitting.data.trials import Trials
from fitting.inference.ibs_search.bads import minimise_exact_nll, refine_optimum
from fitting.inference.ibs_search.fisher_scoring import LocalOptimum, run_fisher_scoring
from fitting.inference.ibs_search.objective import Objective
from fitting.inference.settings import Settings
from fitting.models.model import Model
from fourinarow_env.policies.protocols import is_exact
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress
from fourinarow_env.runtime.rng import derive_seed


class _HalvingRound(NamedTuple):
    """One round of successive halving over the initial points."""

    budget_factor: float  # times `Settings.scouting_evaluations`
    repeats_factor: float  # times `Settings.repeats`
    survivor_count: int


_HALVING_ROUNDS = (
    _HalvingRound(budget_factor=1, repeats_factor=3 / 8, survivor_count=2),
    _HalvingRound(budget_factor=2.5, repeats_factor=5 / 8, survivor_count=1),
)
_MAX_MULTI_START_MOVES = 1024  # more would make pooled fits slow
_RACE_REPEATS_FACTOR = 1.5  # times `Settings.repeats`, in each round of a race
# A point within this distance of an affordable bound, in search coordinates, is compared with points beyond that
# bound, at these fractions of the way to the hard bound.
_NEAR_BOUND_DISTANCE = 0.5
_MULTI_START_EXTRAPOLATIONS = (0.8,)
_FINAL_EXTRAPOLATIONS = (0.4, 0.8)


def maximise_likelihood(
    model: Model, trials: Trials, settings: Settings, seed: int, on_progress: ProgressCallback = ignore_progress
) -> dict[str, float]:
    """Find the maximum-likelihood parameters.

    Args:
        model: The model.
        trials: The observed moves.
        settings: The budget. A policy with an exact likelihood is optimised to convergence instead.
        seed: Seed of all random choices.
        on_progress: Called with fractions of the work that sum to 1.

    Returns:
        The value of every parameter, including the fixed ones.
    """
    rng = np.random.default_rng(derive_seed(seed, "search"))
    # More BLAS threads would contend with the kernels' threads, and could change the rounding.
    with threadpool_limits(1):
        if model.free and not is_exact(model.build(model.start())):
            return _NoisySearch(model, trials, settings, seed, rng, on_progress).run()
        objective = Objective(model, trials, seed)
        points = [objective.encode_point(values) for values in model.get_starts()]
        best_point = points[0]
        if model.free:
            minimisers = [minimise_exact_nll(objective, point, rng) for point in points]
            best_point = min(minimisers, key=objective.estimate_nll)
    on_progress(1)
    return objective.decode_point(best_point)


class _NoisySearch:
    """A fit by IBS: multi-start, perturbation, Fisher scoring, PyBADS, and a check beyond the affordable ranges."""

    def __init__(
        self,
        model: Model,
        trials: Trials,
        settings: Settings,
        seed: int,
        rng: np.random.Generator,
        on_progress: ProgressCallback,
    ) -> None:
        self._settings = settings
        self._rng = rng
        self._on_progress = on_progress
        self._perturbations = model.leaps

        subset = trials[rng.permutation(len(trials))[:_MAX_MULTI_START_MOVES]]
        self._subset_fraction = len(subset) / len(trials)
        # The seed labels are part of seeded results, and must not change.
        self._full_objective = Objective(model, trials, seed)
        self._affordable_objective = Objective(model, trials, derive_seed(seed, "thrifty"), restrict_to_affordable=True)
        self._multi_start_objective = Objective(
            model, subset, derive_seed(seed, "scouting"), restrict_to_affordable=True
        )
        self._selection_objective = Objective(model, subset, derive_seed(seed, "judging"))

        self._starts = [LocalOptimum.from_initial_point(self._encode_affordable(start)) for start in model.get_starts()]
        self._rounds = [halving for halving in _HALVING_ROUNDS if len(self._starts) > halving.survivor_count]
        self._total_budget = self._compute_total_budget()

    def run(self) -> dict[str, float]:
        """Run every stage, and return the value of every parameter."""
        settings = self._settings
        objective = self._affordable_objective
        optimum = self._select_initial_optimum()
        optimum = self._try_perturbations(optimum)
        optimum = self._run_fisher_scoring(objective, optimum, settings.approach_evaluations)

        objective.allocate_repeats(optimum.point, settings.repeats)
        refined_point = refine_optimum(objective, optimum, self._rng, settings.bads_evaluations, self._report_progress)
        # PyBADS selects the best of many noisy values, so its choice is compared again on new samples.
        best_affordable_point = self._select_best_point([optimum.point, objective.clip_point(refined_point)])

        best_point = self._select_best_point(self._add_extrapolations(best_affordable_point, _FINAL_EXTRAPOLATIONS))
        if settings.costly_evaluations and best_point is not best_affordable_point:
            start = optimum._replace(point=best_point)
            optimum = self._run_fisher_scoring(self._full_objective, start, settings.costly_evaluations)
            best_point = self._select_best_point([best_point, optimum.point])
        else:
            self._report_progress(settings.costly_evaluations)
        return self._full_objective.decode_point(best_point)

    def _compute_total_budget(self) -> float:
        """Return the number of evaluations in all stages, weighted by their moves and repeats."""
        settings = self._settings
        multi_start_factor = 0.0
        start_count = len(self._starts)
        for halving in self._rounds:
            multi_start_factor += start_count * halving.budget_factor * halving.repeats_factor
            start_count = halving.survivor_count
        multi_start_budget = self._subset_fraction * multi_start_factor * settings.scouting_evaluations
        return (
            multi_start_budget + settings.approach_evaluations + settings.bads_evaluations + settings.costly_evaluations
        )

    def _select_initial_optimum(self) -> LocalOptimum:
        """Run Fisher scoring from every initial point, with successive halving."""
        optima = self._starts
        for halving in self._rounds:
            budget = halving.budget_factor * self._settings.scouting_evaluations
            repeats = halving.repeats_factor * self._settings.repeats
            on_progress = functools.partial(
                self._report_progress, weight=self._subset_fraction * halving.repeats_factor
            )
            optima = [
                run_fisher_scoring(self._multi_start_objective, optimum, self._rng, budget, repeats, on_progress)
                for optimum in optima
            ]
            optima = self._select_best_optima(halving.survivor_count, optima)
        return optima[0]

    def _try_perturbations(self, optimum: LocalOptimum) -> LocalOptimum:
        """Compare `optimum` with the model's `leaps` from it, which cross plateaus that have no gradient."""
        values = self._affordable_objective.decode_point(optimum.point)
        points = [self._encode_affordable({**values, **perturbation}) for perturbation in self._perturbations]
        alternatives = [
            LocalOptimum.from_initial_point(point) for point in points if not np.allclose(point, optimum.point)
        ]
        if not alternatives:
            return optimum
        return self._select_best_optima(1, [optimum, *alternatives])[0]

    def _select_best_optima(self, count: int, optima: list[LocalOptimum]) -> list[LocalOptimum]:
        """Select `count` optima. For a final choice, one at an affordable bound is also scored beyond that bound."""
        fractions = _MULTI_START_EXTRAPOLATIONS if count == 1 else ()
        candidates = [
            (optimum, point) for optimum in optima for point in self._add_extrapolations(optimum.point, fractions)
        ]
        repeats = _RACE_REPEATS_FACTOR * self._settings.repeats / count
        indices = self._selection_objective.select_best_points(count, [point for _, point in candidates], repeats)
        return [candidates[index][0] for index in indices]

    def _add_extrapolations(self, point: Floats, fractions: Sequence[float]) -> list[Floats]:
        """Return `point` and, if it is near an affordable bound, points at `fractions` of the way to the hard one."""
        target = point
        for affordable_bounds, hard_bounds in (
            (self._affordable_objective.lower_bounds, self._full_objective.lower_bounds),
            (self._affordable_objective.upper_bounds, self._full_objective.upper_bounds),
        ):
            is_near_bound = (affordable_bounds != hard_bounds) & (abs(point - affordable_bounds) < _NEAR_BOUND_DISTANCE)
            target = np.where(is_near_bound, hard_bounds, target)
        if np.array_equal(target, point):
            return [point]
        return [point, *(point + fraction * (target - point) for fraction in fractions)]

    def _encode_affordable(self, values: dict[str, float]) -> Floats:
        return self._affordable_objective.clip_point(self._affordable_objective.encode_point(values))

    def _run_fisher_scoring(self, objective: Objective, start: LocalOptimum, budget: float) -> LocalOptimum:
        return run_fisher_scoring(objective, start, self._rng, budget, self._settings.repeats, self._report_progress)

    def _select_best_point(self, points: list[Floats]) -> Floats:
        [index] = self._full_objective.select_best_points(1, points, _RACE_REPEATS_FACTOR * self._settings.repeats)
        return points[index]

    def _report_progress(self, evaluations: float, weight: float = 1) -> None:
        self._on_progress(weight * evaluations / self._total_budget)
