"""Evaluating a torch function on fixed-size shards of a batch, in parallel threads.

torch's intra-op parallelism splits each operation. That gains little on a network this small, and makes rounding, and
so a whole training run, depend on the thread count. Shards of a fixed size fit in the CPU cache, and their gradients
are summed in a fixed order.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from fourinarow_env.runtime.threads import map_in_threads

_SHARD_SIZE = 128  # rows


@contextlib.contextmanager
def use_single_torch_thread() -> Iterator[None]:
    """Disable torch's intra-op parallelism inside the block, so that only explicit shards use multiple threads."""
    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous_thread_count)


def apply_in_shards(function: Callable[[Tensor], Tensor], batch: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """Compute `function(batch)`, in parallel shards if the batch is large and on the CPU.

    Args:
        function: Maps `[B, ...]` inputs to `[B, ...]` outputs, and treats rows independently.
        batch: `[B, ...]` inputs. A batch that requires gradients is not sharded.
        parameters: The only tensors to which gradients are propagated through the shards.

    Returns:
        The `[B, ...]` outputs.
    """
    if batch.device.type != "cpu" or len(batch) <= _SHARD_SIZE or batch.requires_grad:
        return function(batch)
    trainable_parameters = [
        parameter for parameter in parameters if parameter.requires_grad and torch.is_grad_enabled()
    ]
    return _ShardedFunction.apply(function, batch, *trainable_parameters)


class _ShardedFunction(torch.autograd.Function):
    """An autograd node that builds a separate graph for each shard."""

    @staticmethod
    def forward(context: Any, function: Callable[[Tensor], Tensor], batch: Tensor, *parameters: Tensor) -> Tensor:
        """Apply `function` to each shard of `batch`, and save the outputs and `parameters` in `context`."""
        input_shards = batch.split(_SHARD_SIZE)  # type: ignore[no-untyped-call]

        def evaluate_shard(shard_index: int) -> Tensor:
            with torch.set_grad_enabled(bool(parameters)):  # the gradient mode is thread-local
                return function(input_shards[shard_index])

        context.parameters = parameters
        context.outputs = _map_shards(evaluate_shard, len(input_shards))
        return torch.cat(context.outputs)

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        """Backpropagate `output_gradients` through each shard in `context`, and sum the parameters' gradients."""
        gradient_shards = output_gradients[0].split(_SHARD_SIZE)  # type: ignore[no-untyped-call]

        def backpropagate_shard(shard_index: int) -> tuple[Tensor, ...]:
            return torch.autograd.grad(
                context.outputs[shard_index], context.parameters, gradient_shards[shard_index], materialize_grads=True
            )

        gradients_by_shard = _map_shards(backpropagate_shard, len(gradient_shards))
        gradients_by_parameter = zip(*gradients_by_shard, strict=True)
        summed_gradients = [torch.stack(gradients).sum(0) for gradients in gradients_by_parameter]
        return None, None, *summed_gradients  # `function` and `batch` have no gradient


def _map_shards[Result](function: Callable[[int], Result], shard_count: int) -> list[Result]:
    """Call `function` on each shard index, in threads that use the caller's torch thread count."""
    torch_thread_count = torch.get_num_threads()

    def run_shard(shard_index: int) -> Result:
        # A pool thread retains the thread count that torch had when it last ran in that thread.
        if torch.get_num_threads() != torch_thread_count:
            torch.set_num_threads(torch_thread_count)
        return function(shard_index)

    return map_in_threads(run_shard, range(shard_count))
