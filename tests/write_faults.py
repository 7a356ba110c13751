"""Simulated failures of file writes."""

import errno
import itertools
import os
from pathlib import Path


def lock_file(monkeypatch, filename):
    """Make replacing `filename` fail, as it does on Windows while a spreadsheet has the file open."""
    replace = os.replace

    def replace_unless_locked(source, destination):
        if Path(destination).name == filename:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", replace_unless_locked)


def fill_disk(monkeypatch, successful_write_count):
    """Make every write after the first `successful_write_count` fail with ENOSPC."""
    write_counter = itertools.count()

    def sync_unless_full(_descriptor):
        if next(write_counter) >= successful_write_count:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync_unless_full)
