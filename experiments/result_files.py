"""Encoding the tables and figures of an analysis as files."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from experiments.plotting import render_figure
from fitting.storage import format_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("png", "svg", "pdf")


def encode_results(
    directory: Path, tables: Mapping[str, pd.DataFrame], figures: Mapping[str, Figure]
) -> dict[Path, bytes]:
    """Encode each table as CSV, and each figure in all of `FIGURE_FORMATS`.

    Args:
        directory: The parent directory of the files.
        tables: The tables, by filename without a suffix.
        figures: The figures, by filename without a suffix.

    Returns:
        The content of each file by path, for `write_output_files` or `write_derived_files`.
    """
    contents = {directory / f"{stem}.csv": format_csv(table).encode() for stem, table in tables.items()}
    for stem, figure in figures.items():
        for file_format in FIGURE_FORMATS:
            contents[directory / f"{stem}.{file_format}"] = render_figure(figure, file_format)
    return contents
