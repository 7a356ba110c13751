"""An agent's move distribution on one board, in batches that are each fast enough for one request.

Sample `i` always has the same seed, so the counts of all `SAMPLE_COUNT` samples do not depend on the batch sizes, and
they change smoothly with a slider.
"""

import time

import numpy as np

from fourinarow_env import Board, Policy, make_seeds, move_probabilities
from fourinarow_env.policies.protocols import is_exact
from fourinarow_env.policies.sampling import sample_moves
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.legality import validate_boards

SAMPLE_COUNT = 4000  # the standard error of a probability is then at most 0.008
_SEED = 0


def sample_distribution(policy: Policy, board: Board, start: int, budget_seconds: float) -> dict[str, object]:
    """Compute the next part of a move distribution.

    Args:
        policy: The agent.
        board: A legal position in which the game is not over.
        start: The index of the first sample, which is below `SAMPLE_COUNT`.
        budget_seconds: The time after which to stop. At least one move is sampled.

    Returns:
        `weights` per square, and `sample_count`. The weights are the move counts of the samples from `start` up to
        `sample_count` or, if that is None, exact probabilities.
    """
    if is_exact(policy):
        return {"weights": move_probabilities(policy, [board])[0].tolist(), "sample_count": None}
    start_time = time.perf_counter()
    boards = validate_boards([board])
    move_counts = np.zeros(SQUARE_COUNT, np.int64)
    sample_count = start
    while sample_count < SAMPLE_COUNT:
        batch_size = min(max(sample_count - start, 1), SAMPLE_COUNT - sample_count)
        moves = sample_moves(policy, boards.repeat(batch_size, axis=0), make_seeds(_SEED, batch_size, sample_count))
        move_counts += np.bincount(moves, minlength=SQUARE_COUNT)
        sample_count += batch_size
        # The next batch would double the number of samples, and therefore the elapsed time.
        if 2 * (time.perf_counter() - start_time) >= budget_seconds:
            break
    return {"weights": move_counts.tolist(), "sample_count": sample_count}
