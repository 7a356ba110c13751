"""The batched environment on one core, compared with Pgx's `connect_four` and with its opponent's search time.

Each case replays prerecorded actions, so that action selection is not timed.
"""

import dataclasses
import time
import timeit
from typing import cast

import gymnasium
import numpy as np
import pandas as pd

from agents import Cognitive, Random
from experiments.devtools.benchmarks.timing import BenchmarkCase, compare_rates, pin_to_one_core
from fourinarow_env import GYM_ID, BatchedEnv, Policy, make_seeds
from fourinarow_env.envs.vector import FourInARowVectorEnv
from fourinarow_env.rules import count_stones
from fourinarow_env.runtime.array_types import Boards, Seeds, Squares
from fourinarow_env.runtime.installation import is_installed, require_extra

# A round has about a fixed number of transitions (steps times boards), within bounds on the number of steps.
_MAX_STEPS = 4000
_BATCHED_TRANSITION_COUNT = 400_000
_BATCHED_MIN_STEPS = 50
_OVERHEAD_TRANSITION_COUNT = 20_000
_OVERHEAD_MIN_STEPS = 20

_SAMPLE_CALL_COUNT = 20_000


def time_batched(batch_size: int, round_count: int = 9) -> pd.DataFrame:
    """Measure both players' moves per second against a random opponent, with one Python call per step.

    Args:
        batch_size: Number of boards.
        round_count: Number of timing rounds.

    Returns:
        The rates of Pgx, of the Gymnasium environment, and of `BatchedEnv`, in which the caller moves both sides.

    Raises:
        InputError: Pgx is not installed.
    """
    step_count = min(_MAX_STEPS, max(_BATCHED_MIN_STEPS, _BATCHED_TRANSITION_COUNT // batch_size))
    with pin_to_one_core():
        cases = {
            "Pgx connect_four": _make_pgx_case(batch_size, step_count),
            "fourinarow": _make_fourinarow_case(batch_size, step_count),
            "fourinarow, both sides": _make_two_player_case(batch_size, step_count),
        }
        return compare_rates(cases, round_count, "moves")


def time_overhead(batch_size: int, round_count: int = 9) -> pd.DataFrame:
    """Measure transitions per second against `cognitive`, by total time and by the time of its `sample` calls.

    Args:
        batch_size: Number of boards.
        round_count: Number of timing rounds.

    Returns:
        The rates with and without the environment's overhead.
    """
    step_count = min(_MAX_STEPS, max(_OVERHEAD_MIN_STEPS, _OVERHEAD_TRANSITION_COUNT // batch_size))
    transition_count = batch_size * step_count
    opponent = _TimedPolicy(Cognitive())
    env = cast(FourInARowVectorEnv, gymnasium.make_vec(GYM_ID, batch_size, opponent=opponent))
    action_batches, _ = record_actions(env, Cognitive(), step_count)

    def measure_total_rate(_round_index: int) -> float:
        env.reset(seed=0)
        opponent.elapsed_seconds = 0
        return transition_count / _time_replay(env, action_batches)

    def compute_policy_rate(_round_index: int) -> float:
        return transition_count / opponent.elapsed_seconds  # accumulated by the preceding case

    cases = {"in the environment": measure_total_rate, "policy only": compute_policy_rate}
    with pin_to_one_core():
        return compare_rates(cases, round_count, "transitions")


def time_sample_calls(round_count: int) -> pd.DataFrame:
    """Measure the overhead of `sample` on one board in `round_count` rounds, with a model that always lapses."""
    model = Cognitive(lapse_rate=1)
    boards = np.zeros((1, 2), np.int64)
    seeds = make_seeds(0, 1)

    def measure_rate(_round_index: int) -> float:
        return _SAMPLE_CALL_COUNT / timeit.timeit(lambda: model.sample(boards, seeds), number=_SAMPLE_CALL_COUNT)

    return compare_rates({"sample, no search": measure_rate}, round_count, "calls")


@dataclasses.dataclass
class _TimedPolicy:
    """A wrapper that accumulates the duration of the `sample` calls of `policy` in `elapsed_seconds`."""

    policy: Policy
    elapsed_seconds: float = 0.0

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Return the moves of `policy` for `boards` and `seeds`."""
        start_time = time.perf_counter()
        moves = self.policy.sample(boards, seeds)
        self.elapsed_seconds += time.perf_counter() - start_time
        return moves


def record_actions(env: FourInARowVectorEnv, policy: Policy, step_count: int) -> tuple[list[Squares], int]:
    """Run `policy` in `env` for `step_count` steps from seed 0. Return its actions and both players' move count."""
    env.reset(seed=0)
    action_batches = []
    move_count = 0
    is_terminated = np.zeros(env.num_envs, np.bool_)
    for step_index in range(step_count):
        boards = np.where(is_terminated[:, None], 0, env.boards)  # a terminated episode ignores its action and resets
        actions = policy.sample(boards, make_seeds(step_index, env.num_envs))
        action_batches.append(actions)
        _, _, is_terminated, _, _ = env.step(actions)
        move_count += int((count_stones(env.boards) - count_stones(boards)).sum())
    return action_batches, move_count


def _time_replay(env: FourInARowVectorEnv | BatchedEnv, action_batches: list[Squares]) -> float:
    """Return the seconds that `env` takes to step through `action_batches`."""
    start_time = time.perf_counter()
    for actions in action_batches:
        env.step(actions)
    return time.perf_counter() - start_time


def _make_fourinarow_case(batch_size: int, step_count: int) -> BenchmarkCase:
    env = cast(FourInARowVectorEnv, gymnasium.make_vec(GYM_ID, batch_size))
    action_batches, move_count = record_actions(env, Random(), step_count)

    def measure_rate(_round_index: int) -> float:
        env.reset(seed=0)
        return move_count / _time_replay(env, action_batches)

    return measure_rate


def _make_two_player_case(batch_size: int, step_count: int) -> BenchmarkCase:
    env = BatchedEnv(batch_size)
    action_batches = []
    for step_index in range(step_count):
        action_batches.append(Random().sample(env.boards, make_seeds(step_index, batch_size)))
        env.step(action_batches[-1])

    def measure_rate(_round_index: int) -> float:
        env.reset()
        return batch_size * step_count / _time_replay(env, action_batches)

    return measure_rate


def _make_pgx_case(batch_size: int, step_count: int) -> BenchmarkCase:
    if not is_installed("pgx"):  # the extra's other modules are not needed
        require_extra("bench", "the comparison with Pgx")
    import jax
    import pgx
    from pgx.experimental import auto_reset

    game = pgx.make("connect_four")
    step_batch = jax.jit(jax.vmap(auto_reset(game.step, game.init)))
    keys = jax.random.split(jax.random.PRNGKey(0), batch_size)
    initial_state = jax.vmap(game.init)(keys)

    rng = np.random.default_rng(0)
    action_batches = []
    state = initial_state
    for _ in range(step_count):
        legal_mask = np.asarray(state.legal_action_mask)
        random_legal_actions = (legal_mask * rng.random(legal_mask.shape)).argmax(axis=1)
        action_batches.append(jax.numpy.asarray(random_legal_actions))
        state = step_batch(state, action_batches[-1], keys)

    def measure_rate(_round_index: int) -> float:
        state = initial_state
        start_time = time.perf_counter()
        for actions in action_batches:
            state = step_batch(state, actions, keys)
        state.observation.block_until_ready()
        return batch_size * step_count / (time.perf_counter() - start_time)

    return measure_rate
