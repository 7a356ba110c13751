"""Loading a file of either kind of network."""

import os
from pathlib import Path

from agents.archives import read_archive_kind
from agents.network import large
from agents.network.large import LargeNetwork, LargeWeights
from agents.network.policy import Network


def load_network(path: str | os.PathLike[str], temperature: float = 1.0, **traits: float) -> Network | LargeNetwork:
    """Load a network of the class that its file names.

    Args:
        path: The `.npz` file.
        temperature: The divisor of the logits.
        **traits: Trait values, as for `with_parameters`.

    Returns:
        The policy.

    Raises:
        InputError: The file or a parameter is invalid.
    """
    if read_archive_kind(Path(path)) == large.KIND:
        return LargeNetwork.from_weights(LargeWeights.load(Path(path))).with_parameters(temperature, **traits)
    return Network.load(path, temperature, **traits)
