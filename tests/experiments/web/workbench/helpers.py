"""Simulated games in the form in which the page sends them."""

from fourinarow_env import play_games
from fourinarow_env.policies.games import NO_MOVE


def simulate_user_games(policy, game_count):
    """Return `game_count` games of `policy` against itself, in which the user has each colour in turn."""
    games = play_games(policy, policy, game_count)
    return [{"moves": moves[moves != NO_MOVE].tolist(), "colour": index % 2} for index, moves in enumerate(games.moves)]
