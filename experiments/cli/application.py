"""The Typer application and the entry point."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from experiments.cli.command_group import SectionedGroup
from experiments.cli.commands import (
    analysis,
    bench,
    build,
    comparison,
    data,
    demo,
    emulators,
    fits,
    games,
    ground_truth,
    identifiability,
    observers,
    positions,
    power,
    recovery,
    reproduce,
    scoring,
    short_test,
    training,
    web,
)
from experiments.cli.interrupts import handle_interrupts

# Imports create most of a short command's objects. At the default threshold, garbage collection of those would take
# a fifth of its run time.
_GC_ALLOCATION_THRESHOLD = 100_000

# At exit, nanobind lists the objects of these modules that were not collected. torch's optimisers import triton.
_NANOBIND_MODULES = ("triton", "jaxlib")

# The sections of `fourinarow --help`, in order. Each command is a handler, or a group with its own commands.
_COMMANDS_BY_SECTION: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Getting started": {
        "demo": demo.run_demo,
        "play": positions.play_in_terminal,
        "agents": games.list_agents,
        "models": fits.list_models,
    },
    "Data": {
        "download": data.download_dataset,
        "convert": data.convert_files,
        "simulate": data.simulate_games,
    },
    "Fitting models": {
        "fit": fits.fit_models,
        "score": scoring.score_moves,
        "compare": comparison.compare_models,
        "leaderboard": fits.run_leaderboard,
        "emulate": emulators.emulate_model,
    },
    "Analysing a study": {
        "report": analysis.write_report,
        "metrics": analysis.write_metrics,
        "reliability": identifiability.report_reliability,
        "trade-offs": identifiability.report_trade_offs,
        "gaze": observers.write_dwell_times,
        "attention": observers.regress_dwell_times,
        "turing": observers.analyse_turing_judgements,
        "reproduce": reproduce.reproduce_result,
    },
    "Designing a study": {
        "power": power.estimate_study_power,
        "recover": recovery.recover_parameters,
        "recover-models": recovery.report_model_recovery,
        "short-test": short_test.app,
    },
    "Running an experiment": {
        "serve": web.run_server,
        "export": web.export_responses,
        "release": web.release_participant,
    },
    "Training agents": {
        "train": training.train_agent,
        "imitate": training.imitate_moves,
        "trajectory": training.report_trajectory,
    },
    "Evaluating agents and positions": {
        "evaluate": games.evaluate_agent,
        "tournament": games.run_tournament,
        "rate": games.rate_games,
        "examine": ground_truth.examine_agents,
        "solve": positions.solve_position,
        "puzzles": ground_truth.write_puzzles,
    },
    "Development": {
        "bench": bench.app,
        "build": build.app,
    },
}


def _create_app() -> typer.Typer:
    application = typer.Typer(
        help="4-in-a-row on a 4×9 board: play, train and rate agents, and score or fit them on human moves.",
        epilog="For the options of a command, run: fourinarow COMMAND --help",
        cls=SectionedGroup,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for section, commands in _COMMANDS_BY_SECTION.items():
        for name, command in commands.items():
            if isinstance(command, typer.Typer):
                application.add_typer(command, name=name, cls=SectionedGroup, rich_help_panel=section)
            else:
                application.command(name, rich_help_panel=section)(command)
    return application


app = _create_app()


def _skip_final_collection() -> None:
    """Exempt all objects from the garbage collection at exit, unless a module would report them as leaked."""
    if sys.modules.keys().isdisjoint(_NANOBIND_MODULES):
        gc.freeze()


def main() -> None:
    """Run the command in `sys.argv`. An `InputError` exits with status 1 and its message, without a traceback."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    atexit.register(_skip_final_collection)
    with handle_interrupts():
        try:
            app(prog_name="fourinarow")
        except ValueError as error:
            from fourinarow_env import InputError

            if not isinstance(error, InputError):
                raise
            sys.exit(f"Error: {error}")
