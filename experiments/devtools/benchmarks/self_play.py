"""AlphaZero with `GuidedMcts` and with other libraries' searches: simulations per second, and strength against time."""

import functools
import itertools
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import softmax

import agents
from experiments.analysis.positions import find_positions
from experiments.devtools.benchmarks.environment import load_open_spiel_game
from experiments.devtools.benchmarks.search import make_open_spiel_state
from experiments.devtools.benchmarks.timing import compare_rates, pin_to_one_core
from experiments.evaluation import evaluate
from experiments.training import AlphaZeroSettings
from experiments.training.alphazero.self_play import SearcherFactory, make_noisy_searcher
from experiments.training.reinforcement.checkpoint import TrainingState
from fourinarow_env import Board, make_seeds
from fourinarow_env.runtime.installation import require_extra
from fourinarow_env.runtime.progress import track_progress

if TYPE_CHECKING:
    import pyspiel

_SETTINGS = AlphaZeroSettings()
_BOARD_COUNT = 128
_OPEN_SPIEL_BOARD_COUNT = 16  # it is slower
_OPEN_SPIEL_UCT_C = 2  # the default of its AlphaZero
_POINT_COUNT = 4
_EVALUATION_GAME_COUNT = 1000
_OPENING_LENGTH = 2


def time_searches(round_count: int) -> pd.DataFrame:
    """Measure simulations per second on one core in `round_count` rounds, all with the network of `alphazero`."""
    factories = _get_searcher_factories()
    network = agents.make("alphazero", simulations=0)
    assert isinstance(network, agents.Network)
    boards = find_positions(None).boards[:_BOARD_COUNT]

    def measure_rate(make_searcher: SearcherFactory, round_index: int) -> float:
        start_time = time.perf_counter()
        result = make_searcher(network, _SETTINGS.simulations).search(boards, make_seeds(round_index, len(boards)))
        return result.visit_counts.sum() / (time.perf_counter() - start_time)  # a proof saves simulations

    cases = {"OpenSpiel": functools.partial(_measure_open_spiel_rate, network)}
    cases |= {name: functools.partial(measure_rate, factory) for name, factory in factories.items()}
    with pin_to_one_core():
        return compare_rates(cases, round_count, "simulations")


def compare_training(seconds: float, seed: int) -> pd.DataFrame:
    """Train from `seed` for `seconds` on one core with each search, and return scores against `ppo` at even intervals.

    Everything but the search of self-play is the same, including the search with which the networks are evaluated.
    """
    require_extra("rl", "training")
    from agents.network.shards import use_single_torch_thread

    curves = {name: _iterate_scores(factory, seconds, seed) for name, factory in _get_searcher_factories().items()}
    rows = []
    with pin_to_one_core(), use_single_torch_thread(), track_progress("Training", _POINT_COUNT * 2) as on_progress:
        for _, name in itertools.product(range(_POINT_COUNT), curves):  # interleaved, as the machine's load may vary
            rows.append({"search": name, **next(curves[name])})
            on_progress(1)
    return pd.DataFrame(rows).sort_values("search", kind="stable", ignore_index=True)


def _get_searcher_factories() -> dict[str, SearcherFactory]:
    require_extra("bench", "the comparison with mctx and OpenSpiel")
    from experiments.devtools.benchmarks.mctx_search import MctxSearch

    return {"mctx": MctxSearch, "fourinarow": make_noisy_searcher}


def _iterate_scores(make_searcher: SearcherFactory, total_seconds: float, seed: int) -> Iterator[dict[str, float]]:
    from experiments.training.alphazero.learner import AlphaZeroLearner

    learner = AlphaZeroLearner(_SETTINGS, seed, "cpu", make_searcher=make_searcher)
    state = TrainingState()
    for time_limit in np.linspace(0, total_seconds, _POINT_COUNT + 1)[1:]:
        while state.elapsed_seconds < time_limit:
            start_time = time.perf_counter()
            learner.run_rollout(state, [])
            state.rollout_count += 1
            state.elapsed_seconds += time.perf_counter() - start_time
        agent = learner.make_evaluated_agent()
        scores = evaluate(agent, "ppo", _EVALUATION_GAME_COUNT, openings=_OPENING_LENGTH, seed=seed, progress=False)
        progress_columns = {
            "seconds": state.elapsed_seconds,
            "steps": state.rollout_count * _SETTINGS.steps_per_rollout,
        }
        yield {**progress_columns, **scores[["score", "low", "high"]].iloc[0]}


def _measure_open_spiel_rate(network: agents.Network, _round_index: int) -> float:
    """Time the bot of OpenSpiel's AlphaZero. It calls `network` itself, which is faster than its own Flax models."""
    game = load_open_spiel_game()
    from open_spiel.python.algorithms import mcts

    @functools.cache  # as in its own evaluator
    def evaluate_history(history: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        return network.evaluate(np.array([Board.from_moves(history)]))

    class NetworkEvaluator(mcts.Evaluator):
        def evaluate(self, state: pyspiel.State) -> np.ndarray:
            _, [value] = evaluate_history(tuple(state.history()))
            return np.roll([value, -value], state.current_player())

        def prior(self, state: pyspiel.State) -> list[tuple[int, float]]:
            [logits], _ = evaluate_history(tuple(state.history()))
            moves = state.legal_actions()
            return list(zip(moves, softmax(logits[moves]).tolist(), strict=True))

    bot = mcts.MCTSBot(
        game,
        _OPEN_SPIEL_UCT_C,
        _SETTINGS.simulations,
        NetworkEvaluator(),
        solve=False,
        child_selection_fn=mcts.SearchNode.puct_value,
    )
    states = [make_open_spiel_state(*board) for board in find_positions(None).boards[:_OPEN_SPIEL_BOARD_COUNT].tolist()]
    start_time = time.perf_counter()
    simulation_count = sum(bot.mcts_search(state).explore_count for state in states)
    return simulation_count / (time.perf_counter() - start_time)
