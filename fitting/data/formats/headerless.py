"""Tables of moves without a header, whose columns are identified by their cells or by the user's mapping."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Mapping

from fitting.data.formats.authors_csv import AUTHORS_COLUMNS
from fitting.data.formats.board_encoding import COLOURS, SCIENTIFIC_NOTATION
from fitting.data.formats.raw_table import strip_zero_fractions
from fitting.storage.column_mapping import COLUMNS_OPTION
from fitting.storage.tables import Table
from fitting.storage.text_file import Rows, TextFile, find_first_data_row
from fourinarow_env import InputError

# Placeholder names for the last columns of a bitmask file, until their meaning is inferred.
TRAILING_COLUMNS = ("column_6", "column_7", "column_8")

_BITMASK_COLUMNS = ("black", "white", "colour", "move", "response_time", *TRAILING_COLUMNS)
_MIN_BITMASK_COLUMN_COUNT = 6
_BOARD_STRING = re.compile(rf"[01]{{1,36}}|{SCIENTIFIC_NOTATION}")
_BITMASK = re.compile(rf"\d{{1,11}}|{SCIENTIFIC_NOTATION}")
_FRACTION = re.compile(r"-?\d*[.,]\d+([eE][-+]?\d+)?")

_SAMPLE_ROW_COUNT = 10_000  # for judging a guess
_MAX_FOLD_COUNT = 20
_MIN_ROW_COUNT_FOR_IDS = 10  # with fewer rows, it is plausible that each has its own participant
_MIN_MOVES_PER_GAME = 3
_MIN_ORDERED_FRACTION = 0.7  # of rows with one or two more stones than the previous row, in playing order


@dataclasses.dataclass(frozen=True)
class HeaderlessLayout:
    """The structure of a file.

    Attributes:
        delimiter: The character between cells.
        column_names: The name of each column, or "" if it is unknown.
        start: Zero-based index of the first line of data.
    """

    delimiter: str
    column_names: tuple[str, ...]
    start: int


def detect_headerless_layout(file: TextFile, mapping: Mapping[str, str]) -> HeaderlessLayout | None:
    """Return the layout of `file`: that of `mapping` if it has the boards' positions, or else the best match."""
    if all(mapping.get(colour, "").isdecimal() for colour in COLOURS):
        return _detect_mapped_layout(file, [mapping[colour] for colour in COLOURS])
    delimiter = file.detect_delimiter(lambda rows: (max(_count_rows_by_layout(rows).values(), default=0),))
    leading_rows = file.leading_rows[delimiter]
    row_counts = _count_rows_by_layout(leading_rows)
    if not row_counts:
        return None
    [(column_names, row_count)] = row_counts.most_common(1)
    start = find_first_data_row(leading_rows)
    # Under an unknown header, a few rows can match by chance, as when a trial number of 1 is taken for a colour.
    has_header = any(len(cells) == len(column_names) for cells in leading_rows[:start])
    if has_header and 2 * row_count < sum(map(bool, leading_rows[start:])):
        return None
    return HeaderlessLayout(delimiter, column_names, start)


def _detect_mapped_layout(file: TextFile, board_positions: list[str]) -> HeaderlessLayout | None:
    def find_data_rows(rows: Rows) -> list[int]:
        return [index for index, cells in enumerate(rows) if count_boards(cells) == len(COLOURS)]

    def count_boards(cells: list[str]) -> int:
        return sum(str(position) in board_positions and cell[:1].isdecimal() for position, cell in enumerate(cells, 1))

    delimiter = file.detect_delimiter(lambda rows: (len(find_data_rows(rows)),))
    rows = file.leading_rows[delimiter]
    data_row_indices = find_data_rows(rows)
    if not data_row_indices:
        return None
    column_count = max(len(rows[index]) for index in data_row_indices)
    return HeaderlessLayout(delimiter, ("",) * column_count, data_row_indices[0])


def _count_rows_by_layout(rows: Rows) -> Counter[tuple[str, ...]]:
    """Count the `rows` that match each headerless layout, keyed by its column names. The authors' come first."""
    rows = [strip_zero_fractions(cells) for cells in rows]
    row_counts = Counter[tuple[str, ...]](AUTHORS_COLUMNS[len(cells)] for cells in rows if _is_authors_row(cells))
    row_counts.update(_BITMASK_COLUMNS[: len(cells)] for cells in rows if _is_bitmask_row(cells))
    return row_counts


def _is_authors_row(cells: list[str]) -> bool:
    if len(cells) not in AUTHORS_COLUMNS:
        return False
    _, colour, black, white = cells[:4]
    return colour in ("-1", "0", "1", "2") and all(map(_BOARD_STRING.fullmatch, (black, white)))


def _is_bitmask_row(cells: list[str]) -> bool:
    if not _MIN_BITMASK_COLUMN_COUNT <= len(cells) <= len(_BITMASK_COLUMNS):
        return False
    black, white, colour, move = cells[:4]
    has_colour = colour.lower() in ("black", "white", "0", "1")
    return has_colour and all(map(_BITMASK.fullmatch, (black, white, move))) and move != "0"


def name_trailing_columns(table: Table) -> list[str]:
    """Rename the columns after the time in a bitmask file, which are `[fold,] participant[, row id]`.

    Args:
        table: The table, whose columns are renamed in place.

    Returns:
        Their new names.

    Raises:
        InputError: Their cells do not suit those names, or suit another assignment as well.
    """
    placeholders = [name for name in TRAILING_COLUMNS if name in table.columns]
    names = _guess_trailing_names([table.get_cells(name, _SAMPLE_ROW_COUNT) for name in placeholders])
    for name, placeholder in zip(names, placeholders, strict=True):
        table.columns[name] = table.columns.pop(placeholder)
    if objection := _find_objection(table):
        raise InputError(
            f"{table.get_location(0)}: the columns after the time are usually {', '.join(names)}, but {objection}. "
            f"Give their positions with {COLUMNS_OPTION}, as in --columns participant=6"
        )
    return names


def _guess_trailing_names(columns: list[list[str]]) -> list[str]:
    if len(columns) == 1:
        return ["participant"]
    if len(columns) == 3:
        return ["fold", "participant", "row id"]
    first_column, second_column = columns
    row_count = len(first_column)
    small_integer_count = sum(re.fullmatch(r"\d{1,2}", cell) is not None for cell in first_column)
    has_unique_pairs = len(set(zip(first_column, second_column, strict=True))) == row_count
    has_row_ids = has_unique_pairs and row_count > 2 and all(map(str.isdecimal, second_column))
    if 2 * small_integer_count > row_count and not has_row_ids:
        return ["fold", "participant"]
    return ["participant", "row id"]


def _find_objection(table: Table) -> str | None:
    """Return why the columns `participant` and `fold` of `table` may be something else, or None."""
    ids = table.get_cells("participant", _SAMPLE_ROW_COUNT)
    distinct_ids = set(ids)
    if 2 * sum(bool(_FRACTION.fullmatch(cell)) for cell in distinct_ids) > len(distinct_ids):
        return f"the participants would be fractions such as {next(filter(_FRACTION.fullmatch, ids))}"
    if len(ids) >= _MIN_ROW_COUNT_FOR_IDS and 2 * len(distinct_ids) > len(ids):
        return f"{len(ids):,} moves would have {len(distinct_ids):,} participants"
    if "fold" not in table.columns:
        return None
    fold_count = len(table.get_distinct_cells("fold"))
    if fold_count > _MAX_FOLD_COUNT:
        return f"there would be {fold_count:,} folds"
    if _could_number_games(table):
        return "the folds would never change within a game, so these could be a participant and a game or session"
    return None


def _could_number_games(table: Table) -> bool:
    """Return whether the rows are in playing order, and the fold changes only where the participant does."""
    ids, folds, *boards = (table.get_cells(name, _SAMPLE_ROW_COUNT) for name in ("participant", "fold", *COLOURS))
    labels = itertools.pairwise(zip(ids, folds, strict=True))
    id_count = sum(move_count >= _MIN_MOVES_PER_GAME for move_count in Counter(ids).values())
    if id_count < 2 or any(id_1 == id_2 and fold_1 != fold_2 for (id_1, fold_1), (id_2, fold_2) in labels):
        return False
    stone_counts = [_count_bits(black) + _count_bits(white) for black, white in zip(*boards, strict=True)]
    is_next_turn = [later - earlier in (1, 2) for earlier, later in itertools.pairwise(stone_counts)]
    run_count = len(list(itertools.groupby(ids)))
    # Ids that alternate within a game are those of its two players.
    return sum(is_next_turn) > _MIN_ORDERED_FRACTION * len(is_next_turn) and 2 * run_count < len(ids)


def _count_bits(cell: str) -> int:
    return int(cell).bit_count() if re.fullmatch(r"\d{1,11}", cell) else 0
