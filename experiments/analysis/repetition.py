"""The effect of game outcomes on later openings: the analyses of Kuperwajs, van Opheusden and Ma (2019)."""

import numpy as np
import pandas as pd

import fitting
from experiments.analysis.fitted_study import make_move_table
from experiments.statistics import UNIT_COLUMNS, over_people
from fitting.data import Sources, find_participant_games, validate_playing_order
from fourinarow_env.rules import get_colours_to_move

_OUTCOMES_BY_REWARD = {1: "win", 0: "draw", -1: "loss"}
_OPENING_PLY_COUNT = 7
_MAX_TIMES_MET = 5  # higher counts are pooled with this one
_GAMES_AGO_UPPER_BOUNDS = {"never": 0, "1 to 2": 2, "3 to 5": 5, "6 to 10": 10, "over 10": np.inf}
_BOARD_COLUMNS = [*UNIT_COLUMNS, "black", "white"]


def encounters(moves: Sources | fitting.Trials) -> pd.DataFrame:
    """Relate each move to the participant's earlier encounters with the same board.

    Args:
        moves: Each participant's moves, in playing order.

    Returns:
        One row per move that belongs to a complete game. `docs/guides/analyses.md` lists the columns.

    Raises:
        InputError: `moves` is invalid, or is not in playing order.
    """
    table = _make_game_move_table(fitting.read_trials(moves))
    by_board = table.groupby(_BOARD_COLUMNS)
    by_board_and_move = table.groupby([*_BOARD_COLUMNS, "move"])
    previous = by_board[["move", "game", "colour_game_index", "reward"]].shift()
    # The baseline is specific to the move: a preferred move may also win more often, and would then be repeated
    # more often after wins without any learning.
    same_move_counts = by_board_and_move.game.transform("size")
    encounter_counts = by_board.move.transform("size")
    same_move_fractions = (same_move_counts - 1) / (encounter_counts - 1)
    return table[[*UNIT_COLUMNS, "game", "stones", "move", "response_time"]].assign(
        after=table.previous_reward.map(_OUTCOMES_BY_REWARD),
        times_met=by_board.cumcount(),
        games_ago=table.game - previous.game,
        met_in_last_game=table.colour_game_index - previous.colour_game_index == 1,
        outcome_then=previous.reward.map(_OUTCOMES_BY_REWARD),
        repeated=(table.move == previous.move).astype(float).where(previous.move.notna()),
        coincidence=same_move_fractions.groupby([table[column] for column in _BOARD_COLUMNS]).shift(),
    )


def repeat_rates(encounters: pd.DataFrame) -> pd.DataFrame:
    """Compute how often participants repeat, on the same board, their move of the previous game with that colour.

    Args:
        encounters: The result of `encounters`.

    Returns:
        One row per `move_number` and `outcome` of that game, including "any". `repeated` is the observed rate,
        `coincidence` is the rate expected if the games were shuffled, and `excess` is their difference. Each has an
        `_error` column, and `people` is the participant count.
    """
    opening_moves = encounters[encounters.met_in_last_game & (encounters.stones < _OPENING_PLY_COUNT)]
    opening_moves = opening_moves.assign(
        move_number=opening_moves.stones + 1,
        outcome=opening_moves.outcome_then,
        excess=opening_moves.repeated - opening_moves.coincidence,
    )
    table = pd.concat([opening_moves, opening_moves.assign(outcome="any")])
    return _summarise_columns(table, ["repeated", "coincidence", "excess"], ["move_number", "outcome"])


def times_after_outcomes(encounters: pd.DataFrame) -> pd.DataFrame:
    """Compute the mean response time of each of a game's first seven moves, by the previous game's outcome.

    Args:
        encounters: The result of `encounters`.

    Returns:
        One row per `move_number` and outcome (`after`), with `response_time` in seconds, `response_time_error` and
        the participant count `people`.
    """
    opening_moves = encounters[encounters.stones < _OPENING_PLY_COUNT].assign(move_number=encounters.stones + 1)
    return _summarise_columns(opening_moves, ["response_time"], ["move_number", "after"])


def times_on_known_boards(encounters: pd.DataFrame, move_number: int = 3) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Compute mean response times by the number and by the recency of earlier encounters with the board.

    Args:
        encounters: The result of `encounters`.
        move_number: The move of each game to analyse, counted from 1 over both players.

    Returns:
        A table by `times_met` and a table by `games_ago`, each with `response_time`, `control` and their difference
        `excess`, in seconds. Response times also decrease with practice, so `control` is the other participants'
        mean time for the same move of the game with the same index.
    """
    moves = encounters[encounters.stones == move_number - 1].dropna(subset="response_time")
    times_by_game = moves.groupby(["condition", "game"]).response_time
    peer_totals = times_by_game.transform("sum") - moves.response_time
    peer_counts = (times_by_game.transform("size") - 1).replace(0, np.nan)
    bin_edges = [-np.inf, *_GAMES_AGO_UPPER_BOUNDS.values()]
    moves = moves.assign(
        control=peer_totals / peer_counts,
        times_met=moves.times_met.clip(upper=_MAX_TIMES_MET),
        games_ago=pd.cut(moves.games_ago.fillna(0), bin_edges, labels=list(_GAMES_AGO_UPPER_BOUNDS)),
    )
    moves["excess"] = moves.response_time - moves.control
    columns = ["response_time", "control", "excess"]
    return _summarise_columns(moves, columns, ["times_met"]), _summarise_columns(moves, columns, ["games_ago"])


def _make_game_move_table(trials: fitting.Trials) -> pd.DataFrame:
    """Tabulate the moves of complete games, with each game's `reward`, `previous_reward` and `colour_game_index`.

    `colour_game_index` counts the unit's games with the same colour. Moves outside any game may be a game whose start
    is missing, so they increment it too, and make the next game's `previous_reward` unknown.
    """
    game_indices, rewards = validate_playing_order(trials, find_participant_games(trials))
    table = make_move_table(
        trials,
        game=game_indices,
        black=trials.boards[:, 0],
        white=trials.boards[:, 1],
        move=trials.moves,
        reward=rewards,
        response_time=trials.response_times,
        colour=get_colours_to_move(trials.boards),
    )
    table["is_after_gap"] = table.groupby(UNIT_COLUMNS).game.shift() < 0
    table = table[game_indices >= 0]

    games = table.groupby([*UNIT_COLUMNS, "game"], sort=False)[["reward", "colour", "is_after_gap"]].first()
    games["previous_reward"] = games.groupby(level=UNIT_COLUMNS).reward.shift().mask(games.is_after_gap)
    gap_counts = games.groupby(level=UNIT_COLUMNS).is_after_gap.cumsum()
    games["colour_game_index"] = games.groupby([*UNIT_COLUMNS, "colour"]).cumcount() + gap_counts
    return table.join(games[["previous_reward", "colour_game_index"]], on=[*UNIT_COLUMNS, "game"])


def _summarise_columns(table: pd.DataFrame, columns: list[str], group_columns: list[str]) -> pd.DataFrame:
    """Apply `over_people` to each of `columns`, and combine the means and standard errors in one table."""
    summaries = {column: over_people(table, column, group_columns) for column in columns}
    output_columns = {}
    for column, summary in summaries.items():
        output_columns[column] = summary["mean"]
        output_columns[f"{column}_error"] = summary["error"]
    output_columns["people"] = summaries[columns[0]]["people"]
    return pd.DataFrame(output_columns).reset_index()
