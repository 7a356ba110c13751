"""Fitting several sets of moves as separate studies, so that no prior pools information between them."""

import dataclasses
import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import fitting
from experiments.result_files import FIGURE_FORMATS, encode_results
from fitting.storage import RunDirectory, create_directory, write_derived_files
from fourinarow_env.runtime.log import logger

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_NAME_LENGTH = 32
_NAME_HASH_LENGTH = 6


@dataclasses.dataclass(frozen=True, kw_only=True)
class Substudies:
    """The options and the output directory that a workflow's studies share.

    Attributes:
        stem: The stem of the figure and of the main table. The studies are in the subdirectory `<stem>_studies`.
        out: The output directory, or None to save nothing.
        fit: `fitting.fit`, with the options that every study has.
        progress: Whether to log the name of each study.
    """

    stem: str
    out: str | os.PathLike[str] | None
    fit: Callable[..., pd.DataFrame]
    progress: bool

    def prepare_directory(self) -> None:
        """Create the output directory, or raise `InputError` if it has results that no such run has written."""
        if self.out is None:
            return
        if not self._studies_path.is_dir():
            patterns = [f"{self.stem}*.csv", *(f"{self.stem}.{file_format}" for file_format in FIGURE_FORMATS)]
            RunDirectory(Path(self.out), "run").reject_unmanaged_files(patterns)
        create_directory(self._studies_path)

    def fit_study(
        self, name: str, trials: fitting.Trials, models: Sequence[fitting.Model], fold: int | None = None
    ) -> pd.DataFrame:
        """Fit `models` to `trials` without `fold`, in the study `name`, which resumes if it exists."""
        if self.progress:
            logger.info(f"Study: {name}")
        directory = None if self.out is None else self._studies_path / _make_directory_name(name)
        return self.fit(trials, models, out=directory, fold=fold, progress=self.progress)

    def save_results(self, tables_by_suffix: Mapping[str, pd.DataFrame], figure: Figure) -> None:
        """Write `figure` and each table, whose filename is the stem followed by its suffix."""
        directory = Path(self.out or ".")
        tables = {self.stem + suffix: table for suffix, table in tables_by_suffix.items()}
        with RunDirectory(directory, "run").lock():
            write_derived_files(encode_results(directory, tables, {self.stem: figure}))

    @property
    def _studies_path(self) -> Path:
        return Path(self.out or ".", f"{self.stem}_studies")


def _make_directory_name(name: str) -> str:
    """Return a portable filename for the user's text `name`. The hash distinguishes names that differ only in case."""
    readable_name = re.sub(r"[^0-9a-z]+", "_", name.lower()).strip("_")[:_MAX_NAME_LENGTH]
    return f"{readable_name}_{hashlib.sha256(name.encode()).hexdigest()[:_NAME_HASH_LENGTH]}"
