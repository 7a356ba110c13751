"""A column of text cells.

A long, regular table is held as arrays of UTF-8 bytes, because a Python string for each cell would take several times
as long as parsing the file. Any other is held as lists.
"""

import io
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fourinarow_env.runtime.array_types import Ints

type Cells = list[str] | NDArray[np.bytes_]

_MAX_DIGIT_COUNT = 15
_DIGIT_MASK = 0x0F  # extracts the value of an ASCII digit
_WORD_BYTES = 8
_WIDTH_MARGIN = 4  # bytes beyond the longest cell of the leading rows
_MIN_WIDTH = 16
_MAX_WIDTH = 256


def split_regular_rows(
    text: str, delimiter: str, column_count: int, column_indices: Collection[int], leading_rows: Sequence[list[str]]
) -> dict[int, NDArray[np.bytes_]] | None:
    """Split a table in which every line is one complete row without quotation marks.

    Args:
        text: The rows.
        delimiter: The character that separates cells.
        column_count: The number of cells in a row.
        column_indices: The columns to return.
        leading_rows: Some of the rows, from which the widths of the columns are estimated.

    Returns:
        The stripped cells by column index, or None if the table is not regular or a cell exceeds its width.
    """
    widths = {index: _estimate_width(leading_rows, index) for index in column_indices}
    if '"' in text or "\0" in text or delimiter == " " or max(widths.values()) > _MAX_WIDTH:
        return None
    fields = [(str(index), f"S{widths.get(index, 1)}") for index in range(column_count)]
    try:
        # Latin-1 maps each byte to itself.
        rows = np.loadtxt(io.BytesIO(text.encode()), fields, None, delimiter, ndmin=1, encoding="latin-1")
    except ValueError:
        return None
    if len(rows) != text.count("\n") + (not text.endswith("\n")):
        return None
    columns = {index: np.ascontiguousarray(rows[str(index)]) for index in column_indices}
    if any(get_byte_matrix(cells)[:, -1].any() for cells in columns.values()):
        return None
    if " " in text or (delimiter != "\t" and "\t" in text):
        columns = {index: np.strings.strip(cells) for index, cells in columns.items()}
    has_content = np.any([get_byte_matrix(cells)[:, 0] for cells in columns.values()], axis=0)
    return columns if has_content.all() else None


def _estimate_width(rows: Sequence[list[str]], column_index: int) -> int:
    lengths = [len(cells[column_index].encode()) for cells in rows if column_index < len(cells)]
    word_count = (max(lengths, default=0) + _WIDTH_MARGIN - 1) // _WORD_BYTES + 1
    return max(word_count * _WORD_BYTES, _MIN_WIDTH)


def get_byte_matrix(cells: NDArray[np.bytes_]) -> NDArray[np.uint8]:
    """Return a `[N, width]` view of `cells`, which are padded with zeros."""
    return cells.view(np.uint8).reshape(len(cells), -1)


def encode_cells(cells: Cells, width: int) -> NDArray[np.bytes_]:
    """Return `cells` as bytes, with a width of at least `width`. Longer cells may be truncated."""
    if isinstance(cells, list):
        return np.array([cell[:width].encode("ascii", "replace") for cell in cells], f"S{width}")
    return cells if cells.itemsize >= width else cells.astype(f"S{width}")


def parse_digit_cells(cells: NDArray[np.bytes_]) -> Ints | None:
    """Return `cells` as `[N]` integers if each consists of at most 15 digits, and otherwise None."""
    lengths = np.strings.str_len(cells)
    if lengths.max() > _MAX_DIGIT_COUNT or not np.strings.isdigit(cells).all():
        return None
    digits = get_byte_matrix(cells)[:, : lengths.max()] & _DIGIT_MASK  # the padding counts as trailing zeros
    padded_values = np.zeros(len(cells), np.int64)
    for column in digits.T:
        padded_values *= 10
        padded_values += column
    return padded_values // 10 ** (lengths.max() - lengths)


def factorize_cells(cells: Cells) -> tuple[Ints, list[str]]:
    """Return the `[N]` index of each of `cells` among the distinct ones, and those in order of first appearance."""
    if isinstance(cells, list):
        codes, unique_cells = pd.factorize(np.array(cells, object))
        return codes, unique_cells.tolist()
    codes = np.zeros(len(cells), np.int64)
    for words in get_byte_matrix(cells).view(np.uint64).T:
        if words.any():
            word_codes, unique_words = pd.factorize(words)
            codes = pd.factorize(codes * len(unique_words) + word_codes)[0] if codes.any() else word_codes
    rows = np.empty(codes.max() + 1, np.int64)
    rows[codes] = np.arange(len(cells))
    return codes, [cell.decode().strip() for cell in cells[rows].tolist()]


def decode_cells(cells: Cells) -> list[str]:
    """Return `cells` as strings."""
    if isinstance(cells, list):
        return cells
    codes, unique_cells = factorize_cells(cells)
    return np.array(unique_cells, object)[codes].tolist()
