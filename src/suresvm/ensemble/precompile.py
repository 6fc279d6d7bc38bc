"""Compile the loops that a fit needs after solving, for another process to find in Numba's cache.

Numba compiles one function at a time in a process. So while the first `train` after an install
compiles the solver, it runs this module beside itself.
"""

import os
import sys
from dataclasses import replace
from threading import Thread

import numpy as np

from suresvm.codes import ovo
from suresvm.decoders import Coupling
from suresvm.ensemble.ard import feature_weights
from suresvm.kernels.base import Kernel
from suresvm.kernels.distance import LaplacianKernel
from suresvm.kernels.gaussian import GaussianKernel
from suresvm.parallel.memory import Budget
from suresvm.parallel.threads import Workers
from suresvm.runtime.arrays import Floats, Integers
from suresvm.solver.interface import Settings
from suresvm.solver.solution import unsolved
from suresvm.training.data import TrainingSet
from suresvm.training.trainer import Trainer

# The solver has one set of loops for small data, and another for large.
_SMALL, _LARGE = 60, 1500


def precompile() -> None:
    for n_rows in (_SMALL, _LARGE):
        points, labels = np.random.default_rng(0).random((n_rows, 8)), np.arange(n_rows) % 3
        for kernel in (GaussianKernel(), LaplacianKernel()):
            _calibrate_without_solving(points, labels, kernel)
        if n_rows == _SMALL:
            feature_weights(points, labels, Workers(1), deadline=0)


def _calibrate_without_solving(points: Floats, labels: Integers, kernel: Kernel) -> None:
    data, code = TrainingSet.unweighted(points, labels, None), ovo(3)
    solver = Trainer(data, kernel, code, Settings(Budget.of(100)), Workers(1)).solver
    blank = unsolved(code, data.costs(1), data.class_starts, None)
    solution = replace(
        blank,
        coefficient=0.5 * blank.sign * (blank.sample % 5 == 0),
        residual=np.zeros(len(blank.sample)),
        bias=np.zeros(3),
    )
    solver.spans(solution)
    Coupling().fit(data.held_out(solver.margins(solution), code))


def _end_with_the_parent() -> None:
    """However it ends, its pipe to this process closes."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    Thread(target=_end_with_the_parent, daemon=True).start()
    precompile()
