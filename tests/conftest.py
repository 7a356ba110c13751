import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from fourinarow_env.runtime.jit_cache import log_compilation_once

log_compilation_once()  # otherwise the message could appear in a test that asserts an empty stderr

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Exclude the imported libraries from garbage collection, which would otherwise scan them repeatedly."""
    gc.freeze()


@pytest.fixture(scope="session")
def human_data():
    """The directory of the authors' data, which has no licence and so is not in this repository."""
    directory = Path(os.environ.get("FOURINAROW_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (directory / "lab").is_dir():
        pytest.skip("needs the authors' data: set FOURINAROW_DATA to a directory with lab/ and published/")
    return directory
