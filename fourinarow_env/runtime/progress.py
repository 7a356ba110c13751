"""Progress on standard error: a bar in a terminal, and periodic log messages elsewhere."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator

from fourinarow_env.runtime.log import default_handler, logger

ProgressCallback = Callable[[float], None]  # called with each increment of completed work

_LOG_INTERVAL_SECONDS = 15


def ignore_progress(increment: float) -> None:
    """Discard a progress increment. This is the default `ProgressCallback`."""


@contextlib.contextmanager
def track_progress(description: str, total: float, enabled: bool = True) -> Iterator[ProgressCallback]:
    """Display the progress of the enclosed block.

    Args:
        description: Caption of the bar or of the log messages.
        total: The sum of all increments.
        enabled: Whether to display anything. A logger level above `INFO` also disables the display.

    Yields:
        The function to call with each increment.
    """
    if not enabled or not logger.isEnabledFor(logging.INFO):
        yield ignore_progress
    elif sys.stderr.isatty():
        with _show_progress_bar(description, total) as on_progress:
            yield on_progress
    else:
        yield _make_progress_logger(description, total)


@contextlib.contextmanager
def _show_progress_bar(description: str, total: float) -> Iterator[ProgressCallback]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task_id = bar.add_task(description, total=total)
        yield lambda increment: bar.advance(task_id, increment)


def _make_progress_logger(description: str, total: float) -> ProgressCallback:
    """Return a callback that logs the completed percentage when nothing else was logged recently."""
    completed = 0.0
    last_log_time = time.monotonic()

    def log_progress(increment: float) -> None:
        nonlocal completed, last_log_time
        completed += increment
        now = time.monotonic()
        if now - max(last_log_time, default_handler.last_emit_time) > _LOG_INTERVAL_SECONDS:
            last_log_time = now
            logger.info(f"{description}: {completed / total:.0%}")

    return log_progress
