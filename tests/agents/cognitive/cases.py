"""Boards and models that several tests of the cognitive model share."""

import functools

import numpy as np

from agents import Cognitive, Variant
from fourinarow_env import Board, play_games
from tests.helpers import generate_random_positions, get_drawn_game_moves

_BASE_PARAMETERS = {"stop_probability": 0.06, "lapse_rate": 0, "pruning_threshold": 3}
BEST_FIRST_MODELS = {
    "main": Cognitive(**_BASE_PARAMETERS, passive_scale=0.6),
    "narrow": Cognitive(stop_probability=0.02, lapse_rate=0, pruning_threshold=0.6),  # often determines the root
    "branching": Variant(**_BASE_PARAMETERS, branching=2.5, stopping_threshold=8),
    "tiles": Variant(**_BASE_PARAMETERS, tile_drop_rate=0.6, noise_sd=0.5),
}


@functools.cache
def generate_readout_boards():
    """Return 22 boards from the model's games and 4 endgame boards."""
    games = play_games(Cognitive(), Cognitive(), 6)
    played_boards = np.random.default_rng(0).choice(games.positions()[games.moves >= 0], 22)
    endgame_boards = [Board.from_moves(get_drawn_game_moves()[:ply]) for ply in (28, 31, 33, 34)]
    return np.concatenate([played_boards, endgame_boards])


@functools.cache
def generate_variant_boards():
    """Return 16 boards from the model's games, 8 from random games and 10 endgame boards."""
    rng = np.random.default_rng(0)
    games = play_games(Cognitive(), Cognitive(), 20)
    played_boards = rng.choice(games.positions()[games.moves >= 0], 16)
    random_boards = rng.choice(generate_random_positions(9), 8)
    endgame_boards = [Board.from_moves(get_drawn_game_moves()[:ply]) for ply in range(26, 36)]
    return np.concatenate([played_boards, random_boards, endgame_boards])
