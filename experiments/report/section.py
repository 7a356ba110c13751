"""The content of one section of the report."""

import dataclasses

import pandas as pd
from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True, eq=False)
class Section:
    """One section of the report.

    Attributes:
        title: The heading.
        text: The paragraph under the heading.
        figures: The figures, by their names in `FIGURE_NAMES`.
        table: A table that is always visible.
        collapsed_table: A long table that the reader can expand.
    """

    title: str
    text: str
    figures: dict[str, Figure] = dataclasses.field(default_factory=dict)
    table: pd.DataFrame | None = None
    collapsed_table: pd.DataFrame | None = None
