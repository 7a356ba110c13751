"""The likelihood and the accuracy of a policy on observed moves."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from fitting.data import Sources, read_trials
from fitting.data.histories import attach_histories_if_learner, iterate_policies
from fitting.data.trials import Trials
from fitting.likelihood import ibs
from fitting.likelihood.accuracy import MODE_SAMPLE_COUNT, score_modal_moves
from fitting.likelihood.estimation import (
    DEFAULT_REPEATS,
    ImpossibleMoveError,
    Likelihood,
    iterate_batches,
    log_likelihood,
)
from fitting.likelihood.leakage import validate_no_leakage, validate_unseen_moves
from fourinarow_env import move_probabilities, use_threads
from fourinarow_env.policies.learning import Player
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.errors import validate_choices
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Score(Likelihood):
    """A likelihood, with the accuracy of the policy's most probable move.

    If the policy never makes an observed move, `nll` is infinite. `log_probs` is then -inf for each move that no sample
    matched, and NaN for the others.

    Attributes:
        correct: `[N]` values: 1 if the most probable move was played, 1 / k if it tied among k, and otherwise 0.
        chance_nll: The NLL per move of the uniform distribution over the legal moves.
    """

    correct: Floats
    chance_nll: float

    @property
    def nll(self) -> float:
        """The negative log-likelihood in nats per move."""
        return super().nll if np.isfinite(self.log_probs).all() else np.inf

    @property
    def accuracy(self) -> float:
        """The mean of `correct`."""
        return float(self.correct.mean())

    @property
    def accuracy_se(self) -> float:
        """The standard error of `accuracy` over moves."""
        return float(self.correct.std() / np.sqrt(len(self.correct)))

    def to_dict(self) -> dict[str, float]:
        """Return the number of moves and the scalar results, by their column names in `score_fits`."""
        return {
            "moves": len(self.correct),
            "nll": self.nll,
            "nll_se": self.nll_se,
            "chance_nll": self.chance_nll,
            "accuracy": self.accuracy,
            "accuracy_se": self.accuracy_se,
        }

    def __repr__(self) -> str:
        fields = [f"{name}={round(value, 4)}" for name, value in self.to_dict().items()]
        return f"Score({', '.join(fields)})"


def score(
    trials: Sources | Trials,
    policy: Player,
    *,
    participants: Iterable[str | int] | None = None,
    fold: int | None = None,
    repeats: int = DEFAULT_REPEATS,
    max_misses: int = ibs.MAX_MISSES,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Score:
    """Compute the likelihood and the accuracy of a policy on observed moves.

    Args:
        trials: The observed moves, or anything that `read_trials` accepts.
        policy: A policy or a learner.
        participants: The ids whose moves are scored. By default, all are.
        fold: The only fold to score.
        repeats: Mean number of IBS repeats per move.
        max_misses: The number of samples without a match after which a move counts as impossible.
        seed: Seed of the samples, and of the folds if `trials` has none.
        jobs: The number of cores to use, by default all. The result does not depend on it.
        progress: Whether to display progress.

    Returns:
        The results for each move, and their summaries.

    Raises:
        InputError: An argument or a file is invalid, or `policy` is a network that was trained on the scored moves.
    """
    trials = attach_histories_if_learner(policy, read_trials(trials).select(participants))
    if fold is None:
        validate_unseen_moves(policy, trials)
    else:
        trials = select_test_fold(trials, policy, fold, seed)
    with use_threads(jobs):
        return compute_score(trials, policy, repeats=repeats, max_misses=max_misses, seed=seed, show_progress=progress)


def select_test_fold(trials: Trials, policy: Player, fold: int, seed: int) -> Trials:
    """Select the moves on which to test a policy.

    Args:
        trials: All moves of one or more units, with their histories if `policy` learns.
        policy: A policy or a learner.
        fold: The test fold.
        seed: Assigns the folds if `trials` has none.

    Returns:
        The moves in `fold`.

    Raises:
        InputError: `fold` has no moves, or `policy` is a network that was trained on them.
    """
    folds = trials.assign_folds(seed)
    validate_choices("fold", [fold], np.unique(folds).tolist())
    validate_no_leakage(policy, trials, fold, seed)
    return trials[folds == fold]


def compute_score(
    trials: Trials, policy: Player, *, repeats: int, max_misses: int, seed: int, show_progress: bool
) -> Score:
    """Score `policy` on all of `trials`, without a check for data leakage. The arguments are as in `score`."""
    trials.validate_orientation(policy)
    with track_progress("Scoring", 2 * len(trials), show_progress) as on_progress:
        correct = np.empty(len(trials))
        for rows in iterate_batches(trials):
            batch = trials[rows]
            correct[rows] = score_modal_moves(policy, batch, derive_seed(seed, "mode", rows.start))
            on_progress(len(batch))
        try:
            likelihood = log_likelihood(
                policy, trials, repeats=repeats, seed=seed, max_misses=max_misses, on_progress=on_progress
            )
        except ImpossibleMoveError as error:
            logger.warning(f"The NLL is infinite, so only the accuracy is informative. {error}")
            probabilities = predict_moves(policy, trials, MODE_SAMPLE_COUNT, derive_seed(seed, "mode", 0))
            is_predicted = probabilities[np.arange(len(trials)), trials.moves] > 0
            likelihood = Likelihood(np.where(is_predicted, np.nan, -np.inf), np.zeros(len(trials)))
    return Score(likelihood.log_probs, likelihood.variances, correct, trials.compute_chance_nll())


def predict_moves(player: Player, trials: Trials, samples: int, seed: int) -> Floats:
    """Call `move_probabilities` on each trial's board.

    Args:
        player: A policy, or a learner, which is evaluated after each move's history.
        trials: N observed moves.
        samples: The number of samples per board, for a policy without `log_probs`.
        seed: Seed of the samples.

    Returns:
        `[N, 36]` probabilities.
    """
    probabilities = np.empty((len(trials), SQUARE_COUNT))
    for policy_index, (policy, rows) in enumerate(iterate_policies(player, trials)):
        probabilities[rows] = move_probabilities(policy, trials.boards[rows], samples, seed + policy_index)
    return probabilities
