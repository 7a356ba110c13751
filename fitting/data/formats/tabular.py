"""Parsers for the layouts with one move per row. A layout is identified by its header, or else by its cells."""

import dataclasses
from collections.abc import Mapping, Sequence

import pandas as pd

from fitting.data.formats.authors_csv import AUTHORS_COLUMNS, parse_authors_table
from fitting.data.formats.board_encoding import COLOURS, MoveEncoding, are_bitmasks
from fitting.data.formats.headerless import (
    TRAILING_COLUMNS,
    HeaderlessLayout,
    detect_headerless_layout,
    name_trailing_columns,
)
from fitting.data.formats.osf import OSF_CONDITION_COLUMNS, is_osf_header, parse_osf_table
from fitting.data.formats.path_labels import FROM_DIRECTORY, FROM_FILE, DataFile
from fitting.data.formats.raw_table import (
    ORIENTATION_COLUMN,
    PRACTICE_COLUMN,
    UNSCALED_TIME_COLUMN,
    RawTable,
    strip_zero_fractions,
)
from fitting.data.formats.unsupported import make_unknown_layout_error
from fitting.storage.column_mapping import COLUMNS_OPTION, rename_columns
from fitting.storage.table_reader import (
    convert_frame_to_table,
    locate_mappable_columns,
    parse_rows_below_header,
    parse_table,
)
from fitting.storage.tables import Table
from fitting.storage.text_file import Header, TextFile, describe_title_rows
from fourinarow_env import InputError

_COLUMN_ALIASES = {
    "black_pieces": "black",
    "white_pieces": "white",
    "participant_id": "participant",
    "subject": "participant",
    "cross_validation_group": "fold",
    "color": "colour",
    "is_practice": PRACTICE_COLUMN,
}
_BITMASK_COLUMN_ALIASES = {"group": "fold", "group_id": "fold", "time": "response_time", "rt": "response_time"}
# The column that holds the response in each task, and the additional columns that the task requires.
_TASK_COLUMNS = {"move": (), "choice": ("option_1", "option_2", "value_1", "value_2"), "rating": ("value",)}
_GENERAL_COLUMNS = ("participant", "condition", "fold", "response_time", "colour", PRACTICE_COLUMN)
_OPTIONAL_COLUMNS = (
    *_GENERAL_COLUMNS,
    UNSCALED_TIME_COLUMN,
    ORIENTATION_COLUMN,
    *_BITMASK_COLUMN_ALIASES,
    *OSF_CONDITION_COLUMNS,
)
MAPPABLE_COLUMNS = (
    *_GENERAL_COLUMNS,
    *COLOURS,
    *_TASK_COLUMNS,
    *(name for names in _TASK_COLUMNS.values() for name in names),
)
_NINAROW_COLUMNS = {"trial_id", "n_pieces"}
# In a file without participants, any column but these could identify them.
_NON_ID_COLUMNS = {*MAPPABLE_COLUMNS, *_OPTIONAL_COLUMNS, *_NINAROW_COLUMNS, "", "game", "outcome"}
_BITMASK_MOVE_ENCODINGS = (MoveEncoding.BITMASK, MoveEncoding.SQUARE)
_SAMPLE_ROW_COUNT = 1000  # for detecting the encoding of boards


def parse_frame(frame: pd.DataFrame, mapping: Mapping[str, str]) -> RawTable:
    """Parse `frame`, whose columns after `mapping` may be those of any layout that has a header."""
    header = list(map(str, frame.columns))
    names = _get_canonical_names(header, mapping, "the DataFrame")
    column_indices = _locate_known_columns(names, "the DataFrame", also_required=["participant"])
    return _parse_named_columns(convert_frame_to_table(frame, column_indices, collects_errors=True), header, mapping)


def parse_tabular_file(file: TextFile, data_file: DataFile, mapping: Mapping[str, str]) -> RawTable:
    """Parse a table with or without a header.

    Args:
        file: The file's content.
        data_file: Its path, which can identify the participant and the fold.
        mapping: The user's mapping of columns.

    Returns:
        The cells.

    Raises:
        InputError: The file matches no layout, or the meaning of a column is uncertain.
    """
    header = file.find_header(["participant", *COLOURS, *_TASK_COLUMNS, *_get_aliases(mapping)])
    path_sources = {name: source for name, source in mapping.items() if source in (FROM_FILE, FROM_DIRECTORY)}
    cell_mapping = {**mapping, **dict.fromkeys(path_sources, "")}
    if layout := _select_headerless_layout(file, header, mapping):
        raw_table = _parse_without_header(file, layout, cell_mapping)
    else:
        location = file.locate_header(header)
        names = _get_canonical_names(header.cells, cell_mapping, location)
        table = parse_rows_below_header(file, header, _locate_known_columns(names, location), collects_errors=True)
        raw_table = _parse_named_columns(table, header.cells, cell_mapping)
        if "participant" not in (*names, *mapping):
            inferred_sources = _infer_path_sources(data_file, names, location)
            for name in inferred_sources.keys() - {*raw_table.table.columns, *mapping}:
                path_sources[name] = inferred_sources[name]

    table = raw_table.table
    notes = list(raw_table.notes)
    for name, source in sorted(path_sources.items()):
        table.columns[name] = [data_file.get_label(source, name)] * len(table.lines)
        notes.append(f"the {name} is the name of the {source.removeprefix('@')}")
    if "participant" not in table.columns:
        raise InputError(f"{file.path}: {COLUMNS_OPTION} must include participant, as in participant={FROM_FILE}")
    return dataclasses.replace(raw_table, notes=tuple(notes))


def _get_aliases(mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the canonical name for each other name that a header can have."""
    return _COLUMN_ALIASES | {source: name for name, source in mapping.items() if _is_header_name(source)}


def _is_header_name(source: str) -> bool:
    return not source.isdecimal() and source not in ("", FROM_FILE, FROM_DIRECTORY)


def _select_headerless_layout(file: TextFile, header: Header, mapping: Mapping[str, str]) -> HeaderlessLayout | None:
    """Return the layout of `file`, or None to parse it by `header`. Raise `UnknownLayoutError` if neither applies."""
    aliases = _get_aliases(mapping)
    header_names = {aliases.get(name, name) for name in header.column_names}
    has_response = not header_names.union(mapping).isdisjoint(_TASK_COLUMNS)
    if (header_names.issuperset(COLOURS) and has_response) or any(map(_is_header_name, mapping.values())):
        return None
    layout = detect_headerless_layout(file, mapping)
    # With two of the required names, the error about the missing columns is more informative.
    if layout is None and len(header_names & {"participant", *COLOURS, "move"}) < 2:
        raise make_unknown_layout_error(file)
    return layout


def _get_canonical_names(header: Sequence[str], mapping: Mapping[str, str], location: str) -> list[str]:
    """Return the name of each column. An alias applies only if no column has or is denied the canonical name."""
    names = rename_columns(header, mapping, location)
    aliases = {alias: name for alias, name in _COLUMN_ALIASES.items() if name not in names and name not in mapping}
    return [aliases.get(name, name) for name in names]


def _locate_known_columns(names: list[str], location: str, also_required: Sequence[str] = ()) -> dict[str, int]:
    task = next((task for task in _TASK_COLUMNS if task in names), "move")
    required_columns = (*also_required, *COLOURS, task, *_TASK_COLUMNS[task])
    return locate_mappable_columns(names, required_columns, _OPTIONAL_COLUMNS, location)


def _infer_path_sources(data_file: DataFile, names: list[str], location: str) -> dict[str, str]:
    """Return the parts of the path that identify the participant, and possibly the fold, of a file without ids."""
    if unknown_names := [name for name in names if name not in _NON_ID_COLUMNS]:
        raise InputError(
            f"{location}: missing column participant. Pass {COLUMNS_OPTION} with participant={unknown_names[0]} "
            f"or another column, or with participant={FROM_FILE} or participant={FROM_DIRECTORY}"
        )
    if not data_file.is_fold_file:
        return {"participant": FROM_FILE}
    if data_file.is_in_subdirectory or not _NINAROW_COLUMNS.isdisjoint(names):
        return {"participant": FROM_DIRECTORY, "fold": FROM_FILE}
    raise InputError(
        f"{location}: missing column participant, and the file's number could be a participant or a fold. "
        f"Pass {COLUMNS_OPTION} with participant={FROM_FILE}, or with participant={FROM_DIRECTORY},fold={FROM_FILE}"
    )


def _parse_named_columns(table: Table, header: Sequence[str], mapping: Mapping[str, str]) -> RawTable:
    """Distinguish the OSF export, bitmasks and the native layout."""
    board_cells = table.get_cells("black", _SAMPLE_ROW_COUNT) + table.get_cells("white", _SAMPLE_ROW_COUNT)
    # A small fold of ninarow's can have only the empty board, which is the same in both encodings.
    has_bitmasks = are_bitmasks(board_cells, default=_NINAROW_COLUMNS.issubset(header))
    if is_osf_header(header):
        return parse_osf_table(table, has_bitmasks=has_bitmasks, sets_condition="condition" not in mapping)
    if has_bitmasks:
        for alias, name in _BITMASK_COLUMN_ALIASES.items():
            if alias in table.columns and name not in mapping:
                table.columns.setdefault(name, table.columns[alias])
        return _make_bitmask_table(table)
    if "colour" not in mapping:
        table.columns.pop("colour", None)  # the native layout assigns no meaning to additional columns
    if mapping.get("response_time"):  # another program's times need not be in seconds
        return RawTable("native", table, time_unit=None)
    return RawTable("native", table, time_unit="s", is_native_layout=True)


def _make_bitmask_table(table: Table, *notes: str) -> RawTable:
    return RawTable(
        "bitmasks", table, time_unit=None, has_bitmasks=True, move_encodings=_BITMASK_MOVE_ENCODINGS, notes=notes
    )


def _parse_without_header(file: TextFile, layout: HeaderlessLayout, mapping: Mapping[str, str]) -> RawTable:
    location = f"{file.path}, line {layout.start + 1}"
    names = rename_columns(layout.column_names, mapping, location)
    column_indices = {name: index for index, name in enumerate(names) if name}
    table = parse_table(
        file,
        column_indices | _locate_known_columns(names, location),
        start=layout.start,
        delimiter=layout.delimiter,
        column_count=len(names),
        collects_errors=True,
    )
    for name in table.columns.keys() & {"participant", "colour", *TRAILING_COLUMNS}:
        if (cells := table.get_distinct_cells(name)) != strip_zero_fractions(cells):
            table.columns[name] = strip_zero_fractions(table.get_cells(name))

    if layout.column_names in AUTHORS_COLUMNS.values():
        raw_table = parse_authors_table(file.stem, table)
    elif not any(layout.column_names):
        raw_table = _parse_named_columns(table, (), mapping)
    elif not mapping.keys().isdisjoint(("participant", "fold", "condition")):
        raw_table = _make_bitmask_table(table)
    else:
        trailing_names = ", ".join(name_trailing_columns(table))
        raw_table = _make_bitmask_table(table, f"the columns after the time are assumed to be {trailing_names}")
    if title_note := describe_title_rows(file.leading_rows[layout.delimiter], layout.start):
        return dataclasses.replace(raw_table, notes=(title_note, *raw_table.notes))
    return raw_table
