"""Observed moves, each paired with the fit that predicts it. A `Study` is the input of most analyses."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import digamma

import fitting
from fitting import Model, Trials
from fitting.data import ParticipantCondition, Sources, attach_histories_if_learner
from fitting.likelihood import predict_moves
from fitting.results import STUDY_MOVES_PATH, FittedRow, match_fits_to_trials, select_single_model
from fitting.storage import Source, is_study_directory
from fourinarow_env import InputError, Policy
from fourinarow_env.policies.learning import History, Player, get_policy_after
from fourinarow_env.policies.protocols import can_match, is_exact
from fourinarow_env.rules import count_stones
from fourinarow_env.runtime.array_types import Bools, Floats, Ints
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.runtime.threads import get_thread_count, map_in_threads

DEFAULT_SAMPLE_COUNT = 200
_MAX_SAMPLE_COUNT = 100_000  # per board
_SAMPLES_PER_REPEAT = 10  # IBS draws about 25 samples per repeat, but most of them need no search
_BATCH_SIZE = 256  # moves; each batch has a separate seed, so this affects seeded results
_MIN_BATCHES_PER_THREAD = 2  # with fewer, the threads are used within each batch instead

# Inputs to `derive_seed`, not display text. They must not change: a different label changes every seeded result.
MOVES_SEED_LABEL = "Moves"
LIKELIHOODS_SEED_LABEL = "Likelihoods"
TREES_SEED_LABEL = "Trees"
VALUES_SEED_LABEL = "Values"
RESPONSE_TIMES_SEED_LABEL = "Trees with a stopping rule"
SEGMENT_SEED_LABEL = "segment"

type _FitsByFold = dict[int | None, FittedRow]  # the key is the held-out fold, or None for the fit to all moves


class MoveBatch(NamedTuple):
    """The moves with indices `rows` in a study's trials, and the fitted `player` that predicts them."""

    player: Player
    rows: Ints


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Study:
    """One model's fits, and the moves that they predict. `load_study` creates it.

    Attributes:
        source: The source of the fits, which may also contain fits of other models.
        trials: The `N` moves of the units that have a fit.
        model: The fitted model.
        fits: For each unit, the fit to all its moves if there is one, and otherwise the fit of every fold.
        batches: A partition of the moves. A move is predicted by the fit that held it out, if there is one.
        is_held_out: `[N]` whether the move was held out from the fit that predicts it.
        samples: The number of moves to simulate per board.
        seed: Seed of all simulations.
        progress: Whether analyses show progress bars.
    """

    source: Source
    trials: Trials
    model: Model
    fits: dict[ParticipantCondition, list[FittedRow]]
    batches: list[MoveBatch]
    is_held_out: Bools
    samples: int
    seed: int
    progress: bool

    def __repr__(self) -> str:
        return f"Study({self.model.name}, {self.trials})"

    def compute_per_move(
        self, compute_rows: Callable[[Player, Trials, int], Floats], *, caption: str, seed_label: str
    ) -> Floats:
        """Compute a result for each move, under the fit that predicts it.

        Args:
            compute_rows: Called as `compute_rows(player, trials, seed)` for each batch. Returns one row per trial.
            caption: Text of the progress bar. It does not affect the results.
            seed_label: Selects the random stream. One of the `*_SEED_LABEL` constants.

        Returns:
            The `N` rows, in the order of `self.trials`.
        """
        batch_indices = range(len(self.batches))
        has_enough_batches = len(self.batches) >= _MIN_BATCHES_PER_THREAD * get_thread_count()
        with track_progress(caption, len(self.trials), self.progress) as on_progress:

            def compute_batch(batch_index: int) -> Floats:
                player, rows = self.batches[batch_index]
                seed = derive_seed(self.seed, seed_label, batch_index)
                batch_result = compute_rows(player, self.trials[rows], seed)
                on_progress(len(rows))
                return batch_result

            if can_match(self.batches[0].player) and has_enough_batches:
                batch_results = map_in_threads(compute_batch, batch_indices)
            else:
                batch_results = [compute_batch(batch_index) for batch_index in batch_indices]
        trial_indices = np.concatenate([batch.rows for batch in self.batches])
        return np.concatenate(batch_results)[np.argsort(trial_indices)]

    @functools.cached_property
    def probabilities(self) -> Floats:
        """`[N, 36]` the model's move distribution on each board."""
        return self.compute_per_move(
            lambda player, trials, seed: predict_moves(player, trials, self.samples, seed),
            caption="Moves",
            seed_label=MOVES_SEED_LABEL,
        )

    @functools.cached_property
    def entropies(self) -> Floats:
        """`[N]` the entropy of each row of `probabilities`, in nats."""
        sample_count = None if is_exact(self.batches[0].player) else self.samples
        return estimate_entropies(self.probabilities, sample_count)

    @functools.cached_property
    def log_probs(self) -> Floats:
        """`[N]` an unbiased estimate of the log-probability of each observed move."""
        repeat_count = max(self.samples // _SAMPLES_PER_REPEAT, 1)

        def estimate_log_probs(player: Player, trials: Trials, seed: int) -> Floats:
            return fitting.log_likelihood(player, trials, repeats=repeat_count, seed=seed).log_probs

        return self.compute_per_move(estimate_log_probs, caption="Likelihoods", seed_label=LIKELIHOODS_SEED_LABEL)


def make_move_table(trials: Trials, **columns: ArrayLike) -> pd.DataFrame:
    """Make a table with one row per move of `trials`: `participant`, `condition`, `stones`, and then `columns`."""
    unit_columns = {"participant": trials.participants, "condition": trials.conditions}
    return pd.DataFrame({**unit_columns, "stones": count_stones(trials.boards), **columns})


def estimate_entropies(probabilities: Floats, sample_count: int | None) -> Floats:
    """Estimate the entropy of each distribution.

    Args:
        probabilities: `[N, 36]` exact probabilities, or sample frequencies.
        sample_count: The number of samples behind the frequencies, or None for exact probabilities. The entropy of
            frequencies is biased low, so Grassberger's (2003) estimator is used for them.

    Returns:
        `[N]` entropies in nats.
    """
    positive_probabilities = np.where(probabilities > 0, probabilities, 1)
    if sample_count is None:
        return 0 - (probabilities * np.log(positive_probabilities)).sum(axis=1)  # unary minus would give -0.0
    half_counts = np.rint(positive_probabilities * sample_count) // 2
    entropies = np.log(sample_count / 2) - (probabilities * digamma(half_counts + 0.5)).sum(axis=1)
    return entropies.clip(0)


def get_planner(player: Player) -> Policy:
    """Return the policy that searches for `player`: its `planner` if it has one, or its policy in a first game."""
    policy = player if hasattr(player, "planner") else get_policy_after(player, History())
    planner = getattr(policy, "planner", policy)
    return cast("Policy", planner) if planner is player else get_planner(planner)


def load_study(
    fits: Source,
    moves: Sources | Trials | None = None,
    model: Model | str | None = None,
    *,
    samples: int = DEFAULT_SAMPLE_COUNT,
    seed: int = 0,
    progress: bool = True,
    skip_invalid: bool = False,
    lines: str | None = None,
) -> Study:
    """Load one model's fits, and pair them with the moves that they predict.

    Args:
        fits: A study directory, or any table of parameters.
        moves: The observed moves. By default, those that are stored in the study directory `fits`.
        model: The model whose fits to load. By default `main`, or the only model in `fits`.
        samples: The number of moves to simulate per board.
        seed: Seed of all simulations.
        progress: Whether to show progress bars, and to log the number of moves that have no fit.
        skip_invalid: Whether to skip invalid fits, with a warning for each, instead of raising an error.
        lines: "agents" or "folds": what the lines of a parameter file without ids represent.

    Returns:
        The study. It excludes the moves of units that have no fit.

    Raises:
        InputError: An argument is invalid, `moves` is required, or the fits do not match the moves.
    """
    all_trials = fitting.read_trials(_find_study_moves(fits) if moves is None else moves)
    fitted_model = None if model is None else fitting.find_model(model)
    pairing = match_fits_to_trials(all_trials, fits, fitted_model, skip_invalid=skip_invalid, lines=lines)
    fits_by_unit: dict[ParticipantCondition, _FitsByFold] = {}
    rows_by_unit: dict[ParticipantCondition, Ints] = {}
    for fit in select_single_model(pairing.rows, "pass --model (in Python, model)"):
        with fit.add_row_context():
            rows_by_unit.setdefault(fit.unit, pairing.get_trial_indices(fit))
            player = fit.build_policy()
            pairing.trials.validate_orientation(player)
            _add_fit(fits_by_unit.setdefault(fit.unit, {}), fit)

    fitted_rows = np.sort(np.concatenate(list(rows_by_unit.values())))
    skipped_count = len(pairing.trials) - len(fitted_rows)
    if progress and skipped_count > 0:
        logger.warning(f"Skipping {skipped_count:,} moves by participants who have no fit of {fit.model.name}")
    trials = attach_histories_if_learner(player, pairing.trials[fitted_rows])
    batches, is_held_out = _partition_moves(trials, fits_by_unit)
    return Study(
        source=fits,
        trials=trials,
        model=fit.model,
        fits={unit: _select_representative_fits(fits_by_fold) for unit, fits_by_fold in fits_by_unit.items()},
        batches=batches,
        is_held_out=is_held_out,
        samples=validate_integer("samples", samples, maximum=_MAX_SAMPLE_COUNT),
        seed=validate_integer("seed", seed, minimum=0),
        progress=progress,
    )


def _find_study_moves(fits: Source) -> Path:
    """Return the path of the moves that are stored in the study directory `fits`, or raise `InputError`."""
    if not isinstance(fits, pd.DataFrame):
        moves_path = Path(fits, STUDY_MOVES_PATH)
        if is_study_directory(Path(fits)) and moves_path.is_file():
            return moves_path
    description = "a DataFrame" if isinstance(fits, pd.DataFrame) else fits
    raise InputError(
        f"fits ({description}) is not a study directory with stored moves: pass --moves (in Python, moves) as well"
    )


def _add_fit(fits_by_fold: _FitsByFold, fit: FittedRow) -> None:
    if fit.fold in fits_by_fold:
        raise InputError(
            f"another fit has the same model, participant, condition and fold: {fit.model.name}, {fit.unit}, "
            f"fold={fit.fold}"
        )
    fits_by_fold[fit.fold] = fit


def _select_representative_fits(fits_by_fold: _FitsByFold) -> list[FittedRow]:
    """Return the fit to all of a unit's moves if there is one, and otherwise the fit of every fold."""
    if None in fits_by_fold:
        return [fits_by_fold[None]]
    return list(fits_by_fold.values())


def _partition_moves(
    trials: Trials, fits_by_unit: dict[ParticipantCondition, _FitsByFold]
) -> tuple[list[MoveBatch], Bools]:
    """Assign each move to a fit, and return the values of `Study.batches` and `Study.is_held_out`."""
    batches: list[MoveBatch] = []
    is_held_out = np.zeros(len(trials), np.bool_)
    for unit, unit_rows in trials.get_rows_by_unit().items():
        for fold, fit in fits_by_unit[unit].items():
            if fold is None:
                continue
            assert trials.folds is not None  # `get_trial_indices` rejects a fit with a fold if the trials have none
            test_rows = unit_rows[trials.folds[unit_rows] == fold]
            is_held_out[test_rows] = True
            batches += _make_batches(fit, test_rows)
        default_fit = _select_representative_fits(fits_by_unit[unit])[0]
        batches += _make_batches(default_fit, unit_rows[~is_held_out[unit_rows]])
    return batches, is_held_out


def _make_batches(fit: FittedRow, rows: Ints) -> list[MoveBatch]:
    batch_starts = range(0, len(rows), _BATCH_SIZE)
    return [MoveBatch(fit.build_policy(), rows[start : start + _BATCH_SIZE]) for start in batch_starts]
