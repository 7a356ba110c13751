"""Upper limits of the arguments that several functions share. `docs/reference/limits.md` lists them for users.

Each is far above real use, so that a mistyped value is rejected before it exhausts time or memory.
"""

import os
from pathlib import Path

from fourinarow_env.runtime.errors import InputError

MAX_GAME_COUNT = 5_000_000  # a table of games takes about 1 kB per game to write
MAX_REPEAT_COUNT = 100_000
MAX_MISS_COUNT = 1_000_000_000
MAX_SAMPLE_COUNT = 10_000_000
MAX_ENV_COUNT = 10_000_000
MAX_JOB_COUNT = 4096

MAX_FILENAME_BYTES = 255
MAX_PATH_BYTES = 900  # leaves room for the files in an output directory, within the 1,024 bytes of macOS
_QUOTED_PATH_LENGTH = 60


def validate_path_length(path: Path) -> None:
    """Raise `InputError` if the absolute form of the output `path`, or one of its components, is too long."""
    prefix = f"cannot write {path!s:.{_QUOTED_PATH_LENGTH}}..."
    path_bytes = len(os.fsencode(path.absolute()))
    if path_bytes > MAX_PATH_BYTES:
        raise InputError(f"{prefix}: the path has {path_bytes:,} bytes, and the limit is {MAX_PATH_BYTES}")
    filename_bytes = max((len(os.fsencode(component)) for component in path.parts), default=0)
    if filename_bytes > MAX_FILENAME_BYTES:
        raise InputError(f"{prefix}: a component has {filename_bytes} bytes, and the limit is {MAX_FILENAME_BYTES}")
