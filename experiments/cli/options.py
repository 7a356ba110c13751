"""The arguments and options that several commands have in common, and the functions that parse them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from fitting import Trials

AGENT_HELP = (
    "A name (see: fourinarow agents) or a trained agent (DIR/agent.npz), with optional parameters "
    "(cognitive:drop_rate=0.3,lapse_rate=0), or a custom policy (my_module:my_policy)."
)
GROUP_HELP = "ladder, level_1 to level_6, humans, humans:0-19, a fits.csv, or DIR/snapshots."
OPPONENT_HELP = f"An agent, or a group to sample from for each game: {GROUP_HELP}"
MODEL_HELP = "A name (see: fourinarow models), a network's .npz file, or a custom fitting.Model as my_module:my_model."

MovePaths = Annotated[
    list[Path],
    typer.Argument(metavar="FILE", help="Moves in any supported format: files, a directory, or public:NAME."),
]
SkipInvalid = Annotated[bool, typer.Option("--skip-invalid", help="Skip invalid rows, and list them.")]
BitOrder = Annotated[
    str | None, typer.Option("--bit-order", metavar="BIT", help="In bitmasks, the top left square's bit: low or high.")
]
Columns = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="MAP",
        help="Select a file's columns by name or by position from 1, as in participant=subject,move=4.",
    ),
]
ParameterLines = Annotated[
    str | None,
    typer.Option(
        "--lines",
        metavar="KIND",
        help="The meaning of a parameter file's lines: agents, or folds (five per participant).  [default: agents]",
    ),
]
Participants = Annotated[
    list[str] | None, typer.Option("--participant", metavar="ID", help="Only this participant. May be repeated.")
]
FixedParameters = Annotated[
    list[str] | None,
    typer.Option("--fix", metavar="NAME=VALUE", help="Fix a parameter, or tie it to another. May be repeated."),
]
Prior = Annotated[
    str | None,
    typer.Option(
        "--prior",
        metavar="NAME",
        help="population (estimated from these participants), reference, published, humans or a CSV file. "
        "With a prior, fits have intervals.",
    ),
]
Engine = Annotated[
    str,
    typer.Option("--engine", metavar="NAME", help="emulator, ibs, or auto: an emulator for each model that has one."),
]
EmulatorPath = Annotated[
    Path | None, typer.Option("--emulator", metavar="FILE", help="An emulator from: fourinarow emulate.")
]
Effort = Annotated[
    str,
    typer.Option("--effort", metavar="NAME", help="The computation budget of each fit: quick, default or thorough."),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, metavar="N", help="Random seed. The same seed gives the same result.")
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", min=1, metavar="N", help="Number of CPU cores to use.  [default: all]")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output files.")]
ModelSpec = Annotated[str, typer.Option("--model", metavar="NAME", help=MODEL_HELP)]
ResumableDirectory = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="Output directory. An interrupted run resumes from it.")
]

# For the commands that read a fitted study.
StudyDirectory = Annotated[Path, typer.Argument(metavar="DIR", help="A study's directory.")]
StudyMovePaths = Annotated[
    list[Path] | None,
    typer.Option("--moves", metavar="FILE", help="The moves. May be repeated.  [default: the study's]"),
]
FittedModel = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help=f"The model whose fits to use. {MODEL_HELP}  [default: main]"),
]
StudyOutputDirectory = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Output directory.  [default: the study's]")
]
SampleCount = Annotated[int, typer.Option("--samples", min=1, metavar="N", help="Simulated moves on each board.")]


def parse_repeated_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """Parse the `assignments` of a repeated NAME=VALUE option, or raise `InputError`."""
    from agents.specs import parse_assignments

    return parse_assignments(",".join(assignments or ()))


def parse_columns(text: str | None) -> dict[str, str]:
    """Parse the `text` of --columns, or raise `InputError`."""
    from fourinarow_env import InputError

    mapping: dict[str, str] = {}
    for assignment in text.split(",") if text else ():
        name, separator, source = assignment.partition("=")
        if not separator or name in mapping:
            raise InputError(f"--columns must assign each name once, as in participant=subject,move=4, got {text!r}")
        mapping[name.strip()] = source
    return mapping


def load_trials(paths: list[Path], *, skip_invalid: bool, bit_order: str | None, columns: str | None = None) -> Trials:
    """Read the moves in `paths` with `skip_invalid`, `bit_order` and `columns`, and log what was skipped or assumed."""
    from fitting import read_dataset
    from fourinarow_env.runtime.log import logger

    dataset = read_dataset(paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=parse_columns(columns))
    trials = dataset.trials  # raises if there are no moves, in which case nothing is logged
    if dataset.skipped or dataset.has_assumptions:
        skipped_lines = [f"Skipped {message}" for message in dataset.skipped]
        logger.warning("\n".join([*skipped_lines, *dataset.notes, dataset.format_summary()]))
    return trials
