"""Writing CSV files, with protection against formula injection."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from fitting.storage.tables import FORMULA_PREFIX
from fourinarow_env.runtime.atomic import write_atomically


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` atomically to `path` as CSV, with formulas escaped."""
    write_table_parts([frame], path)


def write_table_parts(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Apply `write_table` to the rows of `frames`, which have the same columns, with one in memory at a time."""
    write_atomically((format_csv(frame, has_header=index == 0).encode() for index, frame in enumerate(frames)), path)


def format_csv(frame: pd.DataFrame, *, delimiter: str = ",", has_header: bool = True) -> str:
    """Format a table so that no spreadsheet evaluates its text as a formula.

    Args:
        frame: The table. Its index is omitted.
        delimiter: The character that separates cells.
        has_header: Whether to write the column names.

    Returns:
        The text, with a line feed after each row.
    """
    formula_start = f"^(?={FORMULA_PREFIX})"
    escaped = frame.set_axis(range(frame.shape[1]), axis="columns")
    for column_index in escaped.select_dtypes(exclude=["number", "bool"]):
        escaped[column_index] = escaped[column_index].astype("string").str.replace(formula_start, "'", regex=True)
    header = [re.sub(formula_start, "'", name) for name in frame.columns] if has_header else False
    return escaped.to_csv(sep=delimiter, index=False, header=header, lineterminator="\n")
