"""Playing scheduled games so that an error in one agent disables only that agent."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from experiments.tournaments.schedule import Schedule
from fourinarow_env import Games, Pool
from fourinarow_env.policies.games import NO_MOVE, run_games, sample_game_members
from fourinarow_env.policies.pool import Opponent, sample_policies
from fourinarow_env.runtime.array_types import Boards, Ints, Seeds, Squares
from fourinarow_env.runtime.errors import describe_error
from fourinarow_env.runtime.grouping import group_rows_by_label
from fourinarow_env.runtime.progress import ProgressCallback


class GameRunner:
    """Plays games between entrants, and records their failures.

    Args:
        entrants: The agents by name, in the order of the schedule's indices.

    Attributes:
        failures: The first error of each disabled agent, by name.
    """

    def __init__(self, entrants: Mapping[str, Opponent]) -> None:
        self.failures: dict[str, str] = {}
        self._names = list(entrants)
        self._pools = [Pool.from_opponent(entrant) for entrant in entrants.values()]
        self._is_enabled = np.ones(len(entrants), np.bool_)

    @contextlib.contextmanager
    def catch_agent_errors(self, entrant_index: int) -> Iterator[None]:
        """Suppress any exception in the block, and disable the agent at `entrant_index` if there is one."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.disable_agents({self._names[entrant_index]: describe_error(error)})

    def disable_agents(self, failures: Mapping[str, str]) -> None:
        """Stop the games of each agent in `failures`, which maps names to causes."""
        for name, cause in failures.items():
            self.failures.setdefault(name, cause)
            self._is_enabled[self._names.index(name)] = False

    def play_schedule(self, schedule: Schedule) -> Games:
        """Play every game of `schedule`, with one call per agent and ply. A disabled agent's games stop as ILLEGAL."""

        def select_moves(game_indices: Ints, ply: int, boards: Boards, seeds: Seeds) -> Squares:
            colour = ply % 2
            moves = np.full(len(game_indices), NO_MOVE)
            needs_move = self._is_enabled[schedule.players[game_indices]].all(axis=1)
            if ply < schedule.opening_length:
                is_in_opening = needs_move & schedule.has_opening[game_indices]
                moves[is_in_opening] = schedule.openings[schedule.rounds[game_indices[is_in_opening]] // 2, ply]
                needs_move &= ~is_in_opening
            pending_rows = np.flatnonzero(needs_move)
            movers = schedule.players[game_indices[pending_rows], colour]
            for entrant_index, offsets in group_rows_by_label(movers):
                rows = pending_rows[offsets]
                pool = self._pools[entrant_index]
                member_indices = sample_game_members(pool, schedule.keys[game_indices[rows]], colour)
                with self.catch_agent_errors(entrant_index):
                    moves[rows] = sample_policies(pool.members, member_indices, boards[rows], seeds[rows])
            return moves

        return run_games(select_moves, schedule.keys)


@dataclasses.dataclass(frozen=True, eq=False)
class GameBatch:
    """A job that plays some of a tournament's games.

    Attributes:
        runner: The runner, or on a worker its copy.
        rows: The indices of the games in the tournament's schedule.
        schedule: The schedule of those games only.
    """

    runner: GameRunner
    rows: Ints
    schedule: Schedule

    def run(self, on_progress: ProgressCallback) -> tuple[Games, dict[str, str]]:
        """Return the games and the runner's failures. The caller reports progress, so `on_progress` is not used."""
        return self.runner.play_schedule(self.schedule), self.runner.failures
