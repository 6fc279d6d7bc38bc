"""Share the first compilation after an install with a second process."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen

from suresvm.parallel.threads import thread_count


@contextmanager
def compiling_in_parallel(n_jobs: int | None) -> Iterator[None]:
    """Nothing waits for the other process: what it has not cached in time is compiled here."""
    from suresvm.numerics.jit import awaits_caching
    from suresvm.numerics.vector_math import logistic_terms  # which every calibration needs

    command = [sys.executable, "-P", "-m", "suresvm.ensemble.precompile"]
    with ExitStack() as stack:
        if awaits_caching(logistic_terms) and thread_count(n_jobs) > 1:
            with suppress(OSError):  # no more processes are allowed
                process = Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)
                stack.enter_context(process)
                stack.callback(process.kill)
        yield
