"""Empirical Bayes: the prior that maximises the marginal likelihood of a study's moves."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fitting.data.trials import ParticipantCondition, Trials
from fitting.execution import Executor, run_jobs_in_order
from fitting.inference.ibs_search.fisher_scoring import LocalOptimum, run_fisher_scoring
from fitting.inference.ibs_search.objective import Objective
from fitting.inference.ibs_search.posterior import QuadraticApproximation, VariationalFit
from fitting.inference.settings import Settings
from fitting.models.distributions import GaussianDistribution
from fitting.models.model import Model
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress
from fourinarow_env.runtime.rng import derive_seed

# The number of pooled moves on which each initial point is optimised, and on which the results are compared.
_OPTIMISATION_MOVE_COUNT = 1024
_COMPARISON_MOVE_COUNT = 6144
# In nats per move. Local optima often have equal likelihoods, and then the model's first initial point is kept.
_MIN_IMPROVEMENT = 0.025
_STEPS_PER_ROUND = 2
# The hyperprior on the covariance: participants vary independently across the plausible ranges. It has the weight of
# this many participants with known parameters.
_HYPERPRIOR_WEIGHT = 10
_HYPERPRIOR_SD = 0.45
_MEAN_STEP_SD = 0.4  # limits the change of the mean in a round, because the approximations are local
_EM_ITERATIONS = 50


class SharedPrior(NamedTuple):
    """One `distribution` for all units, and the `approximations` of their likelihoods from which it was estimated."""

    distribution: GaussianDistribution
    approximations: list[QuadraticApproximation]


def estimate_population_prior(
    model: Model,
    trials_by_unit: Mapping[ParticipantCondition, Trials],
    settings: Settings,
    seed: int,
    executor: Executor,
    on_progress: ProgressCallback,
) -> SharedPrior:
    """Alternate between approximating each unit's likelihood and maximising the marginal likelihood over the prior.

    Args:
        model: A model with at least one free parameter.
        trials_by_unit: The training moves of each unit.
        settings: The budget.
        seed: Seed of all random choices.
        executor: Runs one job per unit in each round.
        on_progress: Called with fractions of the work that sum to 1.

    Returns:
        The prior, and each unit's likelihood.

    Raises:
        InputError: A job failed.
    """
    job_count = 1 + len(trials_by_unit) * settings.population_rounds

    def report_job_progress(increment: float) -> None:
        on_progress(increment / job_count)

    pooled_fit = _PooledFit(model, Trials.join(list(trials_by_unit.values())), settings, seed)
    [initial_mean] = run_jobs_in_order(executor, [pooled_fit], report_job_progress)
    prior = GaussianDistribution(model.free, initial_mean, _HYPERPRIOR_SD**2 * np.eye(len(initial_mean)))
    round_repeats = max(settings.repeats // 2, 1)
    round_settings = dataclasses.replace(settings, posterior_steps=_STEPS_PER_ROUND, repeats=round_repeats)
    approximations_by_unit: dict[ParticipantCondition, QuadraticApproximation] = {}
    for round_index in range(settings.population_rounds):
        jobs = [
            VariationalFit(
                model,
                trials,
                prior,
                round_settings,
                derive_seed(seed, *unit, round_index),
                initial_approximation=approximations_by_unit.get(unit),
                require_convergence=False,
                is_affordable_only=2 * round_index < settings.population_rounds - 1,
            )
            for unit, trials in trials_by_unit.items()
        ]
        approximations = run_jobs_in_order(executor, jobs, report_job_progress)
        approximations_by_unit = dict(zip(trials_by_unit, approximations, strict=True))
        with threadpool_limits(1):
            prior = maximise_marginal_likelihood(approximations, prior)
    return SharedPrior(prior, list(approximations_by_unit.values()))


def maximise_marginal_likelihood(
    approximations: Sequence[QuadraticApproximation], previous_prior: GaussianDistribution
) -> GaussianDistribution:
    """Update the prior by alternating the exact optimum of the mean with an EM step for the covariance.

    EM for the mean would converge slowly in the directions with little Fisher information.

    Args:
        approximations: The log-likelihood of each unit.
        previous_prior: The prior under which those approximations were made.

    Returns:
        The updated prior.
    """
    informations = np.array([approximation.information for approximation in approximations])  # [U, D, D]
    natural_means = np.array([approximation.natural_mean for approximation in approximations])[..., None]  # [U, D, 1]
    identity = np.eye(len(previous_prior.mean))
    covariance = previous_prior.covariance
    for _ in range(_EM_ITERATIONS):
        precision = np.linalg.inv(covariance)
        posterior_covariances = np.linalg.inv(precision + informations)
        shrinkages = precision @ posterior_covariances  # the weight of each unit's likelihood in the mean
        mean = np.linalg.solve(
            (shrinkages @ informations).sum(axis=0) + identity / _MEAN_STEP_SD**2,
            (shrinkages @ natural_means).sum(axis=0)[:, 0] + previous_prior.mean / _MEAN_STEP_SD**2,
        )
        posterior_means = (posterior_covariances @ (natural_means + (precision @ mean)[:, None]))[..., 0]
        offsets = posterior_means - mean
        hyperprior_scatter = _HYPERPRIOR_WEIGHT * _HYPERPRIOR_SD**2 * identity
        scatter = offsets.T @ offsets + posterior_covariances.sum(axis=0) + hyperprior_scatter
        covariance = scatter / (len(approximations) + _HYPERPRIOR_WEIGHT)
    return GaussianDistribution(previous_prior.parameters, mean, covariance)


@dataclasses.dataclass(frozen=True, eq=False)
class _PooledFit:
    """A job that finds the initial mean of the prior from the pooled moves of all units."""

    model: Model
    trials: Trials
    settings: Settings
    seed: int

    def run(self, on_progress: ProgressCallback) -> Floats:
        rng = np.random.default_rng(self.seed)
        shuffled_trials = self.trials[rng.permutation(len(self.trials))]
        objective = self._make_objective(shuffled_trials, _OPTIMISATION_MOVE_COUNT)
        comparison_objective = self._make_objective(shuffled_trials, _COMPARISON_MOVE_COUNT)
        budget = 2 * self.settings.scouting_evaluations
        starts = self.model.get_starts()
        points = []
        with threadpool_limits(1):
            for values in starts:
                start = LocalOptimum.from_initial_point(objective.clip_point(objective.encode_point(values)))
                optimum = run_fisher_scoring(objective, start, rng, budget, self.settings.repeats / 2, ignore_progress)
                points.append(optimum.point)
                on_progress(1 / len(starts))
        if len(points) == 1:
            return points[0]
        comparison_objective.allocate_repeats(points[0], 2 * self.settings.repeats)
        mean_log_probs = comparison_objective.estimate_log_probs(np.array([points]))[0].mean(axis=1)
        if mean_log_probs.max() > mean_log_probs[0] + _MIN_IMPROVEMENT:
            return points[np.argmax(mean_log_probs)]
        return points[0]

    def _make_objective(self, trials: Trials, move_count: int) -> Objective:
        seed = derive_seed(self.seed, move_count)
        return Objective(self.model, trials[:move_count], seed, restrict_to_affordable=True)
