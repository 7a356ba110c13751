"""The named agents. Each has one record, from which it is built, listed and described."""

import dataclasses
import enum
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

from agents.alphabeta import AlphaBeta
from agents.cognitive import Cognitive
from agents.cognitive.presets import (
    EXTENDED_PARAMETERS,
    INTERMITTENT_EXTENDED_PARAMETERS,
    INTERMITTENT_PARAMETERS,
    VARIANTS,
    make_optimally_weighted,
)
from agents.cognitive.variants import make_cognitive
from agents.controls import OptRand, SquareUtilities
from agents.mcts import Mcts
from agents.network import LargeNetwork, Network
from agents.opening_book import make_opening_book, make_win_stay_lose_shift
from agents.pretrained.ladder import LADDER_AGENT_NAMES, describe_ladder_agent, make_ladder_agent
from agents.pretrained.package_data import DATA_DIRECTORY
from agents.pretrained.players import PLAYER_COUNT, load_human_net, load_human_net_large, make_human
from agents.solver import Perfect
from agents.trained import load_trained_agent
from fourinarow_env import InputError, Policy
from fourinarow_env.policies.uniform import Random
from fourinarow_env.runtime.errors import validate_choices

Builder = Callable[..., Any]  # parameters by keyword -> a policy, or a learner


class Cost(enum.Enum):
    """The computational cost of an agent, by which expensive workflows select their default agents."""

    NORMAL = enum.auto()
    SLOW_TO_FIT = enum.auto()  # a fit takes minutes instead of seconds
    UNBOUNDED = enum.auto()  # one move can take many seconds


@dataclasses.dataclass(frozen=True)
class AgentRecord:
    """Everything that is known about a named agent.

    Attributes:
        builder: Builds the agent from keyword parameters.
        description: One line for tables and menus.
        kind: For an agent that can be fitted by name, its category in tables of models: "main", "lesion",
            "modification", "extension", "control", "learner" or "ours".
        cost: How expensive it is.
    """

    builder: Builder
    description: str
    kind: str = ""
    cost: Cost = Cost.NORMAL

    @property
    def is_learner(self) -> bool:
        """Whether the builder returns a learner, which cannot be rated or trained against."""
        return self.kind == "learner"


def _make_network_builder(path: str | os.PathLike[str]) -> Builder:
    return functools.partial(load_trained_agent, path)


def _make_fitted_builder(make_player: Callable[[], Cognitive]) -> Builder:
    """Return a builder of the cognitive model whose defaults are the parameters of a fitted player."""

    @functools.wraps(make_cognitive)  # exposes the parameter names
    def build_player(**overrides: float) -> Policy:
        return make_cognitive(**{**vars(make_player()), **overrides})

    return build_player


def _make_thesis_mcts_builder(**defaults: object) -> Builder:
    """Return a builder of MCTS as a cognitive model: with lapses, a geometric budget and no proofs."""

    @functools.wraps(Mcts, updated=())  # exposes the parameter names
    def build_mcts(**overrides: object) -> Policy:
        parameters: dict[str, Any] = {"solve": False, "lapse_rate": Cognitive.lapse_rate}
        if "simulations" not in overrides:
            parameters["stop_probability"] = Cognitive.stop_probability
        return Mcts(**{**parameters, **defaults, **overrides})

    return build_mcts


def _build_human_net(**parameters: float) -> Network:
    return load_human_net().with_parameters(**parameters)


def _build_human_net_large(**parameters: float) -> LargeNetwork:
    return load_human_net_large().with_parameters(**parameters)


def _make_variant_records(kind: str, **descriptions: str) -> dict[str, AgentRecord]:
    return {
        name: AgentRecord(functools.partial(make_cognitive, **VARIANTS[name]), description, kind)
        for name, description in descriptions.items()
    }


AGENTS: dict[str, AgentRecord] = {
    "random": AgentRecord(Random, "A uniformly random legal move"),
    "cognitive": AgentRecord(make_cognitive, "The cognitive model: best-first search on a noisy heuristic", "main"),
    "greedy": AgentRecord(functools.partial(AlphaBeta, depth=1), "The heuristic's best move, with no search"),
    "alphabeta": AgentRecord(AlphaBeta, "Minimax on the heuristic, 4 plies deep"),
    "mcts": AgentRecord(Mcts, "UCT, with 1,000 random playouts"),
    "mcts_random": AgentRecord(_make_thesis_mcts_builder(), "MCTS with random playouts", "control", Cost.SLOW_TO_FIT),
    "mcts_myopic": AgentRecord(
        _make_thesis_mcts_builder(playouts="heuristic", drop_rate=Cognitive.drop_rate),
        "MCTS with heuristic playouts",
        "modification",
        Cost.SLOW_TO_FIT,
    ),
    "perfect": AgentRecord(Perfect, "The exact solver"),
    "ppo": AgentRecord(
        _make_network_builder(DATA_DIRECTORY / "ppo.npz"), "A network trained by reinforcement learning"
    ),
    "alphazero": AgentRecord(
        _make_network_builder(DATA_DIRECTORY / "alphazero.npz"), "A search guided by a network trained in self-play"
    ),
    "human_net": AgentRecord(_build_human_net, "A network trained to predict human moves", "ours"),
    "human_net_large": AgentRecord(_build_human_net_large, "A slower network that predicts human moves better", "ours"),
    **_make_variant_records(
        "lesion",
        no_center="No weight on the centre",
        no_connected="No weight on connected twos",
        no_unconnected="No weight on unconnected twos",
        no_three="No weight on threes",
        no_four="No weight on fours",
        no_feature_drop="No feature is dropped",
        no_active_scaling="Feature weights do not depend on who is to move",
        no_pruning="No move is pruned",
        no_tree="One ply only: the myopic model",
        no_value_noise="No noise in the values",
    ),
    **_make_variant_records(
        "modification",
        fixed_iterations="A fixed number of iterations",
        fixed_depth="Alpha-beta to a fixed depth",
        fixed_branching="Keeps a fixed number of moves",
        tile_dropping="Drops squares instead of features",
    ),
    **_make_variant_records(
        "extension",
        orientation_weights="Weights depend on a line's direction",
        orientation_dropping="Drop rates depend on a line's direction",
        type_dropping="Drop rates depend on the feature",
        opponent_scaling="The opponent's features have a separate scale",
        triangle="Triangles are features too",
        stopping_rule="Stops when the best move is stable",
    ),
    "extended": AgentRecord(
        functools.partial(make_cognitive, **EXTENDED_PARAMETERS),
        "The cognitive model with biases for blocking, adjacent and opening squares",
        "ours",
    ),
    "intermittent": AgentRecord(
        functools.partial(make_cognitive, **INTERMITTENT_PARAMETERS),
        "The cognitive model with a search on only some moves",
        "ours",
    ),
    "intermittent_extended": AgentRecord(
        functools.partial(make_cognitive, **INTERMITTENT_EXTENDED_PARAMETERS),
        "A search on only some moves, with square biases and three stages of the game",
        "ours",
    ),
    "optimal_weights": AgentRecord(make_optimally_weighted, "Weights fitted to the exact values", "modification"),
    "softmax": AgentRecord(SquareUtilities, "A fixed utility for each square", "control"),
    "opt_rand": AgentRecord(OptRand, "Perfect play, with lapses", "control", Cost.UNBOUNDED),
    "chance": AgentRecord(Random, "A uniformly random legal move", "control"),
    **{
        f"human_{index}": AgentRecord(
            _make_fitted_builder(functools.partial(make_human, index)), f"The cognitive model, fitted to player {index}"
        )
        for index in range(PLAYER_COUNT)
    },
    **{
        name: AgentRecord(_make_fitted_builder(functools.partial(make_ladder_agent, name)), describe_ladder_agent(name))
        for name in LADDER_AGENT_NAMES
    },
    "opening_book": AgentRecord(make_opening_book, "Repeats or avoids its earlier moves", "learner"),
    "win_stay_lose_shift": AgentRecord(
        make_win_stay_lose_shift, "Repeats the moves of a win and avoids those of a loss", "learner"
    ),
}


def names() -> list[str]:
    """Return the name of every policy that `make` builds. Learners are excluded."""
    return [name for name, record in AGENTS.items() if not record.is_learner]


def make(name: str | os.PathLike[str], /, **parameters: Any) -> Policy:
    """Build a named agent, or load a trained network. Neither imports nor runs a user's code.

    Args:
        name: One of `names()`, the name of a learner, or the path of a `.npz` file.
        **parameters: Values that override the agent's defaults.

    Returns:
        The policy or the learner.

    Raises:
        InputError: The name, the file or a parameter is invalid.
    """
    builder = _find_builder(str(name))
    accepted_parameters = inspect.signature(builder).parameters
    validates_itself = any(parameter.kind == parameter.VAR_KEYWORD for parameter in accepted_parameters.values())
    if not validates_itself:
        validate_choices(f"{name} parameter", parameters, accepted_parameters)
    return builder(**parameters)


def _find_builder(name: str) -> Builder:
    if name in AGENTS:
        return AGENTS[name].builder
    if name.lower().endswith(".npz"):
        return _make_network_builder(name)
    if name.lower().endswith(".zip"):
        raise InputError(
            f"{name}: loading a Stable-Baselines3 file can run code. "
            "If you trust it, load it in Python and wrap it with agents.from_sb3(model)"
        )
    if name.lower().endswith((".pt", ".pth")):
        raise InputError(f"{name}: load torch weights in Python, and wrap the module with agents.from_torch(module)")
    if name.endswith(".py"):
        raise InputError(f"{name} is a module: on the command line, name its policy as {name}:ATTRIBUTE")
    if "/" in name or os.sep in name or name.startswith("."):
        raise InputError(f"{name} is not a network file: the path must end in .npz, as in DIR/agent.npz")
    if ":" in name:
        raise InputError(f"unknown agent {name!r}: pass parameters as keywords, or use agents.from_spec")
    validate_choices("agent", [name], names())
    return AGENTS[name].builder
