"""One unit's posterior, by sequential Monte Carlo (SMC) and then Markov chains.

Particles from the prior are reweighted as the likelihood's exponent rises from 0 to 1, which finds every mode with its
weight, and gives the evidence. Chains from those particles then produce the draws. They are exact MCMC with a fixed
proposal, so R-hat and the effective sample size apply to them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from fitting.inference.sampling.convergence import CHAIN_COUNT, DRAWS_PER_CHAIN, measure_convergence
from fitting.inference.sampling.proposal import MixtureProposal
from fitting.models.distributions import GaussianDistribution
from fourinarow_env.runtime.array_types import Floats, Ints

LogLikelihood = Callable[[Floats], Floats]  # `[S, D]` points in search coordinates -> `[S]` log-likelihoods

_TARGET_ESS_FRACTION = 0.5  # of the particles, after each increase of the exponent
# At each exponent, the particles move until they have accepted this many proposals on average.
_ACCEPTED_MOVES_PER_STAGE = 1.5
_MAX_MOVES_PER_STAGE = 20
_ACCEPTED_MOVES_PER_DRAW = 6
_INDEPENDENT_PROBABILITY = 0.5
_MAX_THINNING = 48
_REPEAT_COUNTS = (1, 1, 2, 4)  # chains that have not converged run again, with these multiples of the thinning


class Particles(NamedTuple):
    """S points in search coordinates, and their `[S]` log-likelihoods."""

    points: Floats
    log_likelihoods: Floats

    def select(self, indices: Ints) -> Particles:
        """Return the particles at `indices`."""
        return Particles(self.points[indices], self.log_likelihoods[indices])


class TemperingResult(NamedTuple):
    """The result of `temper_particles`.

    Attributes:
        particles: Equally weighted samples from the posterior.
        log_evidence: The logarithm of the likelihood's mean under the prior.
        acceptance_rate: The fraction of proposals accepted at the final exponent.
    """

    particles: Particles
    log_evidence: float
    acceptance_rate: float


def temper_particles(
    log_likelihood: LogLikelihood, prior: GaussianDistribution, particle_count: int, rng: np.random.Generator
) -> TemperingResult:
    """Move particles from the prior to the posterior.

    Args:
        log_likelihood: The likelihood.
        prior: The prior.
        particle_count: The number of particles.
        rng: The source of all random numbers.

    Returns:
        The final particles, and the evidence.
    """
    points = prior.sample_points(particle_count, rng)
    particles = Particles(points, log_likelihood(points))
    exponent = 0.0
    log_evidence = 0.0
    while True:
        next_exponent = _find_next_exponent(particles.log_likelihoods, exponent)
        log_weights = (next_exponent - exponent) * particles.log_likelihoods
        exponent = next_exponent
        log_evidence += logsumexp(log_weights) - np.log(particle_count)
        particles = particles.select(resample_systematically(softmax(log_weights), rng))

        proposal = MixtureProposal.fit(particles.points, rng)
        acceptance_rates: list[float] = []
        while sum(acceptance_rates) < _ACCEPTED_MOVES_PER_STAGE and len(acceptance_rates) < _MAX_MOVES_PER_STAGE:
            particles, acceptance_rate = _move_particles(
                particles, log_likelihood, exponent, prior, proposal, _INDEPENDENT_PROBABILITY, rng
            )
            acceptance_rates.append(acceptance_rate)
        if exponent == 1:
            return TemperingResult(particles, float(log_evidence), float(np.mean(acceptance_rates)))


def run_chains(
    log_likelihood: LogLikelihood, prior: GaussianDistribution, tempering: TemperingResult, rng: np.random.Generator
) -> Floats:
    """Draw from the posterior by MCMC.

    Args:
        log_likelihood: The likelihood.
        prior: The prior.
        tempering: The result of `temper_particles` for those, which provides the initial points and the proposal.
        rng: The source of all random numbers.

    Returns:
        `[chains, draws, D]` points in search coordinates.
    """
    particle_count, dimension_count = tempering.particles.points.shape
    proposal = MixtureProposal.fit(tempering.particles.points, rng)
    states = tempering.particles.select(rng.choice(particle_count, CHAIN_COUNT, replace=False))
    thinning = round(
        _ACCEPTED_MOVES_PER_DRAW / max(tempering.acceptance_rate, _ACCEPTED_MOVES_PER_DRAW / _MAX_THINNING)
    )
    draws = np.empty((CHAIN_COUNT, DRAWS_PER_CHAIN, dimension_count))
    for repeat_count in _REPEAT_COUNTS:
        for draw_index in range(DRAWS_PER_CHAIN):
            for _ in range(repeat_count):
                states = _apply_independent_moves(states, log_likelihood, prior, proposal, thinning, rng)
                states, _ = _move_particles(states, log_likelihood, 1, prior, proposal, 0, rng)
            draws[:, draw_index] = states.points
        if measure_convergence(draws).is_sufficient:
            break
        # The chains may have found a narrow mode that few particles reached, and that the proposal therefore lacks.
        proposal = MixtureProposal.fit(np.vstack([tempering.particles.points, *draws]), rng)
    return draws


def _apply_independent_moves(
    states: Particles,
    log_likelihood: LogLikelihood,
    prior: GaussianDistribution,
    proposal: MixtureProposal,
    step_count: int,
    rng: np.random.Generator,
) -> Particles:
    """Apply `step_count` independence steps to each chain. Their proposals need no state, so they are one batch."""
    chain_count = len(states.points)
    points, log_proposal_ratios = proposal.propose_points(np.tile(states.points, (step_count, 1)), 1, rng)
    candidates = Particles(
        np.vstack([states.points, points]), np.append(states.log_likelihoods, log_likelihood(points))
    )
    log_weights = candidates.log_likelihoods + prior.compute_log_densities(candidates.points)
    log_weights[chain_count:] += log_proposal_ratios
    current_indices, *steps = np.arange(len(log_weights)).reshape(-1, chain_count)
    for indices in steps:
        is_accepted = log_weights[indices] - log_weights[current_indices] > -rng.exponential(size=chain_count)
        current_indices = np.where(is_accepted, indices, current_indices)
    return candidates.select(current_indices)


def _find_next_exponent(log_likelihoods: Floats, exponent: float) -> float:
    def compute_ess_excess(next_exponent: float) -> float:
        weights = softmax((next_exponent - exponent) * log_likelihoods)
        return 1 / (weights @ weights) - _TARGET_ESS_FRACTION * len(weights)

    return 1.0 if compute_ess_excess(1) >= 0 else float(brentq(compute_ess_excess, exponent, 1))


def resample_systematically(weights: Floats, rng: np.random.Generator) -> Ints:
    """Return `[S]` indices whose counts are proportional to `[S]` `weights`, with rounding by `rng`."""
    quantiles = (np.arange(len(weights)) + rng.random()) / len(weights)
    return np.searchsorted(weights.cumsum(), quantiles).clip(max=len(weights) - 1)


def _move_particles(
    particles: Particles,
    log_likelihood: LogLikelihood,
    exponent: float,
    prior: GaussianDistribution,
    proposal: MixtureProposal,
    independent_probability: float,
    rng: np.random.Generator,
) -> tuple[Particles, float]:
    """Apply one Metropolis-Hastings step to each particle, and return the particles and the acceptance rate."""
    points, log_ratios = proposal.propose_points(particles.points, independent_probability, rng)
    log_likelihoods = log_likelihood(points)
    log_ratios += exponent * (log_likelihoods - particles.log_likelihoods)
    log_ratios += prior.compute_log_densities(points) - prior.compute_log_densities(particles.points)
    is_accepted = log_ratios > -rng.exponential(size=len(points))
    moved_particles = Particles(
        np.where(is_accepted[:, None], points, particles.points),
        np.where(is_accepted, log_likelihoods, particles.log_likelihoods),
    )
    return moved_particles, float(is_accepted.mean())
