"""Elo ratings for the learning experiment, whose file omits the computer opponents.

A one-up one-down staircase selected each opponent's level (thesis, section 2.6.2), so the outcomes determine the
levels. The authors' games with recorded opponents show two rules that the thesis omits: a draw as White counts as a
win, and the staircase continues beyond the first and the last level.
"""

import numpy as np
import pandas as pd

from experiments.ratings import rate
from experiments.statistics import UNIT_COLUMNS
from fitting import Trials
from fitting.data import infer_winners, reconstruct_games_from_trials
from fourinarow_env.rules import BLACK, DRAWN, IN_PLAY, WHITE
from fourinarow_env.runtime.array_types import Ints

_INITIAL_LEVEL = 3
_LEVEL_COUNT = 6
_WINNER_NAMES = {BLACK: "black", WHITE: "white", DRAWN: "draw"}


def rate_by_staircase(trials: Trials) -> pd.DataFrame:
    """Return the `elo` of each participant and condition in `trials`, treating each level as a single opponent."""
    games = infer_opponent_levels(trials)
    games = games[games.winner != IN_PLAY]
    games = games.assign(agent=games.groupby(UNIT_COLUMNS).ngroup().astype(str))
    opponents = "level " + games.level.astype(str)
    is_black = games.colour == BLACK
    results = pd.DataFrame(
        {
            "black": games.agent.where(is_black, opponents),
            "white": opponents.where(is_black, games.agent),
            "winner": games.winner.map(_WINNER_NAMES),
        }
    )
    units = games[[*UNIT_COLUMNS, "agent"]].drop_duplicates()
    return units.merge(rate(results).table)[[*UNIT_COLUMNS, "elo"]]


def infer_opponent_levels(trials: Trials) -> pd.DataFrame:
    """Reconstruct the games against computers, assuming that the staircase restarts in each condition.

    Args:
        trials: The participants' moves, in playing order within each condition.

    Returns:
        One row per game: `participant`, `condition`, the participant's `colour`, the `winner`, and the opponent's
        `level`, from 1 (the weakest) to 6.
    """
    tables = []
    for unit, rows in trials.get_rows_by_unit().items():
        unit_trials = trials[rows]
        reconstruction = reconstruct_games_from_trials(unit_trials, np.zeros(len(rows), np.bool_))
        winners = infer_winners(unit_trials, reconstruction, includes_last_games=True)
        colours = np.where(reconstruction.players[:, BLACK] == "", WHITE, BLACK)
        levels = compute_levels(colours, winners)
        tables.append(pd.DataFrame({**unit._asdict(), "colour": colours, "winner": winners, "level": levels}))
    return pd.concat(tables, ignore_index=True)


def compute_levels(colours: Ints, winners: Ints) -> Ints:
    """Return the opponent's level in `[G]` consecutive games, from one participant's `colours` and `winners`."""
    is_step_up = (winners == colours) | ((winners == DRAWN) & (colours == WHITE))
    is_step_down = winners == 1 - colours
    steps = is_step_up.astype(np.int64) - is_step_down
    preceding_step_totals = steps.cumsum() - steps
    return (_INITIAL_LEVEL + preceding_step_totals).clip(1, _LEVEL_COUNT)
