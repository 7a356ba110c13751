"""Prompt termination on SIGINT and SIGTERM, without a traceback.

`KeyboardInterrupt` is insufficient while numba compiles: it is not raised until LLVM returns, and may then be
suppressed or converted to another exception. A watchdog thread therefore terminates the process after a timeout.
Files are replaced atomically, so this corrupts none.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

_INTERRUPTED_EXIT_CODE = 130
_SHUTDOWN_TIMEOUT_SECONDS = 1.0
_TERMINATION_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHOW_CURSOR_SEQUENCE = b"\x1b[?25h\n"


@contextlib.contextmanager
def handle_interrupts() -> Iterator[None]:
    """Raise `KeyboardInterrupt` in the block on SIGINT or SIGTERM, and then exit with status 130."""
    interrupt_event = threading.Event()

    def raise_interrupt(*_: object) -> None:
        interrupt_event.set()
        sys.unraisablehook = lambda _unraisable: None  # an interrupt in a finaliser would print a traceback
        raise KeyboardInterrupt

    # The interpreter writes the signal number to the wakeup socket immediately, even if the main thread is blocked.
    watchdog_socket, wakeup_socket = socket.socketpair()
    wakeup_socket.settimeout(0)  # non-blocking, as set_wakeup_fd requires
    signal.set_wakeup_fd(wakeup_socket.detach())
    for signal_number in _TERMINATION_SIGNALS:
        signal.signal(signal_number, raise_interrupt)
    threading.Thread(target=_force_exit_after_timeout, args=(watchdog_socket,), daemon=True).start()
    try:
        yield
    finally:
        if interrupt_event.is_set():
            sys.exit(_INTERRUPTED_EXIT_CODE)


def _force_exit_after_timeout(watchdog_socket: socket.socket) -> None:
    """Wait for a termination signal and the shutdown timeout, then terminate this process and its children."""
    while watchdog_socket.recv(1)[0] not in _TERMINATION_SIGNALS:
        pass
    time.sleep(_SHUTDOWN_TIMEOUT_SECONDS)
    import multiprocessing

    for child in multiprocessing.active_children():
        child.terminate()
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), _SHOW_CURSOR_SEQUENCE)  # a progress bar hides the cursor
    os._exit(_INTERRUPTED_EXIT_CODE)


@contextlib.contextmanager
def print_resume_hint_on_interrupt(saved_items: str, output_directory: Path) -> Iterator[None]:
    """On an interrupt, print that `saved_items`, a plural such as "Completed fits", are in `output_directory`."""
    try:
        yield
    except KeyboardInterrupt:
        print(f"Stopped. {saved_items} are saved in {output_directory}; the same command resumes.", file=sys.stderr)
        raise
