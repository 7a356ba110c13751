"""Two-alternative choices and evaluations, predicted from fits to the same participants' games (thesis, 3.2)."""

import math
from typing import cast

import numpy as np
import pandas as pd

import agents
import fitting
from agents.cognitive import Cognitive, read_searches
from agents.cognitive.values import normalise_values
from experiments.analysis.fitted_study import Study, get_planner
from experiments.statistics import compute_correlation
from fitting.data import Sources
from fourinarow_env import InputError, Policy
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Ints
from fourinarow_env.runtime.errors import validate_choices
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

PREDICTORS = ("model", "sample", "oracle", "others")
_OPTION_COLUMNS = ["option_1", "option_2"]
_NEUTRAL_RATING = 4
_RATING_HALF_RANGE = 3  # ratings run from 1 to 7


def predict_judgements(study: Study, file: Sources) -> pd.DataFrame:
    """Predict two-alternative choices or evaluations.

    Args:
        study: Fits to the games of the same participants.
        file: A file of choices, or a file of evaluations.

    Returns:
        The rows of `file`, with the `observed` response and four predictions: `model` is the mean over many
        searches, `sample` is a single search, `oracle` uses the game-theoretic values, and `others` is the mean
        response of the other participants. For choices, all are probabilities of `option_1`. For evaluations, all
        are ratings from 1 to 7.

    Raises:
        InputError: `file` contains game moves or a participant without a fit, or the model has no search tree.
    """
    dataset = fitting.read_dataset(file)
    table = dataset.judgements
    if table is None:
        raise InputError("file contains moves in games, not two-alternative choices or evaluations")
    boards = dataset.moves.boards
    options = table[_OPTION_COLUMNS].to_numpy() if "choice" in table else None
    mean_responses, sampled_responses = _predict_responses(study, table, boards, options)
    observed = (table.rating if options is None else table.choice == table.option_1).astype(float)
    return table.assign(
        observed=observed,
        model=mean_responses,
        sample=sampled_responses,
        oracle=_compute_oracle_responses(boards, options, progress=study.progress),
        others=_compute_peer_responses(table, observed),
    )


def score_judgements(predictions: pd.DataFrame) -> pd.DataFrame:
    """Score each predictor of judgements, for each participant.

    Args:
        predictions: The result of `predict_judgements`.

    Returns:
        One row per participant and one column per predictor. For choices, the score is the fraction predicted
        correctly, and a probability of 0.5 counts as half. For evaluations, it is the correlation with the ratings.
    """
    compute_score = _compute_choice_accuracy if "choice" in predictions else compute_correlation
    records = []
    for participant, participant_table in predictions.groupby("participant", sort=False):
        scores = {name: compute_score(participant_table[name], participant_table.observed) for name in PREDICTORS}
        records.append({"participant": participant, **scores})
    return pd.DataFrame(records)


def _compute_choice_accuracy(predicted: pd.Series[float], observed: pd.Series[float]) -> float:
    return float(np.mean(0.5 + np.sign(predicted - 0.5) * (observed - 0.5)))


def _predict_responses(
    study: Study, table: pd.DataFrame, boards: Boards, options: Ints | None
) -> tuple[Floats, Floats]:
    """Return, for each row of `table`, the mean response over the participant's fits and a single sampled response."""
    planners_by_participant: dict[str, list[Policy]] = {}
    for unit, fits in study.fits.items():
        unit_planners = [get_planner(fit.build_policy()) for fit in fits]
        planners_by_participant.setdefault(unit.participant, []).extend(unit_planners)
    validate_choices("fitted participant", table.participant.unique(), planners_by_participant)

    mean_responses = np.empty(len(table))
    sampled_responses = np.empty(len(table))
    with track_progress("Judging", len(table), study.progress) as on_progress:
        for participant, rows in table.groupby("participant").indices.items():
            planners = planners_by_participant[str(participant)]
            sample_count = math.ceil(study.samples / len(planners))
            participant_options = None if options is None else options[rows]
            responses = []
            for planner_index, planner in enumerate(planners):
                seed = derive_seed(study.seed, str(participant), planner_index)
                responses.append(_sample_responses(planner, boards[rows], participant_options, sample_count, seed))
            mean_responses[rows] = np.hstack(responses).mean(axis=1)
            sampled_responses[rows] = responses[0][:, 0]
            on_progress(len(rows))
    return mean_responses, sampled_responses


def _sample_responses(
    planner: Policy, boards: Boards, options: Ints | None, sample_count: int, seed: int
) -> Floats | Bools:
    """Return `[N, sample_count]` ratings or, with `[N, 2]` `options`, whether the first option is chosen."""
    model = cast("Cognitive", planner)  # `read_searches` rejects other policies
    searches = read_searches(model, boards, sample_count, seed, options=options)
    if options is None:
        return np.rint(_NEUTRAL_RATING + _RATING_HALF_RANGE * normalise_values(searches.values))
    return np.equal(searches.moves, options[:, :1])


def _compute_oracle_responses(boards: Boards, options: Ints | None, *, progress: bool) -> Floats:
    if options is None:
        return _NEUTRAL_RATING + _RATING_HALF_RANGE * agents.solve(boards, progress=progress)
    first_values = agents.solve_played(boards, options[:, 0], progress=progress)
    second_values = agents.solve_played(boards, options[:, 1], progress=progress)
    return 0.5 + np.sign(first_values - second_values) / 2


def _compute_peer_responses(table: pd.DataFrame, observed: pd.Series[float]) -> pd.Series[float]:
    """Return the other participants' mean response to the same stimulus, regardless of the order of its options."""
    board_keys = [table.black, table.white]
    if "choice" not in table:
        return _compute_peer_means(observed, board_keys, table.participant).round()
    options = table[_OPTION_COLUMNS]
    stimulus_keys = [*board_keys, options.min(axis=1), options.max(axis=1)]
    is_swapped = table.option_1 > table.option_2
    lower_square_choices = observed.mask(is_swapped, 1 - observed)
    peer_means = _compute_peer_means(lower_square_choices, stimulus_keys, table.participant)
    return peer_means.mask(is_swapped, 1 - peer_means)


def _compute_peer_means(
    responses: pd.Series[float], stimulus_keys: list[pd.Series], participants: pd.Series[str]
) -> pd.Series[float]:
    """Average the `responses` with the same `stimulus_keys`, excluding those of the row's participant."""
    by_stimulus = responses.groupby(stimulus_keys)
    by_stimulus_and_participant = responses.groupby([*stimulus_keys, participants])
    peer_totals = by_stimulus.transform("sum") - by_stimulus_and_participant.transform("sum")
    peer_counts = by_stimulus.transform("size") - by_stimulus_and_participant.transform("size")
    return peer_totals / peer_counts
