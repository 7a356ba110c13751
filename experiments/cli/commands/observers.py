"""The commands that analyse data other than moves: `turing`, `gaze` and `attention`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import (
    FittedModel,
    Jobs,
    Overwrite,
    SampleCount,
    Seed,
    StudyDirectory,
    StudyMovePaths,
    StudyOutputDirectory,
)
from experiments.cli.output import print_table
from experiments.cli.output_files import get_study_directory, save_results


def analyse_turing_judgements(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A table with observer, segment, length, rating and is_human, or public:turing."
        ),
    ],
    output_directory: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Directory for the tables and the figure.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure how well observers distinguish human games from simulated games."""
    from experiments.analysis import analyse_turing_test
    from experiments.figures.turing import plot_turing_test

    test = analyse_turing_test(path)
    print(
        f"{len(test.judgements):,} judgements of {len(test.segments):,} segments by {len(test.observers):,} observers"
    )
    print_table(test.summary.set_index("quantity"), ".3f")
    print("\nThe error is one standard error. From low to high is a 95% interval.")
    if output_directory is None:
        print("To save the tables and a figure, pass --out DIR.")
        return
    tables = {"turing": test.summary, "turing_observers": test.observers, "turing_segments": test.segments}
    save_results(output_directory, tables, {"turing": plot_turing_test(test)}, overwrite=overwrite)


def write_dwell_times(
    moves_path: Annotated[Path, typer.Argument(metavar="FILE", help="Moves, with their start_time and end_time.")],
    fixations_path: Annotated[
        Path, typer.Option("--fixations", metavar="FILE", help="A table with participant, start_time, end_time, x, y.")
    ],
    calibration_path: Annotated[
        Path, typer.Option("--calibration", metavar="FILE", help="A table with participant, time and square.")
    ],
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Directory for the tables and the figure.")
    ],
    smoothing: Annotated[
        float, typer.Option("--smoothing", metavar="SQUARES", help="Standard deviation of the Gaussian filter.")
    ] = defaults.GAZE_SMOOTHING,
    max_offset: Annotated[
        float, typer.Option("--max-offset", metavar="SECONDS", help="The largest difference between the two clocks.")
    ] = defaults.GAZE_MAX_OFFSET,
    time_unit: Annotated[
        str, typer.Option("--time-unit", metavar="UNIT", help="s or ms, for all three tables.")
    ] = defaults.GAZE_TIME_UNIT,
    overwrite: Overwrite = False,
) -> None:
    """Calibrate an eye tracker, and compute the dwell time on each square during each move."""
    from experiments.analysis import measure_gaze
    from experiments.figures.gaze import plot_calibrations

    gaze = measure_gaze(
        moves_path, fixations_path, calibration_path, smoothing=smoothing, max_offset=max_offset, time_unit=time_unit
    )
    print_table(gaze.recordings, ".3f", show_index=False)
    tables = {"dwell": gaze.dwell, "recordings": gaze.recordings}
    save_results(output_directory, tables, {"recordings": plot_calibrations(gaze)}, overwrite=overwrite)


def regress_dwell_times(
    study_path: StudyDirectory,
    dwell_path: Annotated[
        Path, typer.Argument(metavar="FILE", help="Moves with dwell_0 to dwell_35, from: fourinarow gaze.")
    ],
    move_paths: StudyMovePaths = None,
    model: FittedModel = None,
    ply_count: Annotated[
        int, typer.Option("--plies", min=1, metavar="N", help="The number of plies whose visits are regressors.")
    ] = defaults.ATTENTION_PLY_COUNT,
    output_directory: StudyOutputDirectory = None,
    sample_count: SampleCount = defaults.SAMPLE_COUNT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Regress gaze or cursor dwell times on the squares that the fitted model's search visits."""
    from experiments import analysis
    from experiments.figures.gaze import plot_attention
    from fourinarow_env import use_threads

    with use_threads(jobs):
        study = analysis.load_study(study_path, move_paths, model, samples=sample_count, seed=seed)
        regressions = analysis.regress_attention(study, dwell_path, ply_count)
    summary = analysis.summarise_attention(regressions)
    print_table(summary.set_index("term"), ".3f")
    print("\nMeans over participants. From low to high is a 95% interval.")
    tables = {"attention": summary, "attention_participants": regressions}
    save_results(
        output_directory or get_study_directory(study_path),
        tables,
        {"attention": plot_attention(summary)},
        overwrite=overwrite,
    )
