"""What a row costs in each stage. It is counted and not timed, so that a fit is reproducible.

The unit is one float32 multiplication within a matrix product. The other prices were set beside
that by timing the benchmark's models.
"""

from suresvm.model.machines import KernelBlock
from suresvm.model.predictor import Model
from suresvm.runtime.arrays import Matrix, is_sparse

_IN_FLOAT64 = 2
_IN_SPARSE_PRODUCT = 10
_KERNEL_VALUE = 60
_DECODED_MARGIN = 1500
_UNIT = 40
_PROJECTED_FEATURE, _SCORE, _ROW = 150, 1000, 40_000


def of_model(model: Model) -> float:
    used = [member.machines for member in model.kernel_members]
    kernels = sum(_of_block(block) for machines in used for block in machines.blocks)
    return kernels + _DECODED_MARGIN * sum(len(machines.bias) for machines in used)


def of_unit(n_axes: int, n_classes: int) -> float:
    return _UNIT + n_axes + n_classes


def besides_units(rows: Matrix, n_classes: int) -> float:
    """The first stage's, for a row like these."""
    return _ROW + _PROJECTED_FEATURE * _products_with(rows) + _SCORE * n_classes


def _of_block(block: KernelBlock) -> float:
    products = _products_with(block.vectors) * (_IN_FLOAT64 if block.precision == "float64" else 1)
    feeding = _IN_FLOAT64 * block.coefficients.feeds.shape[1]
    return len(block.samples) * (products + _KERNEL_VALUE + feeding)


def _products_with(rows: Matrix) -> float:
    """For an inner product with one of them."""
    n_rows, n_features = rows.shape
    if is_sparse(rows):
        return min(_IN_SPARSE_PRODUCT * rows.nnz / max(n_rows, 1), n_features)
    return n_features
