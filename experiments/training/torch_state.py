"""Choosing a torch device, and storing optimisers as plain arrays. Importing this needs the `rl` extra."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from fourinarow_env import InputError


def find_device(name: str) -> torch.device:
    """Return the device `name`, or for "auto" a GPU if there is one. Raise `InputError` if it cannot be used."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"cannot train on the device {name!r}: {str(error).splitlines()[0]}") from None
    return device


def dump_optimisers(optimisers: Sequence[torch.optim.Optimizer]) -> dict[str, np.ndarray]:
    """Return the arrays of `optimisers`, each under the key `<optimiser index>.<weight index>.<name>`."""
    return {
        f"{optimiser_index}.{weight_index}.{name}": tensor.numpy(force=True)
        for optimiser_index, optimiser in enumerate(optimisers)
        for weight_index, tensors in optimiser.state_dict()["state"].items()
        for name, tensor in tensors.items()
    }


def load_optimisers(optimisers: Sequence[torch.optim.Optimizer], arrays: Mapping[str, np.ndarray]) -> None:
    """Restore `optimisers` from the `arrays` of `dump_optimisers`."""
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, array in arrays.items():
        optimiser_index, weight_index, name = key.split(".")
        states[int(optimiser_index)]["state"].setdefault(int(weight_index), {})[name] = torch.tensor(array)
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
