"""What a user can specify about files of moves."""

import dataclasses
from collections.abc import Mapping

from fitting.data.dataset import BIT_ORDERS, TIME_UNITS_PER_SECOND
from fourinarow_env.runtime.errors import validate_choices


@dataclasses.dataclass(frozen=True, kw_only=True)
class DatasetReadOptions:
    """The keyword arguments of `read_dataset`, which documents them. `columns` is normalised."""

    skip_invalid: bool
    bit_order: str | None
    time_unit: str | None
    columns: Mapping[str, str]

    def __post_init__(self) -> None:
        validate_choices("bit order", filter(None, [self.bit_order]), BIT_ORDERS)
        validate_choices("time unit", filter(None, [self.time_unit]), TIME_UNITS_PER_SECOND)
