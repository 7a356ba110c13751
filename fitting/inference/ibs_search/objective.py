"""The negative log-likelihood (NLL) as a function of search coordinates, in which each plausible range is -1 to 1."""

import contextlib
import itertools
import math
from typing import cast

import numpy as np

from fitting.data.trials import Trials
from fitting.likelihood import ibs
from fitting.likelihood.estimation import (
    ImpossibleMoveError,
    compute_observed_log_probs,
    make_move_matcher,
    run_move_pilot,
)
from fitting.models.model import Model, Parameter
from fourinarow_env import ExactPolicy
from fourinarow_env.policies.learning import Player
from fourinarow_env.policies.protocols import can_match, is_exact
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.runtime.threads import get_thread_count, map_in_threads

# IBS takes longest on the worst parameters. An evaluation stops early once its NLL is certain to exceed that of the
# current point by the sum of these margins, in nats.
_MARGIN_PER_MOVE = 0.35
_MARGIN = 10.0
# Data sets larger than this get fewer repeats: 10,000 moves get half as many.
_TYPICAL_MOVE_COUNT = 128
_MOVE_COUNT_EXPONENT = 0.15
# Samples that take 8 times as long get half the evaluations and half the repeats, and so twice the time.
_COST_EXPONENT = 1 / 3
# A point is eliminated from a race if, with a bonus of this many standard errors, it would not lead by this many nats.
_RACE_STANDARD_ERRORS = 2.0
_MIN_RACE_LEAD = 0.7
_MAX_RACE_ROUNDS = 10
_MIN_STANDARD_DEVIATION = 0.01  # PyBADS rejects 0, which IBS gives if every first sample matches
_MIN_LOG_PROB = -700.0  # PyBADS rejects infinities


class Objective:
    """The NLL of some moves under a model, estimated from new samples at every evaluation.

    Args:
        model: The model, with D free parameters.
        trials: The N observed moves.
        seed: Seed of all samples.
        restrict_to_affordable: Whether the bounds are each parameter's `affordable` range instead of its full range.

    Attributes:
        lower_bounds: `[D]` in search coordinates.
        upper_bounds: `[D]` in search coordinates.
        move_count: N.
        is_exact: Whether the policy has `log_probs`, so that evaluations have no noise.

    Raises:
        ImpossibleMoveError: A sampled policy never makes an observed move at the model's starting values.
    """

    def __init__(self, model: Model, trials: Trials, seed: int, *, restrict_to_affordable: bool = False) -> None:
        self._model = model
        self._trials = trials
        self._seeds = (derive_seed(seed, "evaluation", index) for index in itertools.count())
        self.move_count = len(trials)
        bounds = [_get_search_bounds(parameter, restrict_to_affordable) for parameter in model.free]
        self.lower_bounds, self.upper_bounds = np.reshape(bounds, (-1, 2)).T
        # If even the cheapest initial point is expensive, as with a fixed deep search, the budget is not reduced.
        self._typical_cost = max(1.0, min(model.cost(values) for values in model.get_starts()))
        policy = model.build(model.start())
        self.is_exact = is_exact(policy)
        if not self.is_exact:
            self._pilot_counts = run_move_pilot(policy, trials, next(self._seeds))
            self._repeats = self._pilot_counts.repeats
            self._max_nll = math.inf

    def encode_point(self, values: dict[str, float]) -> Floats:
        """Convert parameter `values` to `[D]` search coordinates."""
        return np.array([parameter.to_search(values[parameter.name]) for parameter in self._model.free])

    def decode_point(self, point: Floats) -> dict[str, float]:
        """Convert a `[D]` `point`, clipped to the bounds, to the values of all parameters."""
        coordinates = zip(self._model.free, self.clip_point(point), strict=True)
        return self._model.complete_values(
            {parameter.name: parameter.from_search(coordinate) for parameter, coordinate in coordinates}
        )

    def clip_point(self, point: Floats) -> Floats:
        """Return the `[D]` point within the bounds that is nearest to `point`."""
        return np.clip(np.ravel(point), self.lower_bounds, self.upper_bounds)

    def get_cost(self, point: Floats) -> float:
        """Return how much of the budget an evaluation at `point` consumes. Its repeats are divided by this too."""
        relative_cost = self._model.cost(self.decode_point(point)) / self._typical_cost
        return float(min(relative_cost, relative_cost**_COST_EXPONENT))

    def allocate_repeats(self, point: Floats, mean_repeats: float) -> None:
        """Run a pilot at `point`, and set the repeats and the early-stopping threshold for evaluations near it.

        Args:
            point: `[D]` search coordinates.
            mean_repeats: Mean number of IBS repeats per move, before the reductions for cost and for many moves.
        """
        if self.is_exact:
            return
        with contextlib.suppress(ImpossibleMoveError):  # the previous pilot then remains in use
            self._pilot_counts = run_move_pilot(self._build_policy(point), self._trials, next(self._seeds))
        size_factor = max(self.move_count / _TYPICAL_MOVE_COUNT, 1) ** _MOVE_COUNT_EXPONENT
        reduction = max(self.get_cost(point), 1) * size_factor
        self._repeats = ibs.allocate_repeats(self._pilot_counts.estimate_probabilities(), mean_repeats / reduction)
        self._max_nll = _MARGIN + _MARGIN_PER_MOVE * self.move_count - self._pilot_counts.compute_log_probs().sum()

    def estimate_nll(self, point: Floats) -> tuple[float, float]:
        """Return the NLL at `point`, summed over moves, and the standard deviation of that estimate."""
        policy = self._build_policy(point)
        if self.is_exact:
            return float(-self._compute_exact_log_probs(policy).sum()), 0.0
        counts = self._run_ibs(policy, next(self._seeds))
        nll = -counts.compute_log_probs().sum() if counts.is_finished else self._max_nll
        return float(nll), max(math.sqrt(counts.compute_variances().sum()), _MIN_STANDARD_DEVIATION)

    def estimate_log_probs(self, point_groups: Floats) -> Floats:
        """Estimate each move's log-probability at several points, with common random numbers within each group.

        Each estimate stays unbiased. Nearby points make mostly the same moves, so most noise cancels in differences.

        Args:
            point_groups: `[G, P, D]` search coordinates.

        Returns:
            `[G, P, N]` estimates. They are upper bounds at a point where IBS stopped early.
        """
        seeds = [next(self._seeds) for _ in point_groups]
        evaluations = [
            (self._build_policy(point), seed)
            for points, seed in zip(point_groups, seeds, strict=True)
            for point in points
        ]

        def evaluate_policy(evaluation: tuple[Player, int]) -> Floats:
            policy, seed = evaluation
            return (
                self._compute_exact_log_probs(policy)
                if self.is_exact
                else self._run_ibs(policy, seed).compute_log_probs()
            )

        # One round of IBS is too short to divide among threads, so each thread takes whole evaluations.
        first_policy, _ = evaluations[0]
        if can_match(first_policy) and len(evaluations) >= get_thread_count():
            log_probs = map_in_threads(evaluate_policy, evaluations)
        else:
            log_probs = [evaluate_policy(evaluation) for evaluation in evaluations]
        return np.reshape(log_probs, (len(point_groups), -1, self.move_count))

    def select_best_points(self, count: int, points: list[Floats], mean_repeats: float) -> list[int]:
        """Select the points of highest likelihood by racing: a point that cannot win gets no further samples.

        Args:
            count: The number of points to select.
            points: The `[D]` candidates.
            mean_repeats: Mean number of IBS repeats per move in each round.

        Returns:
            Indices into `points`, best first.
        """
        candidates = np.arange(len(points))
        log_probs = np.empty((0, len(points), self.move_count))  # [rounds, candidates, N]
        pilot_index = None
        while len(candidates) > count and len(log_probs) < _MAX_RACE_ROUNDS:
            if pilot_index not in candidates.tolist():
                pilot_index = max(candidates.tolist(), key=lambda index: self.get_cost(points[index]))
                self.allocate_repeats(points[pilot_index], mean_repeats)
            candidate_points = [points[index] for index in candidates]
            two_rounds = self.estimate_log_probs(np.array([candidate_points, candidate_points]))
            log_probs = np.concatenate([log_probs, two_rounds])
            ranking = np.argsort(-log_probs.sum(axis=(0, 2)))
            deficits = log_probs[:, ranking[count - 1], None] - log_probs[:, ranking]
            standard_errors = np.sqrt(deficits.var(axis=0, ddof=1).sum(axis=1) / len(log_probs))
            can_win = _RACE_STANDARD_ERRORS * standard_errors - deficits.sum(axis=2).mean(axis=0) > _MIN_RACE_LEAD
            survivors = ranking[can_win | (np.arange(len(ranking)) < count)]
            candidates = candidates[survivors]
            log_probs = log_probs[:, survivors]
        return candidates[:count].tolist()

    def _compute_exact_log_probs(self, policy: Player) -> Floats:
        return compute_observed_log_probs(cast(ExactPolicy, policy), self._trials).clip(_MIN_LOG_PROB)

    def _run_ibs(self, policy: Player, seed: int) -> ibs.IbsCounts:
        matcher = make_move_matcher(policy, self._trials)
        return ibs.sample_until_matched(matcher, self._repeats, seed, max_nll=self._max_nll)

    def _build_policy(self, point: Floats) -> Player:
        return self._model.build(self.decode_point(point))


def _get_search_bounds(parameter: Parameter, restrict_to_affordable: bool) -> list[float]:
    bounds = (parameter.lower, parameter.upper)
    if restrict_to_affordable and parameter.affordable:
        bounds = parameter.affordable
    return [parameter.to_search(bound) for bound in bounds]
