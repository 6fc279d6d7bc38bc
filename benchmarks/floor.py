"""The least that checking a solution from scratch can cost."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import seconds


def floor_seconds(n_vectors: int, n_rows: int, n_features: int) -> float:
    """One float32 product and exponential of vectors x rows, in tiles, on all cores.

    The time is the same for every strip of rows, so it is measured on at most 32 of them.
    """
    timed_rows = min(n_rows, 32 * 1024)
    random = np.random.default_rng(0)
    vectors = random.random((n_vectors, n_features), np.float32) / -n_features
    rows = random.random((timed_rows, n_features), np.float32)

    def strip(first: int) -> None:
        for top in range(0, n_vectors, 1024):
            tile = vectors[top : top + 1024] @ rows[first : first + 1024].T
            np.exp(tile, out=tile)

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        strips = range(0, timed_rows, 1024)
        return seconds(lambda: list(pool.map(strip, strips)), patience=10) * n_rows / timed_rows
