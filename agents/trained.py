"""A trained network's file as an agent, which plays either the network's own moves or those of a search."""

import os

from agents.mcts import GuidedMcts
from agents.network import Network, load_network
from fourinarow_env import InputError, Policy
from fourinarow_env.runtime.errors import validate_choices, validate_integer


def load_trained_agent(
    path: str | os.PathLike[str], simulations: int | None = None, noise: float | None = None, **parameters: float
) -> Policy:
    """Load an agent.

    Args:
        path: The network's `.npz` file.
        simulations: The search budget of each move, or 0 for no search. By default, the budget that the file records.
        noise: As for `GuidedMcts`. It applies only with search.
        **parameters: The network's `temperature` and traits. They apply only without search.

    Returns:
        The network, or a `GuidedMcts` that it guides.

    Raises:
        InputError: The file or a parameter is invalid.
    """
    other_names = [name for name in parameters if not name.startswith("trait_")]  # the network validates its traits
    validate_choices("network parameter", other_names, ["temperature", "simulations", "noise"])
    network = load_network(path, **parameters)
    if simulations is None:
        simulations = network.weights.simulation_count if isinstance(network, Network) else 0
    if not validate_integer("simulations", simulations, minimum=0):
        if noise is not None:
            raise InputError(f"noise={noise} has no effect without a search: set simulations, or temperature")
        return network
    if not isinstance(network, Network) or not network.weights.has_value_head:
        raise InputError(f"simulations={simulations} requires a network with a value head, which {path} lacks")
    if parameters:
        raise InputError(f"{next(iter(parameters))} has no effect on a search: add simulations=0")
    return GuidedMcts(network, simulations, GuidedMcts.noise if noise is None else noise)
