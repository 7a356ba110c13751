"""The `score` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from experiments.cli import defaults
from experiments.cli.options import (
    AGENT_HELP,
    MODEL_HELP,
    BitOrder,
    Columns,
    Jobs,
    MovePaths,
    ParameterLines,
    Participants,
    Seed,
    SkipInvalid,
    load_trials,
)

if TYPE_CHECKING:
    import pandas as pd


class _ScoringOptions(TypedDict):
    """The keyword arguments that `fitting.score` and `fitting.score_fits` have in common."""

    participants: list[str] | None
    fold: int | None
    repeats: int
    max_misses: int
    seed: int
    jobs: int | None


def score_moves(
    paths: MovePaths,
    agent_spec: Annotated[str | None, typer.Option("--agent", metavar="AGENT", help=AGENT_HELP)] = None,
    fits_path: Annotated[
        Path | None,
        typer.Option(
            "--fits", metavar="PATH", help="Instead of an agent: a study's directory, or a table of parameters."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="NAME", help=f"Only the fits of this model. {MODEL_HELP}")
    ] = None,
    participants: Participants = None,
    fold: Annotated[int | None, typer.Option("--fold", metavar="K", help="Only the moves of this fold.")] = None,
    repeats: Annotated[
        int, typer.Option("--repeats", min=1, metavar="N", help="Mean IBS repeats per move. More reduce the error.")
    ] = defaults.IBS_REPEATS,
    max_misses: Annotated[
        int,
        typer.Option(
            "--max-misses", min=1, metavar="N", help="Samples without a match before a move counts as impossible."
        ),
    ] = defaults.MAX_MISSES,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
    lines: ParameterLines = None,
) -> None:
    """Measure how well an agent predicts the moves in a file."""
    import fitting
    from experiments.players import find_agent
    from fourinarow_env import InputError

    options = _ScoringOptions(
        participants=participants, fold=fold, repeats=repeats, max_misses=max_misses, seed=seed, jobs=jobs
    )
    if agent_spec is not None and fits_path is None:
        trials = load_trials(paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns)
        _print_score(fitting.score(trials, find_agent(agent_spec), **options).to_dict())
    elif fits_path is not None and agent_spec is None:
        trials = load_trials(paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns)
        scores = fitting.score_fits(trials, fits_path, model, skip_invalid=skip_invalid, lines=lines, **options)
        _print_fit_scores(scores)
    else:
        raise InputError("pass either --agent or --fits, and not both")


def _print_fit_scores(scores: pd.DataFrame) -> None:
    for (model_name, is_held_out), model_scores in scores.groupby(["model", scores.fold.notna()], sort=False):
        scored_moves = "its held-out fold" if is_held_out else "all its moves"
        print(f"Mean over {len(model_scores)} fits of {model_name}, each on {scored_moves}")
        _print_score(average_scores(model_scores))


def average_scores(scores: pd.DataFrame) -> dict[str, float]:
    """Average `scores`, which has a row per fit, treating their standard errors as independent."""
    means = scores[["nll", "chance_nll", "accuracy"]].mean()
    total_variances = (scores[["nll_se", "accuracy_se"]] ** 2).sum()
    standard_errors = total_variances**0.5 / len(scores)
    return {"moves": scores.moves.sum(), **means, **standard_errors}


def _print_score(score: Mapping[str, float]) -> None:
    print(f"Moves     {score['moves']}")
    print(f"NLL       {score['nll']:.4f} ± {score['nll_se']:.4f} nats per move (chance {score['chance_nll']:.4f})")
    print(f"Accuracy  {score['accuracy']:.1%} ± {score['accuracy_se']:.1%} (the most probable move was played)")
