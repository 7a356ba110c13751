"""Printing tables."""

import io
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

NumberFormat = str | Callable[[float], str]  # a format specification such as ".3f", or a function

_UNLIMITED_WIDTH = 1_000_000  # characters; Rich wraps and truncates cells to fit its console


def print_table(
    table: pd.DataFrame,
    float_format: NumberFormat = "g",
    column_formats: Mapping[str, NumberFormat] | None = None,
    *,
    show_index: bool = True,
    show_header: bool = True,
    max_rows: int | None = None,
    as_markdown: bool = False,
) -> None:
    """Print a table with aligned columns. No value is wrapped, truncated or parsed as Rich markup.

    Args:
        table: The table. Numeric columns are right-aligned, and missing values are blank.
        float_format: Format of floating-point values.
        column_formats: Formats by column name, which override `float_format`.
        show_index: Whether the index is the first column.
        show_header: Whether to print the column names.
        max_rows: If the table has more rows, an ellipsis replaces the excess in the middle.
        as_markdown: Whether to print Markdown separators.
    """
    from pandas.api.types import is_numeric_dtype
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rich_table = Table(box=box.MARKDOWN if as_markdown else None, show_header=show_header, pad_edge=as_markdown)
    columns = []
    if show_index:
        rich_table.add_column()
        columns.append([str(label) for label in table.index])
    for name, values in table.items():
        rich_table.add_column(Text(str(name)), justify="right" if is_numeric_dtype(values) else "left")
        number_format = (column_formats or {}).get(str(name), float_format)
        columns.append(_format_column(values, number_format))

    rows = list(zip(*columns, strict=True))
    if max_rows is not None and len(rows) > max_rows:
        half_count = max_rows // 2
        ellipsis_row = tuple("..." for _ in columns)
        rows = [*rows[:half_count], ellipsis_row, *rows[-half_count:]]
    for row in rows:
        rich_table.add_row(*map(Text, row))

    buffer = io.StringIO()
    console = Console(file=buffer, width=_UNLIMITED_WIDTH, force_terminal=False, force_jupyter=False)
    console.print(rich_table)
    for line in buffer.getvalue().splitlines():
        if line.strip():  # the Markdown style has blank top and bottom borders
            print(line.rstrip())


def _format_column(values: pd.Series, number_format: NumberFormat) -> list[str]:
    cells = []
    for value, is_missing in zip(values, values.isna(), strict=True):
        if is_missing:
            cells.append("")
        elif not isinstance(value, float):
            cells.append(str(value))
        elif isinstance(number_format, str):
            cells.append(format(value, number_format))
        else:
            cells.append(number_format(value))
    return cells


def print_scores(scores: pd.DataFrame) -> None:
    """Print `scores`, a table as returned by `experiments.evaluation.evaluate`."""
    print_table(scores.set_index("opponent").loc[:, "games":], ".1%")
    print("A win scores 1 and a draw 0.5. From low to high is a 95% interval.")
