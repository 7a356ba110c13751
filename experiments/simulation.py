"""Simulating games between two players, and returning their moves as trials."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from fitting import Trials
from fitting.data import ParticipantCondition, assign_unit_folds
from fourinarow_env import InputError, play_games, use_threads
from fourinarow_env.policies.games import NO_MOVE, Games
from fourinarow_env.policies.learning import History, Player, get_policy_after, is_learner
from fourinarow_env.rules import DRAWN, SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards, Ints
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.progress import ProgressCallback, track_progress
from fourinarow_env.runtime.rng import derive_seed

__all__ = ["Simulation", "simulate"]

_MAX_GAME_COUNT = 1_000_000  # all their moves are kept in memory
_GAMES_PER_BATCH = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Simulation:
    """The result of `simulate`.

    Attributes:
        trials: Every move of both players, in playing order.
        wins: The number of wins, by player name.
        draws: The number of drawn games.
    """

    trials: Trials
    wins: dict[str, int]
    draws: int


def simulate(
    first: Player,
    second: Player,
    games: int = 100,
    *,
    names: tuple[str, str] = ("first", "second"),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Play games between two players, with alternating colours.

    Args:
        first: The policy or learner that is Black in the first game. A learner starts with an empty history, to
            which each game is appended.
        second: The policy or learner that is White in the first game.
        games: The number of games.
        names: The participant ids of `first` and `second`.
        seed: Seed of the games and of the fold assignment.
        jobs: The maximum number of threads. By default, every core is used.
        progress: Whether to show a progress bar.

    Returns:
        The moves and the results.

    Raises:
        InputError: `games` is not a positive integer, or `names` are blank or equal.
    """
    game_count = validate_integer("games", games, maximum=_MAX_GAME_COUNT)
    distinct_names = {name.strip() for name in names} - {""}
    if len(distinct_names) != 2:
        raise InputError(f"names must be two different, non-empty participant ids, got {names}")
    with use_threads(jobs), track_progress("Playing", game_count, progress) as on_progress:
        played_games = _play_alternating_games((first, second), game_count, seed, on_progress)

    trials = _make_trials(played_games, names, seed)
    decisive_game_indices = np.flatnonzero(played_games.winners != DRAWN)
    winner_indices = (decisive_game_indices + played_games.winners[decisive_game_indices]) % 2
    win_counts = np.bincount(winner_indices, minlength=2).tolist()
    draw_count = game_count - decisive_game_indices.size
    return Simulation(trials, dict(zip(names, win_counts, strict=True)), draw_count)


def _play_alternating_games(
    players: tuple[Player, Player], game_count: int, seed: int, on_progress: ProgressCallback
) -> Games:
    games = Games.allocate(game_count)
    histories = [History(), History()]
    # A learner's policy changes after each game, so its games cannot be batched.
    batch_size = 1 if any(is_learner(player) for player in players) else _GAMES_PER_BATCH
    for block_start, black_index, game_indices in _iterate_batches(game_count, batch_size):
        white_index = 1 - black_index
        black_policy = get_policy_after(players[black_index], histories[black_index])
        white_policy = get_policy_after(players[white_index], histories[white_index])
        batch = play_games(black_policy, white_policy, game_indices.size, derive_seed(seed, block_start, black_index))
        games.moves[game_indices] = batch.moves
        games.winners[game_indices] = batch.winners
        for colour, player_index in enumerate((black_index, white_index)):
            histories[player_index] = histories[player_index].with_game(batch.get_past_game(0, colour))
        on_progress(game_indices.size)
    return games


def _iterate_batches(game_count: int, batch_size: int) -> Iterator[tuple[int, int, Ints]]:
    """Split the games into consecutive blocks, and each block into two batches with fixed colours.

    Yields:
        The index of the block's first game, the index of the player who is Black, and the batch's game indices.
    """
    block_size = 2 * batch_size
    for block_start in range(0, game_count, block_size):
        block_stop = min(block_start + block_size, game_count)
        for black_index in (0, 1):
            game_indices = np.arange(block_start + black_index, block_stop, 2)
            if game_indices.size:
                yield block_start, black_index, game_indices


def _make_trials(games: Games, names: tuple[str, str], seed: int) -> Trials:
    is_played = games.moves != NO_MOVE
    is_second_player = np.not_equal.outer(np.arange(len(is_played)) % 2, np.arange(SQUARE_COUNT) % 2)
    player_indices = is_second_player[is_played].view(np.int8)
    move_count = len(player_indices)
    # The folds are assigned first, so that their temporary arrays do not add to the peak memory.
    folds = np.empty(move_count, np.int64)
    for player_index, name in enumerate(names):
        is_player = player_indices == player_index
        folds[is_player] = assign_unit_folds(ParticipantCondition(name, ""), int(is_player.sum()), seed)
    return Trials(
        participants=np.array(names, object)[player_indices],
        conditions=np.full(move_count, "", object),
        folds=folds,
        boards=_collect_boards(games, move_count),
        moves=games.moves[is_played].astype(np.int64),
        response_times=np.full(move_count, np.nan),
        lines=np.arange(move_count),
        origin="simulated move",
    )


def _collect_boards(games: Games, move_count: int) -> Boards:
    """Return the board before each of the `move_count` moves of `games`, replayed in batches to save memory."""
    boards = np.empty((move_count, 2), np.int64)
    row = 0
    for start in range(0, len(games.moves), _GAMES_PER_BATCH):
        batch = Games(games.moves[start : start + _GAMES_PER_BATCH], games.winners[start : start + _GAMES_PER_BATCH])
        batch_boards = batch.positions()[batch.moves != NO_MOVE]
        boards[row : row + len(batch_boards)] = batch_boards
        row += len(batch_boards)
    return boards
