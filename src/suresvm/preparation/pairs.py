"""Two characters as a hand might crowd them into one box: apart, touching or overlapping."""

import numpy as np

from suresvm.runtime.arrays import Mask


def side_by_side(left: Mask, right: Mask, random: np.random.Generator) -> Mask:
    """Both are cropped to their ink, and so is the pair."""
    height = len(left)
    scale = random.uniform(0.85, 1.15) * height / len(right)
    right = _resized(right, scale, scale)
    drop = round((height - len(right)) / 2 + random.normal(0, 0.07) * height)
    left_top, right_top = max(-drop, 0), max(drop, 0)
    rows = max(left_top + height, right_top + len(right))
    first, second = np.zeros((2, rows, left.shape[1] + right.shape[1] + height + 1), bool)
    first[left_top : left_top + height, : left.shape[1]] = left
    second[right_top : right_top + len(right), : right.shape[1]] = right

    start = left.shape[1]
    shared = first.any(axis=1) & second.any(axis=1)
    if shared.any() and random.random() < 0.6:  # until the strokes meet, not just their boxes
        ends = first.shape[1] - first[shared, ::-1].argmax(axis=1)
        start = (ends - second[shared].argmax(axis=1)).max()
    gap = random.uniform(-0.12, 0.03) if random.random() < 0.75 else random.uniform(0, 0.8)
    pair = first | np.roll(second, max(start + round(gap * height), 0), axis=1)
    pair = pair[:, : np.flatnonzero(pair.any(axis=0))[-1] + 1]
    is_squeezed = random.random() < 0.15
    return _resized(pair, 1, random.uniform(0.5, 1)) if is_squeezed else pair


def _resized(ink: Mask, taller: float, wider: float) -> Mask:
    rows, columns = (
        np.linspace(-0.49, side - 0.51, max(round(side * factor), 1)).round().astype(int)
        for side, factor in zip(ink.shape, (taller, wider), strict=True)
    )
    return ink[rows][:, columns]
