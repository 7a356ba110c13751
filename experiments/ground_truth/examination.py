"""An agent's errors, as the exact solver judges them."""

import itertools
from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd

import agents
from experiments.analysis.positions import MAX_NODES, Positions, PositionSource, find_positions
from experiments.ground_truth.puzzles import read_puzzles
from experiments.players import AgentSpec, AgentSpecs, find_agent, label_agents
from experiments.statistics import compute_score_interval
from fitting.storage import Source
from fourinarow_env import InputError, Policy, Pool, make_seeds, use_threads
from fourinarow_env.policies.sampling import sample_moves, validate_policy
from fourinarow_env.rules import IN_PLAY, apply_moves, count_stones, get_colours_to_move
from fourinarow_env.runtime.array_types import Boards, Floats
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.limits import MAX_GAME_COUNT
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress, track_progress
from fourinarow_env.runtime.rng import derive_seed

_ALL = "all"
_STAGE_STARTS = {"0 to 7 stones": 0, "8 to 15 stones": 8, "16 to 23 stones": 16, "24 or more stones": 24}
_BATCH_SIZE = 64  # boards between two updates of the progress bar; each batch has its own seed


def examine(
    agent: AgentSpecs,
    positions: PositionSource | None = None,
    puzzles: Source | None = None,
    *,
    games: int = 200,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Measure how often agents lose value, solve puzzles, and convert won positions against `perfect`.

    Args:
        agent: A policy or its name, or several.
        positions: Boards, or a file of moves. By default, the standard positions.
        puzzles: A table from `generate_puzzles`, or its file. By default, the packaged puzzles.
        games: The maximum number of won positions to play out. It may be 0.
        seed: Seed of the moves, and of the selection of won positions. Every agent gets the same.
        jobs: The number of cores to use, by default all. The result does not depend on it.
        progress: Whether to display progress.

    Returns:
        One row per `agent`, `measure` and `subset`. `rate` is a fraction of `count` cases, with its 95% interval from
        `low` to `high`. `unknown` counts the further cases that exceed the solver's budget.

    Raises:
        InputError: An argument or a file is invalid, or an agent makes an illegal move.
    """
    game_count = validate_integer("games", games, minimum=0, maximum=MAX_GAME_COUNT)
    seed = validate_integer("seed", seed, minimum=0)
    policies = {label: _find_policy(spec) for label, spec in label_agents(agent).items()}
    puzzle_table = read_puzzles(puzzles)
    rows = []
    with use_threads(jobs):
        solved_positions = find_positions(positions, progress=progress)
        if not len(solved_positions.boards):
            raise InputError("positions must have at least 1 board, got 0")
        won_boards = np.unique(solved_positions.boards[solved_positions.values == 1], axis=0)
        won_boards = np.random.default_rng(derive_seed(seed, "won")).permutation(won_boards)[:game_count]
        for label, policy in policies.items():
            with track_progress(label, len(solved_positions.boards) + len(won_boards), progress) as on_progress:
                value_losses = judge_moves(policy, solved_positions, seed, on_progress)
                outcomes = [
                    *_group_by_stage(value_losses, solved_positions.boards),
                    *_judge_puzzles(policy, puzzle_table, seed),
                    *_judge_conversions(policy, won_boards, seed, on_progress),
                ]
            for measure, subset, values in outcomes:
                rows.append({"agent": label, "measure": measure, "subset": subset, **summarise_outcomes(values)})
    return pd.DataFrame(rows)


def _find_policy(spec: AgentSpec) -> Policy:
    policy = spec if isinstance(spec, Policy | Pool) else find_agent(str(spec))
    validate_policy(policy)
    return cast("Policy", policy)


def judge_moves(
    policy: Policy, positions: Positions, seed: int, on_progress: ProgressCallback = ignore_progress
) -> Floats:
    """Return whether the move of `policy` lowers the value of each of `positions`: 1, 0, or NaN if it is unknown."""
    boards, values = positions
    values_after = values.copy()  # a lost position cannot get worse, so it needs no solving
    for start in range(0, len(boards), _BATCH_SIZE):
        rows = start + np.flatnonzero(values[start : start + _BATCH_SIZE] >= 0)
        if len(rows):
            moves = sample_moves(policy, boards[rows], make_seeds(derive_seed(seed, "moves", start), len(rows)))
            values_after[rows] = agents.solve_played(boards[rows], moves, MAX_NODES, progress=False)
        on_progress(min(_BATCH_SIZE, len(boards) - start))
    return np.sign(values - values_after)


def _group_by_stage(outcomes: Floats, boards: Boards) -> Iterator[tuple[str, str, Floats]]:
    """Yield all `outcomes` of `judge_moves`, and then those of the `boards` in each stage of the game."""
    yield "loses_value", _ALL, outcomes
    stage_indices = np.digitize(count_stones(boards), list(_STAGE_STARTS.values())) - 1
    for stage_index in np.unique(stage_indices):
        yield "loses_value", list(_STAGE_STARTS)[stage_index], outcomes[stage_indices == stage_index]


def _judge_puzzles(policy: Policy, puzzles: pd.DataFrame, seed: int) -> Iterator[tuple[str, str, Floats]]:
    """Yield, for each length, whether `policy` plays the winning move of each puzzle."""
    boards = np.ascontiguousarray(puzzles[["black", "white"]])
    moves = sample_moves(policy, boards, make_seeds(derive_seed(seed, "puzzles"), len(boards)))
    outcomes = (puzzles.move == moves).astype(float)
    yield "solves_puzzle", _ALL, np.asarray(outcomes, np.float64)
    for length, length_outcomes in outcomes.groupby(puzzles.length):
        yield "solves_puzzle", f"win in {length}", np.asarray(length_outcomes, np.float64)


def _judge_conversions(
    policy: Policy, won_boards: Boards, seed: int, on_progress: ProgressCallback
) -> Iterator[tuple[str, str, Floats]]:
    """Yield whether `policy` wins from each of `won_boards`, if there are any."""
    outcomes = []
    for start in range(0, len(won_boards), _BATCH_SIZE):
        outcomes.append(
            _play_against_perfect(policy, won_boards[start : start + _BATCH_SIZE], derive_seed(seed, "games", start))
        )
        on_progress(len(outcomes[-1]))
    if outcomes:
        yield "converts_win", _ALL, np.concatenate(outcomes)


def _play_against_perfect(policy: Policy, start_boards: Boards, seed: int) -> Floats:
    """Return `[N]` values that are 1 where `policy`, moving first on `start_boards`, wins, and otherwise 0."""
    boards = start_boards.copy()
    statuses = np.full(len(boards), IN_PLAY)
    for ply, player in enumerate(itertools.cycle([policy, agents.Perfect()])):
        rows = np.flatnonzero(statuses == IN_PLAY)
        if not len(rows):
            break
        active_boards = boards[rows]
        moves = sample_moves(player, active_boards, make_seeds(derive_seed(seed, ply), len(boards))[rows])
        statuses[rows] = apply_moves(active_boards, moves)
        boards[rows] = active_boards
    return (statuses == get_colours_to_move(start_boards)).astype(float)


def summarise_outcomes(outcomes: Floats) -> dict[str, float]:
    """Return the rate of the `outcomes` that are not NaN, with its 95% interval and the counts."""
    known_outcomes = outcomes[~np.isnan(outcomes)]
    count = len(known_outcomes)
    rate = known_outcomes.mean() if count else np.nan
    low, high = compute_score_interval(rate, count) if count else (np.nan, np.nan)
    return {"rate": rate, "low": low, "high": high, "count": count, "unknown": len(outcomes) - count}
