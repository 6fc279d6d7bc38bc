"""Kernel values of many machines at once. Rows and columns are machines x points' numbers."""

from typing import Any

import torch
import triton

from suresvm.kernels.cuda import programs
from suresvm.kernels.cuda.points import FEATURES_A_STEP, Points
from suresvm.parallel.cuda import Tensor

# Each is the largest whose sums stay in an H100's registers. Neither has been timed.
_OF_SPLIT = {"STEP": FEATURES_A_STEP, "DOWN": 128, "ACROSS": 128, "num_warps": 8, "num_stages": 3}
_OF_WHOLE = {"STEP": 1, "DOWN": 64, "ACROSS": 64, "num_warps": 4, "num_stages": 1}


def values(
    down: Points, rows: Tensor, across: Points, columns: Tensor, dtype: torch.dtype
) -> Tensor:
    """Machines x rows x columns. They are computed at the points' precision, whatever `dtype`."""
    (n_machines, n_rows), n_columns, constants = rows.shape, columns.shape[1], _constants(down)
    out = rows.new_empty((n_machines, n_rows, n_columns), dtype=dtype)
    n_tiles = triton.cdiv(n_rows, constants["DOWN"]) * triton.cdiv(n_columns, constants["ACROSS"])
    if out.numel():
        programs.write_values[(n_machines * n_tiles,)](
            out,
            *(down.features, down.sizes, _numbers(rows), n_rows),
            *(across.features, across.sizes, _numbers(columns), n_columns),
            down.coef0,
            **constants,
        )
    return out


def weighted_sums(
    points: Points, rows: Tensor, row_counts: Tensor, columns: Tensor, weights: Tensor
) -> Tensor:
    """Machines x rows: K(rows, columns) @ weights, and 0 past a machine's count of rows.

    A column of weight 0 costs nothing.
    """
    (n_machines, n_rows), constants = rows.shape, _constants(points)
    is_idle = (weights == 0).to(torch.int8)
    used_first = is_idle.argsort(dim=1, stable=True)
    column_counts = weights.shape[1] - is_idle.sum(1)
    out = weights.new_zeros(rows.shape)
    programs.write_sums[(n_machines * triton.cdiv(n_rows, constants["DOWN"]),)](
        out,
        *(points.features, points.sizes),
        *(_numbers(rows), _numbers(row_counts), n_rows),
        *(_numbers(columns.gather(1, used_first)), _numbers(column_counts), weights.shape[1]),
        weights.gather(1, used_first).contiguous(),
        points.coef0,
        **constants,
    )
    return out


def _constants(points: Points) -> dict[str, Any]:
    return {
        "FORMULA": points.formula,
        "DEGREE": points.kernel.degree if points.formula == "polynomial" else 0,
        "N_FEATURES": points.n_features,
        "enable_fp_fusion": True,
        **(_OF_SPLIT if points.is_split else _OF_WHOLE),
    }


def _numbers(tensor: Tensor) -> Tensor:
    return tensor.to(torch.int32).contiguous()
