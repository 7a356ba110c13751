"""Atomic file replacement."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fourinarow_env.runtime.errors import InputError

_TEMPORARY_PREFIX_LENGTH = 56  # characters of up to 4 bytes, so that the temporary filename fits in 255 bytes


def write_atomically(content: bytes | Iterable[bytes], path: Path) -> None:
    """Write a file so that, even after a crash, it holds either its previous content or all of `content`.

    Args:
        content: The new content, or its consecutive parts.
        path: The file to create or replace.

    Raises:
        InputError: `path` is not a regular file, or the write fails.
    """
    with stage_file(content, path) as commit_file:
        commit_file()


@contextlib.contextmanager
def stage_file(content: bytes | Iterable[bytes], path: Path) -> Iterator[Callable[[], None]]:
    """Write `content` to a hidden temporary file beside `path`, which is deleted unless the block commits it.

    Args:
        content: The new content, or its consecutive parts.
        path: The file to create or replace.

    Yields:
        A function that renames the temporary file to `path`.

    Raises:
        InputError: `path` is not a regular file, or the write or the rename fails.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    path = path.resolve()  # replace the target of a symbolic link, not the link
    temporary_path = path.with_name(f".{path.name[:_TEMPORARY_PREFIX_LENGTH]}.{os.getpid()}.tmp")

    def commit_file() -> None:
        with convert_write_errors(path):
            temporary_path.replace(path)

    try:
        with convert_write_errors(path), temporary_path.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        yield commit_file
    finally:
        with contextlib.suppress(OSError):  # a failed deletion must not mask the error of the write
            temporary_path.unlink()


@contextlib.contextmanager
def convert_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in the block to an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
