"""Stimuli for experiments: positions that discriminate between players (thesis, section 2.6.2)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import agents
from experiments.analysis.positions import BoardSource, read_boards
from fitting.data import format_bitboards
from fitting.likelihood import Mixture, estimate_mean
from fourinarow_env import InputError, Policy, Pool, legal_mask
from fourinarow_env.rules import SQUARE_COUNT, count_legal_moves
from fourinarow_env.runtime.array_types import Boards
from fourinarow_env.runtime.errors import validate_choices, validate_integer, validate_number
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

_VALUE_COLUMNS_BY_BALANCE = {"choices": ["value_1", "value_2"], "evaluations": ["value"]}
_BATCH_SIZE = 64  # boards; each batch has a separate seed, so this affects seeded results


def informative_positions(
    players: Sequence[Policy] | Pool,
    candidates: BoardSource,
    count: int,
    *,
    least_entropy: float = 1.0,
    balance: str | None = None,
    samples: int = 200,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Select the boards with the highest mutual information between the move and the identity of the player.

    Args:
        players: The players to discriminate between.
        candidates: Boards, or a file of moves.
        count: The number of boards to select.
        least_entropy: The minimum entropy of a player's move in nats, averaged over `players`. It excludes boards
            with an obvious move.
        balance: "choices" or "evaluations" selects equally many boards for each combination of that task's
            game-theoretic values, as far as `candidates` allows.
        samples: The number of moves to sample per board.
        seed: Seed of those samples.
        progress: Whether to show progress bars.

    Returns:
        One row per board: `black`, `white`, `information` with its standard `error`, `entropy`, the two most
        probable moves `option_1` and `option_2`, and the game-theoretic `value`, `value_1` and `value_2`.

    Raises:
        InputError: An argument is invalid, or fewer than `count` boards reach `least_entropy`.
    """
    if balance:
        validate_choices("balance", [balance], _VALUE_COLUMNS_BY_BALANCE)
    count = validate_integer("count", count)
    mixture = Mixture.from_simulators(players)
    boards = np.unique(read_boards(candidates), axis=0)
    boards = boards[count_legal_moves(boards) > 1]
    table = _score_boards(mixture, boards, samples, seed, progress=progress)
    table = table[table.entropy >= validate_number("least_entropy", least_entropy)]
    if len(table) < count:
        raise InputError(
            f"only {len(table)} of these positions reach least_entropy={least_entropy:g}, but count={count}"
        )
    table = table.sort_values("information", ascending=False)
    if balance:
        table = _add_true_values(table, boards[table.index], progress=progress)
        table = _interleave_strata(table, _VALUE_COLUMNS_BY_BALANCE[balance])[:count]
    else:
        table = _add_true_values(table[:count], boards[table.index[:count]], progress=progress)
    return table.reset_index(drop=True)


def _score_boards(mixture: Mixture, boards: Boards, sample_count: int, seed: int, *, progress: bool) -> pd.DataFrame:
    """Apply `_score_batch` to all `boards`. The index of the result is the index into `boards`."""
    tables = []
    with track_progress("Scoring positions", len(boards), progress) as on_progress:
        for start in range(0, len(boards), _BATCH_SIZE):
            batch_boards = boards[start : start + _BATCH_SIZE]
            tables.append(_score_batch(mixture, batch_boards, sample_count, derive_seed(seed, start)))
            on_progress(len(batch_boards))
    if not tables:
        return pd.DataFrame(columns=["entropy", "information"])
    return pd.concat(tables, ignore_index=True)


def _score_batch(mixture: Mixture, boards: Boards, sample_count: int, seed: int) -> pd.DataFrame:
    """Estimate the mutual information, the entropy and the two most probable moves on each of `boards`."""
    conditional_log_probs, marginal_log_probs = mixture.estimate_log_probs(boards, sample_count, seed)
    information, standard_errors = estimate_mean(conditional_log_probs - marginal_log_probs)
    moves = mixture(boards.repeat(sample_count, axis=0), np.random.default_rng(seed)).reshape(-1, sample_count)
    move_counts = (moves[..., None] == np.arange(SQUARE_COUNT)).sum(axis=1)
    move_scores = move_counts + legal_mask(boards)  # a legal move that was never sampled outranks an illegal one
    ranked_moves = np.argsort(-move_scores, kind="stable")
    return pd.DataFrame(
        {
            "black": format_bitboards(boards[:, 0]),
            "white": format_bitboards(boards[:, 1]),
            "information": information,
            "error": standard_errors,
            "entropy": -conditional_log_probs.mean(axis=1),
            "option_1": ranked_moves[:, 0],
            "option_2": ranked_moves[:, 1],
        }
    )


def _add_true_values(table: pd.DataFrame, boards: Boards, *, progress: bool) -> pd.DataFrame:
    first_values = agents.solve_played(boards, table.option_1.to_numpy(), progress=progress)
    second_values = agents.solve_played(boards, table.option_2.to_numpy(), progress=progress)
    return table.assign(value=agents.solve(boards, progress=progress), value_1=first_values, value_2=second_values)


def _interleave_strata(table: pd.DataFrame, value_columns: list[str]) -> pd.DataFrame:
    """Sort `table` by the rank of each row among the rows with the same unordered values in `value_columns`."""
    sorted_values = np.sort(table[value_columns])
    stratum_keys = [pd.Series(values, table.index) for values in sorted_values.T]
    ranks = table.groupby(stratum_keys).cumcount()
    return table.iloc[np.argsort(ranks, kind="stable")]
