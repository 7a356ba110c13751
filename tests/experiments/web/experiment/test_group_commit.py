import asyncio
import contextlib
import sqlite3
import threading

import pytest

from experiments.web.experiment.database import ExperimentDatabase
from experiments.web.experiment.group_commit import GroupCommitter
from experiments.web.experiment.state import SessionState
from fourinarow_env import InputError


@pytest.mark.parametrize(("error", "expected_ids"), [(InputError("refused"), ["ann", "bob"]), (RuntimeError(), [])])
def test_operation_succeeds_only_if_its_batch_is_committed(tmp_path, error, expected_ids):
    database = ExperimentDatabase(tmp_path / "study.sqlite", create=True)
    committer = GroupCommitter(database)
    is_busy = threading.Event()
    is_batch_queued = threading.Event()

    def occupy_thread():
        is_busy.set()
        is_batch_queued.wait()

    def add_participant(participant_id):
        database.add_participant(SessionState(participant_id=participant_id))
        return participant_id

    def raise_error():
        raise error

    async def run_batch():
        first_task = asyncio.create_task(committer.run_operation(occupy_thread))
        await asyncio.to_thread(is_busy.wait)
        operations = [lambda: add_participant("ann"), raise_error, lambda: add_participant("bob")]
        results = asyncio.gather(*map(committer.run_operation, operations), return_exceptions=True)
        await asyncio.sleep(0)
        is_batch_queued.set()
        await first_task
        return await results

    assert [result for result in asyncio.run(run_batch()) if result is not error] == expected_ids
    with contextlib.closing(sqlite3.connect(tmp_path / "study.sqlite")) as connection:
        assert [row[0] for row in connection.execute("SELECT id FROM participants ORDER BY id")] == expected_ids
