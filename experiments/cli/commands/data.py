"""The commands that produce data files: `convert`, `download` and `simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import (
    AGENT_HELP,
    BitOrder,
    Columns,
    Jobs,
    Overwrite,
    ParameterLines,
    Seed,
    SkipInvalid,
    parse_columns,
)
from experiments.cli.output_files import validate_output_path


def convert_files(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Moves, games or parameters: files, a directory, or public:NAME."),
    ],
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="FILE", help="Output file, or a new directory for ninarow.  [default: only check]"
        ),
    ] = None,
    output_format: Annotated[
        str,
        typer.Option(
            "--to",
            metavar="FORMAT",
            help="ours (the native format), bitmask, ninarow, games, parameters10, parameters58 or parameters_json.",
        ),
    ] = defaults.CONVERSION_FORMAT,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="NAME", help="The model of a parameter file, or to select from a study."),
    ] = None,
    lines: ParameterLines = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
    time_unit: Annotated[
        str | None, typer.Option("--time-unit", metavar="UNIT", help="s or ms, for a file that does not specify it.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Check files, and convert them between this toolkit's format and those of other labs."""
    from experiments import conversion
    from fourinarow_env import InputError

    if output_path is not None:
        validate_output_path(output_path, overwrite=overwrite)
        if output_path.exists() and any(path.exists() and output_path.samefile(path) for path in paths):
            raise InputError(f"--out {output_path} is also an input file: choose another path")
    result = conversion.convert(
        paths,
        output_format,
        model=model,
        lines=lines,
        skip_invalid=skip_invalid,
        bit_order=bit_order,
        time_unit=time_unit,
        columns=parse_columns(columns),
    )
    if output_path is not None:
        result.save(output_path)
    skipped_lines = [f"Skipped {message}" for message in result.skipped]
    print(*skipped_lines, *result.notes, sep="\n")
    if output_path is None:
        print(f"To save these {len(result.table):,} rows, pass --out FILE.")
    else:
        print(f"Saved {len(result.table):,} rows in {output_path}")


def download_dataset(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME", help="human_vs_human, generalization, time_pressure, choices, evaluations or turing."
        ),
    ],
    mirror: Annotated[
        str | None,
        typer.Option("--mirror", metavar="SOURCE", help="A URL or a directory.  [default: the authors' site]"),
    ] = None,
) -> None:
    """Download a public data set. Other commands then read it as public:NAME."""
    import fitting

    print(fitting.download(name, mirror))


def simulate_games(
    agent_spec: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)],
    opponent_spec: Annotated[str, typer.Argument(metavar="OPPONENT", help="A second agent, in the same syntax.")],
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="CSV to write, in the format that fit reads.")
    ],
    game_count: Annotated[
        int, typer.Option("--games", min=1, metavar="N", help="Games to play. Colours alternate.")
    ] = defaults.SIMULATION_GAME_COUNT,
    participant_ids: Annotated[
        tuple[str, str],
        typer.Option(
            "--names",
            metavar="ID ID",
            help="The two players' participant ids.",
            show_default=" ".join(defaults.SIMULATION_PARTICIPANT_IDS),
        ),
    ] = defaults.SIMULATION_PARTICIPANT_IDS,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Write simulated games between two agents."""
    import fitting
    from experiments import simulation
    from experiments.players import find_agent

    validate_output_path(output_path, overwrite=overwrite)
    agent = find_agent(agent_spec)
    opponent = find_agent(opponent_spec)
    result = simulation.simulate(agent, opponent, game_count, names=participant_ids, seed=seed, jobs=jobs)
    fitting.write_trials(result.trials, output_path)
    for participant_id, spec in zip(participant_ids, (agent_spec, opponent_spec), strict=True):
        print(f"Participant {participant_id} ({spec}) won {result.wins[participant_id]}")
    print(f"Drawn {result.draws}")
    print(f"Saved {len(result.trials)} simulated moves in {output_path}")
