"""The authors' tables on the Open Science Framework. Those of moves and of fits label their units alike."""

from collections.abc import Sequence

from fitting.data.formats.board_encoding import MoveEncoding
from fitting.data.formats.raw_table import RawTable, strip_zero_fractions
from fitting.storage.tables import Table
from fitting.storage.text_file import normalise_column_name

_CONDITION_TEMPLATES = {"experiment": "{}", "time_limit": "limit_{}", "session_number": "session_{}"}
OSF_CONDITION_COLUMNS = tuple(_CONDITION_TEMPLATES)


def is_osf_header(header: Sequence[str]) -> bool:
    """Return whether `header` has the columns that distinguish this layout."""
    return {"black_pieces", "experiment"} <= set(map(normalise_column_name, header))


def parse_osf_table(table: Table, *, has_bitmasks: bool, sets_condition: bool) -> RawTable:
    """Build conditions, and prefix the participant ids, which restart in each experiment.

    Args:
        table: The cells. Columns are added and replaced in place.
        has_bitmasks: Whether the boards are integers.
        sets_condition: False if the user has mapped the column `condition`.

    Returns:
        The moves.
    """
    notes = []
    if sets_condition:
        table.columns["condition"] = format_osf_conditions(table)
        notes.append("the condition is the experiment, with any time limit and session")
    if len(set(_format_components(table, "experiment"))) > 1:
        table.columns["participant"] = format_osf_participants(table)
        notes.append("participants are named experiment/id")
    return RawTable(
        "OSF export",
        table,
        time_unit=None,
        default_time_unit="s",
        has_bitmasks=has_bitmasks,
        move_encodings=(MoveEncoding.REVERSED_SQUARE, MoveEncoding.SQUARE, MoveEncoding.BITMASK),
        notes=tuple(notes),
    )


def format_osf_conditions(table: Table) -> list[str]:
    """Return the condition of each row of `table`: its experiment, with any time limit and session."""
    components = [_format_components(table, column) for column in OSF_CONDITION_COLUMNS]
    return [" ".join(filter(None, row)) for row in zip(*components, strict=True)]


def format_osf_participants(table: Table) -> list[str]:
    """Return the participant of each row of `table`. Ids restart in each experiment, so with several it is a prefix."""
    experiments = _format_components(table, "experiment")
    participants = table.get_text("participant")
    if len(set(experiments)) == 1:
        return participants
    return [
        f"{experiment}/{participant}" if participant else ""
        for experiment, participant in zip(experiments, participants, strict=True)
    ]


def _format_components(table: Table, column: str) -> list[str]:
    template = _CONDITION_TEMPLATES[column]
    cells = strip_zero_fractions(table.get_text(column))
    return ["" if cell.lower() in ("", "nan", "na") else template.format(cell) for cell in cells]
