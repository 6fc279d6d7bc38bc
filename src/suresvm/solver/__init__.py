"""Binary SVM duals, and the solvers of them.

With signs y and costs C, a machine's coefficients b = y * alpha solve

    minimise  b'Kb / 2 - y'b    subject to    0 <= y_i b_i <= C_i,    sum(b) = 0.

The residual r = y - Kb is the negative gradient. The solution is optimal when no coefficient that
can rise has a larger residual than one that can fall; the largest such difference is the *gap*,
LIBSVM's stopping criterion. Free coefficients then all have r = bias.

With the bias in the kernel, K + 1 takes the place of K and of the equality constraint. The bias is
then sum(b).
"""

from suresvm.parallel.threads import Workers
from suresvm.runtime.imports import load_entry
from suresvm.solver.cluster import goes_to_cluster
from suresvm.solver.interface import Setup, Solver

# By device. A solver is imported when it is first used, since it may need a large library.
_TABLE = {
    "cpu": "cpu.solver:CpuSolver",
    "cuda": "cuda.solver:CudaSolver",
}
DEVICES = _TABLE.keys()
_ON_CLUSTER = "cluster.solver:ClusterSolver"


def make_solver(setup: Setup, workers: Workers) -> Solver:
    entry = _ON_CLUSTER if goes_to_cluster(setup) else _TABLE[setup.settings.device]
    kind: type[Solver] = load_entry(__name__, entry)
    return kind(setup, workers)
