"""The demo: simulate a player with known parameters, fit the model to its moves, and compare the parameters."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import fitting
from agents import Cognitive
from experiments.plotting import create_figure, render_figure, set_title
from experiments.simulation import simulate
from fitting.models import REFERENCE_PRIOR
from fourinarow_env import Board, move_probabilities, play_games, plot_board
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Away from the middle of the prior, so that recovery is informative.
_TRUE_POLICY = Cognitive(
    pruning_threshold=2.0,
    stop_probability=0.1,
    drop_rate=0.1,
    lapse_rate=0.1,
    passive_scale=0.9,
    w_center=1.5,
    w_connected=1.0,
    w_unconnected=0.4,
    w_three=4.0,
    w_four=12.0,
)
_GAME_COUNT = 50
_IBS_REPEATS = 100
_EXAMPLE_BOARD = Board.from_moves([13, 22, 12, 14, 21, 30])
_EXAMPLE_SAMPLE_COUNT = 20_000
_COLOUR_NAMES = ("Black", "White")


@dataclasses.dataclass(frozen=True, eq=False)
class DemoResult:
    """The result of `recover_player`.

    Attributes:
        parameters: One row per parameter, with the columns "true" and "recovered", and the 90% interval from
            "low" to "high".
        nll: The NLL per move of the true and the recovered parameters, and of "chance".
        move_count: The number of moves that were fitted.
        board: An example position.
        probabilities: `[36]` move probabilities on `board`, for "true" and "recovered".
    """

    parameters: pd.DataFrame
    nll: dict[str, float]
    move_count: int
    board: Board
    probabilities: dict[str, Floats]


def play_example_game(seed: int = 0) -> list[int]:
    """Return the moves of the game with `seed` between the demo's player, as Black, and the default cognitive model."""
    moves = play_games(_TRUE_POLICY, Cognitive(), 1, seed).moves[0]
    return [int(square) for square in moves if square != NO_MOVE]


def recover_player(seed: int = 0, jobs: int | None = None, progress: bool = True) -> DemoResult:
    """Simulate games of the demo's player, and fit the main model to its moves.

    Args:
        seed: Seed of the games, the fit and the likelihood estimates.
        jobs: The number of parallel workers. By default, every core is used.
        progress: Whether to show the progress of the fit.

    Returns:
        The true and the recovered parameters, and their predictions.
    """
    names = ("simulated", "opponent")
    simulation = simulate(_TRUE_POLICY, Cognitive(), _GAME_COUNT, names=names, seed=seed, jobs=jobs, progress=False)
    trials = simulation.trials.select("simulated")
    fit = fitting.fit(trials, prior=REFERENCE_PRIOR, seed=seed, jobs=jobs, progress=progress).iloc[0]

    model = fitting.MAIN
    policies = {"true": _TRUE_POLICY, "recovered": model.build(fit)}
    nlls = {
        name: fitting.log_likelihood(policy, trials, repeats=_IBS_REPEATS, seed=seed).nll
        for name, policy in policies.items()
    }
    probabilities = {
        name: move_probabilities(policies[name], [_EXAMPLE_BOARD], _EXAMPLE_SAMPLE_COUNT, seed)[0]
        for name in ("true", "recovered")
    }
    parameters = pd.DataFrame({name: vars(policy) for name, policy in policies.items()})
    for bound in ("low", "high"):
        parameters[bound] = [fit[f"{name}_{bound}"] for name in parameters.index]
    return DemoResult(
        parameters=parameters,
        nll={**nlls, "chance": trials.compute_chance_nll()},
        move_count=len(trials),
        board=_EXAMPLE_BOARD,
        probabilities=probabilities,
    )


def draw_move_probabilities(result: DemoResult) -> Figure:
    """Plot the true and the recovered move probabilities of `result` on the same colour scale."""
    figure = create_figure(width=10, height=2.9)
    max_probability = float(np.max(list(result.probabilities.values())))
    for axes, (name, probabilities) in zip(figure.subplots(1, 2), result.probabilities.items(), strict=True):
        plot_board(axes, result.board, probabilities, max_probability)
        set_title(axes, f"{name.capitalize()} parameters")
    figure.suptitle(f"Move probabilities of a simulated player as {_COLOUR_NAMES[result.board.to_move]}")
    return figure


def save_recovery_plot(result: DemoResult, path: Path) -> None:
    """Write the plot of `result` atomically to `path`, whose suffix must be .png, .svg or .pdf."""
    file_format = path.suffix.lower().removeprefix(".")
    write_atomically(render_figure(draw_move_probabilities(result), file_format), path)
