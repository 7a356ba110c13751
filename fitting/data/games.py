"""Reconstruction of games and their results from moves in playing order.

A row continues the previous one if its board contains that row's position after the move, and is one ply later, or
two plies later for the same participant. In the second case the data omit the opponent's move, which is the only
additional stone. A maximal run of such rows is a game if it starts at ply 0 or 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitting.data.dataset import Dataset
from fitting.data.trials import Trials
from fourinarow_env import Games
from fourinarow_env.rules import DRAWN, IN_PLAY, SQUARE_COUNT, apply_moves, count_stones, find_winning_squares
from fourinarow_env.runtime.array_types import Boards, Bools, Ints

NO_GAME = -1  # the game index of a move whose game is not recorded from its start


class ReconstructedGames(NamedTuple):
    """The G games that N moves belong to.

    Attributes:
        games: The moves and results. A game with an unknown result has the status IN_PLAY.
        players: `[G, 2]` ids of Black and White, or "" for a side whose moves the data omit.
        game_indices: `[N]` index of each move's game, or NO_GAME.
    """

    games: Games
    players: NDArray[np.object_]
    game_indices: Ints


def reconstruct_games(dataset: Dataset) -> ReconstructedGames:
    """Reconstruct games from all the moves and timeouts in `dataset`."""
    return reconstruct_games_from_trials(dataset.moves, dataset.precedes_timeout)


def reconstruct_games_from_trials(trials: Trials, precedes_timeout: Bools) -> ReconstructedGames:
    """Reconstruct games from the moves of both players or of only one.

    Args:
        trials: N moves in playing order.
        precedes_timeout: `[N]` mask of the moves after which the opponent lost on time.

    Returns:
        The games that are recorded from their start.
    """
    plies = count_stones(trials.boards)
    next_boards = trials.boards.copy()
    statuses = apply_moves(next_boards, trials.moves)
    is_continuation = _find_continuations(trials, plies, next_boards, precedes_timeout)
    is_game_start = ~is_continuation & (plies <= 1)
    run_indices = np.cumsum(~is_continuation) - 1
    is_in_game = is_game_start[~is_continuation][run_indices]
    game_indices = np.where(is_in_game, np.cumsum(is_game_start) - 1, NO_GAME)

    game_count = int(is_game_start.sum())
    games = Games.allocate(game_count)
    rows = np.flatnonzero(is_in_game)
    games.moves[game_indices[rows], plies[rows]] = trials.moves[rows]
    omitted_stones = _find_omitted_stones(trials.boards, next_boards, is_continuation)
    gap_rows = rows[omitted_stones[rows] != 0]
    games.moves[game_indices[gap_rows], plies[gap_rows] - 1] = np.bitwise_count(omitted_stones[gap_rows] - 1)

    colours = plies % 2
    players = np.full((game_count, 2), "", object)
    players[game_indices[rows], colours[rows]] = trials.participants[rows]
    is_continued = np.append(is_continuation[1:], [False])
    last_rows = rows[~is_continued[rows]]
    is_won_on_time = precedes_timeout[last_rows] & (statuses[last_rows] == IN_PLAY)
    games.winners[game_indices[last_rows]] = np.where(is_won_on_time, colours[last_rows], statuses[last_rows])
    return ReconstructedGames(games, players, game_indices)


def infer_winners(trials: Trials, reconstruction: ReconstructedGames, *, includes_last_games: bool = False) -> Ints:
    """Complete the results of games whose last move is by an opponent whom the data omit.

    No board records that move. If a game stops where the opponent can end it and the participant's next game follows,
    the opponent is assumed to have done so.

    Args:
        trials: N moves in playing order.
        reconstruction: Their G games.
        includes_last_games: Whether to assume the same of a participant's last game, which may have been abandoned.

    Returns:
        `[G]` statuses.
    """
    games, players, game_indices = reconstruction
    has_next_move = np.append(trials.participants[1:] == trials.participants[:-1], [False])
    precedes_game = np.append(game_indices[1:] > game_indices[:-1], [False])
    is_last_move = np.where(has_next_move, precedes_game, includes_last_games)
    last_rows = np.flatnonzero((game_indices != NO_GAME) & is_last_move)
    final_boards = trials.boards[last_rows]
    apply_moves(final_boards, trials.moves[last_rows])
    winners = games.winners.copy()
    for game_index, board in zip(game_indices[last_rows], final_boards.tolist(), strict=True):
        stone_count = (board[0] | board[1]).bit_count()
        opponent_colour = stone_count % 2
        if winners[game_index] != IN_PLAY or players[game_index, opponent_colour]:
            continue
        if find_winning_squares(board[opponent_colour], board[1 - opponent_colour]):
            winners[game_index] = opponent_colour
        elif stone_count == SQUARE_COUNT - 1:
            winners[game_index] = DRAWN
    return winners


def get_winners_by_move(winners: Ints, game_indices: Ints) -> Ints:
    """Return the element of `[G]` `winners` for each of `[N]` `game_indices`, with IN_PLAY for NO_GAME."""
    winners_by_move = np.full(len(game_indices), IN_PLAY)
    is_in_game = game_indices != NO_GAME
    winners_by_move[is_in_game] = winners[game_indices[is_in_game]]
    return winners_by_move


def _find_continuations(trials: Trials, plies: Ints, next_boards: Boards, precedes_timeout: Bools) -> Bools:
    """Return the `[N]` mask of the rows that continue the game of the previous row."""
    ply_increments = np.diff(plies)
    has_same_participant = trials.participants[1:] == trials.participants[:-1]
    has_same_condition = trials.conditions[1:] == trials.conditions[:-1]
    is_next_turn = (ply_increments == 1) | ((ply_increments == 2) & has_same_participant)
    removed_stones = next_boards[:-1] & ~trials.boards[1:]
    extends_position = (removed_stones == 0).all(axis=1)
    return np.append([False], extends_position & is_next_turn & has_same_condition & ~precedes_timeout[:-1])


def _find_omitted_stones(boards: Boards, next_boards: Boards, is_continuation: Bools) -> Ints:
    """Return `[N]` bitboards of the stones in `boards` that no earlier row of the same game accounts for."""
    occupied = boards[:, 0] | boards[:, 1]
    occupied_after_previous_row = np.roll(next_boards[:, 0] | next_boards[:, 1], 1)
    return occupied & ~np.where(is_continuation, occupied_after_previous_row, 0)
