"""The compiled loops behind `primitives`, and others over the differences between points."""

import numpy as np

from suresvm.numerics import FEATURES_A_PASS
from suresvm.numerics.jit import jit, jit_reordered
from suresvm.runtime.arrays import Floats, Integers

# Their sums stay in the processor's nearest cache.
_ROWS_A_PASS = 8

Compressed = tuple[Integers, Integers, Floats]
"""A sparse matrix's starts, indices and values."""


@jit
def copy_columns(matrix: Floats, columns: Integers, out: Floats) -> None:
    for i in range(len(matrix)):
        row, target = matrix[i], out[i]
        for k in range(len(columns)):
            target[k] = row[np.uint64(columns[k])]  # unsigned: no wrap-around


@jit_reordered
def add_differences(by_row: Floats, by_feature: Floats, is_squared: bool, sums: Floats) -> None:
    """Several features a pass, so that the sums are read and written less often."""
    for top in range(0, len(by_row), _ROWS_A_PASS):
        for first in range(0, len(by_feature), FEATURES_A_PASS):
            z = by_feature[first:]
            for i in range(top, min(top + _ROWS_A_PASS, len(by_row))):
                _add_eight(by_row[i, first:], z, is_squared, sums[i])


@jit_reordered
def _add_eight(x: Floats, z: Floats, is_squared: bool, row: Floats) -> None:
    x0, x1, x2, x3, x4, x5, x6, x7 = x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]
    for j in range(len(row)):
        a, b, c, d = x0 - z[0, j], x1 - z[1, j], x2 - z[2, j], x3 - z[3, j]
        e, f, g, h = x4 - z[4, j], x5 - z[5, j], x6 - z[6, j], x7 - z[7, j]
        if is_squared:
            row[j] += a * a + b * b + c * c + d * d + e * e + f * f + g * g + h * h
        else:
            row[j] += abs(a) + abs(b) + abs(c) + abs(d) + abs(e) + abs(f) + abs(g) + abs(h)


@jit
def add_overlaps(by_row: Compressed, by_feature: Compressed, overlaps: Floats) -> None:
    """For sparse points: the smaller size of each feature in which two have the same sign."""
    row_starts, features, row_values = by_row
    feature_starts, points, point_values = by_feature
    for i in range(len(overlaps)):
        for entry in range(row_starts[i], row_starts[i + 1]):
            feature, x = features[entry], row_values[entry]
            for other in range(feature_starts[feature], feature_starts[feature + 1]):
                z = point_values[other]
                if (x > 0) == (z > 0):
                    overlaps[i, points[other]] += min(abs(x), abs(z))


@jit_reordered
def weighted_differences(by_feature: Floats, weights: Floats, totals: Floats) -> None:
    """For each feature, the sum over all pairs i > j of weights[i, j] |x_i - x_j|."""
    for i in range(len(weights)):
        row = weights[i]
        for feature in range(len(by_feature)):
            x, total = by_feature[feature], row[0] - row[0]  # a zero of the weights' type
            for j in range(i):
                total += row[j] * abs(x[i] - x[j])
            totals[feature] += total


@jit_reordered
def weighted_distances(by_row: Floats, by_feature: Floats, weights: Floats, totals: Floats) -> None:
    """For each feature, the sum over all points x and z of weights[i, j] |x_i - z_j|."""
    for i in range(len(by_row)):
        row = weights[i]
        for feature in range(len(by_feature)):
            x, z, total = by_row[i, feature], by_feature[feature], row[0] - row[0]
            for j in range(len(row)):
                total += row[j] * abs(x - z[j])
            totals[feature] += total


@jit
def add_leaves(
    inputs: Floats,
    nodes: tuple[Integers, Floats, Integers, Floats],
    trees: tuple[Integers, Integers, Integers],
    scores: Floats,
) -> None:
    """See `Trees`. All rows take each step together, so that their loads overlap."""
    features, thresholds, left, values = nodes
    roots, depths, classes = trees
    at = np.empty(len(inputs), np.uint32)  # unsigned: no wrap-around
    for tree in range(len(roots)):
        for i in range(len(at)):
            at[i] = roots[tree]
        for _ in range(depths[tree]):
            for i in range(len(at)):
                node = at[i]
                at[i] = left[node] + (inputs[i, np.uint32(features[node])] > thresholds[node])
        for i in range(len(at)):
            scores[i, classes[tree]] += values[at[i]]
