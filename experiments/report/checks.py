"""Data-quality checks on a study's moves and fits, which the report shows before any result."""

from typing import NamedTuple

import numpy as np

from experiments.analysis.fitted_study import Study, make_move_table
from experiments.statistics import UNIT_COLUMNS
from fitting import Trials
from fitting.data import find_participant_games, is_on_shared_board
from fitting.inference import MAX_R_HAT
from fitting.results import FittedRow
from fourinarow_env.rules import count_legal_moves

_MIN_MOVES_PER_UNIT = 100
_MIN_RESPONSE_SECONDS = 0.2
_MAX_RESPONSE_SECONDS = 120
_MIN_DUPLICATE_STONES = 6  # boards with fewer stones recur by chance


class Check(NamedTuple):
    """One row of the report's table of data checks.

    Attributes:
        description: The items that the check flags.
        flagged_count: The number of flagged items.
        total_count: The number of items that could be checked.
        advice: Text to show if any item is flagged.
    """

    description: str
    flagged_count: int | np.integer
    total_count: int
    advice: str


def check_study(study: Study) -> list[Check]:
    """Run all checks on `study`, and return them in the order of the report."""
    return [
        *_check_fits(study),
        *_check_rows(study.trials),
        *_check_times(study.trials),
        _check_orientation(study.trials),
    ]


def _check_fits(study: Study) -> list[Check]:
    gains_over_chance = study.log_probs + np.log(count_legal_moves(study.trials.boards))
    gains_by_unit = make_move_table(study.trials, gain=gains_over_chance).groupby(UNIT_COLUMNS).gain
    fits = [fit for unit_fits in study.fits.values() for fit in unit_fits]
    return [
        Check(
            description=f"Participants with fewer than {_MIN_MOVES_PER_UNIT} moves",
            flagged_count=(gains_by_unit.size() < _MIN_MOVES_PER_UNIT).sum(),
            total_count=gains_by_unit.ngroups,
            advice="Their estimates are imprecise.",
        ),
        Check(
            description="Participants predicted no better than chance",
            flagged_count=(gains_by_unit.mean() <= 0).sum(),
            total_count=gains_by_unit.ngroups,
            advice="Their estimates are unreliable.",
        ),
        Check(
            description="Fits with a parameter on a bound",
            flagged_count=sum(map(_has_parameter_on_bound, fits)),
            total_count=len(fits),
            advice="The best value may be beyond the bound, which is common.",
        ),
        Check(
            description=f"Fits with an R-hat above {MAX_R_HAT}",
            flagged_count=sum(fit.r_hat > MAX_R_HAT for fit in fits),
            total_count=sum(not np.isnan(fit.r_hat) for fit in fits),
            advice="Their intervals are imprecise. Fit with --effort thorough.",
        ),
        Check(
            description="Moves that were not held out",
            flagged_count=(~study.is_held_out).sum(),
            total_count=len(study.trials),
            advice="The NLL is biased low. Fit with --cv to avoid the bias.",
        ),
    ]


def _has_parameter_on_bound(fit: FittedRow) -> bool:
    return any(parameter.is_on_bound(fit.values[parameter.name]) for parameter in fit.model.free)


def _check_rows(trials: Trials) -> list[Check]:
    game_indices, _ = find_participant_games(trials)
    table = make_move_table(
        trials, black=trials.boards[:, 0], white=trials.boards[:, 1], move=trials.moves, time=trials.response_times
    )
    comparable_moves = table[table.stones >= _MIN_DUPLICATE_STONES].dropna()
    return [
        Check(
            description="Moves in no complete game",
            flagged_count=((game_indices < 0) & ~is_on_shared_board(trials)).sum(),  # set boards are in no game
            total_count=len(trials),
            advice="Rows are missing or out of order.",
        ),
        Check(
            description="Duplicates of another move and its time",
            flagged_count=comparable_moves.duplicated().sum(),
            total_count=len(comparable_moves),
            advice="Rows may have been saved twice.",
        ),
    ]


def _check_times(trials: Trials) -> list[Check]:
    times = trials.response_times
    is_outlier = (times < _MIN_RESPONSE_SECONDS) | (times > _MAX_RESPONSE_SECONDS)
    return [
        Check(
            description="Moves without a response time",
            flagged_count=np.isnan(times).sum(),
            total_count=len(trials),
            advice="The response-time analyses exclude them.",
        ),
        Check(
            description=f"Response times under {_MIN_RESPONSE_SECONDS} s or over {_MAX_RESPONSE_SECONDS} s",
            flagged_count=is_outlier.sum(),
            total_count=len(trials),
            advice="They are included. If there are many, check the time unit.",
        ),
    ]


def _check_orientation(trials: Trials) -> Check:
    return Check(
        description="Boards that may be rotated by 180 degrees",
        flagged_count=0 if trials.is_oriented else len(trials),
        total_count=len(trials),
        advice="Fit with --bit-order.",
    )
