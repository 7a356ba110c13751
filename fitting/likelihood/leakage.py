"""Detection of data leakage: scoring on moves from which a prior or a network was trained.

A prior or a network stores two kinds of hash, separated by spaces, in users' files:

- A **split hash** per unit consists of a hash of all the unit's moves and a hash of the training subset. It recognises
  an unchanged unit, however few its moves.
- A `MoveSketch` per training run recognises individual moves. Different people do repeat each other's moves, so
  leakage is reported only for more matches than coincidence explains.
"""

import dataclasses

import numpy as np
import pandas as pd

from agents import LargeNetwork, Network
from fitting.data.trials import ParticipantCondition, Trials
from fitting.likelihood import move_sketch
from fitting.likelihood.move_sketch import MoveSketch
from fourinarow_env import InputError
from fourinarow_env.rules import count_stones
from fourinarow_env.runtime.array_types import Bools

_HASH_LENGTH = 10  # hexadecimal digits

# A large overlap: both bounds are reached. In the published experiments, at most 12% of a unit's moves coincide.
_MIN_MATCH_COUNT = 4
_MIN_MATCH_FRACTION = 1 / 3

# A small overlap, such as one long game: late moves match significantly more often than by coincidence.
_MIN_LATE_STONE_COUNT = 20  # in the published experiments, no move with this many stones occurs twice
_LATE_COINCIDENCE_RATE = 1e-3
_SIGNIFICANCE_LEVEL = 1e-7  # small, because every unit and fold is tested


def hash_training_splits(trials: Trials, is_test: Bools) -> list[str]:
    """Return each unit's split hash for training on the `trials` outside the `[N]` mask `is_test`."""
    return [_hash_split(trials[rows], is_test[rows]) for rows in trials.get_rows_by_unit().values()]


def find_leaked_unit(stored_hashes: str, trials: Trials, is_test: Bools) -> ParticipantCondition | None:
    """Find a unit whose test moves overlap the training set of a prior or a network.

    Args:
        stored_hashes: The split hashes and sketches of the training set.
        trials: All N moves of one or more units.
        is_test: `[N]` mask of the moves to be scored.

    Returns:
        Such a unit, or None if no overlap is detected.

    Raises:
        InputError: A sketch is corrupt.
    """
    sketch_texts = [text for text in stored_hashes.split() if text.startswith(move_sketch.PREFIX)]
    split_hashes = set(stored_hashes.split()).difference(sketch_texts)
    if split_hashes and (unit := _find_resplit_unit(split_hashes, trials, is_test)):
        return unit
    for text in sketch_texts:
        if unit := _find_sketched_unit(MoveSketch.from_text(text), trials, is_test):
            return unit
    return None


def validate_no_leakage(player: object, trials: Trials, fold: int | None, seed: int) -> None:
    """Validate that a network was not trained on a test fold.

    Args:
        player: Any player. Only a network records its training set.
        trials: The moves of one or more units.
        fold: The test fold, or None if no move is held out.
        seed: Assigns the folds if `trials` has none.

    Raises:
        InputError: The network's training set includes moves in `fold`.
    """
    if fold is None or not isinstance(player, Network | LargeNetwork):
        return
    if unit := find_leaked_unit(_get_stored_hashes(player), trials, trials.assign_folds(seed) == fold):
        option = "--large" if isinstance(player, LargeNetwork) else "--from-scratch"
        raise InputError(
            f"data leakage: the network's training set includes moves of {unit} in test fold {fold}, so test_nll "
            f"would be biased low. Retrain with: fourinarow imitate {option} --fold {fold}"
        )


def validate_unseen_moves(player: object, trials: Trials) -> None:
    """Raise `InputError` if `player` is a network that was trained on some of `trials`."""
    if not isinstance(player, Network | LargeNetwork):
        return
    if unit := find_leaked_unit(_get_stored_hashes(player), trials, np.ones(len(trials), np.bool_)):
        raise InputError(
            f"data leakage: the network's training set includes moves of {unit}, so nll would be biased low. Score "
            "other participants, or the --fold that training excluded. fitting.log_likelihood computes a training NLL"
        )


def _get_stored_hashes(network: Network | LargeNetwork) -> str:
    if isinstance(network, LargeNetwork):
        return network.weights.training_hashes
    return f"{network.weights.training_hashes} {network.weights.move_sketches}"


def _find_resplit_unit(split_hashes: set[str], trials: Trials, is_test: Bools) -> ParticipantCondition | None:
    """Return a unit with test moves for which `split_hashes` has the same moves but another training subset."""
    splits_by_unit_hash: dict[str, set[str]] = {}
    for split_hash in split_hashes:
        splits_by_unit_hash.setdefault(split_hash[:_HASH_LENGTH], set()).add(split_hash)
    for unit, rows in trials.get_rows_by_unit().items():
        current_hash = _hash_split(trials[rows], is_test[rows])
        other_splits = splits_by_unit_hash.get(current_hash[:_HASH_LENGTH], set()) - {current_hash}
        if other_splits and is_test[rows].any():
            return unit
    return None


def _find_sketched_unit(sketch: MoveSketch, trials: Trials, is_test: Bools) -> ParticipantCondition | None:
    """Return a unit whose test moves overlap `sketch`, or the one with most matches if only all units together do."""
    matches = _tabulate_matches(sketch, trials, is_test)
    unit_counts = matches.groupby(level=["participant", "condition"], sort=False).sum()
    leaked_counts = unit_counts[_exceeds_coincidence(unit_counts, sketch)]
    if len(leaked_counts):
        return ParticipantCondition(*leaked_counts.index[0])
    distinct_matches = matches[~matches.index.get_level_values("hash").duplicated()]
    if _exceeds_coincidence(distinct_matches.agg(["sum"]), sketch).any():
        return ParticipantCondition(*unit_counts.index[int(unit_counts.matches.argmax())])
    return None


def _tabulate_matches(sketch: MoveSketch, trials: Trials, is_test: Bools) -> pd.DataFrame:
    """Return counts of 0 or 1 for each distinct test move that `sketch` can recognise, by unit and hash."""
    is_distinctive = move_sketch.select_distinctive_moves(trials)
    trials = trials[is_distinctive]
    hashes = move_sketch.hash_moves(trials)
    # This also excludes a test move that is repeated outside the test set, from where it may have been learnt.
    is_evidence = sketch.is_sampled(hashes) & ~np.isin(hashes, hashes[~is_test[is_distinctive]])
    is_match = sketch.contains(hashes)
    is_late = count_stones(trials.boards) >= _MIN_LATE_STONE_COUNT
    index = pd.MultiIndex.from_arrays(
        [trials.participants, trials.conditions, hashes], names=["participant", "condition", "hash"]
    )
    counts = {"moves": is_evidence, "matches": is_match, "late_moves": is_late, "late_matches": is_late & is_match}
    return pd.DataFrame(counts, index, dtype=np.int64)[is_evidence & ~index.duplicated()]


def _exceeds_coincidence(counts: pd.DataFrame, sketch: MoveSketch) -> Bools:
    """Return whether each row of `counts`, a sum of rows of `_tabulate_matches`, is evidence of an overlap."""
    from scipy.special import bdtrc

    is_large_overlap = counts.matches >= np.maximum(_MIN_MATCH_COUNT, _MIN_MATCH_FRACTION * counts.moves)
    coincidence_rate = _LATE_COINCIDENCE_RATE + sketch.false_positive_rate
    p_values = bdtrc(counts.late_matches - 1, counts.late_moves, coincidence_rate)  # the binomial upper tail
    return np.asarray(is_large_overlap | (p_values < _SIGNIFICANCE_LEVEL))


def _hash_split(unit_trials: Trials, is_test: Bools) -> str:
    return f"{_hash_move_set(unit_trials)}_{_hash_move_set(unit_trials[~is_test])}"


def _hash_move_set(trials: Trials) -> str:
    sorted_trials = trials[np.lexsort((trials.moves, *trials.boards.T))]
    return dataclasses.replace(sorted_trials, folds=None).compute_digest()[:_HASH_LENGTH]
