"""MCTS as a policy: its parameters, and the call into the kernel."""

import dataclasses
import functools

import numpy as np

from agents.heuristic.parameters import (
    SHARED_RANGES,
    HeuristicParameters,
    allocate_weights,
    fill_heuristic,
    validate_parameters,
)
from agents.mcts import search, tree
from fourinarow_env.rules.legality import validate_batch, validate_squares
from fourinarow_env.runtime.array_types import Boards, Bools, Ints, Records, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_choices, validate_integer, validate_number
from fourinarow_env.runtime.threads import run_chunks_in_parallel

_NO_TARGETS = np.empty(0, np.int64)
_SECONDS_PER_SIMULATION = {"random": 2e-7, "heuristic": 1e-6}  # estimates, by `playouts`


@dataclasses.dataclass(frozen=True)
class Mcts(HeuristicParameters):
    """UCT with one playout per simulation, on scores from 0 to 1.

    With heuristic playouts, it also takes the weights of `HeuristicParameters` as keywords.

    Attributes:
        simulations: The number of simulations per move.
        exploration: The coefficient of the exploration term in the upper confidence bound.
        playouts: "random", or "heuristic" for the cognitive model's noisy one-ply choice.
        solve: Whether to prove wins and losses in the tree, and stop once the root is proved.
        stop_probability: If set, each move samples a geometric number of simulations, as the cognitive model does.
        lapse_rate: The probability of a uniformly random move.
        drop_rate: The probability that a feature is ignored for one move, with heuristic playouts.

    Raises:
        InputError: A parameter is out of range, conflicts with another, or has no effect.
    """

    simulations: int = 1000
    exploration: float = 0.7
    playouts: str = "random"
    solve: bool = True
    stop_probability: float | None = None
    lapse_rate: float = 0.0
    drop_rate: float = 0.0

    def __post_init__(self) -> None:
        validate_parameters(self, SHARED_RANGES, optional_names=["stop_probability"])
        validate_integer("simulations", self.simulations, maximum=tree.MAX_SIMULATIONS)
        validate_number("exploration", self.exploration, 0, 1000)
        validate_choices("playouts", [self.playouts], ("random", "heuristic"))
        if self.solve not in (True, False):
            raise InputError(f"solve must be True or False, not {self.solve!r}")
        if self.stop_probability and self.simulations != Mcts.simulations:
            raise InputError(
                "set either simulations or stop_probability, not both: "
                f"got simulations={self.simulations} and stop_probability={self.stop_probability}"
            )
        if self.playouts == "random":
            for name in ("drop_rate", *vars(HeuristicParameters())):
                value = getattr(self, name)
                if value != getattr(Mcts, name):
                    raise InputError(f"{name}={value} has no effect on random playouts: add playouts=heuristic")

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Sample a move on each of `[N, 2]` `boards`, as a function of its entry in `[N]` `seeds`."""
        moves, _ = self._run_searches(boards, seeds)
        return moves

    def matches(self, boards: Boards, seeds: Seeds, moves: Squares) -> Bools:
        """Compute `sample(boards, seeds) == moves`, ending a search when its other simulations cannot change that."""
        moves = validate_squares("moves", moves, len(boards))
        sampled_moves, _ = self._run_searches(boards, seeds, target_moves=moves)
        return sampled_moves == moves

    def count_iterations(self, boards: Boards, seeds: Seeds) -> Ints:
        """Return the number of simulations for each move of `sample(boards, seeds)`, which is 0 on a lapse."""
        _, simulation_counts = self._run_searches(boards, seeds)
        return simulation_counts

    def _run_searches(self, boards: Boards, seeds: Seeds, target_moves: Squares = _NO_TARGETS) -> tuple[Squares, Ints]:
        """Return the move and the simulation count for each board. `search.choose_moves` defines `target_moves`."""
        boards, seeds = validate_batch(boards, seeds)
        settings = _build_settings(self)
        moves = np.empty(len(boards), np.int64)
        simulation_counts = np.empty(len(boards), np.int64)
        mean_budget = round(1 / self.stop_probability) if self.stop_probability else self.simulations

        def search_chunk(start: int, stop: int) -> None:
            capacity = mean_budget + 1
            weights = allocate_weights()
            scratch = np.empty(1, search.SCRATCH_DTYPE)
            while start < stop:
                nodes = np.empty(capacity, tree.NODE_DTYPE)  # the operating system commits only the pages written
                start = search.choose_moves(
                    settings,
                    boards,
                    seeds,
                    target_moves,
                    moves,
                    simulation_counts,
                    start,
                    stop,
                    nodes,
                    weights,
                    scratch,
                )
                capacity *= 2

        run_chunks_in_parallel(search_chunk, len(boards), mean_budget * _SECONDS_PER_SIMULATION[self.playouts])
        return moves, simulation_counts


@functools.lru_cache(maxsize=256)
def _build_settings(policy: Mcts) -> Records:
    settings = np.zeros(1, search.SETTINGS_DTYPE)
    settings["simulations"] = policy.simulations
    settings["stop_probability"] = policy.stop_probability or 0
    settings["lapse_rate"] = policy.lapse_rate
    settings["exploration"] = policy.exploration
    settings["has_heuristic_playouts"] = policy.playouts == "heuristic"
    settings["solve"] = policy.solve
    fill_heuristic(settings["heuristic"][0], policy, policy.drop_rate)
    return settings
