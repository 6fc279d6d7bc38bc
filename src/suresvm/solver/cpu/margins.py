"""A solution's margins on the training samples."""

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, blocks
from suresvm.runtime.jit import jit
from suresvm.solver.cpu.products import add_products
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.solution import Solution, empty_margins

_MARGINS_A_TASK = 2**20


def margins(
    solution: Solution, store: RowStore, class_starts: Integers, samples: Integers | None
) -> Floats:
    """Every machine's margins on some samples (ascending; by default all)."""
    n_wanted = len(solution.costs) if samples is None else len(samples)
    out = empty_margins(n_wanted, solution.n_machines)
    parts = blocks(solution.n_machines, _MARGINS_A_TASK // max(n_wanted, 1))
    if not solution.code.all():  # a machine has no residuals for the classes that it omits
        store.workers.map(lambda part: np.copyto(out[:, part], solution.bias[part]), parts)
        vectors, coefficients = solution.coefficients_by_sample(class_starts)
        add_products(store, vectors, coefficients, out.T, samples)

    row_of_sample = np.full(len(solution.costs), -1)
    row_of_sample[slice(None) if samples is None else samples] = np.arange(n_wanted)
    entries = (solution.first, solution.sample, solution.sign, solution.residual)
    known = (*entries, solution.bias, row_of_sample)
    store.workers.map(lambda part: _fill_from_residuals(part, *known, out.T), parts)
    return out


@jit
def _fill_from_residuals(
    machines: slice,
    first: Integers,
    sample: Integers,
    sign: Integers,
    residual: Floats,
    bias: Floats,
    row_of_sample: Integers,
    out: Floats,
) -> None:
    for m in range(machines.start, machines.stop):
        for entry in range(first[m], first[m + 1]):
            row = row_of_sample[sample[entry]]
            if row >= 0:
                out[m, row] = sign[entry] - residual[entry] + bias[m]
