"""Running a tournament: resolve the entrants, schedule and play the games, and rate the results."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.openings import MAX_OPENING_LENGTH, is_deterministic
from experiments.players import AgentSpecs, compute_fingerprint
from experiments.ratings.rating import Ratings, rate_validated_games
from experiments.tournaments.entrants import resolve_entrants
from experiments.tournaments.runner import GameBatch, GameRunner
from experiments.tournaments.schedule import Schedule, make_schedule
from experiments.tournaments.store import ARCHIVE_DIRECTORY, TournamentManifest, TournamentStore
from fitting.data import make_games_frame
from fitting.execution import Executor, Failure, open_executor
from fitting.storage import RunDirectory
from fourinarow_env import Games, InputError, use_threads
from fourinarow_env.policies.pool import Opponent
from fourinarow_env.rules import DRAWN, IN_PLAY
from fourinarow_env.runtime.array_types import Ints
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.installation import get_version
from fourinarow_env.runtime.limits import MAX_GAME_COUNT
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress

_MIN_BATCH_SIZE = 32
_MAX_BATCH_SIZE = 1 << 16
_MAX_BATCH_GROWTH = 4
_TARGET_BATCH_SECONDS = 2  # about the amount of work that an interrupt loses
_CLUSTER_BATCH_COUNT = 500


@dataclasses.dataclass(frozen=True, eq=False)
class Tournament:
    """The results of a tournament.

    Attributes:
        games: The finished games, as in `games.csv`.
        ratings: The Elo ratings.
        failures: For each agent that raised an exception or moved illegally, the cause.
    """

    games: pd.DataFrame
    ratings: Ratings
    failures: dict[str, str]


def tournament(
    agents: AgentSpecs,
    games: int = 100,
    *,
    against: AgentSpecs | None = None,
    out: str | os.PathLike[str] | None = None,
    anchor: bool = False,
    openings: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Tournament:
    """Play games between every pair of agents, with alternating colours, and rate the agents.

    Args:
        agents: Names, groups such as "ladder", or policies. A dict gives them names.
        games: The number of games per pair.
        against: Opponents. Each of `agents` then plays each of these, and no other agent.
        out: A directory for the results. The same call resumes there, with additional agents if you like.
        anchor: Whether `agents` also play the ladder, and are rated on its scale.
        openings: The number of random moves that begin every game. By default, only games between two
            deterministic agents get any.
        seed: Seed of the games.
        jobs: The number of cores to use, by default all. The results do not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then play the games.
        progress: Whether to display progress.

    Returns:
        The games, the ratings and any agents' failures.

    Raises:
        InputError: An argument is invalid, `out` holds a different tournament, or no game was finished.
    """
    entrants, pairs = resolve_entrants(agents, against, anchor=anchor)
    if openings is not None:
        openings = validate_integer("openings", openings, minimum=0, maximum=MAX_OPENING_LENGTH)
    games = validate_integer("games", games)
    seed = validate_integer("seed", seed, minimum=0)
    if games * len(pairs) > MAX_GAME_COUNT:
        raise InputError(
            f"games={games} for {len(pairs):,} pairs makes {games * len(pairs):,} games, "
            f"and a tournament takes at most {MAX_GAME_COUNT:,}"
        )

    names = list(entrants)
    runner = GameRunner(entrants)
    with use_threads(jobs), open_executor(jobs, scheduler, use_processes=False) as executor:
        fingerprints, deterministic_names = _probe_agents(entrants, runner, openings, show_progress=progress)
        schedule = make_schedule(names, pairs, games, deterministic_names, openings, seed)
        manifest = TournamentManifest(
            package_version=get_version(),
            games_per_pair=games,
            opening_length=openings,
            seed=seed,
            agent_fingerprints=fingerprints,
        )
        with _open_store(out, manifest, names) as store:
            results = Games.allocate(len(schedule))
            if store:
                store.load_games(schedule, results)
            _play_pending_games(
                runner, schedule, results, store, executor, is_local=scheduler is None, show_progress=progress
            )
            _report_failures(runner.failures, results)
            games_table = _tabulate_finished_games(names, schedule, results)
            ratings = rate_validated_games(games_table, anchor)
            if store:
                store.write_results(games_table, ratings)
    return Tournament(games_table, ratings, runner.failures)


def _probe_agents(
    entrants: Mapping[str, Opponent], runner: GameRunner, opening_length: int | None, *, show_progress: bool
) -> tuple[dict[str, str], set[str]]:
    """Return each working agent's fingerprint and, if `opening_length` is None, the deterministic agents' names."""
    fingerprints = {}
    deterministic_names = set()
    with track_progress("Testing the agents", len(entrants), show_progress) as on_progress:
        for index, (name, agent) in enumerate(entrants.items()):
            with runner.catch_agent_errors(index):
                fingerprints[name] = compute_fingerprint(agent)
                if opening_length is None and is_deterministic(agent):
                    deterministic_names.add(name)
            on_progress(1)
    return fingerprints, deterministic_names


@contextlib.contextmanager
def _open_store(
    path: str | os.PathLike[str] | None, manifest: TournamentManifest, names: list[str]
) -> Iterator[TournamentStore | None]:
    if path is None:
        yield None
        return
    directory = RunDirectory(Path(path), "tournament")
    with directory.lock(ARCHIVE_DIRECTORY):
        yield TournamentStore(directory, manifest, names)


def _play_pending_games(
    runner: GameRunner,
    schedule: Schedule,
    results: Games,
    store: TournamentStore | None,
    executor: Executor,
    *,
    is_local: bool,
    show_progress: bool,
) -> None:
    """Play the games that are IN_PLAY in `results`, and write each batch to `results` and to `store`."""
    pending_rows = np.flatnonzero(results.winners == IN_PLAY)
    if show_progress:
        logger.info(f"Games: {len(pending_rows):,} to play, {len(schedule) - len(pending_rows):,} already saved")
    row_batches = _split_adaptively(pending_rows) if is_local else _split_evenly(pending_rows)
    failed_batches: list[Failure] = []
    with track_progress("Playing", len(pending_rows), show_progress) as on_progress:

        def handle_result(batch: GameBatch, outcome: tuple[Games, dict[str, str]] | Failure) -> None:
            if isinstance(outcome, Failure):
                failed_batches.append(outcome)
                return
            games, agent_failures = outcome
            results.moves[batch.rows] = games.moves
            results.winners[batch.rows] = games.winners
            finished_rows = batch.rows[games.winners <= DRAWN]
            if store and len(finished_rows):
                store.add_games(schedule, finished_rows, results)
            runner.disable_agents(agent_failures)
            on_progress(len(batch.rows))

        jobs = (GameBatch(runner, rows, schedule.select_games(rows)) for rows in row_batches)
        executor.run_jobs(jobs, handle_result)
    if failed_batches:
        raise InputError(f"{len(failed_batches)} batches of games failed: {failed_batches[0].cause}")


def _split_adaptively(rows: Ints) -> Iterator[Ints]:
    """Yield batches whose size adapts to the time that the consumer takes for each. The size affects no game."""
    batch_size = _MIN_BATCH_SIZE
    while len(rows):
        start_time = time.monotonic()
        yield rows[:batch_size]
        rows = rows[batch_size:]
        elapsed_seconds = max(time.monotonic() - start_time, 1e-3)
        growth = min(_MAX_BATCH_GROWTH, _TARGET_BATCH_SECONDS / elapsed_seconds)
        batch_size = min(max(int(batch_size * growth), _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)


def _split_evenly(rows: Ints) -> Iterator[Ints]:
    batch_size = max(len(rows) // _CLUSTER_BATCH_COUNT, _MIN_BATCH_SIZE)
    for start in range(0, len(rows), batch_size):
        yield rows[start : start + batch_size]


def _report_failures(failures: Mapping[str, str], results: Games) -> None:
    """Log each agent's failure, or raise `InputError` with them if no game was finished."""
    messages = [f"{name} was withdrawn: {cause}" for name, cause in failures.items()]
    if not (results.winners <= DRAWN).any():
        raise InputError("\n".join(["no game was finished.", *messages]))
    for message in messages:
        logger.warning(message)


def _tabulate_finished_games(names: list[str], schedule: Schedule, results: Games) -> pd.DataFrame:
    is_finished = results.winners <= DRAWN
    black_names, white_names = np.array(names, object)[schedule.players[is_finished].T]
    opening_lengths = np.where(schedule.has_opening[is_finished], schedule.opening_length, 0)
    finished_games = Games(results.moves[is_finished], results.winners[is_finished])
    return make_games_frame(black_names, white_names, finished_games, opening_lengths)
