"""The assignment of time limits to games and trials."""

import numpy as np

from fourinarow_env.runtime.rng import derive_seed


def sample_time_limit(time_limits: list[float], seed: int, block_index: int, trial_index: int) -> float | None:
    """Return the seconds per answer in one game or trial. The limits are sampled without replacement, in cycles.

    Args:
        time_limits: The block's limits. If there are none, the result is None.
        seed: The seed of the participant, or of a pair's match.
        block_index: Index of the block.
        trial_index: Index of the game or trial in that block.
    """
    if not time_limits:
        return None
    cycle_index, index_in_cycle = divmod(trial_index, len(time_limits))
    rng = np.random.default_rng(derive_seed(seed, "limit", block_index, cycle_index))
    return time_limits[rng.permutation(len(time_limits))[index_in_cycle]]
