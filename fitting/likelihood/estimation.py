"""The reported likelihood: exact if the policy provides it, and otherwise by IBS without early stopping."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np

from fitting.data.histories import attach_histories_if_learner, iterate_policies
from fitting.data.trials import Trials
from fitting.likelihood import ibs
from fourinarow_env import ExactPolicy, InputError
from fourinarow_env.policies.learning import Player, is_learner
from fourinarow_env.policies.protocols import is_exact
from fourinarow_env.policies.sampling import compute_exact_log_probs, match_moves
from fourinarow_env.runtime.array_types import Bools, Floats, Ints, Seeds
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.grouping import group_rows_by_label
from fourinarow_env.runtime.limits import MAX_MISS_COUNT, MAX_REPEAT_COUNT
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress
from fourinarow_env.runtime.rng import derive_seed

DEFAULT_REPEATS = 50

_PILOT_REPEATS = 3
_BATCH_SIZE = 512  # moves; keeps time and memory linear in the number of moves

ErrorFactory = Callable[[int], Exception]  # makes the error for a trial that is never matched, from its index


class ImpossibleMoveError(InputError):
    """The policy never makes one of the observed moves, so its likelihood is zero."""


@dataclasses.dataclass(frozen=True, eq=False)
class Likelihood:
    """The log-likelihood of N observed responses.

    Attributes:
        log_probs: `[N]` log-probabilities.
        variances: `[N]` variances of those estimates, which are 0 if they are exact.
    """

    log_probs: Floats
    variances: Floats

    @property
    def nll(self) -> float:
        """The negative log-likelihood in nats per move."""
        return float(0 - self.log_probs.mean())  # unlike negation, this never gives -0.0

    @property
    def nll_se(self) -> float:
        """The standard error of `nll` due to simulation. It decreases with the number of repeats."""
        return float(np.sqrt(self.variances.sum()) / len(self.variances))


def log_likelihood(
    policy: Player,
    trials: Trials,
    *,
    repeats: int = DEFAULT_REPEATS,
    seed: int = 0,
    max_misses: int = ibs.MAX_MISSES,
    on_progress: ProgressCallback = ignore_progress,
) -> Likelihood:
    """Estimate the log-probability of each observed move without bias.

    Uses `policy.log_probs` if it exists, and otherwise inverse binomial sampling (IBS).

    Args:
        policy: A policy or a learner.
        trials: The N observed moves.
        repeats: Mean number of IBS repeats per move. The variance is roughly inversely proportional to it.
        seed: Seed of the IBS samples.
        max_misses: The number of samples without a match after which a move counts as impossible.
        on_progress: Called with the number of moves in each finished batch.

    Returns:
        The `[N]` estimates and their variances.

    Raises:
        ImpossibleMoveError: An observed move has probability 0 or reaches `max_misses`.
        InputError: An argument is invalid, or `trials` is empty or unsuitable for `policy`.
    """
    validate_integer("repeats", repeats, maximum=MAX_REPEAT_COUNT)
    validate_integer("max_misses", max_misses, maximum=MAX_MISS_COUNT)
    if not len(trials):
        raise InputError("there are no moves to score")
    trials.validate_orientation(policy)
    warn_if_exact_scoring_is_lost(policy)
    trials = attach_histories_if_learner(policy, trials)
    log_probs = np.zeros(len(trials))
    variances = np.zeros(len(trials))
    for rows in iterate_batches(trials):
        batch = trials[rows]
        batch_seed = derive_seed(seed, rows.start)
        if is_exact(policy):
            log_probs[rows] = compute_observed_log_probs(policy, batch)
            impossible_rows = np.flatnonzero(log_probs[rows] == -np.inf)
            if impossible_rows.size:
                raise _make_impossible_move_error(policy, batch, None, impossible_rows[0])
        else:
            make_error = functools.partial(_make_impossible_move_error, policy, batch, max_misses)
            counts = run_ibs(make_move_matcher(policy, batch), len(batch), repeats, batch_seed, max_misses, make_error)
            log_probs[rows] = counts.compute_log_probs()
            variances[rows] = counts.compute_variances()
        on_progress(len(batch))
    return Likelihood(log_probs, variances)


def warn_if_exact_scoring_is_lost(policy: Player) -> None:
    """Explain, once for each class, why `policy` is sampled although it inherits `log_probs`."""
    if hasattr(policy, "log_probs") and not is_exact(policy):
        _warn_about_class(type(policy).__qualname__)


@functools.cache
def _warn_about_class(class_name: str) -> None:
    logger.warning(
        f"{class_name} overrides sample, so its inherited log_probs may not describe its moves. It is scored by "
        f"sampling, which is far slower. For exact scores, define log_probs in {class_name} too"
    )


def iterate_batches(trials: Trials) -> Iterator[slice]:
    """Yield consecutive slices that cover `trials`."""
    for start in range(0, len(trials), _BATCH_SIZE):
        yield slice(start, start + _BATCH_SIZE)


def compute_observed_log_probs(policy: ExactPolicy, trials: Trials) -> Floats:
    """Return the `[N]` exact log-probabilities under `policy` of the moves in `trials`."""
    return compute_exact_log_probs(policy, trials.boards)[np.arange(len(trials)), trials.moves]


def make_move_matcher(player: Player, trials: Trials) -> ibs.Matcher:
    """Return the IBS matcher for `player` on `trials`. A learner plays each move after that move's history."""
    boards = trials.boards
    moves = trials.moves
    if not is_learner(player):
        return lambda rows, seeds: match_moves(player, boards[rows], seeds, moves[rows])
    if hasattr(player, "make_matcher"):
        return player.make_matcher(attach_histories_if_learner(player, trials).histories, boards, moves)
    policies = []
    policy_indices = np.empty(len(trials), np.int64)
    for policy_index, (policy, rows) in enumerate(iterate_policies(player, trials)):
        policies.append(policy)
        policy_indices[rows] = policy_index

    def match_learner_moves(rows: Ints, seeds: Seeds) -> Bools:
        is_match = np.empty(len(rows), np.bool_)
        for policy_index, offsets in group_rows_by_label(policy_indices[rows]):
            policy_rows = rows[offsets]
            policy = policies[policy_index]
            is_match[offsets] = match_moves(policy, boards[policy_rows], seeds[offsets], moves[policy_rows])
        return is_match

    return match_learner_moves


def run_ibs(
    matcher: ibs.Matcher, trial_count: int, mean_repeats: float, seed: int, max_misses: int, make_error: ErrorFactory
) -> ibs.IbsCounts:
    """Run IBS to completion, with the repeats allocated by a pilot run.

    Args:
        matcher: Samples the model and compares with the observed responses.
        trial_count: The number of trials.
        mean_repeats: Mean number of repeats per trial.
        seed: Seed of the samples.
        max_misses: The number of samples without a match after which a response counts as impossible.
        make_error: Makes the exception to raise for such a trial.

    Returns:
        The finished counts.
    """
    pilot_counts = _run_pilot(matcher, trial_count, seed, max_misses, make_error)
    repeats = ibs.allocate_repeats(pilot_counts.estimate_probabilities(), mean_repeats)
    return _sample_to_completion(matcher, repeats, seed, max_misses, make_error)


def run_move_pilot(player: Player, trials: Trials, seed: int) -> ibs.IbsCounts:
    """Run a pilot of `player` on `trials` with `seed`, or raise `ImpossibleMoveError`."""
    make_error = functools.partial(_make_impossible_move_error, player, trials, ibs.MAX_MISSES)
    return _run_pilot(make_move_matcher(player, trials), len(trials), seed, ibs.MAX_MISSES, make_error)


def _run_pilot(
    matcher: ibs.Matcher, trial_count: int, seed: int, max_misses: int, make_error: ErrorFactory
) -> ibs.IbsCounts:
    """Run IBS with few repeats. Its samples are independent of the main run's, so the allocation adds no bias."""
    repeats = np.full(trial_count, _PILOT_REPEATS)
    return _sample_to_completion(matcher, repeats, derive_seed(seed, "pilot"), max_misses, make_error)


def _sample_to_completion(
    matcher: ibs.Matcher, repeats: Ints, seed: int, max_misses: int, make_error: ErrorFactory
) -> ibs.IbsCounts:
    counts = ibs.sample_until_matched(matcher, repeats, seed, max_misses=max_misses)
    unmatched_row = counts.find_unmatched_row(max_misses)
    if unmatched_row is not None:
        raise make_error(unmatched_row)
    return counts


def _make_impossible_move_error(
    player: Player, trials: Trials, sample_count: int | None, row: int
) -> ImpossibleMoveError:
    evidence = f"it did not occur in {sample_count:,} samples" if sample_count else "its probability is 0"
    return ImpossibleMoveError(
        f"{trials.get_location(row)}: {player} never plays the observed move, square {trials.moves[row]}: "
        f"{evidence}. Give the policy a lapse rate above 0, so that every legal move is possible"
    )
