"""The sizes of an emulator and of its training batches."""

from typing import NamedTuple

from agents.network.encoders import Architecture

BOARDS_PER_SHARD = 256  # the boards of a shard share their parameter sets


class TrainingSize(NamedTuple):
    """A configuration of the network and its training.

    Attributes:
        architecture: The dimensions of the network.
        shard_count: Shards per batch.
        sets_per_shard: Parameter sets per shard. Each plays one move on each of the shard's boards.
        pass_count: Gradient steps per batch. More than one is useful only if simulation is slower than training.
    """

    architecture: Architecture
    shard_count: int
    sets_per_shard: int
    pass_count: int


SIZES = {
    "small": TrainingSize(  # for a CPU
        Architecture(channel_count=64, round_count=4, point_channel_count=64, rank=64),
        shard_count=1,
        sets_per_shard=48,
        pass_count=1,
    ),
    "large": TrainingSize(  # for a GPU
        Architecture(channel_count=128, round_count=6, point_channel_count=96, rank=64),
        shard_count=16,
        sets_per_shard=16,
        pass_count=3,
    ),
}
