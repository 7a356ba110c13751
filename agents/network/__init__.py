"""Neural networks as policies. Only `layers`, `shards` and `trainable` require torch."""

from agents.network.large import LargeNetwork
from agents.network.loading import load_network
from agents.network.policy import Network

__all__ = ["LargeNetwork", "Network", "load_network"]
