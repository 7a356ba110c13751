"""Estimating Elo ratings from game results, and reading the files that contain such results."""

from experiments.ratings.rating import Ratings, rate
from fitting.data import read_games

__all__ = ["Ratings", "rate", "read_games"]
