"""Measuring a player that delegates its moves to other policies."""

from collections.abc import Callable

import numpy as np

from agents import Switch
from experiments.analysis.fitted_study import get_planner
from fitting import Trials
from fitting.data import iterate_policies
from fourinarow_env import Policy
from fourinarow_env.policies.learning import Player
from fourinarow_env.runtime.array_types import Boards, Floats, Ints

type Measurement = Callable[[Policy, Boards], Floats]  # returns one row per board


def measure_on_boards(player: Player, boards: Boards, measure: Measurement) -> Floats:
    """Measure the policies that search for a player.

    Args:
        player: Any policy or learner.
        boards: `[N, 2]` bitboards, at least one.
        measure: Called with each such policy, and with the boards on which it may move.

    Returns:
        The `[N, ...]` results. Where a `Switch` selects at random, a row is the expectation over its players.
    """
    planner = get_planner(player)
    if not isinstance(planner, Switch):
        return measure(planner, boards)
    parts = []
    for member, probabilities in zip(planner.players, planner.compute_player_probabilities(boards).T, strict=True):
        rows = np.flatnonzero(probabilities)
        if len(rows):
            results = measure_on_boards(member, boards[rows], measure)
            parts.append((rows, (probabilities[rows] * results.T).T))
    return _sum_rows(parts, len(boards))


def measure_on_trials(player: Player, trials: Trials, measure: Measurement) -> Floats:
    """Apply `measure_on_boards` to `trials`. A learner without a `planner` is measured as it was in each game."""
    if hasattr(player, "planner"):
        return measure_on_boards(player, trials.boards, measure)
    parts = [
        (rows, measure_on_boards(policy, trials.boards[rows], measure))
        for policy, rows in iterate_policies(player, trials)
    ]
    return _sum_rows(parts, len(trials))


def _sum_rows(parts: list[tuple[Ints, Floats]], row_count: int) -> Floats:
    """Return the `[row_count, ...]` sums of `parts`, each of which has distinct row indices and their values."""
    _, first_values = parts[0]
    totals = np.zeros((row_count, *first_values.shape[1:]))
    for rows, values in parts:
        totals[rows] += values
    return totals
