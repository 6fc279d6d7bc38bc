"""What a solution says: its support vectors, and its margins on the training samples."""

import numpy as np

from suresvm.arrays import Floats, Integers, blocks
from suresvm.kernels.coefficients import Coefficients
from suresvm.kernels.store import RowStore
from suresvm.solver.duals import Duals

_SMALL_MARGIN_ARRAY = 2**22


def support(duals: Duals, store: RowStore) -> tuple[Integers, Coefficients]:
    """The samples that are support vectors of any machine, and their coefficients."""
    entries = np.flatnonzero(duals.coefficient != 0)
    samples = duals.sample[entries]
    is_vector = np.bincount(samples, minlength=len(duals.costs)) > 0
    vectors = np.flatnonzero(is_vector)
    fed = np.zeros((len(store.widths), duals.n_machines), bool)
    fed[duals.segments, np.arange(duals.n_machines).repeat(np.diff(duals.first_segment))] = True
    return vectors, Coefficients.from_entries(
        (is_vector.cumsum() - 1)[samples],
        duals.machine_of(entries),
        duals.coefficient[entries],
        np.searchsorted(vectors, store.starts),
        fed,
    )


def empty_margins(n_samples: int, n_machines: int) -> Floats:
    """Samples x machines, with each machine's margins contiguous."""
    is_small = n_samples * n_machines <= _SMALL_MARGIN_ARRAY
    return np.empty((n_samples, n_machines), np.float64 if is_small else np.float32, "F")


def margins(duals: Duals, store: RowStore, samples: Integers | None = None) -> Floats:
    """Every machine's margins on some samples (ascending; by default all)."""
    n = len(duals.costs)
    position = np.arange(n)
    if samples is not None:
        position[:] = -1
        position[samples] = np.arange(len(samples))
    out = empty_margins(n if samples is None else len(samples), duals.n_machines)
    if len(duals.sample) < n * duals.n_machines:  # classes that a machine omits have no residuals
        out[:] = duals.bias
        store.products(*support(duals, store), out.T, samples)
    flat = out.reshape(-1, order="F")  # a view; one index is twice as fast as two
    for part in blocks(len(duals.sample), 2**16):
        sizes = np.diff(duals.first.clip(part.start, part.stop))
        rows, machines = position[duals.sample[part]], np.arange(duals.n_machines).repeat(sizes)
        known = duals.sign[part] - duals.residual[part] + duals.bias[machines]
        wanted = slice(None) if samples is None else rows >= 0
        flat[(machines * len(out) + rows)[wanted]] = known[wanted]
    return out
