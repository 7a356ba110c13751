"""The parameters that the agents built on H share: their ranges, defaults and conversion to kernel records."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import ClassVar, Protocol

import numpy as np

from agents.heuristic.evaluation import CENTRE_VALUES, FEATURE_PATTERNS, SEARCH_WEIGHTS_DTYPE
from agents.heuristic.noise import to_drop_threshold
from fourinarow_env.runtime.array_types import Records
from fourinarow_env.runtime.errors import validate_number

Ranges = Mapping[str, tuple[float, float]]  # inclusive bounds, by parameter name

WEIGHT_RANGE = (-1e5, 1e5)  # one published fit has a weight of -15,872
SHARED_RANGES: Ranges = {
    "stop_probability": (1e-5, 1),  # an iteration stores 0.6 kB, so the mean tree size stays under 60 MB
    "drop_rate": (0, 1),
    "lapse_rate": (0, 1),
    "passive_scale": (0, 1000),
    **{f"w_{kind}": WEIGHT_RANGE for kind in ("center", *FEATURE_PATTERNS)},
}


class WeightedPolicy(Protocol):
    """A policy with the fields of `HeuristicParameters`. The feature weights are looked up by name."""

    @property
    def passive_scale(self) -> float:
        """The factor on the features of the player who is not to move."""

    @property
    def w_center(self) -> float:
        """The weight of closeness to the centre."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class HeuristicParameters:
    """The weights of the heuristic. The defaults are the medians of the published fits.

    Attributes:
        passive_scale: The factor on the features of the player who is not to move.
        w_center: The weight of each stone's inverse distance from the centre.
        w_connected: The weight of two adjacent stones in an otherwise empty line.
        w_unconnected: The weight of two non-adjacent stones in an otherwise empty line.
        w_three: The weight of three stones in an otherwise empty line.
        w_four: The weight of a complete line.
    """

    symmetric: ClassVar[bool] = True

    passive_scale: float = 1.0
    w_center: float = 0.675
    w_connected: float = 1.0
    w_unconnected: float = 0.35
    w_three: float = 3.2
    w_four: float = 15.0


def validate_parameters(policy: object, ranges: Ranges, optional_names: Collection[str] = ()) -> None:
    """Validate the numeric fields of a policy, and convert them to floats in place.

    Args:
        policy: A frozen dataclass.
        ranges: The bounds of the fields to validate. Other fields are ignored.
        optional_names: The fields that may be None.

    Raises:
        InputError: A field is not a number within its range.
    """
    for name, value in vars(policy).items():
        is_unset = value is None and name in optional_names
        if name in ranges and not is_unset:
            object.__setattr__(policy, name, validate_number(name, value, *ranges[name]))


def fill_heuristic(heuristic: np.void, policy: WeightedPolicy, drop_rate: float) -> None:
    """Write the weights of `policy`, and `drop_rate`, to `heuristic`, which is a zeroed `Heuristic` record."""
    for kind, patterns in FEATURE_PATTERNS.items():
        heuristic["weights"][:, patterns] = getattr(policy, f"w_{kind}")
    heuristic["drop_thresholds"] = to_drop_threshold(drop_rate)
    heuristic["centre_gains"] = policy.w_center * CENTRE_VALUES
    heuristic["passive_scale"] = policy.passive_scale


def allocate_weights() -> Records:
    """Allocate a zeroed `[1]` `SearchWeights` record."""
    return np.zeros(1, SEARCH_WEIGHTS_DTYPE)
