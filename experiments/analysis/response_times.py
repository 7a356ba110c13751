"""Response times, predicted from the size of the tree and from the entropy of the move (thesis, section 3.3)."""

import functools

import numpy as np
import pandas as pd

from agents import Variant
from agents.cognitive.readouts import has_search_tree
from experiments.analysis.fitted_study import RESPONSE_TIMES_SEED_LABEL, Study, make_move_table
from experiments.analysis.metrics import estimate_tree_sizes
from experiments.analysis.planners import measure_on_trials
from experiments.statistics import UNIT_COLUMNS, compute_correlation
from fitting import Trials
from fourinarow_env import InputError, Policy
from fourinarow_env.policies.learning import Player
from fourinarow_env.runtime.array_types import Boards, Floats

PREDICTORS = ("tree_size", "entropy")
MIN_STONES = 6  # earlier moves are fast regardless of the number of good options
MAX_STONES = 30
_SEARCHES_PER_BOARD = 50


def predict_response_times(study: Study, stopping_threshold: float = 50) -> pd.DataFrame:
    """Predict each move's response time from the size of the search tree, and from the entropy of the move.

    Args:
        study: The moves and their fits.
        stopping_threshold: A search stops once its best move has been unchanged for this many iterations. A model
            with a `stopping_threshold` parameter uses that value instead.

    Returns:
        One row per move, with the observed `response_time` and the predictions `tree_size` and `entropy`, in
        seconds. Each prediction is proportional to its predictor, and is scaled to the unit's mean response time.

    Raises:
        InputError: The moves have no response times.
    """
    trials = study.trials
    if not has_response_times(trials):
        raise InputError(
            "the study's moves have no response times. If their file does not specify the time unit, convert it first"
        )
    tree_sizes = _estimate_early_stopping_tree_sizes(study, stopping_threshold)
    # The true values are positive but an estimate can be 0, and the analyses take logarithms.
    min_tree_size = 1 / _SEARCHES_PER_BOARD
    min_entropy = np.log(study.samples + 1) / study.samples
    table = make_move_table(
        trials,
        response_time=np.where(trials.response_times > 0, trials.response_times, np.nan),
        tree_size=tree_sizes.clip(min_tree_size),
        entropy=study.entropies.clip(min_entropy),
    )
    timed_values = table[["response_time", *PREDICTORS]].where(table.response_time.notna(), axis=0)
    unit_means = timed_values.groupby([table[column] for column in UNIT_COLUMNS]).transform("mean")
    return table.assign(**{name: table[name] * unit_means.response_time / unit_means[name] for name in PREDICTORS})


def response_time_correlations(
    predictions: pd.DataFrame, fewest_stones: int = MIN_STONES, most_stones: int = MAX_STONES
) -> pd.DataFrame:
    """Correlate the logarithms of observed and predicted response times, within each unit.

    Args:
        predictions: The result of `predict_response_times`.
        fewest_stones: The minimum number of stones on the boards to include.
        most_stones: The maximum number of stones on the boards to include.

    Returns:
        One row per participant and condition, with Pearson's r for `tree_size` and for `entropy`.
    """
    selected_moves = predictions[predictions.stones.between(fewest_stones, most_stones)]
    records = []
    for unit, unit_moves in selected_moves.groupby(UNIT_COLUMNS, sort=False):
        log_times = np.log(unit_moves.response_time)
        correlations = [compute_correlation(np.log(unit_moves[name]), log_times) for name in PREDICTORS]
        records.append([*unit, *correlations])
    return pd.DataFrame(records, columns=[*UNIT_COLUMNS, *PREDICTORS])


def has_response_times(trials: Trials) -> bool:
    """Return whether any move of `trials` has a positive response time."""
    return bool((trials.response_times > 0).any())


def _estimate_early_stopping_tree_sizes(study: Study, default_threshold: float) -> Floats:
    """Return the `[N]` mean tree sizes under the stopping rule, or NaN if the model has no search tree."""

    def estimate_sizes(planner: Policy, boards: Boards, seed: int) -> Floats:
        if not has_search_tree(planner):
            return np.full(len(boards), np.nan)
        threshold = getattr(planner, "stopping_threshold", None) or default_threshold
        early_stopping_policy = Variant(**{**vars(planner), "stopping_threshold": threshold})
        return estimate_tree_sizes(early_stopping_policy, boards, _SEARCHES_PER_BOARD, seed)

    def estimate_batch(player: Player, trials: Trials, seed: int) -> Floats:
        return measure_on_trials(player, trials, functools.partial(estimate_sizes, seed=seed))

    return study.compute_per_move(
        estimate_batch, caption="Trees with a stopping rule", seed_label=RESPONSE_TIMES_SEED_LABEL
    )
