"""Named arrays in a `.npz` file that records its kind and its format version. Reading one executes no code."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fourinarow_env import InputError
from fourinarow_env.runtime.atomic import write_atomically

_MAX_UNCOMPRESSED_MEGABYTES = 256
_CORRUPT_FILE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError, TypeError, ValueError)


def write_archive(arrays: Mapping[str, Any], path: Path, kind: str, version: int, *, compress: bool = False) -> None:
    """Write an archive atomically.

    Args:
        arrays: The arrays by name. The names "kind" and "format" are reserved.
        path: The output file.
        kind: The type of content, such as "fourinarow network".
        version: The format version of that kind.
        compress: Whether to compress the arrays.
    """
    buffer = io.BytesIO()
    save_arrays = np.savez_compressed if compress else np.savez
    save_arrays(buffer, allow_pickle=False, kind=kind, format=version, **arrays)
    write_atomically(buffer.getvalue(), path)


def read_archive(path: Path, kind: str, newest_version: int) -> dict[str, np.ndarray]:
    """Read an archive that `write_archive` wrote.

    Args:
        path: The input file.
        kind: The expected type of content.
        newest_version: The highest format version that the caller supports.

    Returns:
        The arrays by name, without "kind" and "format".

    Raises:
        InputError: The file is unreadable, corrupt or too large, or has a different kind or a higher version.
    """
    try:
        arrays = _read_arrays(path)
        actual_kind = str(arrays.pop("kind", ""))
        version = int(arrays.pop("format", 0))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except _CORRUPT_FILE_ERRORS as error:
        raise InputError(f"{path} is not a readable {kind}: {error}") from None
    if actual_kind != kind:
        message = f"{path} is not a {kind}"
        if actual_kind:
            message += f", but a {actual_kind:.40}"
        raise InputError(message)
    if version > newest_version:
        raise InputError(f"{path} has format {version}, which needs a newer fourinarow")
    return arrays


def read_archive_kind(path: Path) -> str:
    """Return the type of content of the archive `path`, or "" if it is unreadable. `read_archive` reports the cause."""
    try:
        return str(_read_arrays(path).get("kind", ""))
    except (OSError, *_CORRUPT_FILE_ERRORS):
        return ""


def select_arrays(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """Return those of `arrays` whose names start with `prefix`, by the remainder of the name."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        byte_count = sum(member.file_size for member in archive.infolist())
        if byte_count > _MAX_UNCOMPRESSED_MEGABYTES << 20:
            raise ValueError(f"its uncompressed size is {byte_count} bytes, more than {_MAX_UNCOMPRESSED_MEGABYTES} MB")
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }
