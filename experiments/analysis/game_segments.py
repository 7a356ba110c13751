"""The stimuli of a Turing test: segments of games by people and by their models (thesis, section 2.6.6)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from experiments.analysis.fitted_study import SEGMENT_SEED_LABEL, Study, get_planner
from fitting.data import ParticipantCondition, reconstruct_games_from_trials
from fourinarow_env import Board, InputError, Policy, choose_move
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.runtime.rng import derive_seed

# Success probabilities of the geometric distributions of a segment's first ply and of its maximum length.
_SEGMENT_START_RATE = 0.15
_SEGMENT_END_RATE = 0.1


def turing_segments(study: Study) -> pd.DataFrame:
    """Sample a segment of each game between two fitted participants, and simulate their models from its start.

    Args:
        study: The moves and their fits.

    Returns:
        One row per game: `game`, `condition`, the participants `black` and `white`, and three sequences of squares in
        playing order. `start` leads to the initial position. `people` and `models` continue from it, and have the
        same maximum length.

    Raises:
        InputError: No game has two fitted participants.
    """
    is_before_timeout = np.zeros(len(study.trials), np.bool_)
    games, participants, game_indices = reconstruct_games_from_trials(study.trials, is_before_timeout)
    conditions_by_game = dict(zip(game_indices.tolist(), study.trials.conditions, strict=True))
    has_both_participants = (participants != "").all(axis=1)
    records = []
    for game_index in np.flatnonzero(has_both_participants).tolist():
        rng = np.random.default_rng(derive_seed(study.seed, SEGMENT_SEED_LABEL, game_index))
        condition = conditions_by_game[game_index]
        padded_moves = games.moves[game_index]
        moves = padded_moves[padded_moves != NO_MOVE]
        start, max_length = _sample_segment(rng, len(moves))
        units = [ParticipantCondition(participant, condition) for participant in participants[game_index]]
        planners = [_sample_planner(study, unit, rng) for unit in units]
        simulated_moves = _simulate_moves(planners, Board.from_moves(moves[:start]), max_length, rng)
        sequences = [moves[:start], moves[start:][:max_length], simulated_moves]
        records.append([game_index, condition, *participants[game_index], *map(_format_squares, sequences)])
    if not records:
        raise InputError("a Turing test requires games in which both players are fitted participants: study has none")
    return pd.DataFrame(records, columns=["game", "condition", "black", "white", "start", "people", "models"])


def _sample_segment(rng: np.random.Generator, move_count: int) -> tuple[int, int]:
    """Sample a segment's first ply, by rejection until it is below `move_count`, and its maximum length."""
    while True:
        start = rng.geometric(_SEGMENT_START_RATE) - 1
        if start < move_count:
            return start, rng.geometric(_SEGMENT_END_RATE)


def _sample_planner(study: Study, unit: ParticipantCondition, rng: np.random.Generator) -> Policy:
    fits = study.fits[unit]
    fit = fits[rng.integers(len(fits))]
    return get_planner(fit.build_policy())


def _simulate_moves(policies: list[Policy], board: Board, max_length: int, rng: np.random.Generator) -> list[int]:
    """Play up to `max_length` moves from `board`, with `policies` indexed by colour."""
    moves: list[int] = []
    while len(moves) < max_length and not board.is_over:
        move = choose_move(policies[board.to_move], board, rng)
        moves.append(move)
        board = board.play(move)
    return moves


def _format_squares(squares: Iterable[int]) -> str:
    return " ".join(map(str, squares))
