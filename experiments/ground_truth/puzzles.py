"""Win-in-N puzzles: boards on which exactly one move wins, and the shortest forced win takes N moves."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

import agents
from agents.pretrained.package_data import DATA_DIRECTORY
from agents.solver import solve_win_lengths
from experiments.analysis.positions import is_middle_game
from fitting.storage import Source, read_table
from fourinarow_env import Board, InputError, play_games, use_threads
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules.legality import find_illegal_rows, get_move_error
from fourinarow_env.rules.symmetry import canonicalise_boards
from fourinarow_env.runtime.array_types import Boards
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.runtime.threads import map_in_threads

_MAX_LENGTH = 7
_MAX_COUNT = 10_000
_GAMES_PER_BATCH = 256
_MAX_NODES = 20_000  # a candidate that needs more is discarded, so every label is exact


def generate_puzzles(
    lengths: Sequence[int] = (2, 3, 4, 5),
    count: int = 50,
    *,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Find puzzles in simulated games between the packaged fitted players, with at most one from a game.

    Args:
        lengths: The values of N, from 1 to 7. N counts the winner's own moves, including the last.
        count: The number of puzzles of each length.
        seed: Seed of the games.
        jobs: The number of cores to use, by default all. The result does not depend on it.
        progress: Whether to display progress.

    Returns:
        One row per puzzle, with the bitboards `black` and `white`, the winning `move` and the `length`.

    Raises:
        InputError: An argument is invalid.
    """
    count = validate_integer("count", count, maximum=_MAX_COUNT)
    missing_counts = {validate_integer("length", length, maximum=_MAX_LENGTH): count for length in lengths}
    if not missing_counts:
        raise InputError("lengths must have at least one number")
    rows = []
    seen_boards: set[Board] = set()
    with use_threads(jobs), track_progress("Finding puzzles", count * len(missing_counts), progress) as on_progress:
        for batch_index in itertools.count():
            missing_lengths = [length for length, missing_count in missing_counts.items() if missing_count]
            if not missing_lengths:
                break
            boards = _simulate_boards(derive_seed(seed, "puzzles", batch_index))
            for board, length, move in _find_puzzles(boards, missing_lengths):
                canonical_board = Board(*canonicalise_boards(np.array([board]))[0].tolist())
                if missing_counts[length] and canonical_board not in seen_boards:
                    seen_boards.add(canonical_board)
                    missing_counts[length] -= 1
                    rows.append({"black": board.black, "white": board.white, "move": move, "length": length})
                    on_progress(1)
    return pd.DataFrame(rows).sort_values("length", kind="stable", ignore_index=True)


def read_puzzles(source: Source | None = None) -> pd.DataFrame:
    """Read a table in the layout of `generate_puzzles` from `source`, or with None the packaged one.

    Raises:
        InputError: A column is missing, a cell is not an integer, or a board or move is illegal.
    """
    table = read_table(
        DATA_DIRECTORY / "puzzles.csv" if source is None else source, ["black", "white", "move", "length"]
    )
    puzzles = pd.DataFrame({name: table.parse_integers(name) for name in table.columns})
    boards = np.ascontiguousarray(puzzles[["black", "white"]])
    illegal_rows = find_illegal_rows(boards, puzzles.move.to_numpy())
    table.reject_rows(illegal_rows, lambda row: get_move_error(boards[row, 0], boards[row, 1], int(puzzles.move[row])))
    return puzzles


def _simulate_boards(seed: int) -> Boards:
    """Return one middle-game board from each of a batch of games."""
    games = play_games(agents.humans(), agents.humans(), _GAMES_PER_BATCH, seed)
    boards = games.positions()
    is_candidate = (games.moves != NO_MOVE) & is_middle_game(boards.reshape(-1, 2)).reshape(games.moves.shape)
    plies = (is_candidate * np.random.default_rng(seed).random(is_candidate.shape)).argmax(axis=1)
    return boards[np.arange(len(boards)), plies]


def _find_puzzles(boards: Boards, lengths: list[int]) -> list[tuple[Board, int, int]]:
    """Return those of `boards` that are puzzles of one of `lengths`, each with its length and its winning move."""
    won_boards = boards[agents.solve(boards, _MAX_NODES, progress=False) == 1]
    if not len(won_boards):
        return []
    win_lengths = solve_win_lengths(won_boards, max(lengths), _MAX_NODES, progress=False)
    is_candidate = np.isin(win_lengths, lengths)
    candidates = [Board(*bitboards) for bitboards in won_boards[is_candidate].tolist()]
    moves = map_in_threads(_find_only_winning_move, candidates)
    puzzles = zip(candidates, win_lengths[is_candidate].astype(int).tolist(), moves, strict=True)
    return [(board, length, move) for board, length, move in puzzles if move != NO_MOVE]


def _find_only_winning_move(board: Board) -> int:
    """Return the winning move of a won `board`, or NO_MOVE unless every other move provably fails to win."""
    winning_move = NO_MOVE
    for move in board.legal_moves:
        [value] = agents.solve_played([board], [move], _MAX_NODES, progress=False)
        if np.isnan(value) or (value == 1 and winning_move != NO_MOVE):
            return NO_MOVE
        if value == 1:
            winning_move = move
    return winning_move
