"""The commands that measure what observed moves determine: `reliability` and `trade-offs`."""

from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.interrupts import print_resume_hint_on_interrupt
from experiments.cli.options import (
    BitOrder,
    Columns,
    Effort,
    EmulatorPath,
    Engine,
    FittedModel,
    FixedParameters,
    Jobs,
    ModelSpec,
    MovePaths,
    Overwrite,
    ResumableDirectory,
    Seed,
    SkipInvalid,
    StudyDirectory,
    StudyOutputDirectory,
    load_trials,
    parse_repeated_assignments,
)
from experiments.cli.output import print_table
from experiments.cli.output_files import get_study_directory, save_results

_NO_PRIOR = "none"
_PRINTED_TRADE_OFF_COUNT = 10


def report_reliability(
    paths: MovePaths,
    output_directory: ResumableDirectory,
    method: Annotated[
        str,
        typer.Option(
            "--method", metavar="NAME", help="split_half: halves of the games. test_retest: pairs of conditions."
        ),
    ] = defaults.RELIABILITY_METHOD,
    conditions: Annotated[
        list[str] | None, typer.Option("--condition", metavar="NAME", help="Only this condition. May be repeated.")
    ] = None,
    model: ModelSpec = defaults.MODEL,
    assignments: FixedParameters = None,
    prior: Annotated[
        str, typer.Option("--prior", metavar="NAME", help=f"As for fit, or {_NO_PRIOR} for maximum likelihood.")
    ] = defaults.RELIABILITY_PRIOR,
    engine: Engine = defaults.ENGINE,
    emulator_path: EmulatorPath = None,
    effort: Effort = defaults.EFFORT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
) -> None:
    """Fit each half or session separately, and correlate the estimates over participants."""
    from experiments.recovery import measure_reliability

    with print_resume_hint_on_interrupt("Completed fits", output_directory):
        reliability = measure_reliability(
            load_trials(paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns),
            method,
            model=model,
            conditions=conditions,
            fixed=parse_repeated_assignments(assignments),
            prior=None if prior == _NO_PRIOR else prior,
            engine=engine,
            emulator=emulator_path,
            out=output_directory,
            settings=effort,
            seed=seed,
            jobs=jobs,
        )
    print_table(reliability.summary.set_index("quantity"), ".2f")
    print("\nRank correlations over participants. From low to high is a 95% interval.")
    print("given_moves is the partial correlation, given each participant's numbers of moves.")
    if "full" in reliability.summary:
        print("full is the Spearman-Brown prediction for both halves together.")
    print(f"Saved with a figure in {output_directory}")


def report_trade_offs(
    study_path: StudyDirectory,
    model: FittedModel = None,
    output_directory: StudyOutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Show which parameters compensate for each other, from their posterior correlations."""
    from experiments.analysis import measure_trade_offs
    from experiments.figures.trade_offs import plot_trade_offs

    trade_offs = measure_trade_offs(study_path, model)
    strongest = trade_offs.sort_values("correlation", key=abs, ascending=False)[:_PRINTED_TRADE_OFF_COUNT]
    print_table(strongest, ".2f", show_index=False)
    print(f"\nThe strongest {len(strongest)} of {len(trade_offs)} rank correlations within a participant's posterior.")
    print("From low to high is a 95% interval of the mean over participants.")
    figures = {"trade_offs": plot_trade_offs(trade_offs)}
    save_results(
        output_directory or get_study_directory(study_path), {"trade_offs": trade_offs}, figures, overwrite=overwrite
    )
