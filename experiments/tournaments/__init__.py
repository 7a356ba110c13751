"""Resumable tournaments between many agents, with Elo ratings."""

from experiments.tournaments.run import Tournament, tournament

__all__ = ["Tournament", "tournament"]
