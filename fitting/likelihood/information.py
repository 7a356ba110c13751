"""Unbiased estimates of entropies and divergences from simulators with discrete responses, by IBS."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fitting.likelihood import ibs
from fitting.likelihood.estimation import ImpossibleMoveError
from fitting.likelihood.simulators import Batch, Simulator, make_response_matcher, simulate_responses, validate_stimuli
from fourinarow_env import InputError, Pool
from fourinarow_env.runtime.array_types import Floats, Ints
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.grouping import group_rows_by_label
from fourinarow_env.runtime.limits import MAX_SAMPLE_COUNT
from fourinarow_env.runtime.rng import derive_seed

_DEFAULT_SAMPLE_COUNT = 100
_BATCH_SIZE = 1 << 14
_MAX_MISSES = 2_000_000  # above the usual limit, because some of many simulated responses are very rare


class Estimate(NamedTuple):
    """A Monte Carlo estimate for each of N stimuli.

    Attributes:
        values: `[N]` estimates, in nats.
        errors: `[N]` standard errors.
    """

    values: Floats
    errors: Floats


def entropy(p: Simulator, stimuli: ArrayLike, samples: int = _DEFAULT_SAMPLE_COUNT, seed: int = 0) -> Estimate:
    """Estimate the entropy of the response to each stimulus.

    Args:
        p: A function `(stimuli, rng) -> responses` on batches, or a policy.
        stimuli: N stimuli, along the first axis.
        samples: The number of responses to average over, per stimulus.
        seed: Seed of the samples.

    Returns:
        The `[N]` estimates and their standard errors.

    Raises:
        InputError: An argument is invalid, or the responses are not discrete.
    """
    return cross_entropy(p, p, stimuli, samples, seed)


def cross_entropy(
    p: Simulator, q: Simulator, stimuli: ArrayLike, samples: int = _DEFAULT_SAMPLE_COUNT, seed: int = 0
) -> Estimate:
    """Estimate the expectation of -log q under p for each stimulus.

    Args:
        p: The simulator that generates the responses.
        q: The simulator under which they are scored.
        stimuli: N stimuli, along the first axis.
        samples: The number of responses to average over, per stimulus.
        seed: Seed of the samples.

    Returns:
        The `[N]` estimates and their standard errors.

    Raises:
        InputError: An argument is invalid, or a response of `p` is impossible under `q`.
    """
    samples = validate_integer("samples", samples, minimum=2, maximum=MAX_SAMPLE_COUNT)
    [log_q] = _estimate_log_probs(p, [q], validate_stimuli(stimuli), samples, seed)
    return estimate_mean(-log_q)


def kl_divergence(
    p: Simulator, q: Simulator, stimuli: ArrayLike, samples: int = _DEFAULT_SAMPLE_COUNT, seed: int = 0
) -> Estimate:
    """Estimate the expectation of log p - log q under p for each stimulus.

    Args:
        p: The simulator that generates the responses.
        q: The simulator that it is compared with.
        stimuli: N stimuli, along the first axis.
        samples: The number of responses to average over, per stimulus.
        seed: Seed of the samples.

    Returns:
        The `[N]` estimates and their standard errors. An unbiased estimate of a value near 0 can be negative.

    Raises:
        InputError: An argument is invalid, or a response of `p` is impossible under `q`.
    """
    samples = validate_integer("samples", samples, minimum=2, maximum=MAX_SAMPLE_COUNT)
    log_p, log_q = _estimate_log_probs(p, [p, q], validate_stimuli(stimuli), samples, seed)
    return estimate_mean(log_p - log_q)


def mutual_information(
    simulators: Sequence[Simulator] | Pool, stimuli: ArrayLike, samples: int = _DEFAULT_SAMPLE_COUNT, seed: int = 0
) -> Estimate:
    """Estimate, for each stimulus, the mutual information between the response and the simulator that gave it.

    Args:
        simulators: Equally probable simulators, or a pool with its weights.
        stimuli: N stimuli, along the first axis.
        samples: The number of responses to average over, per stimulus.
        seed: Seed of the samples.

    Returns:
        The `[N]` estimates and their standard errors.

    Raises:
        InputError: An argument is invalid, or the responses are not discrete.
    """
    mixture = Mixture.from_simulators(simulators)
    component_log_probs, mixture_log_probs = mixture.estimate_log_probs(validate_stimuli(stimuli), samples, seed)
    return estimate_mean(component_log_probs - mixture_log_probs)


class Mixture(NamedTuple):
    """A simulator that samples one of several component simulators for each response.

    Attributes:
        simulators: The components.
        weights: Their probabilities, or None if they are equal.
    """

    simulators: Sequence[Simulator]
    weights: Sequence[float] | None = None

    @classmethod
    def from_simulators(cls, simulators: Sequence[Simulator] | Pool) -> Mixture:
        """Return the mixture of a sequence or a pool of `simulators`, or raise `InputError` if it is empty."""
        if isinstance(simulators, Pool):
            return cls(simulators.members, simulators.weights)
        if not len(simulators):
            raise InputError(f"simulators must contain at least one simulator, not {simulators!r}")
        return cls(list(simulators))

    def __call__(self, stimuli: Batch, rng: np.random.Generator) -> Batch:
        """Return one response to each of `stimuli`, using `rng`."""
        component_indices = rng.choice(len(self.simulators), len(stimuli), p=self.weights)
        return self._simulate_components(component_indices, stimuli, rng)

    def estimate_log_probs(self, stimuli: Batch, samples: int, seed: int) -> Floats:
        """Sample responses of the mixture, and estimate their log-probabilities.

        Args:
            stimuli: N stimuli.
            samples: The number of responses per stimulus.
            seed: Seed of the samples.

        Returns:
            `[2, N, samples]` estimates: under the component that generated each response, and under the mixture.
        """
        shape = (len(stimuli), validate_integer("samples", samples, minimum=2, maximum=MAX_SAMPLE_COUNT))
        rng = np.random.default_rng(derive_seed(seed))
        component_indices = rng.choice(len(self.simulators), shape, p=self.weights)
        # Each pair of a stimulus index and a component index acts as a stimulus, so one run of IBS serves them all.
        index_pairs = np.column_stack([np.arange(len(stimuli)).repeat(samples), component_indices.ravel()])

        def simulate_component(pairs: Batch, rng: np.random.Generator) -> Batch:
            return self._simulate_components(pairs[:, 1], stimuli[pairs[:, 0]], rng)

        def simulate_mixture(pairs: Batch, rng: np.random.Generator) -> Batch:
            return self(stimuli[pairs[:, 0]], rng)

        log_probs = _estimate_log_probs(
            simulate_component, [simulate_component, simulate_mixture], index_pairs, 1, seed
        )
        return log_probs.reshape(2, *shape)

    def _simulate_components(self, component_indices: Ints, stimuli: Batch, rng: np.random.Generator) -> Batch:
        grouped_responses = [
            simulate_responses(self.simulators[index], stimuli[rows], rng)
            for index, rows in group_rows_by_label(component_indices)
        ]
        inverse_permutation = np.argsort(np.argsort(component_indices, kind="stable"))
        return np.concatenate(grouped_responses)[inverse_permutation]


def estimate_mean(samples: Floats) -> Estimate:
    """Return the mean of each row of `[N, S]` `samples`, with its standard error."""
    return Estimate(samples.mean(axis=1), samples.std(axis=1, ddof=1) / np.sqrt(samples.shape[1]))


def _estimate_log_probs(
    source: Simulator, scoring_simulators: list[Simulator], stimuli: Batch, samples: int, seed: int
) -> Floats:
    """Return `[len(scoring_simulators), N, samples]` IBS estimates, all for the same responses of `source`."""
    response_count = len(stimuli) * samples
    log_probs = np.empty((len(scoring_simulators), response_count))
    for start in range(0, response_count, _BATCH_SIZE):
        stop = min(start + _BATCH_SIZE, response_count)
        stimulus_indices = np.arange(start, stop) // samples
        rng = np.random.default_rng(derive_seed(seed, "responses", start))
        responses = simulate_responses(source, stimuli[stimulus_indices], rng)
        for index, simulator in enumerate(scoring_simulators):
            matcher = make_response_matcher(simulator, stimuli[stimulus_indices], responses)
            repeats = np.ones(len(responses), np.int64)
            counts = ibs.sample_until_matched(matcher, repeats, derive_seed(seed, index, start), max_misses=_MAX_MISSES)
            unmatched_row = counts.find_unmatched_row(_MAX_MISSES)
            if unmatched_row is not None:
                raise ImpossibleMoveError(
                    f"the response {responses[unmatched_row]} did not recur in {_MAX_MISSES:,} samples. "
                    "Responses must be discrete, and possible under both simulators"
                )
            log_probs[index, start:stop] = counts.compute_log_probs()
    return log_probs.reshape(len(scoring_simulators), len(stimuli), samples)
