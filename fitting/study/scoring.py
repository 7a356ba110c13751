"""Scoring a table of fitted parameters on observed moves."""

from collections.abc import Iterable

import pandas as pd

from fitting.data import Sources, read_trials
from fitting.data.histories import attach_histories_if_learner
from fitting.data.trials import Trials
from fitting.likelihood import ibs
from fitting.likelihood.estimation import DEFAULT_REPEATS
from fitting.likelihood.scoring import compute_score, select_test_fold
from fitting.models import Model, find_model
from fitting.results.pairing import match_fits_to_trials
from fitting.storage.tables import Source
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed


def score_fits(
    trials: Sources | Trials,
    fits: Source,
    model: Model | str | None = None,
    *,
    participants: Iterable[str | int] | None = None,
    fold: int | None = None,
    repeats: int = DEFAULT_REPEATS,
    max_misses: int = ibs.MAX_MISSES,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
    skip_invalid: bool = False,
    lines: str | None = None,
) -> pd.DataFrame:
    """Score each fit on its participant's moves, or on those in its test fold if it has one.

    Args:
        trials: The observed moves, or anything that `read_trials` accepts.
        fits: A study's directory, or a table with the columns `participant`, `fold` and the parameters.
        model: The only model whose fits are scored. By default, those of every built-in model are.
        participants: The ids whose fits are scored. By default, all are.
        fold: The only test fold whose fits are scored.
        repeats: Mean number of IBS repeats per move.
        max_misses: The number of samples without a match after which a move counts as impossible.
        seed: Seed of the samples.
        jobs: The number of cores to use, by default all. The results do not depend on it.
        progress: Whether to display progress.
        skip_invalid: Whether to skip invalid fits, with a warning for each, instead of raising an error.
        lines: "agents" or "folds": what the lines of a parameter file without ids represent.

    Returns:
        One row per fit, with its number of moves, NLL and accuracy.

    Raises:
        InputError: An argument or a file is invalid, a fit does not belong to these moves, or a network was trained
            on a test fold.
    """
    fitted_model = None if model is None else find_model(model)
    matched = match_fits_to_trials(read_trials(trials), fits, fitted_model, skip_invalid=skip_invalid, lines=lines)
    selected_fits = [fit for fit in matched.rows if fold in (None, fit.fold)]
    if participants is not None:
        selected_ids = set(matched.trials.select(participants).participants)
        selected_fits = [fit for fit in selected_fits if fit.unit.participant in selected_ids]
    if not selected_fits:
        raise InputError(f"there is no fit for participants={participants!r} and fold={fold}")

    rows = []
    with use_threads(jobs), track_progress("Scoring", len(selected_fits), progress) as on_progress:
        for fit in selected_fits:
            with fit.add_row_context():
                policy = fit.build_policy()
                fit_seed = derive_seed(seed, *fit.unit, str(fit.fold))
                scored_trials = attach_histories_if_learner(policy, matched.trials[matched.get_trial_indices(fit)])
                if fit.fold is not None:
                    scored_trials = select_test_fold(scored_trials, policy, fit.fold, fit_seed)
                result = compute_score(
                    scored_trials, policy, repeats=repeats, max_misses=max_misses, seed=fit_seed, show_progress=False
                )
            rows.append({**fit.unit._asdict(), "model": fit.model.name, "fold": fit.fold, **result.to_dict()})
            on_progress(1)
    return pd.DataFrame(rows).astype({"fold": "Int64"})
