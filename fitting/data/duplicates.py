"""Files that repeat the moves of other files, which would be counted twice."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from fitting.data.dataset import Dataset
from fitting.data.trials import Trials
from fourinarow_env import InputError
from fourinarow_env.rules.symmetry import rotate_180

_MIN_BLACK_STONE_COUNT = 3  # for detecting duplicates: earlier positions recur by chance


def find_redundant_splits(datasets_by_path: dict[Path, Dataset]) -> dict[Path, str]:
    """Find directories that have the same moves both in one file and in a numbered file per fold.

    Args:
        datasets_by_path: The data set of each file.

    Returns:
        The files to omit, each with the reason. The single file is preferred, because it is in playing order, unless
        only the others have folds.
    """
    paths_by_directory: dict[Path, list[Path]] = {}
    for path in datasets_by_path:
        paths_by_directory.setdefault(path.parent, []).append(path)
    reasons_by_path = {}
    for paths in paths_by_directory.values():
        fold_paths = [path for path in paths if path.stem.isdecimal()]
        whole_paths = [path for path in paths if not path.stem.isdecimal()]
        if len(fold_paths) < 2 or len(whole_paths) != 1:
            continue
        [whole_path] = whole_paths
        whole = datasets_by_path[whole_path].moves
        folds = [datasets_by_path[path].moves for path in fold_paths]
        if _count_moves([whole]) != _count_moves(folds):
            continue
        if whole.folds is None and folds[0].folds is not None:
            reasons_by_path[whole_path] = "omitted, because the numbered files in the directory have the same moves"
        else:
            reason = f"omitted, because {whole_path.name} in the same directory has the same moves"
            reasons_by_path |= dict.fromkeys(fold_paths, reason)
    return reasons_by_path


def _count_moves(parts: list[Trials]) -> Counter[tuple[int, ...]]:
    return Counter(tuple(row) for trials in parts for row in np.column_stack([trials.boards, trials.moves]).tolist())


def reject_duplicate_files(datasets_by_path: dict[Path, Dataset]) -> None:
    """Reject a file of `datasets_by_path` whose moves all occur in the others, as those of a converted copy do."""
    if len(datasets_by_path) < 2:
        return
    frames = [
        _make_move_keys(dataset.moves).assign(file_index=file_index)
        for file_index, dataset in enumerate(datasets_by_path.values())
    ]
    moves = pd.concat(frames, ignore_index=True).drop_duplicates()
    is_in_other_file = moves.duplicated(moves.columns.drop("file_index"), keep=False)
    is_duplicate_file = is_in_other_file.groupby(moves.file_index).all()
    if is_duplicate_file.any():
        path = list(datasets_by_path)[is_duplicate_file.index[is_duplicate_file][0]]
        raise InputError(f"every move in {path} is in the other files too. Pass only one copy")


def _make_move_keys(trials: Trials) -> pd.DataFrame:
    """Return columns that identify each move after the opening, independently of the file's bit order."""
    bitmasks = np.column_stack([trials.boards, 1 << trials.moves])
    rotated_bitmasks = rotate_180(bitmasks)
    is_canonical = bitmasks[:, 2:] < rotated_bitmasks[:, 2:]  # the orientation in which the move is the lower bit
    bitmasks = np.where(is_canonical, bitmasks, rotated_bitmasks)
    keys = pd.DataFrame(bitmasks, columns=["black", "white", "move"]).assign(participant=trials.participants)
    return keys[np.bitwise_count(bitmasks[:, 0]) >= _MIN_BLACK_STONE_COUNT]
