"""Models of human players: the cognitive model fitted to 40 players, and networks trained on other participants."""

import functools
from collections.abc import Iterable

from agents.cognitive import Cognitive
from agents.network import LargeNetwork, Network
from agents.network.large import LargeWeights
from agents.pretrained.package_data import DATA_DIRECTORY, read_packaged_csv
from fourinarow_env import Pool
from fourinarow_env.runtime.errors import InputError, validate_integer

PLAYER_COUNT = 40
TRAIT_COUNT = 6  # of `human_net`
LARGE_TRAIT_COUNT = 12  # of `human_net_large`


def make_human(player_index: int) -> Cognitive:
    """Create the cognitive model with the fitted parameters of the player `player_index`."""
    if validate_integer("player index", player_index, minimum=0) >= PLAYER_COUNT:
        raise InputError(f"player index must be between 0 and {PLAYER_COUNT - 1}, got {player_index}")
    row = read_packaged_csv("humans.csv")[str(player_index)]
    parameters = {name: float(value) for name, value in row.items() if name != "participant"}
    return Cognitive(**parameters)


def humans(numbers: Iterable[int] = range(PLAYER_COUNT)) -> Pool:
    """Create a pool of opponents from the fitted players.

    Args:
        numbers: Player indices, from 0 to 39. The default is all players.

    Returns:
        A pool with equal weights.

    Raises:
        InputError: `numbers` is empty or contains an invalid index.
    """
    return Pool([make_human(player_index) for player_index in numbers])


@functools.cache
def load_human_net() -> Network:
    """Load the packaged network that predicts human moves, with all traits at 0."""
    return Network.load(DATA_DIRECTORY / "human_net.npz")


@functools.cache
def load_human_net_large() -> LargeNetwork:
    """Load the larger packaged network that predicts human moves, with all traits at 0."""
    return LargeNetwork.from_weights(LargeWeights.load(DATA_DIRECTORY / "human_net_large.npz"))
