"""A user's torch module as a policy. torch is optional, so it is imported only when a module is used."""

import copy
import dataclasses
import reprlib
import sys
import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from agents.network.policy import validate_traits
from agents.softmax import SoftmaxPolicy
from fourinarow_env import InputError, Policy
from fourinarow_env.observations import encode_boards
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards, Floats
from fourinarow_env.runtime.installation import require_extra
from fourinarow_env.runtime.log import logger

ObservationTransform = Callable[[np.ndarray], Any]

_BATCH_SIZE = 1024
_inference_lock = threading.Lock()  # a module may store its latest output in an attribute, as those of SB3 do


def from_torch(module: Any, observe: ObservationTransform | None = None, temperature: float = 1.0) -> Policy:
    """Wrap a copy of a torch module as a policy. Further training of `module` does not affect the copy.

    Args:
        module: Maps a float tensor of N observations to `[N, 36]` logits, or to a tuple that starts with them.
        observe: Converts a NumPy array of `[N, 4, 9, 2]` planes into the array or tensor that `module` expects. By
            default, `module` gets the planes.
        temperature: The divisor of the logits. At 0, the policy plays its best move.

    Returns:
        An exact policy that plays only legal moves.

    Raises:
        InputError: `module` is not a module, does not accept the observations, or returns another shape.
    """
    require_extra("rl", "a policy from a torch module")
    if not is_torch_module(module):
        raise InputError(f"module must be an instance of torch.nn.Module, got {reprlib.repr(module)}")
    policy = TorchPolicy(copy.deepcopy(module).eval(), observe, temperature=temperature)
    try:
        outputs = policy._compute_scores(np.zeros((2, 2), np.int64))
    except (AttributeError, RuntimeError, TypeError) as error:
        raise InputError(
            f"module or observe fails on its input: {error}. To change that input, pass observe=, a function of a "
            "NumPy array of planes [N, 4, 9, 2], such as: lambda planes: planes.transpose(0, 3, 1, 2)"
        ) from None
    if (outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1):
        logger.warning("The outputs of module sum to 1, but are used as logits. If it ends in a softmax, remove that")
    return policy


def is_torch_module(value: object) -> bool:
    """Return whether `value` is an instance of `torch.nn.Module`, without importing torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TorchPolicy(SoftmaxPolicy):
    """The policy that `from_torch` returns.

    Attributes:
        network: The module, in evaluation mode.
        observe: Converts planes into the module's observations, or None.
    """

    network: Any
    observe: ObservationTransform | None

    def with_parameters(self, temperature: float = 1.0, **traits: float) -> Self:
        """Return a copy with a different `temperature`. It has no `traits`, so any of them raises `InputError`."""
        validate_traits(traits, trait_count=0)
        return dataclasses.replace(self, temperature=temperature)

    def _compute_scores(self, boards: Boards) -> Floats:
        import torch

        scores = np.empty((len(boards), SQUARE_COUNT))
        with _inference_lock, torch.no_grad():
            for start in range(0, len(boards), _BATCH_SIZE):
                rows = slice(start, start + _BATCH_SIZE)
                scores[rows] = self._evaluate_network(boards[rows]).double().numpy(force=True)
        return scores

    def _evaluate_network(self, boards: Boards) -> Any:
        """Return a `[N, 36]` tensor of logits for `[N, 2]` `boards`."""
        import torch

        planes = encode_boards(boards)
        observations = torch.as_tensor(planes if self.observe is None else self.observe(planes))
        weight = next(self.network.parameters(), torch.empty(0))
        output = self.network(observations.to(weight))  # with the module's device and type
        logits = output[0] if isinstance(output, tuple) else output
        shape = tuple(getattr(logits, "shape", ()))
        if shape != (len(boards), SQUARE_COUNT):
            raise InputError(f"module must return logits of shape {(len(boards), SQUARE_COUNT)}, got {shape}")
        return logits

    def __repr__(self) -> str:
        return f"from_torch({type(self.network).__name__}, temperature={self.temperature:g})"
