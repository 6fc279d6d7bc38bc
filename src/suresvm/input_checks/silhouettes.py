"""A character's ink as a few numbers that are the same at any resolution."""

import numpy as np

from suresvm.numerics.jit import jit
from suresvm.runtime.arrays import Floats, Mask

_ROWS, _COLUMNS = 8, 12
N_NUMBERS = _ROWS * _COLUMNS + _ROWS + 2 * _COLUMNS + 2


@jit
def silhouette(ink: Mask) -> Floats:
    """Of ink that is cropped to its bounding box.

    On a coarse grid: the ink in each cell, the strokes that each row and each column crosses, and
    each column's height from its first ink to its last. Then the box's shape and its widest gap.
    The weights put these on one scale.
    """
    height, width = ink.shape
    down, across = _shares(height, _ROWS), _shares(width, _COLUMNS)
    cells, by_row = np.zeros((_ROWS, _COLUMNS)), np.zeros(_ROWS)
    by_column, reaches = np.zeros(_COLUMNS), np.zeros(_COLUMNS)
    gap = widest_gap = 0
    for x in range(width):
        column, strokes, top, bottom = np.zeros(_ROWS), 0, height, 0
        for y in range(height):
            if ink[y, x]:
                strokes += y == 0 or not ink[y - 1, x]
                top, bottom = min(top, y), y + 1
                for row in range(_ROWS):
                    column[row] += down[y, row]
                    by_row[row] += down[y, row] * (x == 0 or not ink[y, x - 1])
        for cell in range(_COLUMNS):
            by_column[cell] += across[x, cell] * min(strokes, 4)
            reaches[cell] += across[x, cell] * max(bottom - top, 0) / height
            for row in range(_ROWS):
                cells[row, cell] += across[x, cell] * column[row]
        gap = 0 if strokes else gap + 1
        widest_gap = max(widest_gap, gap)
    whole = np.array([3 * np.log(width / height), 2 * min(10 * widest_gap / height, 1.0)])
    return np.concatenate((cells.ravel(), np.minimum(by_row, 5), by_column / 2, reaches, whole))


@jit
def _shares(n_pixels: int, n_cells: int) -> Floats:
    """Pixels x cells: how much of the cell the pixel covers."""
    shares, size = np.empty((n_pixels, n_cells)), n_cells / n_pixels
    for pixel in range(n_pixels):
        for cell in range(n_cells):
            shares[pixel, cell] = max(
                min((pixel + 1) * size, cell + 1) - max(pixel * size, cell), 0
            )
    return shares
