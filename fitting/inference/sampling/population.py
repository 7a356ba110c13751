"""The joint posterior of a population and of every unit in it, by MCMC.

`docs/methods/posteriors.md` describes the method.

A chain cannot cross between distant modes of a whole population. The chains therefore start far apart, and after an
exploration stage they are resampled by the evidence for their modes. How fast they then mix depends on the data, so
they are extended until the diagnostics pass.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from fitting.data.trials import ParticipantCondition
from fitting.inference.interface import Population
from fitting.inference.mode_weights import compute_mode_weights
from fitting.inference.sampling.convergence import DRAWS_PER_CHAIN, MAX_R_HAT, measure_convergence
from fitting.inference.sampling.hierarchy import Hierarchy, HierarchyState
from fitting.inference.sampling.population_chains import PopulationChains
from fitting.inference.sampling.smc import resample_systematically
from fitting.inference.sampling.study_likelihood import StudyLikelihood
from fitting.models.distributions import GaussianDistribution
from fitting.models.draws import Draws
from fitting.models.model import Model, Parameter, get_search_bounds
from fitting.regression import Design
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback

# Fractions of the sweeps.
_EXPLORATION_FRACTION = 0.2
_BURN_IN_FRACTION = 0.12
# In each of those stages. The proposals and the likelihood's correction are constant afterwards, as MCMC requires.
_ADAPTATION_COUNT = 4
_STATES_PER_ADAPTATION = 4
_MEASURED_CHAINS_PER_ADAPTATION = 2
# R-hat is itself noisy, so in a large study a few units exceed the limit after any affordable number of sweeps.
_MAX_UNCONVERGED_FRACTION = 0.05

_IMPORTANCE_SAMPLE_COUNT = 96
_INFORMATION_DISCOUNT = 0.8  # widens the importance distribution
# The standard error of a chain's log-evidence is about this times sqrt(units * parameters). Most of it is from the
# chain's estimate of the population.
_EVIDENCE_ERROR_FACTOR = 0.2
_MIN_EVIDENCE_ERROR = 3
_CORRECTION_ERROR = 1.5  # nats for each unit, of a corrected likelihood's difference between two modes


class PopulationDraws(NamedTuple):
    """Draws from the joint posterior, in search coordinates. Equal indices belong to the same draw.

    Attributes:
        points: `[chains, draws, U, D]` parameters of each unit.
        means: `[chains, draws, U, D]` population mean at each unit's condition and predictors.
        covariance: `[D, D]` mean covariance of the units around those means.
    """

    points: Floats
    means: Floats
    covariance: Floats

    def to_population(self, model: Model, units: Sequence[ParticipantCondition], design: Design) -> Population:
        """Decode the parameters of `model` for each of `units`, and attach its row of `design`."""
        mean_distribution = GaussianDistribution.from_points(model.free, self.means)
        covariance = mean_distribution.covariance + self.covariance
        draws_by_unit = {}
        for index, unit in enumerate(units):
            draws = Draws.from_points(model, self.points[:, :, index], self.means[:, :, index])
            draws_by_unit[unit] = dataclasses.replace(draws, design=design.get_unit_design(unit))
        return Population(dataclasses.replace(mean_distribution, covariance=covariance), draws_by_unit)


def sample_population(
    likelihood: StudyLikelihood,
    units: Sequence[ParticipantCondition],
    design: Design,
    reference: GaussianDistribution,
    initial_means: Floats,
    sweep_count: int,
    rng: np.random.Generator,
    on_progress: ProgressCallback,
    max_doubling_count: int = 0,
) -> PopulationDraws:
    """Sample the population model.

    Args:
        likelihood: The likelihood of each unit.
        units: The units.
        design: The regressions and the shared parameters.
        reference: The prior of the population's mean.
        initial_means: `[chains, D]` initial population means, which should cover every mode.
        sweep_count: The approximate number of sweeps of each chain, including the warm-up.
        rng: The source of all random numbers.
        on_progress: Called with fractions of the work that sum to 1.
        max_doubling_count: How many times the sweeps after the warm-up may be doubled, if R-hat is too high.

    Returns:
        The draws.
    """
    states_per_stage = _ADAPTATION_COUNT * _STATES_PER_ADAPTATION
    exploration_count = max(round(_EXPLORATION_FRACTION * sweep_count / states_per_stage), 1)
    burn_in_count = max(round(_BURN_IN_FRACTION * sweep_count / states_per_stage), 1)
    warm_up_count = states_per_stage * (exploration_count + burn_in_count)
    thinning = max(round((sweep_count - warm_up_count) / DRAWS_PER_CHAIN), 1)
    max_thinning = thinning << max_doubling_count
    progress_per_sweep = 1 / (warm_up_count + max_thinning * DRAWS_PER_CHAIN)
    chains = PopulationChains(likelihood, Hierarchy(units, design, reference, initial_means), rng)

    def run_sweeps(count: int) -> HierarchyState:
        for _ in range(count):
            chains.run_sweep()
            on_progress(progress_per_sweep)
        return chains.hierarchy.get_state()

    def run_adaptive_stage(count: int) -> list[HierarchyState]:
        measured_chains = rng.permutation(len(initial_means))[: _ADAPTATION_COUNT * _MEASURED_CHAINS_PER_ADAPTATION]
        for chain_indices in np.array_split(measured_chains, _ADAPTATION_COUNT):
            states = [run_sweeps(count) for _ in range(_STATES_PER_ADAPTATION)]
            chains.correct_likelihood(chain_indices)
            chains.adapt_proposals(np.concatenate([state.points for state in states]))
        return states

    states = run_adaptive_stage(exploration_count)
    mean_state = HierarchyState(*(np.mean(arrays, axis=0) for arrays in zip(*states, strict=True)))
    log_evidences = _estimate_log_evidences(likelihood, mean_state, chains.information, rng)
    log_evidences += reference.compute_log_densities(mean_state.means.mean(axis=1))
    standard_error = max(_EVIDENCE_ERROR_FACTOR * np.sqrt(len(units) * len(reference.mean)), _MIN_EVIDENCE_ERROR)
    if likelihood.measure_errors:
        standard_error = np.hypot(standard_error, _CORRECTION_ERROR * np.sqrt(len(units)))
    chains.select_chains(resample_systematically(compute_mode_weights(log_evidences, standard_error, rng), rng))

    run_adaptive_stage(burn_in_count)
    states = [run_sweeps(thinning) for _ in range(DRAWS_PER_CHAIN)]
    while thinning < max_thinning and not _has_converged(states, reference.parameters):
        thinning *= 2
        states = states[1::2] + [run_sweeps(thinning) for _ in range(DRAWS_PER_CHAIN // 2)]
    on_progress(progress_per_sweep * (max_thinning - thinning) * DRAWS_PER_CHAIN)
    points, means, covariances = (np.stack(arrays, axis=1) for arrays in zip(*states, strict=True))
    return PopulationDraws(points, means, covariances.mean(axis=(0, 1)))


def _has_converged(states: list[HierarchyState], parameters: Sequence[Parameter]) -> bool:
    """Return whether nearly every unit's draws in `states` pass the R-hat test, once they are clipped to the bounds."""
    points = np.stack([state.points for state in states], axis=2).swapaxes(0, 1)  # [U, C, draws, D]
    bounds = get_search_bounds(parameters)
    is_unconverged = [measure_convergence(unit_points.clip(*bounds)).r_hat > MAX_R_HAT for unit_points in points]
    return sum(is_unconverged) <= _MAX_UNCONVERGED_FRACTION * len(points)


def _estimate_log_evidences(
    likelihood: StudyLikelihood, state: HierarchyState, information: Floats, rng: np.random.Generator
) -> Floats:
    """Estimate the `[C]` log-likelihoods of the populations in `state`, with each unit's point integrated out.

    The units are treated as independent, so that each integral has only D dimensions.
    """
    prior_precisions = np.linalg.inv(state.covariances)[:, None]
    factors = np.linalg.cholesky(np.linalg.inv(prior_precisions + _INFORMATION_DISCOUNT * information))
    log_volume_ratios = np.linalg.slogdet(factors).logabsdet + np.linalg.slogdet(prior_precisions).logabsdet / 2
    log_weights = []
    for _ in range(_IMPORTANCE_SAMPLE_COUNT):
        normals = rng.standard_normal(state.points.shape)
        points = state.points + np.matvec(factors, normals)
        offsets = points - state.means
        log_density_ratios = (
            np.vecdot(normals, normals) - np.vecdot(offsets, np.matvec(prior_precisions, offsets))
        ) / 2
        log_weights.append(likelihood.compute_totals(points) + log_density_ratios + log_volume_ratios)
    return (logsumexp(log_weights, axis=0) - np.log(_IMPORTANCE_SAMPLE_COUNT)).sum(axis=1)
