"""Parsers for tables with one game per row: with a header, or as three columns without one."""

import re
from collections.abc import Mapping

import pandas as pd

from fitting.storage.column_mapping import rename_columns
from fitting.storage.table_reader import convert_frame_to_table, locate_mappable_columns, parse_table
from fitting.storage.tables import Table
from fitting.storage.text_file import Rows, TextFile, describe_title_rows
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger

RESULT_COLUMNS = ("black", "white", "winner")
MAPPABLE_GAME_COLUMNS = (*RESULT_COLUMNS, "moves")

_RESULT = re.compile(r"(?i)black|white|draw|[-+\N{MINUS SIGN}]?[01]([.,]0+)?|0?[.,]50*")
# Two conventions give the first mover's result as a number. They disagree about 0.
_WINNERS_BY_REWARD = {1.0: "black", 0.0: "draw", -1.0: "white"}
_WINNERS_BY_SCORE = {1.0: "black", 0.5: "draw", 0.0: "white"}


def parse_game_table(source: pd.DataFrame | TextFile, mapping: Mapping[str, str]) -> Table:
    """Parse `source` with the user's `mapping` into a table that collects errors and has lower-case winners."""
    if isinstance(source, pd.DataFrame):
        column_indices = _locate_columns(list(map(str, source.columns)), mapping, "the DataFrame")
        table = convert_frame_to_table(source, column_indices, collects_errors=True)
    else:
        table = _parse_file(source, mapping)
    table.columns["winner"] = _decode_winners(table)
    return table


def is_headerless_game_table(file: TextFile) -> bool:
    """Return whether most leading lines of `file` have two players and a result."""
    return any(
        2 * len(_find_result_rows(rows, len(RESULT_COLUMNS), exact=True)) > sum(map(bool, rows))
        for rows in file.leading_rows.values()
    )


def _find_result_rows(rows: Rows, position: int, *, exact: bool) -> list[int]:
    """Return the indices of `rows` with a result at the one-based `position`, which if `exact` is their last."""
    return [
        index
        for index, cells in enumerate(rows)
        if len(cells) >= position and _RESULT.fullmatch(cells[position - 1]) and not (exact and cells[position:])
    ]


def _parse_file(file: TextFile, mapping: Mapping[str, str]) -> Table:
    sources = [mapping.get(name, name) for name in RESULT_COLUMNS]
    header_names = {source for source in sources if not source.isdecimal()}
    header = file.find_header(header_names)
    # "black" and "white" are also results, so one of them does not show that a line is a header.
    has_header = len(header_names & header.column_names) >= min(len(header_names), 2) > 0
    if not has_header and (table := _parse_without_header(file, mapping)):
        return table
    return _parse_rows(file, header.cells, mapping, start=header.line_index + 1, delimiter=header.delimiter)


def _parse_without_header(file: TextFile, mapping: Mapping[str, str]) -> Table | None:
    """Parse `file` by the positions of its columns, or return None if no row has a result at the winner's position."""
    winner_source = mapping.get("winner", str(len(RESULT_COLUMNS)))
    if not winner_source.isdecimal():
        return None
    position = max(int(winner_source[:9]), 1)
    delimiter = file.detect_delimiter(lambda rows: (len(_find_result_rows(rows, position, exact=False)),))
    rows = file.leading_rows[delimiter]
    result_rows = _find_result_rows(rows, position, exact=False)
    if not result_rows:
        return None
    column_count = max(len(rows[index]) for index in result_rows)
    start = _find_first_game_row(rows, result_rows[0], column_count)
    if title_note := describe_title_rows(rows, start):
        logger.warning(f"{file.path}: {title_note}")
    names = [*RESULT_COLUMNS, *[""] * (column_count - len(RESULT_COLUMNS))]
    return _parse_rows(file, names, mapping, start=start, delimiter=delimiter)


def _parse_rows(file: TextFile, names: list[str], mapping: Mapping[str, str], *, start: int, delimiter: str) -> Table:
    column_indices = _locate_columns(names, mapping, f"{file.path}, line {max(start, 1)}")
    return parse_table(
        file, column_indices, start=start, delimiter=delimiter, column_count=len(names), collects_errors=True
    )


def _find_first_game_row(rows: Rows, first_valid_row: int, column_count: int) -> int:
    """Return the index of the first of `rows` that is a game, even a damaged one, instead of a title or a header."""
    game_cells = {cell for cells in rows[first_valid_row:] for cell in cells}
    is_game = [len(cells) <= column_count and not game_cells.isdisjoint(cells) for cells in rows[:first_valid_row]]
    return [*is_game, True].index(True)


def _locate_columns(header: list[str], mapping: Mapping[str, str], location: str) -> dict[str, int]:
    names = rename_columns(header, mapping, location)
    return locate_mappable_columns(names, RESULT_COLUMNS, ["moves"], location)


def _decode_winners(table: Table) -> list[str]:
    """Return the lower-case cells of `winner`, with numbers replaced by labels."""
    cells = [cell.lower().replace("\N{MINUS SIGN}", "-") for cell in table.get_text("winner")]
    numbers = {
        cell: float(cell.replace(",", ".")) for cell in set(cells) if _RESULT.fullmatch(cell) and not cell.isalpha()
    }
    values = set(numbers.values())
    if not values or any(cell.isalpha() and _RESULT.fullmatch(cell) for cell in set(cells)):
        return cells
    conventions = [winners for winners in (_WINNERS_BY_REWARD, _WINNERS_BY_SCORE) if values <= winners.keys()]
    if len(conventions) != 1:
        row = next(row for row, cell in enumerate(cells) if cell in numbers)
        raise InputError(
            f"{table.get_location(row)}: the results are {', '.join(sorted(numbers))}, which does not show whether "
            "they are 1, 0 and -1 or 1, 0.5 and 0 for the first mover. Replace them with black, draw and white"
        )
    [winners] = conventions
    return [winners[numbers[cell]] if cell in numbers else cell for cell in cells]
