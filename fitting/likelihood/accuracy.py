"""Whether each observed move is the one that a policy is most likely to play."""

import numpy as np

from fitting.data.histories import iterate_policies
from fitting.data.trials import Trials
from fourinarow_env import Policy, make_seeds, move_probabilities
from fourinarow_env.policies.learning import Player
from fourinarow_env.policies.protocols import is_exact
from fourinarow_env.policies.sampling import sample_moves
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Bools, Floats, Ints, Squares

MODE_SAMPLE_COUNT = 200  # the maximum per board

_SAMPLES_PER_ROUND = 10
# A board is finished once the observed move leads or trails by this many standard errors of a sign test.
_DECISIVE_Z_SCORE = 3


def score_modal_moves(player: Player, trials: Trials, seed: int) -> Floats:
    """Return `score_modal_predictions` of `player` for each of `trials`, sampled from `seed` unless it is exact."""
    correct = np.empty(len(trials))
    for policy_index, (policy, rows) in enumerate(iterate_policies(player, trials)):
        policy_trials = trials[rows]
        if is_exact(policy):
            frequencies = move_probabilities(policy, policy_trials.boards)
        else:
            frequencies = _count_moves_until_decided(policy, policy_trials, seed + policy_index).astype(float)
        correct[rows] = score_modal_predictions(frequencies, policy_trials.moves)
    return correct


def score_modal_predictions(probabilities: Floats, moves: Squares) -> Floats:
    """Return `[N]` values: 1 / k if a row of `moves` is one of k modes of its `[N, 36]` `probabilities`, or 0."""
    is_mode = np.isclose(probabilities, probabilities.max(axis=1, keepdims=True), rtol=1e-9, atol=0)
    return is_mode[np.arange(len(moves)), moves] / is_mode.sum(axis=1)


def _count_moves_until_decided(policy: Policy, trials: Trials, seed: int) -> Ints:
    """Return `[N, 36]` counts of the moves of `policy`, until it is clear whether each observed move is the mode."""
    seeds = make_seeds(seed, len(trials) * MODE_SAMPLE_COUNT).reshape(len(trials), -1)
    counts = np.zeros((len(trials), SQUARE_COUNT), np.int64)
    undecided_rows = np.arange(len(trials))
    for round_seeds in np.split(seeds, MODE_SAMPLE_COUNT // _SAMPLES_PER_ROUND, axis=1):
        rows = undecided_rows.repeat(_SAMPLES_PER_ROUND)
        moves = sample_moves(policy, trials.boards[rows], round_seeds[undecided_rows].ravel())
        np.add.at(counts, (rows, moves), 1)
        undecided_rows = undecided_rows[~_is_decided(counts[undecided_rows], trials.moves[undecided_rows])]
        if not len(undecided_rows):
            break
    return counts


def _is_decided(counts: Ints, moves: Squares) -> Bools:
    """Return whether each of `[N]` `moves` differs significantly in `[N, 36]` `counts` from the best other square."""
    is_observed = np.arange(SQUARE_COUNT) == moves[:, None]
    observed_counts = counts[is_observed]
    rival_counts = counts.max(axis=1, where=~is_observed, initial=0)
    return abs(observed_counts - rival_counts) > _DECISIVE_Z_SCORE * np.sqrt(observed_counts + rival_counts)
