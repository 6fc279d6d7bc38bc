"""A solution's margins on the training samples."""

import numpy as np

from suresvm.runtime.arrays import Floats, Integers, blocks
from suresvm.solver.cpu.products import add_products
from suresvm.solver.cpu.store import RowStore
from suresvm.solver.solution import Solution, empty_margins

# So many entries at a time keep their temporary arrays in the processor's cache.
_ENTRIES_A_PASS = 2**16


def margins(
    solution: Solution, store: RowStore, class_starts: Integers, samples: Integers | None
) -> Floats:
    """Every machine's margins on some samples (ascending; by default all)."""
    n_wanted = len(solution.costs) if samples is None else len(samples)
    out = empty_margins(n_wanted, solution.n_machines)
    if not solution.code.all():  # a machine has no residuals for the classes that it omits
        out[:] = solution.bias
        vectors, coefficients = solution.coefficients_by_sample(class_starts)
        add_products(store, vectors, coefficients, out.T, samples)
    _fill_from_residuals(out, solution, samples)
    return out


def _fill_from_residuals(out: Floats, solution: Solution, samples: Integers | None) -> None:
    row_of_sample = np.arange(len(solution.costs))
    if samples is not None:
        row_of_sample[:] = -1
        row_of_sample[samples] = np.arange(len(samples))
    flat = out.reshape(-1, order="F")  # a view; one index is twice as fast as two
    for part in blocks(len(solution.sample), _ENTRIES_A_PASS):
        sizes = np.diff(solution.first.clip(part.start, part.stop))
        machines = np.arange(solution.n_machines).repeat(sizes)
        rows = row_of_sample[solution.sample[part]]
        known = solution.sign[part] - solution.residual[part] + solution.bias[machines]
        places = machines * len(out) + rows
        wanted = slice(None) if samples is None else rows >= 0
        flat[places[wanted]] = known[wanted]
