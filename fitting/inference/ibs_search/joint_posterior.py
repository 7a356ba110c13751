"""The hierarchical model of conditions and covariates, for a model that has no emulator.

Each unit's log-likelihood is approximated by a quadratic, on which the population is sampled as it would be with an
emulator. The quadratics are local, so they are estimated again under each unit's own population mean.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh
from threadpoolctl import threadpool_limits

from fitting.data.trials import ParticipantCondition, Trials
from fitting.execution import Executor, run_jobs_in_order
from fitting.inference.ibs_search.modes import fit_mixture
from fitting.inference.ibs_search.population import SharedPrior
from fitting.inference.interface import Population
from fitting.inference.sampling.convergence import CHAIN_COUNT
from fitting.inference.sampling.population import PopulationDraws, sample_population
from fitting.inference.sampling.study_likelihood import StudyLikelihood
from fitting.inference.settings import Settings
from fitting.models.distributions import GaussianDistribution
from fitting.models.model import Model
from fitting.models.named_priors import make_reference_prior
from fitting.regression import Design
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress
from fourinarow_env.runtime.rng import derive_seed

# Of `Settings.population_sweeps`. The chains mix quickly, because their proposals match a quadratic exactly.
_PRELIMINARY_SWEEP_FRACTION = 1 / 16
_FINAL_SWEEP_FRACTION = 1 / 2


class Quadratic(NamedTuple):
    """The log-likelihood `x @ natural_mean - x @ information @ x / 2` of one unit."""

    natural_mean: Floats
    information: Floats

    @classmethod
    def from_posterior(cls, posterior: GaussianDistribution, prior: GaussianDistribution) -> Self:
        """Divide `posterior` by `prior`. The information is 0 in any direction in which the posterior is wider."""
        prior_precision = np.linalg.inv(prior.covariance)
        variance_ratios, directions = eigh(posterior.covariance, prior.covariance)
        information = directions * (1 / variance_ratios - 1).clip(0) @ directions.T
        return cls((prior_precision + information) @ posterior.mean - prior_precision @ prior.mean, information)


def sample_joint_posterior(
    model: Model,
    trials_by_unit: Mapping[ParticipantCondition, Trials],
    design: Design,
    shared_prior: SharedPrior,
    settings: Settings,
    seed: int,
    executor: Executor,
    on_progress: ProgressCallback,
) -> Population:
    """Sample the joint posterior of a population and its units.

    Args:
        model: The model.
        trials_by_unit: The training moves of each unit.
        design: The regressions and the shared parameters.
        shared_prior: One prior for all units, and their likelihoods under it.
        settings: The budget.
        seed: Seed of all random choices.
        executor: Runs one job per unit.
        on_progress: Called with fractions of the work that sum to 1.

    Returns:
        The population, with the draws of each unit.

    Raises:
        InputError: A job failed.
    """
    units = list(trials_by_unit)
    reference = make_reference_prior(model)
    initial_means = np.tile(shared_prior.distribution.mean, (CHAIN_COUNT, 1))
    rng = np.random.default_rng(derive_seed(seed, "chains"))

    def sample_draws(quadratics: Sequence[Quadratic], sweep_fraction: float) -> PopulationDraws:
        sweep_count = round(sweep_fraction * settings.population_sweeps)
        likelihood = _combine_quadratics(quadratics)
        with threadpool_limits(1):
            return sample_population(
                likelihood, units, design, reference, initial_means, sweep_count, rng, ignore_progress
            )

    initial_quadratics = [Quadratic(item.natural_mean, item.information) for item in shared_prior.approximations]
    draws = sample_draws(initial_quadratics, _PRELIMINARY_SWEEP_FRACTION)
    priors = [GaussianDistribution(model.free, mean, draws.covariance) for mean in draws.means.mean(axis=(0, 1))]
    jobs = [
        _QuadraticJob(model, trials_by_unit[unit], prior, settings, derive_seed(seed, *unit, "quadratic"))
        for unit, prior in zip(units, priors, strict=True)
    ]
    quadratics = run_jobs_in_order(executor, jobs, lambda work: on_progress(work / len(jobs)))
    return sample_draws(quadratics, _FINAL_SWEEP_FRACTION).to_population(model, units, design)


@dataclasses.dataclass(frozen=True, eq=False)
class _QuadraticJob:
    """A job that matches a quadratic to the mean and covariance of a unit's posterior, over all its modes."""

    model: Model
    trials: Trials
    prior: GaussianDistribution
    settings: Settings
    seed: int

    def run(self, on_progress: ProgressCallback) -> Quadratic:
        result = fit_mixture(self.model, self.trials, self.prior, self.settings, self.seed, on_progress)
        assert result.posterior is not None
        return Quadratic.from_posterior(result.posterior, self.prior)


def _combine_quadratics(quadratics: Sequence[Quadratic]) -> StudyLikelihood:
    natural_means, information = map(np.stack, zip(*quadratics, strict=True))

    def compute_totals(points: Floats) -> Floats:
        return np.vecdot(points, natural_means - np.matvec(information, points) / 2)

    def compute_derivatives(points: Floats) -> tuple[Floats, Floats]:
        return natural_means - np.matvec(information, points), np.tile(information, (len(points), 1, 1, 1))

    return StudyLikelihood(compute_totals, compute_derivatives)
