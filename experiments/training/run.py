"""The entry point of reinforcement learning, which validates its arguments and assembles the loop."""

import contextlib
import dataclasses
import os
import time
from pathlib import Path

from agents import GuidedMcts, Network
from experiments.players import AgentSpecs, compute_fingerprint, find_opponent, label_agents
from experiments.training.alphazero.settings import AlphaZeroSettings
from experiments.training.ppo.opponents import OpponentSchedule
from experiments.training.ppo.settings import Settings
from experiments.training.reinforcement.checkpoint import NO_START, SNAPSHOT_DIRECTORY, CheckpointStore
from experiments.training.reinforcement.learner import Learner
from experiments.training.reinforcement.loop import Budget, Training, TrainingLoop
from experiments.training.reinforcement.settings import BaseSettings
from fitting.storage import RunDirectory
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_choices, validate_integer
from fourinarow_env.runtime.installation import require_extra

EVALUATION_OPPONENTS = ("cognitive", "humans")
SETTINGS_BY_ALGORITHM: dict[str, type[BaseSettings]] = {"ppo": Settings, "alphazero": AlphaZeroSettings}


def train(
    out: str | os.PathLike[str],
    opponent: AgentSpecs | None = None,
    *,
    algorithm: str = "ppo",
    start: Network | str | os.PathLike[str] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    curriculum: bool = False,
    evaluate_on: AgentSpecs = EVALUATION_OPPONENTS,
    settings: BaseSettings | None = None,
    seed: int = 0,
    device: str = "auto",
    jobs: int | None = None,
    progress: bool = True,
) -> Training:
    """Train an agent by reinforcement learning, or resume a run.

    Like any seeded Stable-Baselines3 model, PPO reseeds the global generators of Python, NumPy and torch.

    Args:
        out: The directory of the run.
        opponent: For PPO, one or several of: a policy, a pool, the name of either, or "self". By default, `cognitive`.
        algorithm: "ppo" for MaskablePPO, or "alphazero" for self-play with search.
        start: A network to fine-tune, its name or its file. Its size replaces that in `settings`.
        minutes: The time limit of the whole run. With neither `minutes` nor `steps`, it is 5 minutes.
        steps: The step limit of the whole run.
        curriculum: Whether to play the opponents in order, advancing once each is beaten, instead of all at once.
        evaluate_on: The opponents on the learning curve.
        settings: The hyperparameters: `Settings` for PPO, or `AlphaZeroSettings`.
        seed: Seed of the run.
        device: A torch device, or "auto" for a GPU if there is one.
        jobs: The number of cores to use, by default all. The results do not depend on it.
        progress: Whether to display progress.

    Returns:
        The trained agent and its learning curve.

    Raises:
        InputError: An argument is invalid, the `rl` extra is missing, `out` holds another run, or training diverged.
    """
    start_time = time.monotonic()
    require_extra("rl", "training")
    budget = Budget.from_arguments(minutes, steps)
    seed = validate_integer("seed", seed, minimum=0)
    settings = _validate_settings(algorithm, settings)
    if algorithm == "alphazero":
        if opponent not in (None, "self", ["self"]) or curriculum:
            raise InputError("alphazero plays only against itself: remove opponent and curriculum")
        opponent = "self"
    start_network = None if start is None else _find_network(start)
    start_label = NO_START
    if start_network is not None:
        weights = start_network.weights
        settings = dataclasses.replace(settings, channels=weights.channel_count, rounds=weights.round_count)
        start_label = compute_fingerprint(start_network)
    with use_threads(jobs):
        opponent_schedule = OpponentSchedule(opponent, is_curriculum=curriculum)
        evaluation_opponents = {name: find_opponent(spec) for name, spec in label_agents(evaluate_on).items()}
        if not evaluation_opponents:
            raise InputError(f"evaluate_on must name at least one opponent, not {evaluate_on!r}")
        directory = RunDirectory(Path(out), "training run")
        run_settings = {
            "algorithm": algorithm,
            "seed": seed,
            **settings.dump_values(),
            **opponent_schedule.dump_settings(),
            "start": start_label,
        }
        store = CheckpointStore(directory, run_settings, opponent_schedule.compute_fingerprints(), start_network)

        from agents.network.shards import use_single_torch_thread
        from experiments.training.reinforcement.scalar_log import ScalarLog

        with use_single_torch_thread():
            learner = _make_learner(opponent_schedule, settings, seed, device, start_network)
            with directory.lock(SNAPSHOT_DIRECTORY), contextlib.closing(ScalarLog(directory.path)) as log:
                loop = TrainingLoop(
                    learner,
                    evaluation_opponents,
                    store,
                    log,
                    settings,
                    seed=seed,
                    start_time=start_time,
                    show_progress=progress,
                )
                return loop.run(budget)


def _validate_settings(algorithm: str, settings: BaseSettings | None) -> BaseSettings:
    """Return `settings`, or the defaults of `algorithm`."""
    validate_choices("algorithm", [algorithm], SETTINGS_BY_ALGORITHM)
    settings_class = SETTINGS_BY_ALGORITHM[algorithm]
    if not isinstance(settings, settings_class | None):
        raise InputError(f"algorithm={algorithm!r} requires {settings_class.__name__}, not {type(settings).__name__}")
    return settings or settings_class()


def _make_learner(
    opponent_schedule: OpponentSchedule, settings: BaseSettings, seed: int, device: str, start: Network | None
) -> Learner:
    from experiments.training.alphazero.learner import AlphaZeroLearner
    from experiments.training.ppo.learner import PpoLearner

    if isinstance(settings, AlphaZeroSettings):
        return AlphaZeroLearner(settings, seed, device, start)
    assert isinstance(settings, Settings)
    return PpoLearner(opponent_schedule, settings, seed, device, start)


def _find_network(spec: Network | str | os.PathLike[str]) -> Network:
    agent = find_opponent(spec)
    network = agent.evaluator if isinstance(agent, GuidedMcts) else agent
    if not isinstance(network, Network):
        raise InputError(f"start must be a network, such as ppo, human_net or run/agent.npz, not {spec}")
    return network
