"""The metrics of each observed move. `docs/reference/metrics.md` defines them."""

import functools
import math

import numpy as np
import pandas as pd

import agents
import fitting
from experiments.analysis.fitted_study import TREES_SEED_LABEL, VALUES_SEED_LABEL, Study
from experiments.analysis.metrics import TREE_COLUMNS, evaluate_heuristic, measure_searches
from experiments.analysis.planners import measure_on_trials
from experiments.analysis.positions import MAX_NODES
from fitting.likelihood import score_modal_predictions
from fourinarow_env.policies.learning import Player
from fourinarow_env.rules import DRAWN, IN_PLAY, apply_moves, count_legal_moves, count_stones
from fourinarow_env.runtime.array_types import Floats

_SAMPLES_PER_SEARCH = 4  # a mean tree size needs fewer samples than a distribution over 36 squares


def move_metrics(study: Study, max_nodes: int | None = MAX_NODES) -> pd.DataFrame:
    """Compute the metrics of each move.

    Args:
        study: The moves and their fits.
        max_nodes: The solver's node budget for each game-theoretic value, or None for no limit. A value that needs
            more nodes is NaN.

    Returns:
        One row per move, in the order of `study.trials`. `docs/reference/metrics.md` lists the columns.
    """
    trials = study.trials
    searches_per_board = math.ceil(study.samples / _SAMPLES_PER_SEARCH)
    values_before, values_after = _solve_moves(study, max_nodes)

    def measure_batch_trees(player: Player, batch: fitting.Trials, seed: int) -> Floats:
        measure = functools.partial(measure_searches, searches_per_board=searches_per_board, seed=seed)
        return measure_on_trials(player, batch, measure)

    tree_metrics = study.compute_per_move(measure_batch_trees, caption="Trees", seed_label=TREES_SEED_LABEL)
    return fitting.trials_frame(trials).assign(
        stones=count_stones(trials.boards),
        held_out=study.is_held_out,
        log_prob=study.log_probs,
        chance_log_prob=0 - np.log(count_legal_moves(trials.boards)),  # unary minus would give -0.0
        predicted=score_modal_predictions(study.probabilities, trials.moves),
        entropy=study.entropies,
        **dict(zip(TREE_COLUMNS, tree_metrics.T, strict=True)),
        heuristic_value=study.compute_per_move(
            lambda player, batch, _: measure_on_trials(player, batch, evaluate_heuristic)[:, 0],
            caption="Values",
            seed_label=VALUES_SEED_LABEL,
        ),
        true_value=values_before,
        true_value_after=values_after,
        blunder=np.sign(values_before - values_after),
    )


def _solve_moves(study: Study, max_nodes: int | None) -> tuple[Floats, Floats]:
    """Return the game-theoretic values for the mover, before and after each move of `study`."""
    boards = study.trials.boards
    next_boards = boards.copy()
    statuses = apply_moves(next_boards, study.trials.moves)
    is_in_play = statuses == IN_PLAY
    # Unlike `solve_played`, one call solves a board once if it both follows a move and precedes the next.
    values = agents.solve(np.concatenate([boards, next_boards[is_in_play]]), max_nodes, progress=study.progress)
    values_before = values[: len(boards)]
    values_after = np.where(statuses == DRAWN, 0.0, 1.0)  # a move that ends the game draws or wins
    values_after[is_in_play] = 0 - values[len(boards) :]  # unary minus would give -0.0
    # Where the solver exceeded `max_nodes`, a win after the move implies a win before it, and a loss before the move
    # implies a loss after it.
    return np.where(values_after == 1, 1, values_before), np.where(values_before == -1, -1, values_after)
