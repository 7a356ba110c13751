"""Exact game-theoretic values, and the agent that plays optimally. `docs/models/solver.md` describes the algorithm."""

from agents.solver.perfect import Perfect
from agents.solver.values import solve, solve_moves, solve_played
from agents.solver.win_lengths import solve_win_lengths

__all__ = ["Perfect", "solve", "solve_moves", "solve_played", "solve_win_lengths"]
