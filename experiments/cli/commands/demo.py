"""The `demo` command."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import Jobs, Overwrite, Seed
from experiments.cli.output import print_table
from experiments.cli.output_files import find_unused_path, validate_output_path

if TYPE_CHECKING:
    from fourinarow_env import Board

_DEFAULT_PLOT_PATH = Path("demo.png")
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_SNAPSHOT_COUNT = 4  # boards of the example game, printed side by side
_RESULT_BY_WINNER = {0: "Black wins.", 1: "White wins.", None: "A draw."}


def run_demo(
    plot_path: Annotated[
        Path | None, typer.Option("--picture", metavar="FILE", help="File for the plot.  [default: a new demo.png]")
    ] = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a player, and recover the player's parameters by fitting."""
    if plot_path and plot_path.suffix.lower() not in _PLOT_SUFFIXES:
        raise typer.BadParameter(f"{plot_path} must end in .png, .svg or .pdf", param_hint="--picture")
    # This precedes the slow imports, so that the command responds at once.
    print("4-in-a-row: Black (X) moves first, and a stone may be placed on any empty square.\n", flush=True)
    from experiments.demo import play_example_game, recover_player, save_recovery_plot

    if plot_path is None:
        plot_path = _DEFAULT_PLOT_PATH if overwrite else find_unused_path(_DEFAULT_PLOT_PATH)
    validate_output_path(plot_path, overwrite=overwrite)
    _print_game(play_example_game(seed))

    print(
        "Simulating more games of the Black player, in both colours, and fitting the model to those moves.", flush=True
    )
    recovery = recover_player(seed, jobs)
    print("\nThe parameters, with 90% intervals from low to high:")
    print_table(recovery.parameters, ".3g")
    print(f"\nNegative log-likelihood per move, on {recovery.move_count} simulated moves (lower is better):")
    print(", ".join(f"{name} {nll:.2f}" for name, nll in recovery.nll.items()))

    print("\nThe recovered player's moves as X, in percent:")
    _print_move_probabilities(recovery.board, recovery.probabilities["recovered"])
    save_recovery_plot(recovery, plot_path)
    print(f"\nSaved a plot of the recovered and the true probabilities in {plot_path}")


def _print_game(moves: list[int]) -> None:
    from fourinarow_env import Board

    plies = [round(len(moves) * snapshot / _SNAPSHOT_COUNT) for snapshot in range(1, _SNAPSHOT_COUNT + 1)]
    boards = [Board.from_moves(moves[:ply]) for ply in plies]
    panels = [[f"after move {ply}", *str(board).splitlines()] for ply, board in zip(plies, boards, strict=True)]
    for panel_lines in zip(*panels, strict=True):
        print("   ".join(f"{line:17}" for line in panel_lines).rstrip())
    print(_RESULT_BY_WINNER[boards[-1].winner], end="\n\n")


def _print_move_probabilities(board: Board, probabilities: Iterable[float]) -> None:
    from fourinarow_env.rules import COLUMN_COUNT

    cells = [
        f"{100 * probability:.0f}" if symbol == "." else symbol
        for symbol, probability in zip(str(board).split(), probabilities, strict=True)
    ]
    for row in itertools.batched(cells, COLUMN_COUNT, strict=True):
        print("".join(f"{cell:>4}" for cell in row))
