"""Monte Carlo tree search. One tree, with its proofs, serves a search by playouts and one that an evaluator guides."""

from agents.mcts.guided.policy import Evaluator, GuidedMcts
from agents.mcts.guided.results import SearchResult
from agents.mcts.policy import Mcts

__all__ = ["Evaluator", "GuidedMcts", "Mcts", "SearchResult"]
