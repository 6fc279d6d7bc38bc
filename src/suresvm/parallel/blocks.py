"""Spread a model's work on many rows over threads, or over a Dask cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from suresvm.parallel.cluster import dask_client, run_tasks
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Matrix, blocks

Shared = TypeVar("Shared")

# Threads get at least four blocks to share, unless a block would not be worth a thread.
_FEWEST_BLOCKS, _SMALLEST_BLOCK = 4, 256
_ROWS_A_TASK = 2048


@dataclass(frozen=True, eq=False)
class Job(Generic[Shared]):
    function: Callable[[Shared, Matrix], Floats]
    rows: Matrix
    n_jobs: int | None
    rows_per_block: int


def spread(shared: Shared, job: Job[Shared]) -> Floats:
    """`job.function(shared, job.rows)`, a block of rows at a time. Dask sends `shared` once."""
    n_rows = job.rows.shape[0]
    if n_rows > _ROWS_A_TASK and dask_client() is not None:
        jobs = [replace(job, rows=job.rows[part]) for part in blocks(n_rows, _ROWS_A_TASK)]
        return np.concatenate(list(run_tasks(_on_threads, shared, jobs)))
    return _on_threads(shared, job)


def _on_threads(shared: Shared, job: Job[Shared]) -> Floats:
    def work(part: slice) -> Floats:
        result = job.function(shared, job.rows[part])
        advance(len(result))
        return result

    n_rows = job.rows.shape[0]
    size = min(job.rows_per_block, max(n_rows // _FEWEST_BLOCKS + 1, _SMALLEST_BLOCK))
    with Workers(job.n_jobs) as workers, progress.task("Predicting", n_rows) as advance:
        return np.ascontiguousarray(np.concatenate(workers.map(work, blocks(n_rows, size))))
