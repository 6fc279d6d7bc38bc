"""Share the first compilation after an install with a second process."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from suresvm.parallel.threads import thread_count


@contextmanager
def compiling_in_parallel(n_jobs: int | None) -> Iterator[None]:
    """Nothing waits for the other process: what it has not cached in time is compiled here."""
    from suresvm.numerics.jit import awaits_caching
    from suresvm.numerics.vector_math import logistic_terms  # which every calibration needs

    if not awaits_caching(logistic_terms) or thread_count(n_jobs) == 1:
        yield
        return
    command = [sys.executable, "-P", "-m", "suresvm.ensemble.precompile"]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere) as process:
        try:
            yield
        finally:
            process.kill()
