"""The commands that train networks, `train` and `imitate`, and `trajectory`, which measures a run."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.interrupts import print_resume_hint_on_interrupt
from experiments.cli.options import (
    OPPONENT_HELP,
    BitOrder,
    Columns,
    Jobs,
    MovePaths,
    Overwrite,
    ResumableDirectory,
    Seed,
    SkipInvalid,
    load_trials,
    parse_repeated_assignments,
)
from experiments.cli.output import print_scores, print_table
from experiments.cli.output_files import validate_output_path

_EPOCHS_HELP = (
    f"Passes over the moves. By default {defaults.IMITATION_EPOCH_COUNT}, "
    f"or {defaults.LARGE_IMITATION_EPOCH_COUNT} with --large."
)


def train_agent(
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Directory for agent.npz. An interrupted run resumes from it.")
    ],
    algorithm: Annotated[
        str, typer.Option("--algorithm", metavar="NAME", help="ppo, or alphazero for self-play with search.")
    ] = defaults.ALGORITHM,
    opponent_specs: Annotated[
        list[str] | None,
        typer.Option(
            "--opponent",
            metavar="AGENT",
            help=f"{OPPONENT_HELP} Or self, for self-play. May be repeated.  [default: cognitive]",
        ),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--start", metavar="AGENT", help="A network to fine-tune, such as ppo or human_net.")
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option("--minutes", metavar="M", help="Duration of the whole run.  [default: 5, unless --steps is set]"),
    ] = None,
    step_count: Annotated[
        int | None,
        typer.Option("--steps", min=1, metavar="N", help="Stop after this many moves, for a reproducible run."),
    ] = None,
    curriculum: Annotated[
        bool, typer.Option("--curriculum", help="Play the opponents in order, by default from random to cognitive.")
    ] = False,
    evaluation_opponents: Annotated[
        list[str] | None,
        typer.Option(
            "--evaluate-on",
            metavar="AGENT",
            help="An opponent for the learning curve. May be repeated.  [default: cognitive, humans]",
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as channels=64. May be repeated."),
    ] = None,
    device: Annotated[
        str, typer.Option("--device", metavar="NAME", help="cpu, cuda, ...; auto selects a GPU if one is available.")
    ] = defaults.DEVICE,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Train an agent by reinforcement learning: MaskablePPO or AlphaZero."""
    from experiments import training
    from experiments.training.run import EVALUATION_OPPONENTS, SETTINGS_BY_ALGORITHM
    from fourinarow_env.runtime.errors import validate_choices

    overrides = parse_repeated_assignments(assignments)
    validate_choices("algorithm", [algorithm], SETTINGS_BY_ALGORITHM)
    settings_class = SETTINGS_BY_ALGORITHM[algorithm]
    validate_choices("setting", overrides, vars(settings_class()))
    with print_resume_hint_on_interrupt("The trained weights", output_directory):
        result = training.train(
            output_directory,
            opponent_specs or None,
            algorithm=algorithm,
            start=start,
            minutes=minutes,
            steps=step_count,
            curriculum=curriculum,
            evaluate_on=evaluation_opponents or EVALUATION_OPPONENTS,
            settings=settings_class(**overrides),
            seed=seed,
            device=device,
            jobs=jobs,
        )
    print_scores(result.curve[result.curve.steps == result.steps])
    agent_path = output_directory / "agent.npz"
    print(f"Saved the agent in {agent_path}, and its learning curve in {output_directory / 'curve.png'}")


def report_trajectory(
    run_directory: Annotated[Path, typer.Argument(metavar="RUN", help="The directory of a training run.")],
    output_directory: ResumableDirectory,
    moves_path: Annotated[
        Path | None, typer.Option("--moves", metavar="FILE", help="Human moves on which to score each snapshot.")
    ] = None,
    people_path: Annotated[
        Path | None,
        typer.Option("--people", metavar="STUDY", help="Fits by session, to plot instead of the packaged results."),
    ] = None,
    snapshot_count: Annotated[
        int, typer.Option("--snapshots", metavar="N", help="The maximum number of snapshots to measure.")
    ] = defaults.SNAPSHOT_COUNT,
    simulation_count: Annotated[
        int | None,
        typer.Option("--simulations", metavar="N", help="Search budget.  [default: 32 for AlphaZero, 0 for PPO]"),
    ] = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Measure how an agent's play and planning change over training."""
    from experiments.trajectory import measure_trajectory

    with print_resume_hint_on_interrupt("Completed games and fits", output_directory):
        trajectory = measure_trajectory(
            run_directory,
            output_directory,
            moves=moves_path,
            people=people_path,
            snapshots=snapshot_count,
            simulations=simulation_count,
            seed=seed,
            jobs=jobs,
        )
    estimates = trajectory.snapshots.filter(regex="(?<!_low)(?<!_high)$")
    print_table(estimates, ".3g", show_index=False, column_formats={"elo": ".0f", "tree_size": ".0f"})
    print(f"Saved with intervals in {output_directory / 'trajectory.csv'}, and plotted in trajectory.png")


def imitate_moves(
    paths: MovePaths,
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="File for the network. It must end in .npz.")
    ],
    from_scratch: Annotated[bool, typer.Option("--from-scratch", help="Do not start from human_net.")] = False,
    is_large: Annotated[
        bool, typer.Option("--large", help="Train a network like human_net_large, from an emulator.")
    ] = False,
    fold: Annotated[
        int | None, typer.Option("--fold", metavar="K", help="Hold out this fold, and score on it.")
    ] = None,
    epoch_count: Annotated[int | None, typer.Option("--epochs", min=1, metavar="N", help=_EPOCHS_HELP)] = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a network like human_net to predict the moves in a file."""
    import agents
    import fitting
    from experiments import training
    from fourinarow_env import InputError, use_threads

    if output_path.suffix.lower() != ".npz":
        raise InputError(f"--out {output_path} must end in .npz, the suffix that identifies an agent's file")
    validate_output_path(output_path, overwrite=overwrite)
    trials = load_trials(paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns)
    network: agents.Network | agents.LargeNetwork
    if is_large:
        epoch_count = epoch_count or defaults.LARGE_IMITATION_EPOCH_COUNT
        network = training.imitate_large(trials, fold=fold, epochs=epoch_count, seed=seed)
    else:
        epoch_count = epoch_count or defaults.IMITATION_EPOCH_COUNT
        network = training.imitate(
            trials, from_scratch=from_scratch, fold=fold, epochs=epoch_count, seed=seed, jobs=jobs
        )
    network.save(output_path)

    # `score` would reject the training moves of either network.
    scored_trials = trials if fold is None else trials[trials.assign_folds(seed) == fold]
    with use_threads(jobs):
        network_nll = fitting.log_likelihood(network, scored_trials).nll
        baseline_nll = fitting.log_likelihood(agents.make("human_net"), scored_trials).nll
    scored_moves = "the training moves (biased low)" if fold is None else f"fold {fold}"
    print(f"NLL per move on {scored_moves}: {network_nll:.3f}. human_net: {baseline_nll:.3f}")
    print(f"Saved in {output_path}. Pass that file as an agent, or as a --model to fit")
