"""Conversion of moves, games and fitted parameters between file formats."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from fitting.data import (
    DEFAULT_FOLD_COUNT,
    NO_GAME,
    Dataset,
    FileFormat,
    detect_format,
    infer_winners,
    is_game_table,
    make_bitmask_frame,
    make_dataset_frame,
    make_finished_games_frame,
    make_ninarow_frame,
    read_dataset,
    read_games,
    reconstruct_games,
    write_ninarow_directory,
)
from fitting.models import find_model
from fitting.results import FittedRow, contains_fits, encode_ninarow_result, encode_parameters, read_fit_collection
from fitting.storage import ColumnMapping, TextFile, format_csv
from fourinarow_env import InputError
from fourinarow_env.rules import IN_PLAY
from fourinarow_env.runtime.atomic import write_atomically
from fourinarow_env.runtime.errors import validate_choices

__all__ = ["Conversion", "convert"]

_PARAMETER_COLUMN_COUNTS = {"parameters10": 10, "parameters58": 58}
_PARAMETER_FORMATS = (*_PARAMETER_COLUMN_COUNTS, "parameters_json")
FORMATS = ("ours", "bitmask", "ninarow", "games", *_PARAMETER_FORMATS)


@dataclasses.dataclass(frozen=True, eq=False)
class Conversion:
    """The result of `convert`.

    Attributes:
        table: The converted data.
        notes: What was detected, assumed and omitted.
        skipped: The location and cause of each invalid row or unreadable file.
        is_headerless_tsv: Whether `save` writes tabs and no header, as the labs' programs expect.
        is_ninarow_directory: Whether `save` writes a new directory, with a file per participant and fold.
    """

    table: pd.DataFrame
    notes: list[str]
    skipped: list[str] = dataclasses.field(default_factory=list)
    is_headerless_tsv: bool = False
    is_ninarow_directory: bool = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `table` atomically to `path`."""
        if self.is_ninarow_directory:
            write_ninarow_directory(self.table, Path(path))
            return
        delimiter = "\t" if self.is_headerless_tsv else ","
        text = format_csv(self.table, delimiter=delimiter, has_header=not self.is_headerless_tsv)
        write_atomically(text.encode(), Path(path))


class _JsonConversion(Conversion):
    """A conversion whose `table` is saved as JSON: one object if it has one row, and otherwise a list of them."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `table` atomically to `path`."""
        records = self.table.to_dict("records")
        text = json.dumps(records[0] if len(records) == 1 else records, indent=2)
        write_atomically(f"{text}\n".encode(), Path(path))


def convert(
    source: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    to: str = "ours",
    *,
    model: str | None = None,
    lines: str | None = None,
    skip_invalid: bool = False,
    bit_order: str | None = None,
    time_unit: str | None = None,
    columns: ColumnMapping | None = None,
) -> Conversion:
    """Convert moves, games or fitted parameters to another format.

    Args:
        source: Files or directories of moves or of fits, or one PGN file.
        to: One of `FORMATS`.
        model: The model whose fits to convert. For a parameter file, it identifies the program that wrote the file.
            It also selects the fits of a directory that holds both moves and fits.
        lines: "agents" or "folds": what the lines of a parameter file without ids represent.
        skip_invalid: Whether to skip invalid rows instead of raising an error.
        bit_order: "low" or "high": which end of a bitmask is square 0, in both the input and the output.
        time_unit: "s" or "ms": the unit of the times in bitmask files, in both the input and the output.
        columns: For each of our column names, the name or position in a file of moves or games, as in `read_dataset`.

    Returns:
        The converted table and notes. Nothing is written until `save` is called.

    Raises:
        InputError: The source is invalid, or the format `to` cannot represent it.
    """
    validate_choices("format", [to], FORMATS)
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else list(map(Path, source))
    single_file = TextFile(paths[0]) if len(paths) == 1 else None
    if to in _PARAMETER_FORMATS or (not columns and _are_fits(paths, prefer_fits=model is not None)):
        return _convert_parameters(paths, to, model, skip_invalid=skip_invalid, lines=lines)
    if single_file and detect_format(single_file, [FileFormat.PGN]) is FileFormat.PGN:
        return _convert_results(read_games(single_file.path, skip_invalid=skip_invalid), single_file.path, to)
    if single_file and is_game_table(single_file, columns):
        games = read_games(single_file.path, skip_invalid=skip_invalid, columns=columns)
        return _convert_results(games, single_file.path, to)
    dataset = read_dataset(paths, skip_invalid=skip_invalid, bit_order=bit_order, time_unit=time_unit, columns=columns)
    return _convert_dataset(dataset, to, bit_order, time_unit)


def _are_fits(paths: list[Path], *, prefer_fits: bool) -> bool:
    """Return whether the first readable of `paths` holds fits. The chosen reader reports the unreadable ones."""
    for path in paths:
        with contextlib.suppress(InputError):
            return contains_fits(path, prefer_fits=prefer_fits)
    return False


def _convert_results(games: pd.DataFrame, path: Path, output_format: str) -> Conversion:
    if output_format not in ("ours", "games"):
        raise InputError(f"{path} has a game on each row, so it converts only to games")
    return Conversion(games, [f"games: {len(games):,}"])


def _convert_dataset(dataset: Dataset, output_format: str, bit_order: str | None, time_unit: str | None) -> Conversion:
    notes = [*dataset.notes, dataset.format_summary()]
    if dataset.judgements is not None and output_format == "ours":
        notes.append("values are from Black's perspective")
        return Conversion(dataset.judgements, notes, dataset.skipped)
    if output_format == "games":
        table = make_finished_games_frame(dataset)
        notes.append(_format_game_counts(dataset))
        notes.append("games that lack a result or a player's name are omitted")
        return Conversion(table, notes, dataset.skipped)
    omission_notes = []
    if dataset.is_computer_move.any() or dataset.timeout_count:
        omission_notes.append("computer moves and timeouts are omitted")
    if output_format == "bitmask":
        table = make_bitmask_frame(dataset, bit_order, time_unit)
        notes += omission_notes
        notes.append(f"written with square 0 as the {bit_order or 'low'} bit, and known times in {time_unit or 's'}")
        return Conversion(table, notes, dataset.skipped, is_headerless_tsv=True)
    if output_format == "ninarow":
        table = make_ninarow_frame(dataset, bit_order)
        notes += [*omission_notes, "each participant's folds are numbered from 0, and response times are omitted"]
        return Conversion(table, notes, dataset.skipped, is_ninarow_directory=True)
    table = make_dataset_frame(dataset)
    return Conversion(table, [*notes, _format_game_counts(dataset), *omission_notes], dataset.skipped)


def _format_game_counts(dataset: Dataset) -> str:
    reconstruction = reconstruct_games(dataset)
    winners = infer_winners(dataset.moves, reconstruction)
    summary = f"games: {len(winners):,}, of which without a result: {(winners == IN_PLAY).sum():,}"
    if inferred_count := (winners != reconstruction.games.winners).sum():
        summary += f"; results inferred because the opponent's unrecorded reply could end the game: {inferred_count:,}"
    unassigned_move_count = (reconstruction.game_indices == NO_GAME).sum()
    if unassigned_move_count:
        summary += f"; moves in no complete game: {unassigned_move_count:,}"
    return summary


def _convert_parameters(
    paths: list[Path], output_format: str, model: str | None, *, skip_invalid: bool, lines: str | None
) -> Conversion:
    if output_format not in ("ours", *_PARAMETER_FORMATS):
        raise InputError(f"{paths[0]} holds parameters, which convert only to ours, {', '.join(_PARAMETER_FORMATS)}")
    fitted_model = None if model is None else find_model(model)
    rows, skipped, _ = read_fit_collection(paths, fitted_model, skip_invalid=skip_invalid, lines=lines)
    model_names = list(dict.fromkeys(row.model.name for row in rows))
    notes = [f"fits: {len(rows):,}, of {', '.join(model_names)}"]
    for row in rows:
        with row.add_row_context():
            row.build_policy()  # validates the values
    if output_format == "ours":
        records = [{**row.unit._asdict(), "model": row.model.name, "fold": row.fold, **row.values} for row in rows]
        return Conversion(pd.DataFrame(records).astype({"fold": "Int64"}), notes, skipped)
    if len(model_names) > 1:
        raise InputError(f"a parameter file holds one model, so pass --model: {', '.join(model_names)}")
    if output_format == "parameters_json":
        return _JsonConversion(pd.DataFrame(map(encode_ninarow_result, rows), dtype=object), notes, skipped)
    column_count = _PARAMETER_COLUMN_COUNTS[output_format]
    encoded_rows = [encode_parameters(model_names[0], row.values, column_count) for row in rows]
    if "iterations" in rows[0].values:
        notes.append("iterations are rounded to integers")
    order_note = (
        f"lines are in the order of {', '.join(map(str, paths))}, and name neither the participant nor the model"
    )
    if _has_authors_fold_order(rows):
        order_note += ". Read them with --lines folds"
    elif output_format == "parameters58":
        order_note += (
            f". The authors' program assumes {DEFAULT_FOLD_COUNT} folds per participant from id 0, "
            "which does not hold here"
        )
    return Conversion(pd.DataFrame(encoded_rows), [*notes, order_note], skipped, is_headerless_tsv=True)


def _has_authors_fold_order(rows: list[FittedRow]) -> bool:
    """Return whether `rows` are folds 1 to 5 of participant 0, then of participant 1, and so on."""
    for row_index, row in enumerate(rows):
        participant_index, fold_index = divmod(row_index, DEFAULT_FOLD_COUNT)
        if row.unit.participant != str(participant_index) or row.fold != fold_index + 1:
            return False
    return len(rows) % DEFAULT_FOLD_COUNT == 0
