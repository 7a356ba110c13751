"""Merging the data sets of several files, after validating that they are compatible."""

import dataclasses
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from fitting.data.dataset import Dataset
from fitting.data.duplicates import find_redundant_splits, reject_duplicate_files
from fitting.data.trials import Trials
from fourinarow_env import InputError

_MAX_LISTED_IDS = 10

# What either every file or no file must contain.
_CONTENT_PREDICATES: dict[str, Callable[[Dataset], bool]] = {
    "choices": lambda dataset: dataset.judgements is not None and "choice" in dataset.judgements,
    "ratings": lambda dataset: dataset.judgements is not None and "rating" in dataset.judgements,
    "folds": lambda dataset: dataset.moves.folds is not None,
    "conditions": lambda dataset: any(dataset.moves.conditions[:1]),
}


def merge_datasets(
    datasets_by_path: dict[Path, Dataset], paths_with_local_ids: set[Path], file_errors: list[str]
) -> Dataset:
    """Concatenate the data sets of one or more files.

    Args:
        datasets_by_path: The data set of each file.
        paths_with_local_ids: The files whose layout restarts the participant ids in each experiment.
        file_errors: Messages about the files that were skipped.

    Returns:
        One data set, in the order of `datasets_by_path`.

    Raises:
        InputError: The files differ in their task, folds or conditions, one duplicates others, or local ids collide.
    """
    reasons_by_path = find_redundant_splits(datasets_by_path)
    datasets_by_path = {path: dataset for path, dataset in datasets_by_path.items() if path not in reasons_by_path}
    _validate_same_content(datasets_by_path)
    reject_duplicate_files(datasets_by_path)
    shared_ids = _find_shared_participants(datasets_by_path, paths_with_local_ids)
    notes = _merge_notes({path: dataset.notes for path, dataset in datasets_by_path.items()})
    notes += _merge_notes({path: [reason] for path, reason in reasons_by_path.items()})
    if shared_ids:
        notes.append(f"ids that occur in several files, each treated as one participant: {len(shared_ids):,}")
    datasets = list(datasets_by_path.values())
    judgements = [dataset.judgements for dataset in datasets if dataset.judgements is not None]
    return Dataset(
        moves=Trials.join([dataset.moves for dataset in datasets]),
        is_computer_move=np.concatenate([dataset.is_computer_move for dataset in datasets]),
        precedes_timeout=np.concatenate([dataset.precedes_timeout for dataset in datasets]),
        unscaled_times=np.concatenate([dataset.unscaled_times for dataset in datasets]),
        timeout_count=sum(dataset.timeout_count for dataset in datasets),
        judgements=pd.concat(judgements, ignore_index=True) if judgements else None,
        notes=notes,
        skipped=file_errors + [message for dataset in datasets for message in dataset.skipped],
        has_assumptions=bool(shared_ids or reasons_by_path) or any(dataset.has_assumptions for dataset in datasets),
    )


def merge_equivalent_labels(dataset: Dataset) -> Dataset:
    """Unify the ids and conditions of `dataset` that look the same but differ in their Unicode normal form.

    A label with one spelling is unchanged, because the folds and the saved fits of a study depend on it.
    """
    moves = dataset.moves
    labels = {*pd.unique(moves.participants), *pd.unique(moves.conditions)}
    normal_forms = {label: unicodedata.normalize("NFC", label) for label in labels}
    spelling_counts = Counter(normal_forms.values())
    replacements = {label: form for label, form in normal_forms.items() if spelling_counts[form] > 1}
    if not replacements:
        return dataset
    replace_labels = np.frompyfunc(lambda label: replacements.get(label, label), 1, 1)
    moves = dataclasses.replace(
        moves, participants=replace_labels(moves.participants), conditions=replace_labels(moves.conditions)
    )
    judgements = None if dataset.judgements is None else dataset.judgements.assign(participant=moves.participants)
    return dataclasses.replace(dataset, moves=moves, judgements=judgements)


def note_case_variants(dataset: Dataset) -> Dataset:
    """Add a note to `dataset` if two ids differ only in letter case, as a typing error would make them."""
    ids = pd.Series(pd.unique(dataset.moves.participants), dtype=object)
    similar_ids = ids[ids.str.casefold().duplicated(keep=False)]
    if similar_ids.empty:
        return dataset
    note = f"ids that differ only in letter case are different participants: {', '.join(similar_ids[:_MAX_LISTED_IDS])}"
    return dataclasses.replace(dataset, notes=[*dataset.notes, note], has_assumptions=True)


def _validate_same_content(datasets_by_path: dict[Path, Dataset]) -> None:
    for content, has_content in _CONTENT_PREDICATES.items():
        paths_with = [path for path, dataset in datasets_by_path.items() if has_content(dataset)]
        paths_without = [path for path, dataset in datasets_by_path.items() if not has_content(dataset)]
        if paths_with and paths_without:
            raise InputError(
                f"{paths_with[0]} has {content} and {paths_without[0]} has none, so they cannot be read together"
            )


def _find_shared_participants(datasets_by_path: dict[Path, Dataset], paths_with_local_ids: set[Path]) -> set[str]:
    """Return the ids that occur in several files. Raise `InputError` if two files with local ids share one."""
    shared_ids: set[str] = set()
    if len(datasets_by_path) < 2:
        return shared_ids
    first_paths: dict[str, Path] = {}
    for path, dataset in datasets_by_path.items():
        for participant in dict.fromkeys(dataset.moves.participants[~dataset.is_computer_move]):
            first_path = first_paths.setdefault(participant, path)
            if first_path == path:
                continue
            if {path, first_path} <= paths_with_local_ids:
                raise InputError(
                    f"{first_path} and {path} use the id {participant} for different participants: read them separately"
                )
            shared_ids.add(participant)
    return shared_ids


def _merge_notes(notes_by_path: dict[Path, list[str]]) -> list[str]:
    """Return each distinct note once, prefixed with its file or with the number of files that have it."""
    paths_by_note: dict[str, list[Path]] = {}
    for path, file_notes in notes_by_path.items():
        for note in file_notes:
            paths_by_note.setdefault(note, []).append(path)
    notes = []
    for note, paths in paths_by_note.items():
        prefix = paths[0] if len(paths) == 1 else f"{len(paths)} files"
        notes.append(f"{prefix}: {note}")
    return notes
