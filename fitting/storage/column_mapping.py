"""The user's mapping from the names of columns here to the columns of a file."""

import textwrap
from collections.abc import Collection, Mapping, Sequence

from fitting.storage.text_file import normalise_column_name
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices

# For each name here: a name in the file's header, a position from 1, or "" to ignore the column.
ColumnMapping = Mapping[str, str | int]

COLUMNS_OPTION = "--columns (in Python, columns)"
_MAX_NAME_LIST_LENGTH = 200  # characters, in an error message


def normalise_mapping(mapping: ColumnMapping | None, known_names: Collection[str]) -> dict[str, str]:
    """Return `mapping` with normalised names, or raise `InputError` if a key is not among `known_names`."""
    if not isinstance(mapping, Mapping | None):
        raise InputError(f"columns must be a mapping such as {{'participant': 'subject'}}, got {mapping!r}")
    normalised = {
        normalise_column_name(str(name)): normalise_column_name(str(source)) for name, source in (mapping or {}).items()
    }
    for name, source in normalised.items():
        if name not in known_names and source in known_names:
            raise InputError(f"unknown column {name!r}; the file's name goes second, as in {source}={name}")
    validate_choices("column", normalised, known_names)
    return normalised


def rename_columns(names: Sequence[str], mapping: Mapping[str, str], location: str) -> list[str]:
    """Apply a mapping to the names of a table's columns.

    Args:
        names: The cells of the header, or the names that a layout without a header implies.
        mapping: The result of `normalise_mapping`.
        location: Location of the header, for error messages.

    Returns:
        The normalised name of each column. A column whose name the mapping assigns elsewhere gets "".

    Raises:
        InputError: The mapping refers to a column that does not exist, or twice to the same column.
    """
    original_names = list(map(normalise_column_name, names))
    new_names = ["" if name in mapping else name for name in original_names]
    names_by_index: dict[int, str] = {}
    for name, source in mapping.items():
        if not source:
            continue
        column_index = _find_column(original_names, source)
        if column_index is None:
            name_list = textwrap.shorten(", ".join(filter(None, names)), _MAX_NAME_LIST_LENGTH)
            raise InputError(
                f"{location}: {name}={source} must select exactly one of the {len(names)} columns, "
                f"by its name ({name_list or 'they have none'}) or by its position from 1"
            )
        if names_by_index.setdefault(column_index, name) != name:
            raise InputError(f"{location}: {names_by_index[column_index]} and {name} select the same column")
        new_names[column_index] = name
    return new_names


def _find_column(names: list[str], source: str) -> int | None:
    positions = [str(index + 1) for index in range(len(names))]
    candidates = positions if source.isdecimal() else names
    return candidates.index(source) if candidates.count(source) == 1 else None
