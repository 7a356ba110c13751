"""Participants and folds that are in a file's path instead of its columns."""

import itertools
import os
from pathlib import Path
from typing import NamedTuple

from fitting.storage.text_file import get_content_stem

# Values of a column mapping that take every cell of the column from the path.
FROM_FILE = "@file"
FROM_DIRECTORY = "@directory"

_MAX_FOLD_COUNT = 10


class DataFile(NamedTuple):
    """A file to read.

    Attributes:
        path: Its path.
        relative_path: Its path relative to the source that contains it.
        is_optional: Whether to skip it if it is in no known layout.
    """

    path: Path
    relative_path: Path
    is_optional: bool = False

    @property
    def default_id(self) -> str:
        """The participant's id, if the file holds one participant and does not name them."""
        return (self.relative_path.parent / get_content_stem(self.relative_path)).as_posix()

    @property
    def stem(self) -> str:
        """The filename without its suffixes."""
        return get_content_stem(self.path)

    @property
    def is_in_subdirectory(self) -> bool:
        """Whether the file is in a subdirectory of its source."""
        return len(self.relative_path.parts) > 1

    @property
    def is_fold_file(self) -> bool:
        """Whether it is among files that are numbered as ninarow numbers folds."""
        return self.stem in map(str, range(count_fold_files(self.path.parent)))

    def get_label(self, source: str, column: str) -> str:
        """Return the value of `column` for `source`, which is `FROM_FILE` or `FROM_DIRECTORY`."""
        if source == FROM_FILE:
            return self.default_id if column == "participant" else self.stem
        if self.is_in_subdirectory and column == "participant":
            return self.relative_path.parent.as_posix()
        return Path(os.path.abspath(self.path)).parent.name  # noqa: PTH100, because `resolve` follows links


def count_fold_files(directory: Path) -> int:
    """Return the number of consecutive files `0.csv`, `1.csv`, ... in `directory`, or 0 if too many to be folds."""
    is_present = ((directory / f"{fold}.csv").is_file() for fold in range(_MAX_FOLD_COUNT + 1))
    count = sum(itertools.takewhile(bool, is_present))
    return count if count <= _MAX_FOLD_COUNT else 0
