"""Reading the judgements of a Turing test, in which observers rate whether people or computers played a segment."""

import numpy as np
import pandas as pd

from fitting.data.public import resolve_source_path
from fitting.storage.table_reader import parse_table, read_table
from fitting.storage.tables import Source, Table
from fitting.storage.text_file import TextFile, find_first_data_row
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Bools, Floats, Ints

NEUTRAL_RATING = 50  # the authors' task scores exactly this rating as "human"
MAX_RATING = 100

_REQUIRED_COLUMNS = ("observer", "segment", "length", "rating")
_ANSWER_COLUMNS = ("is_human", "correct")
_AUTHORS_COLUMNS = (*_REQUIRED_COLUMNS, "correct", "timestamp")
_TRUE_LABELS = ("1", "1.0", "1,0", "true")
_FALSE_LABELS = ("0", "0.0", "0,0", "false")


def read_turing_judgements(source: Source) -> pd.DataFrame:
    """Read and validate the judgements of a Turing test.

    Args:
        source: "public:turing", a file in the authors' headerless layout, or a table with the columns `observer`,
            `segment`, `length` (in moves), `rating` (0 for certainly computers, 100 for certainly humans), and
            `is_human` or `correct`.

    Returns:
        One row per judgement, with `observer`, `segment`, `length`, `rating`, `is_human` and `correct`.

    Raises:
        InputError: A column is missing, a value is invalid, or two rows contradict or repeat each other.
    """
    table = _read_cells(source)
    judgements = pd.DataFrame({name: table.get_text(name) for name in ("observer", "segment")})
    table.reject_rows((judgements == "").any(axis="columns").to_numpy(), lambda _: "observer or segment is blank")
    judgements["length"] = _parse_lengths(table)
    ratings = _parse_ratings(table)
    is_judged_human = ratings >= NEUTRAL_RATING
    is_human = _parse_answers(table, is_judged_human)
    judgements = judgements.assign(rating=ratings, is_human=is_human, correct=is_human == is_judged_human)
    _validate_segments(table, judgements)
    return judgements


def _read_cells(source: Source) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_table(source, _REQUIRED_COLUMNS, _ANSWER_COLUMNS)
    file = TextFile(resolve_source_path(source))
    if file.find_header(_REQUIRED_COLUMNS).column_names.isdisjoint(_REQUIRED_COLUMNS):
        column_count = len(_AUTHORS_COLUMNS)
        delimiter = file.detect_delimiter(lambda rows: (sum(len(cells) == column_count for cells in rows),))
        rows = file.leading_rows[delimiter]
        start = find_first_data_row(rows)
        # A header with other names could have another column order, so it is an error.
        if len(rows[start]) == column_count and all(len(cells) < column_count for cells in rows[:start]):
            column_indices = {name: index for index, name in enumerate(_AUTHORS_COLUMNS)}
            return parse_table(file, column_indices, start=start, delimiter=delimiter, column_count=column_count)
    return read_table(file, _REQUIRED_COLUMNS, _ANSWER_COLUMNS)


def _parse_lengths(table: Table) -> Ints:
    lengths = table.parse_integers("length")
    table.reject_rows(lengths < 1, lambda row: f"length must be at least 1, got {lengths[row]}")
    return lengths


def _parse_ratings(table: Table) -> Floats:
    ratings = table.parse_numbers("rating")
    is_out_of_range = (ratings < 0) | (ratings > MAX_RATING)
    table.reject_rows(is_out_of_range, lambda row: f"rating must be from 0 to {MAX_RATING}, got {ratings[row]:g}")
    if ratings.max() < NEUTRAL_RATING / 4:  # such as a scale from 0 to 1, or from 1 to 7
        raise InputError(
            f"{table.get_location(int(ratings.argmax()))}: the highest rating is {ratings.max():g}. "
            f"Rescale the ratings to run from 0 (certainly computers) to {MAX_RATING} (certainly humans)"
        )
    return ratings


def _parse_answers(table: Table, is_judged_human: Bools) -> Bools:
    """Return whether people played each row's segment, from the column `is_human` or else from `correct`."""
    if "is_human" in table.columns:
        return _parse_booleans(table, "is_human")
    if "correct" in table.columns:
        return np.equal(_parse_booleans(table, "correct"), is_judged_human)
    raise InputError(f"{table.get_location(0)}: missing column {' or '.join(_ANSWER_COLUMNS)}")


def _parse_booleans(table: Table, column: str) -> Bools:
    is_invalid = ~table.match_cells(column, (*_TRUE_LABELS, *_FALSE_LABELS))
    table.reject_rows(is_invalid, lambda row: f"{column} must be 0 or 1, got {table.get_cell(column, row)!r}")
    return table.match_cells(column, _TRUE_LABELS)


def _validate_segments(table: Table, judgements: pd.DataFrame) -> None:
    """Reject repeated judgements, and rows that differ from most others in a property of their segment."""
    segments = judgements.segment
    table.reject_rows(
        judgements.duplicated(["observer", "segment"]).to_numpy(),
        lambda row: f"observer {judgements.observer[row]} has already judged segment {segments[row]}",
    )
    properties = judgements[["length", "is_human"]].astype(float)
    differences = properties != properties.groupby(segments).transform("median")

    def format_error(row: int) -> str:
        if differences.length[row]:
            return f"segment {segments[row]} has another length in other rows"
        return (
            f"the rows of segment {segments[row]} disagree on whether people played it. "
            f"A rating of at least {NEUTRAL_RATING} means human"
        )

    table.reject_rows(differences.any(axis="columns").to_numpy(), format_error)
