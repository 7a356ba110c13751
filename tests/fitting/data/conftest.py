import pytest

from fitting.storage import table_reader


@pytest.fixture(params=["lists", "arrays"])
def _each_cell_storage(request, monkeypatch):
    """Run a test as for a short file, and as for a long one."""
    if request.param == "arrays":
        monkeypatch.setattr(table_reader, "_MIN_ARRAY_TABLE_LENGTH", 1)
