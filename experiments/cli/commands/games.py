"""The commands that measure playing strength: `evaluate`, `tournament`, `rate` and `agents`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli import defaults
from experiments.cli.interrupts import print_resume_hint_on_interrupt
from experiments.cli.options import (
    AGENT_HELP,
    GROUP_HELP,
    OPPONENT_HELP,
    Columns,
    Jobs,
    Overwrite,
    ResumableDirectory,
    Scheduler,
    Seed,
    SkipInvalid,
    parse_columns,
)
from experiments.cli.output import print_scores, print_table
from experiments.cli.output_files import validate_output_files

if TYPE_CHECKING:
    from experiments.ratings import Ratings

_MAX_RATING_ROWS = 60
_ELO_FORMAT = "z.0f"


def evaluate_agent(
    agent_spec: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)],
    opponent_specs: Annotated[list[str], typer.Argument(metavar="OPPONENT", help=OPPONENT_HELP)],
    game_count: Annotated[
        int, typer.Option("--games", min=2, metavar="N", help="Games per opponent, half in each colour.")
    ] = defaults.EVALUATION_GAME_COUNT,
    opening_length: Annotated[
        int, typer.Option("--openings", metavar="N", help="Random opening moves, each played in both colours.")
    ] = 0,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Play an agent against opponents, and report its scores."""
    from experiments import evaluation

    print_scores(
        evaluation.evaluate(agent_spec, opponent_specs, game_count, openings=opening_length, seed=seed, jobs=jobs)
    )


def run_tournament(
    agent_specs: Annotated[list[str], typer.Argument(metavar="AGENT", help=f"{AGENT_HELP} Or a group: {GROUP_HELP}")],
    output_directory: ResumableDirectory,
    game_count: Annotated[
        int, typer.Option("--games", min=1, metavar="N", help="Games per pair. Colours alternate.")
    ] = defaults.TOURNAMENT_GAME_COUNT,
    is_gauntlet: Annotated[
        bool, typer.Option("--field", help="Play only the first AGENT against each of the others.")
    ] = False,
    anchor: Annotated[bool, typer.Option("--anchor", help="Also play the ladder, and rate on its scale.")] = False,
    opening_length: Annotated[
        int | None,
        typer.Option(
            "--openings", metavar="N", help="Random opening moves.  [default: only between deterministic agents]"
        ),
    ] = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Play agents against each other, and rate them."""
    from experiments import tournaments

    with print_resume_hint_on_interrupt("Completed games", output_directory):
        result = tournaments.tournament(
            agent_specs[:1] if is_gauntlet else agent_specs,
            game_count,
            against=agent_specs[1:] if is_gauntlet else None,
            out=output_directory,
            anchor=anchor,
            openings=opening_length,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
        )
    _print_ratings(result.ratings)
    if random_opening_count := (result.games.opening > 0).sum():
        print(f"{random_opening_count:,} games began with {result.games.opening.max()} random moves.")
    print(f"Saved {len(result.games):,} games, the ratings, a cross-table and a plot in {output_directory}")
    if result.failures:
        failed_agents = ", ".join(result.failures)
        raise SystemExit(f"Error: {failed_agents} did not finish. After a fix, the same command resumes.")


def rate_games(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A .pgn file, or CSV with black, white and winner.")],
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Directory for ratings.csv, a cross-table and a plot.")
    ],
    anchor: Annotated[bool, typer.Option("--anchor", help="Fix the ladder's agents at their ratings.")] = False,
    skip_invalid: SkipInvalid = False,
    columns: Columns = None,
    overwrite: Overwrite = False,
) -> None:
    """Estimate Elo ratings from the results of games."""
    from experiments.ratings import rating
    from fitting.storage import RunDirectory

    ratings = rating.rate(path, anchor, skip_invalid=skip_invalid, columns=parse_columns(columns))
    with RunDirectory(output_directory, "rating run").lock():
        validate_output_files(output_directory, rating.OUTPUT_FILENAMES, overwrite=overwrite)
        ratings.save(output_directory)
    _print_ratings(ratings)
    print(f"Saved in {output_directory / rating.RATINGS_FILENAME}")


def _print_ratings(ratings: Ratings) -> None:
    table = ratings.table
    group_count = table.group.nunique()
    has_anchors = table.anchor.any()
    if not table.anchor.all():
        table = table[~table.anchor]
    hidden_columns = ["anchor", "group"] if group_count == 1 else ["anchor"]
    table = table.set_index("agent").drop(columns=hidden_columns)
    print_table(table, _ELO_FORMAT, {"score": ".1%"}, max_rows=_MAX_RATING_ROWS)

    scale_note = "Ratings are on the ladder's scale." if has_anchors else "Ratings are centred on 0."
    print(f"From low to high is a 95% interval. {scale_note}")
    if table.score.isin([0, 1]).any():
        print("A score of 0% or 100% bounds a rating on one side only, and its estimate depends on the prior.")
    print(f"Moving first is worth {ratings.advantage:z.0f} points, and the draw width is {ratings.draw_width:.0f}.")
    if group_count > 1:
        anchor_note = " Only group 1 is anchored." if has_anchors else ""
        print(f"No games connect these {group_count} groups, so ratings compare only within a group.{anchor_note}")


def list_agents() -> None:
    """List the named agents, with their Elo ratings."""
    from experiments import agent_table

    table = agent_table.list_agents().set_index("agent")
    table["about"] = table.pop("about")  # the widest column goes last
    print_table(table, ".1%", dict.fromkeys(("elo", "low", "high"), _ELO_FORMAT))
    print("An Elo rating of 0 is the mean of the 40 fitted players. From low to high is a 95% interval.")
    print("The percentages are measures against the exact solver, from: fourinarow examine")
