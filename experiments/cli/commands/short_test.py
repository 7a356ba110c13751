"""The `short-test` commands: `design`, `simulate` and `validate`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import (
    AGENT_HELP,
    GROUP_HELP,
    BitOrder,
    Effort,
    EmulatorPath,
    Jobs,
    ModelSpec,
    Overwrite,
    Seed,
    load_trials,
)
from experiments.cli.output import print_table
from experiments.cli.output_files import validate_output_path

app = typer.Typer(help="Measure planning from single moves on a few informative boards.", no_args_is_help=True)

Metric = Annotated[str, typer.Option("--metric", metavar="NAME", help="A metric, or a free parameter of the model.")]
PopulationPrior = Annotated[
    str,
    typer.Option("--prior", metavar="NAME", help="The tested population: published, reference, humans or a CSV file."),
]
BoardsPath = Annotated[
    Path | None,
    typer.Option("--boards", metavar="FILE", help="CSV with black and white.  [default: the packaged 50 boards]"),
]


@app.command("design")
def write_boards(
    output_path: Annotated[Path, typer.Option("--out", metavar="FILE", help="CSV to write, for an experiment.")],
    metric: Metric = defaults.SHORT_TEST_METRIC,
    board_count: Annotated[
        int, typer.Option("--count", min=1, metavar="N", help="Boards to select.")
    ] = defaults.SHORT_TEST_BOARD_COUNT,
    model: ModelSpec = defaults.MODEL,
    prior: PopulationPrior = defaults.SHORT_TEST_PRIOR,
    emulator_path: EmulatorPath = None,
    game_count: Annotated[
        int, typer.Option("--games", min=1, metavar="N", help="Simulated games whose boards are the candidates.")
    ] = defaults.SHORT_TEST_GAME_COUNT,
    candidates_path: Annotated[
        Path | None, typer.Option("--candidates", metavar="FILE", help="Moves whose boards replace the simulated ones.")
    ] = None,
    bit_order: BitOrder = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Select the boards that are most informative about a metric."""
    from experiments.short_test import select_boards
    from fitting.storage import write_table
    from fourinarow_env import use_threads

    validate_output_path(output_path, overwrite=overwrite)
    candidates = load_trials([candidates_path], skip_invalid=False, bit_order=bit_order) if candidates_path else None
    with use_threads(jobs):
        boards = select_boards(
            metric,
            board_count,
            model=model,
            prior=prior,
            emulator=emulator_path,
            candidates=candidates,
            games=game_count,
            seed=seed,
        )
    write_table(boards, output_path)
    print(f"Expected correlation of true and estimated {metric}: {boards.expected_correlation.iloc[-1]:.2f}")
    print(f"Saved {len(boards):,} boards in {output_path}")


@app.command("simulate")
def write_simulated_moves(
    agent_specs: Annotated[list[str], typer.Argument(metavar="AGENT", help=f"{AGENT_HELP} Or a group: {GROUP_HELP}")],
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="CSV to write, in the format that fit reads.")
    ],
    boards_path: BoardsPath = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one simulated move on each board, for each agent and each member of a group."""
    import fitting
    from experiments.players import find_group, find_opponent, label_agents
    from experiments.short_test import simulate_moves
    from fourinarow_env import Policy, Pool, use_threads

    validate_output_path(output_path, overwrite=overwrite)
    players: dict[str, Policy | Pool] = {}
    for label, spec in label_agents(agent_specs).items():
        prefix = f"{label}: " if len(agent_specs) > 1 else ""  # groups may have members in common
        members = {prefix + name: member for name, member in find_group(spec).items()}
        players |= members or {label: find_opponent(spec)}
    with use_threads(jobs):
        trials = simulate_moves(players, boards_path, seed=seed)
    fitting.write_trials(trials, output_path)
    print(f"Saved {len(trials):,} simulated moves in {output_path}")


@app.command("validate")
def print_recovery(
    boards_path: BoardsPath = None,
    metric: Metric = defaults.SHORT_TEST_METRIC,
    model: ModelSpec = defaults.MODEL,
    prior: PopulationPrior = defaults.SHORT_TEST_PRIOR,
    emulator_path: EmulatorPath = None,
    population: Annotated[
        str | None,
        typer.Option("--population", metavar="FILE", help="Fits to sample the players from.  [default: the prior]"),
    ] = None,
    player_count: Annotated[
        int, typer.Option("--players", min=1, metavar="N", help="Simulated players.")
    ] = defaults.SHORT_TEST_PLAYER_COUNT,
    game_move_counts: Annotated[
        list[int] | None,
        typer.Option("--game-moves", min=1, metavar="N", help="Compare with N moves from games. May be repeated."),
    ] = None,
    effort: Effort = defaults.SHORT_TEST_EFFORT,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="CSV for each player's true and fitted value.")
    ] = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate and fit players, and correlate their true and fitted metric."""
    from experiments.short_test import measure_recovery, summarise_recovery
    from fitting.storage import write_table

    if output_path:
        validate_output_path(output_path, overwrite=overwrite)
    recovery = measure_recovery(
        boards_path,
        metric,
        model=model,
        prior=prior,
        emulator=emulator_path,
        population=population,
        players=player_count,
        game_moves=game_move_counts or (),
        settings=effort,
        seed=seed,
        jobs=jobs,
    )
    print_table(summarise_recovery(recovery).set_index("design"), ".2f")
    print(f"Correlations of true and fitted {metric} in simulated players. From low to high is a 95% interval.")
    if output_path:
        write_table(recovery, output_path)
        print(f"Saved in {output_path}")
