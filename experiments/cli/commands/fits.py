"""The commands that fit models: `fit`, `models` and `leaderboard`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli import defaults
from experiments.cli.commands.effects import write_effects
from experiments.cli.interrupts import print_resume_hint_on_interrupt
from experiments.cli.options import (
    MODEL_HELP,
    BitOrder,
    Columns,
    Effort,
    EmulatorPath,
    Engine,
    FixedParameters,
    Jobs,
    MovePaths,
    Participants,
    Prior,
    ResumableDirectory,
    Scheduler,
    Seed,
    SkipInvalid,
    load_trials,
    parse_repeated_assignments,
)
from experiments.cli.output import print_table

if TYPE_CHECKING:
    import pandas as pd

_PARAMETER_LIST_WIDTH = 64  # characters


def fit_models(
    paths: MovePaths,
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Directory for fits.csv. An interrupted run resumes from it.")
    ],
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help=f'{MODEL_HELP} May be repeated; "all" selects every built-in model.  [default: {defaults.MODEL}]',
        ),
    ] = None,
    participants: Participants = None,
    conditions: Annotated[
        list[str] | None,
        typer.Option(
            "--condition", metavar="NAME", help="Only this condition. May be repeated; the first is the reference."
        ),
    ] = None,
    cross_validate: Annotated[bool, typer.Option("--cv", help="Cross-validate: hold out each fold in turn.")] = False,
    fold: Annotated[int | None, typer.Option("--fold", metavar="K", help="Hold out only this fold.")] = None,
    assignments: FixedParameters = None,
    prior: Prior = None,
    formulas: Annotated[
        list[str] | None,
        typer.Option(
            "--formula",
            metavar="TEXT",
            help='A regression such as "stop_probability ~ age + condition", for effects.csv. May be repeated.',
        ),
    ] = None,
    covariates_path: Annotated[
        Path | None,
        typer.Option("--covariates", metavar="FILE", help="A CSV file with the variables of the formulas."),
    ] = None,
    shared: Annotated[
        list[str] | None,
        typer.Option(
            "--shared", metavar="NAME", help="A parameter shared by a participant's conditions. May be repeated."
        ),
    ] = None,
    engine: Engine = defaults.ENGINE,
    emulator_path: EmulatorPath = None,
    effort: Effort = defaults.EFFORT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
) -> None:
    """Fit models to each participant's moves, by maximum likelihood or under a prior."""
    import fitting
    from fitting.storage import find_current_table
    from fourinarow_env import use_threads

    fixed_parameters = parse_repeated_assignments(assignments)
    with print_resume_hint_on_interrupt("Completed fits", output_directory):
        fits = fitting.fit(
            load_trials(paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns),
            models or defaults.MODEL,
            out=output_directory,
            participants=participants,
            conditions=conditions,
            cv=cross_validate,
            fold=fold,
            fixed=fixed_parameters,
            prior=prior,
            formula=formulas or (),
            covariates=covariates_path,
            shared=shared or (),
            engine=engine,
            emulator=emulator_path,
            settings=effort,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )

    for model_name, model_fits in fits.groupby("model", sort=False):
        print(f"\nModel {model_name}")
        _print_parameters(model_fits)
        _print_diagnostics(model_fits)
    print(f"\nSaved in {find_current_table(output_directory / 'fits.csv')}")
    if fits.model.nunique() > 1 and fits.test_nll.notna().any():
        print(f"To compare the models: fourinarow compare {output_directory}")
    if "drop_rate" in fits:
        print(f"For planning depths and the report: fourinarow metrics {output_directory} --report")
    if formulas and fits.fold.isna().any():
        with use_threads(jobs):
            write_effects(output_directory, models or [defaults.MODEL], seed)


def _print_parameters(fits: pd.DataFrame) -> None:
    """Print the estimates and intervals of a single fit, or the median and range of several."""
    # The parameter columns lie between `fold` and `train_nll`. Those of other models are empty.
    parameters = fits.loc[:, "fold":"train_nll"].iloc[:, 1:-1].dropna(axis="columns")
    if not parameters.size:
        return
    if len(fits) > 1:
        print_table(parameters.agg(["median", "min", "max"]).T, ".4g")
        return
    table = parameters.T.set_axis(["value"], axis="columns")
    for bound in ("low", "high"):
        table[bound] = fits.iloc[0].reindex(parameters.columns + f"_{bound}").to_numpy(float)
    print_table(table.dropna(axis="columns", how="all"), ".4g")


def _print_diagnostics(fits: pd.DataFrame) -> None:
    test_summary = f", held out {fits.test_nll.mean():.3f}" if fits.test_nll.notna().any() else ""
    print(f"Mean NLL per move: training {fits.train_nll.mean():.3f}{test_summary}, chance {fits.chance_nll.mean():.3f}")
    on_bound_counts = fits.on_bound.str.split().explode().value_counts()
    for parameter_name, fit_count in on_bound_counts.items():
        print(f"{parameter_name} is on a bound in {fit_count} of {len(fits)} fits")
    if at_chance_count := (~fits.beats_chance).sum():
        print(f"No better than chance: {at_chance_count} of {len(fits)} fits. Their parameters are unreliable.")


def list_models() -> None:
    """List the models that can be fitted by name, with their parameters."""
    import fitting

    models = fitting.list_models()
    main_parameter_names = models.parameters[0].split()
    details = []
    for _, _, description, parameters in models.itertuples(index=False):
        parameter_summary = _describe_parameters(parameters.split(), main_parameter_names)
        details.append(f"{description}\n{textwrap.fill(parameter_summary, _PARAMETER_LIST_WIDTH)}")
    names_and_kinds = models.iloc[:, :2]
    print_table(names_and_kinds.assign(details=details), show_index=False, show_header=False)


def _describe_parameters(names: list[str], main_names: list[str]) -> str:
    """Return the list of `names`, or their difference from `main_names` if that is shorter."""
    removed = [f"-{name}" for name in main_names if name not in names]
    added = [f"+{name}" for name in names if name not in main_names]
    differences = removed + added
    if 0 < len(differences) < len(names):
        return f"as main, {' '.join(differences)}"
    return " ".join(names) or "no parameters"


def run_leaderboard(
    paths: MovePaths,
    output_directory: ResumableDirectory,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME", help="Only main and this model. May be repeated.")
    ] = None,
    every_fold: Annotated[
        bool, typer.Option("--every-fold", help="Fit all folds for every model and participant. Takes hours.")
    ] = False,
    effort: Effort = defaults.LEADERBOARD_EFFORT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
) -> None:
    """Fit every model, and rank them by held-out likelihood, with accuracy and time."""
    from experiments import leaderboard

    trials = load_trials(paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns)
    with print_resume_hint_on_interrupt("Completed fits", output_directory):
        table = leaderboard.run_leaderboard(
            trials,
            output_directory,
            models,
            every_fold=every_fold,
            settings=effort,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    groups = list(table.groupby(["folds", "participants"]))
    for (fold_count, participant_count), entries in reversed(groups):
        print(f"\n{participant_count} participants, {fold_count} of their folds\n")
        _print_leaderboard(entries)
    print(f"\nSaved in {output_directory / leaderboard.TABLE_FILENAME}")


def _print_leaderboard(entries: pd.DataFrame) -> None:
    import pandas as pd

    differences = [
        "" if entry.model == "main" else f"{entry.difference:+.3f} ({entry.low:+.3f} to {entry.high:+.3f})"
        for entry in entries.itertuples()
    ]
    table = pd.DataFrame(
        {
            "Model": entries.model,
            "Held-out NLL": entries.nll,
            "Difference from `main` (95% interval)": differences,
            "Accuracy": entries.accuracy,
            "Seconds per fit": entries.seconds,
        }
    )
    print_table(table, ".3f", {"Accuracy": ".1%", "Seconds per fit": ".1f"}, show_index=False, as_markdown=True)
