"""A solver whose machines are solved on Dask's workers, in groups that share classes.

Training calls it as it would any solver, so all that is decided there is decided on all rows. The
workers keep rows between calls, but no kernel values: any call can run anywhere, and again.
"""

from suresvm import kernels
from suresvm.parallel.cluster import dask_client
from suresvm.solver.interface import Setup

# With fewer, a whole fit takes about as long as its messages would.
FEWEST_SAMPLES = 10_000


def goes_to_cluster(setup: Setup) -> bool:
    n_classes = len(setup.class_starts) - 1
    reason = reason_to_stay(len(setup.rows), n_classes, setup.kernel.name, setup.settings.device)
    return reason is None and dask_client() is not None


def reason_to_stay(n_samples: int, n_classes: int, kernel: str, device: str) -> str | None:
    """Why such a fit runs here even if there is a cluster."""
    if n_classes == 2:
        return "two classes are one machine, which is not spread"
    if n_samples < FEWEST_SAMPLES:
        return f"a fit of under {FEWEST_SAMPLES:,} rows is not spread"
    if device != "cpu":
        return "a fit on a GPU is not spread"
    if kernel not in kernels.BY_NAME or not kernels.BY_NAME[kernel].takes_features:
        return f"a fit with a {kernel} kernel is not spread"
    return None
