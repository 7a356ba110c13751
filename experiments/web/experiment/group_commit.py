"""Group commit: concurrent requests share one transaction, and so one wait for the disk."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from experiments.web.experiment.database_connection import DatabaseConnection
from fourinarow_env import InputError


class GroupCommitter:
    """Runs operations on a database one at a time, in one thread, and commits all that have queued up together."""

    def __init__(self, database: DatabaseConnection) -> None:
        self._database = database
        self._pending: list[tuple[Callable[[], object], Future[Any]]] = []
        self._pending_lock = threading.Lock()
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="database")

    async def run_operation[Result](self, operation: Callable[[], Result]) -> Result:
        """Call `operation` in a transaction, and return its result only once that transaction is on disk.

        An `InputError` from `operation` affects only its caller, so it must be raised before any write. Any other
        exception rolls back the transaction, and is raised to every caller that shares it.
        """
        future: Future[Result | InputError] = Future()
        future.set_running_or_notify_cancel()  # a cancelled request must not cancel its part of a transaction
        with self._pending_lock:
            if not self._pending:
                self._executor.submit(self._commit_pending)
            self._pending.append((operation, future))
        result = await asyncio.wrap_future(future)
        if isinstance(result, InputError):
            raise result
        return result

    def _commit_pending(self) -> None:
        with self._pending_lock:
            batch = self._pending
            self._pending = []
        try:
            with self._database.begin_transaction():
                results = [_call_operation(operation) for operation, _ in batch]
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)


def _call_operation(operation: Callable[[], object]) -> object:
    try:
        return operation()
    except InputError as error:
        return error
