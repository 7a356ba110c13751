"""Each participant's sequence of games, as the input of a model that learns between games."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitting.data.games import NO_GAME, get_winners_by_move, infer_winners, reconstruct_games_from_trials
from fitting.data.trials import ParticipantCondition, Trials
from fourinarow_env import InputError, Policy
from fourinarow_env.policies.learning import History, PastGame, Player, is_learner
from fourinarow_env.rules import DRAWN, get_colours_to_move
from fourinarow_env.runtime.array_types import Floats, Ints

# If a unit has this many games and no result is known at all, the games are considered truncated.
_MIN_GAME_COUNT_FOR_RESULT = 4


class ParticipantGames(NamedTuple):
    """The game that each of N moves belongs to.

    Attributes:
        game_indices: `[N]` game indices within the move's unit, or NO_GAME if the start of the game is missing.
        rewards: `[N]` results for the player who moved: 1, 0, -1, or NaN if unknown.
    """

    game_indices: Ints
    rewards: Floats


def find_participant_games(trials: Trials) -> ParticipantGames:
    """Reconstruct the games of each unit of `trials` from its moves alone, so that other units have no effect."""
    game_indices = np.full(len(trials), NO_GAME)
    rewards = np.full(len(trials), np.nan)
    for rows in trials.get_rows_by_unit().values():
        unit_trials = trials[rows]
        reconstruction = reconstruct_games_from_trials(unit_trials, np.zeros(len(rows), np.bool_))
        unit_game_indices = reconstruction.game_indices
        game_winners = infer_winners(unit_trials, reconstruction, includes_last_games=True)
        winners = get_winners_by_move(game_winners, unit_game_indices)
        colours = get_colours_to_move(unit_trials.boards)
        game_indices[rows] = unit_game_indices
        rewards[rows] = np.select([winners == colours, winners == 1 - colours, winners == DRAWN], [1, -1, 0], np.nan)
    return ParticipantGames(game_indices, rewards)


def is_in_playing_order(trials: Trials, games: ParticipantGames) -> bool:
    """Return whether, in every unit of `trials`, more than half of the moves belong to one of `games`."""
    return _find_unordered_unit(trials, games) is None


def validate_playing_order(trials: Trials, games: ParticipantGames) -> ParticipantGames:
    """Return `games`, or raise `InputError` unless `is_in_playing_order(trials, games)`."""
    if unit := _find_unordered_unit(trials, games):
        rows = trials.get_rows_by_unit()[unit]
        orphan_rows = rows[games.game_indices[rows] == NO_GAME]
        raise InputError(
            "this requires each participant's moves in the order that they were played, and in complete games, "
            f"but {len(orphan_rows):,} of {len(rows):,} moves of {unit} continue no recorded game. "
            f"The first is at {trials.get_location(orphan_rows[0])}"
        )
    return games


def _find_unordered_unit(trials: Trials, games: ParticipantGames) -> ParticipantCondition | None:
    for unit, rows in trials.get_rows_by_unit().items():
        if np.mean(games.game_indices[rows] == NO_GAME) >= 0.5:
            return unit
    return None


def attach_histories(trials: Trials) -> Trials:
    """Attach to each move the games that its unit had finished before it. Subsets of the result keep them.

    Args:
        trials: Complete games in playing order.

    Returns:
        `trials` with `histories`.

    Raises:
        InputError: The moves are not in playing order, or the games are truncated.
    """
    if trials.histories is not None:
        return trials
    game_indices, rewards = validate_playing_order(trials, find_participant_games(trials))
    max_game_count = game_indices.max() + 1
    if max_game_count >= _MIN_GAME_COUNT_FOR_RESULT and np.isnan(rewards).all():
        raise InputError("a model that learns needs complete games, but none of these is played to its end")
    histories = np.empty(len(trials), object)
    for unit_rows in trials.get_rows_by_unit().values():
        history = History()
        game_boundaries = 1 + np.flatnonzero(np.diff(game_indices[unit_rows]))
        for game_rows in np.split(unit_rows, game_boundaries):
            histories[game_rows] = history
            first_row = game_rows[0]
            if game_indices[first_row] != NO_GAME:
                game = PastGame(trials.boards[game_rows], trials.moves[game_rows], float(rewards[first_row]))
                history = history.with_game(game)
    return dataclasses.replace(trials, histories=histories)


def attach_histories_if_learner(player: Player, trials: Trials) -> Trials:
    """Attach histories to `trials` if `player` learns. Call this before taking a subset, which may omit games."""
    return attach_histories(trials) if is_learner(player) else trials


def iterate_policies(player: Player, trials: Trials) -> Iterator[tuple[Policy, Ints]]:
    """Yield the policies that `player` follows in `trials`, with their row indices: one per game for a learner."""
    if not is_learner(player):
        yield player, np.arange(len(trials))
        return
    rows_by_history: dict[History, list[int]] = {}
    for row, history in enumerate(attach_histories(trials).histories):  # type: ignore[arg-type]
        rows_by_history.setdefault(history, []).append(row)
    for history, rows in rows_by_history.items():
        yield player.after(history), np.array(rows)
