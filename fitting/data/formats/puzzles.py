"""The parser of the authors' puzzles, which lists the squares of each colour and of the solutions."""

import re
from collections.abc import Iterator

import numpy as np

from fitting.data.formats.board_encoding import COLOURS, format_bitboards
from fitting.data.formats.detect import PUZZLE_LINE
from fitting.data.formats.path_labels import DataFile
from fitting.data.formats.raw_table import MoveRow, RawTable, make_raw_table
from fitting.storage.text_file import TextFile
from fourinarow_env.rules import SQUARE_COUNT


def parse_puzzles(file: TextFile, _data_file: DataFile) -> RawTable:
    """Parse `file` as lines of the form `black = [...]`, `white = [...]` and `solutions = [...]`."""
    notes = ("each solution counts as a move by 'solution'",)
    return make_raw_table("puzzles", file.path, _iterate_puzzle_rows(file.lines), notes=notes)


def _iterate_puzzle_rows(lines: list[str]) -> Iterator[MoveRow]:
    board_strings: dict[str, str] = {}  # by colour
    for line, text in enumerate(lines, 1):
        if "=" not in text:
            continue
        match = PUZZLE_LINE.fullmatch(text)
        squares = re.findall(r"\d+", match["squares"]) if match else []
        if match is None or not all(map(_is_square, squares)):
            yield MoveRow(line, error=f"expected black, white or solutions = [squares from 0 to {SQUARE_COUNT - 1}]")
            continue
        key = match["key"].lower()
        if key in COLOURS:
            bitboard = sum({1 << int(square) for square in squares})
            [board_strings[key]] = format_bitboards(np.array([bitboard]))
            continue
        for square in squares:
            yield MoveRow(
                line, "solution", black=board_strings.get("black"), white=board_strings.get("white"), move=square
            )
        board_strings = {}


def _is_square(digits: str) -> bool:
    return len(digits) <= 2 and int(digits) < SQUARE_COUNT
