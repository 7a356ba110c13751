"""Writing moves for the fitting scripts of WeiJiMaLab/ninarow: a directory per participant, and a file per fold."""

import tempfile
import unicodedata
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from fitting.data.dataset import Dataset
from fitting.data.writer import make_bitmask_frame
from fitting.storage.table_writer import write_table
from fourinarow_env import InputError
from fourinarow_env.rules import count_stones

_FOLD_SEED = 0  # the default of `fit`, so that both programs hold out the same moves


def make_ninarow_frame(dataset: Dataset, bit_order: str | None) -> pd.DataFrame:
    """Return the human moves of `dataset` in ninarow's columns, with masks in `bit_order`.

    The further columns `participant` and `fold` select each row's file. Each participant's folds count from 0.
    """
    trials = dataset.trials
    frame = make_bitmask_frame(dataset, bit_order, None).rename(columns={"colour": "color"})
    folds_by_participant = pd.Series(trials.assign_folds(_FOLD_SEED)).groupby(frame.participant)
    frame = frame.assign(
        fold=folds_by_participant.rank(method="dense").astype(int) - 1,
        trial_id=folds_by_participant.cumcount(),
        n_pieces=count_stones(trials.boards),
    )
    return frame[["participant", "fold", "black", "white", "move", "color", "trial_id", "n_pieces"]]


def write_ninarow_directory(frame: pd.DataFrame, path: Path) -> None:
    """Write the result of `make_ninarow_frame` as `path/ID/FOLD.csv`, completely or not at all.

    Raises:
        InputError: `path` exists or cannot be written, or two ids would share a directory.
    """
    if path.exists():
        raise InputError(f"{path} exists: choose a new directory")
    directory_names = _make_directory_names(frame.participant.unique().tolist())
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as temporary_directory:
            root = Path(temporary_directory, "moves")
            for (participant, fold), rows in frame.groupby(["participant", "fold"]):
                directory = root / directory_names[str(participant)]
                directory.mkdir(parents=True, exist_ok=True)
                write_table(rows.drop(columns=["participant", "fold"]), directory / f"{fold}.csv")
            root.rename(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _make_directory_names(participants: list[str]) -> dict[str, str]:
    """Percent-encode the characters that are unsafe in a filename. Some file systems ignore letter case."""
    participants_by_key: dict[str, str] = {}
    directory_names = {}
    for participant in participants:
        name = "".join(char if char.isalnum() else quote(char, safe="").replace(".", "%2E") for char in participant)
        other = participants_by_key.setdefault(unicodedata.normalize("NFC", name).casefold(), participant)
        if other != participant:
            raise InputError(f"the ids {other!r} and {participant!r} would share a directory: rename one")
        directory_names[participant] = name
    return directory_names
