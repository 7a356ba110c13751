"""Running independent jobs in this process, in local worker processes or on a Dask cluster."""

from fitting.execution.executor import open_executor
from fitting.execution.jobs import Executor, Failure, Job, ResultCallback, run_jobs_in_order

__all__ = ["Executor", "Failure", "Job", "ResultCallback", "open_executor", "run_jobs_in_order"]
