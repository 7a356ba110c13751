"""The simulated response time of the computer opponent, by equations 2.2 to 2.5 of the thesis."""

import math

import numpy as np

from agents import Cognitive
from fourinarow_env import Policy
from fourinarow_env.runtime.array_types import Boards, Seeds

_LAPSE_DELAY_SECONDS = 2.5
# Above this stop probability the tree size varies so little that the delays would identify the opponent.
_MAX_STOP_PROBABILITY = 0.1
_SLOPES_BY_TIME_LIMIT = {5: 1, 10: 3 / 5, 20: 3 / 8}


def compute_response_delay(policy: Policy, boards: Boards, seeds: Seeds, time_limit: float | None) -> float:
    """Compute how long the page waits before it displays the opponent's move.

    Args:
        policy: The opponent.
        boards: `[1, 2]` bitboards of the position in which it moves.
        seeds: `[1]` seed with which its move is sampled.
        time_limit: Seconds per move, or None for no limit.

    Returns:
        The delay in seconds, which is below 80% of `time_limit`.
    """
    # The iteration count relative to its mean. It is 0 on a lapse.
    if isinstance(policy, Cognitive) and policy.stop_probability <= _MAX_STOP_PROBABILITY:
        relative_iterations = float(policy.count_iterations(boards, seeds)[0] * policy.stop_probability)
    else:
        relative_iterations = np.random.default_rng(seeds).exponential()  # the distribution of a search budget
    is_lapse = relative_iterations == 0
    delay = _LAPSE_DELAY_SECONDS if is_lapse else 4 * math.sqrt(relative_iterations) + 0.5  # equation 2.2
    if time_limit is None:
        return delay

    # Equations 2.3 to 2.5 cover three limits. Use the longest that fits, or scale down the shortest.
    reference_limit = max(
        (limit for limit in _SLOPES_BY_TIME_LIMIT if limit <= time_limit), default=min(_SLOPES_BY_TIME_LIMIT)
    )
    if not is_lapse:
        slope = _SLOPES_BY_TIME_LIMIT[reference_limit]
        saturated_delay = 4 - math.log1p(math.exp(4 - slope * delay))  # a soft minimum with 4 seconds
        delay = reference_limit / 5 * saturated_delay
    return delay * min(time_limit / reference_limit, 1)
