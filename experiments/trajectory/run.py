"""Measuring the snapshots of a training run."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pandas as pd

import fitting
from agents import GuidedMcts, Network
from experiments.result_files import encode_results
from experiments.tournaments import tournament
from experiments.training import AlphaZeroSettings
from experiments.training.reinforcement.checkpoint import find_snapshots
from experiments.trajectory.measures import measure_errors, measure_network, measure_prediction
from experiments.trajectory.planning import fit_snapshots, summarise_people
from experiments.trajectory.plot import plot_trajectory
from fitting.data import Sources
from fitting.storage import RunDirectory, Source, write_derived_files
from fourinarow_env import InputError, Policy, use_threads
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.progress import track_progress

_GAMES_PER_PAIR = 20
_TOURNAMENT_DIRECTORY = "tournament"
_STUDY_DIRECTORY = "study"


@dataclasses.dataclass(frozen=True, eq=False)
class Trajectory:
    """The result of `measure_trajectory`.

    Attributes:
        snapshots: One row per snapshot, as in `trajectory.csv`.
        people: One row per session, as in `people.csv`.
    """

    snapshots: pd.DataFrame
    people: pd.DataFrame


def measure_trajectory(
    run: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    moves: Sources | fitting.Trials | None = None,
    people: Source | None = None,
    snapshots: int = 8,
    simulations: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Trajectory:
    """Rate, examine and fit the snapshots of a training run, and plot the results beside people's.

    Args:
        run: The directory of the run.
        out: A directory for the tables, the figure, the games and the fits, from which the same call resumes.
        moves: People's moves, which each snapshot then predicts.
        people: A study whose conditions are sessions. By default, the packaged results of a learning experiment.
        snapshots: The maximum number of snapshots. They are spread evenly over the logarithm of the step count.
        simulations: The search budget of each move, or 0 for none. By default 32 for AlphaZero, and 0 for PPO.
        seed: Seed of the games and the fits.
        jobs: The number of cores to use, by default all. The result does not depend on it.
        progress: Whether to display progress.

    Returns:
        The measures of the snapshots and of the people.

    Raises:
        InputError: An argument or a file is invalid, or `out` holds the results of other snapshots.
    """
    seed = validate_integer("seed", seed, minimum=0)
    paths_by_steps = _select_snapshots(find_snapshots(Path(run)), validate_integer("snapshots", snapshots))
    networks = {str(steps): Network.load(path) for steps, path in paths_by_steps.items()}
    agents = _make_agents(networks, simulations)
    trials = None if moves is None else fitting.read_trials(moves)
    directory = RunDirectory(Path(out), "trajectory")
    if not (directory.path / _TOURNAMENT_DIRECTORY).exists():
        directory.reject_unmanaged_files(["trajectory.*", "people.csv"])

    with directory.lock(), use_threads(jobs):
        people_table = summarise_people(people, progress=progress)
        ratings = _rate_agents(agents, directory.path / _TOURNAMENT_DIRECTORY, seed, jobs, progress=progress)
        rows = {}
        with track_progress("Examining", len(agents), progress) as on_progress:
            for name, network in networks.items():
                rows[name] = measure_errors(agents[name], seed) | measure_network(network)
                if trials is not None:
                    rows[name] |= measure_prediction(network, trials)
                on_progress(1)
        metrics = fit_snapshots(agents, directory.path / _STUDY_DIRECTORY, seed, jobs, progress=progress)
        table = ratings.join([pd.DataFrame.from_dict(rows, orient="index"), metrics]).reset_index(drop=True)
        table.insert(0, "steps", list(paths_by_steps))
        tables = {"trajectory": table, "people": people_table}
        write_derived_files(
            encode_results(directory.path, tables, {"trajectory": plot_trajectory(table, people_table)})
        )
    return Trajectory(table, people_table)


def _make_agents(networks: dict[str, Network], simulations: int | None) -> dict[str, Policy]:
    """Return the `networks` with a search of `simulations`, whose default depends on the algorithm of the run."""
    if simulations is None:
        has_search = any(network.weights.simulation_count for network in networks.values())
        simulations = AlphaZeroSettings.simulations if has_search else 0
    if not validate_integer("simulations", simulations, minimum=0):
        return dict(networks)
    if not all(network.weights.has_value_head for network in networks.values()):
        raise InputError(f"simulations={simulations} requires a value head, which a snapshot of this run lacks")
    return {name: GuidedMcts(network, simulations) for name, network in networks.items()}


def _select_snapshots(paths_by_steps: dict[int, Path], max_count: int) -> dict[int, Path]:
    """Return up to `max_count` of `paths_by_steps`, including the last, about evenly spaced on a logarithmic axis."""
    if len(paths_by_steps) <= max_count:
        return paths_by_steps
    steps = np.array(list(paths_by_steps))
    targets = np.geomspace(steps[-1], steps[0], max_count)
    nearest_indices = abs(np.log(steps / targets[:, None])).argmin(axis=1)
    return {step_count: paths_by_steps[step_count] for step_count in np.unique(steps[nearest_indices]).tolist()}


def _rate_agents(
    agents: dict[str, Policy], directory: Path, seed: int, jobs: int | None, *, progress: bool
) -> pd.DataFrame:
    """Return `elo` on the ladder's scale and its interval, indexed by the names of `agents` in their order."""
    result = tournament(
        agents, _GAMES_PER_PAIR, against="ladder", out=directory, anchor=True, seed=seed, jobs=jobs, progress=progress
    )
    ratings = result.ratings.table.set_index("agent").loc[list(agents), ["elo", "low", "high"]]
    return ratings.rename(columns={"low": "elo_low", "high": "elo_high"})
