"""The built-in agents. Each is a `fourinarow_env.Policy`, or a learner that returns one."""

from agents.alphabeta import AlphaBeta
from agents.cognitive import Cognitive, Feature, Variant
from agents.mcts import Evaluator, GuidedMcts, Mcts, SearchResult
from agents.network import LargeNetwork, Network
from agents.network.sb3 import from_sb3
from agents.network.torch_module import from_torch
from agents.opening_book import OpeningBook
from agents.pretrained.ladder import Staircase
from agents.pretrained.players import humans
from agents.registry import make, names
from agents.solver import Perfect, solve, solve_moves, solve_played
from agents.specs import from_spec
from agents.switch import Switch
from fourinarow_env.policies.uniform import Random

__all__ = [
    "AlphaBeta",
    "Cognitive",
    "Evaluator",
    "Feature",
    "GuidedMcts",
    "LargeNetwork",
    "Mcts",
    "Network",
    "OpeningBook",
    "Perfect",
    "Random",
    "SearchResult",
    "Staircase",
    "Switch",
    "Variant",
    "from_sb3",
    "from_spec",
    "from_torch",
    "humans",
    "make",
    "names",
    "solve",
    "solve_moves",
    "solve_played",
]
