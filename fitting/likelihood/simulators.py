"""IBS for any task: the likelihood of responses under a simulator. `docs/guides/simulators.md` explains it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitting.likelihood import ibs
from fitting.likelihood.estimation import DEFAULT_REPEATS, ImpossibleMoveError, Likelihood, run_ibs
from fourinarow_env import InputError, Policy
from fourinarow_env.policies.sampling import sample_moves
from fourinarow_env.rules.legality import validate_boards
from fourinarow_env.runtime.array_types import Bools, Ints, Seeds
from fourinarow_env.runtime.errors import validate_integer, validate_number
from fourinarow_env.runtime.limits import MAX_MISS_COUNT, MAX_REPEAT_COUNT

Batch = NDArray[Any]  # one entry, of any shape and type, for each trial
# A function from a batch of stimuli to an independent response to each, or a policy, whose stimuli are boards.
Simulator = Callable[[Batch, np.random.Generator], ArrayLike] | Policy
Distance = Callable[[Batch, Batch], ArrayLike]


def simulator_likelihood(
    simulator: Simulator,
    stimuli: ArrayLike,
    responses: ArrayLike,
    *,
    tolerance: float = 0.0,
    distance: Distance | None = None,
    repeats: int = DEFAULT_REPEATS,
    max_misses: int = ibs.MAX_MISSES,
    seed: int = 0,
) -> Likelihood:
    """Estimate the log-probability of each observed response without bias.

    Args:
        simulator: A function `(stimuli, rng) -> responses` on batches, or a policy.
        stimuli: N stimuli, along the first axis.
        responses: The N observed responses.
        tolerance: For continuous responses, the maximum distance of a match. The estimate is then the probability
            of a response within that distance.
        distance: A function of two batches of responses. By default, the largest absolute difference.
        repeats: Mean number of IBS repeats per trial.
        max_misses: The number of samples without a match after which a response counts as impossible.
        seed: Seed of the samples.

    Returns:
        The `[N]` estimates and their variances.

    Raises:
        ImpossibleMoveError: A response reaches `max_misses`.
        InputError: The shapes disagree, a response is NaN, or an argument is invalid.
    """
    stimuli = validate_stimuli(stimuli)
    observed = np.asarray(responses)
    if observed.shape[:1] != stimuli.shape[:1]:
        raise InputError(f"there are {len(stimuli)} stimuli, but the responses have shape {observed.shape}")
    nan_indices = np.argwhere(observed != observed)  # unlike `np.isnan`, this accepts text
    if len(nan_indices):
        raise InputError(f"trial {nan_indices[0, 0]}: the response is NaN. Exclude such trials")
    tolerance = validate_number("tolerance", tolerance, 0)
    repeats = validate_integer("repeats", repeats, maximum=MAX_REPEAT_COUNT)
    max_misses = validate_integer("max_misses", max_misses, maximum=MAX_MISS_COUNT)

    def make_error(row: int) -> ImpossibleMoveError:
        advice = f"a tolerance above {tolerance:g}" if tolerance else "a tolerance"
        return ImpossibleMoveError(
            f"trial {row}: the response {observed[row]} did not occur in {max_misses:,} samples of the simulator. "
            f"Give it a lapse rate or, if responses are continuous, pass {advice}"
        )

    matcher = make_response_matcher(simulator, stimuli, observed, tolerance, distance)
    counts = run_ibs(matcher, len(stimuli), repeats, seed, max_misses, make_error)
    return Likelihood(counts.compute_log_probs(), counts.compute_variances())


def make_response_matcher(
    simulator: Simulator, stimuli: Batch, responses: Batch, tolerance: float = 0, distance: Distance | None = None
) -> ibs.Matcher:
    """Build the IBS matcher of a simulator.

    Args:
        simulator: The simulator.
        stimuli: N stimuli.
        responses: The N observed responses.
        tolerance: The maximum distance of a match.
        distance: A function of two batches of responses, or None for the largest absolute difference.

    Returns:
        The matcher. It seeds one generator per call, from the first of its seeds.
    """

    def match_responses(rows: Ints, seeds: Seeds) -> Bools:
        simulated = simulate_responses(simulator, stimuli[rows], np.random.default_rng(seeds[0]))
        observed = responses[rows]
        if simulated.shape != observed.shape:
            raise InputError(
                f"a simulated response has shape {simulated.shape[1:]}, an observed one {observed.shape[1:]}"
            )
        if distance is not None:
            is_close = np.asarray(distance(simulated, observed)) <= tolerance
            if is_close.shape[:1] != rows.shape:
                raise InputError(
                    f"distance must return one value for each of {len(rows)} pairs, not shape {is_close.shape}"
                )
        elif tolerance:
            is_close = abs(simulated.astype(float) - observed) <= tolerance
        else:
            is_close = simulated == observed
        return np.asarray(is_close.reshape(len(rows), -1).all(axis=1))

    return match_responses


def simulate_responses(simulator: Simulator, stimuli: Batch, rng: np.random.Generator) -> Batch:
    """Return one response of `simulator` to each of `stimuli`, using `rng`, or raise `InputError` for another count."""
    if not callable(simulator):
        return sample_moves(simulator, validate_boards(stimuli), rng.bit_generator.random_raw(len(stimuli)))
    responses = np.asarray(simulator(stimuli, rng))
    if responses.shape[:1] != (len(stimuli),):
        raise InputError(
            f"simulator must return one response for each of {len(stimuli)} stimuli, not shape {responses.shape}"
        )
    return responses


def validate_stimuli(stimuli: ArrayLike) -> Batch:
    """Return `stimuli` as an array, or raise `InputError` if it has no trial."""
    array = np.asarray(stimuli)
    if not array.ndim or not len(array):
        raise InputError(f"stimuli must be an array with an entry for each trial, not of shape {array.shape}")
    return array
