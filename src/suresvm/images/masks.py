"""Which pixels of each image are its character, for the check of blank and crowded boxes."""

from dataclasses import replace
from typing import Any

import numpy as np

from suresvm.images import gradients
from suresvm.images.encoding import ConcavityEncoding, GradientEncoding, ImageEncoding
from suresvm.runtime.arrays import Floats, Integers, Mask

_LEAST_CONTRAST = 0.02
_INK = 0.4  # of a stroke's strength
_SHORTEST = 0.16  # of the box; any smaller mark is a speck
_RIM = 5  # pixels of a thumbnail; a mark that keeps to it is what is left of a frame
_MOST_ASPECT = 4

_NOTHING = np.zeros((0, 0), bool)


def character_masks(encoding: ImageEncoding, images: Any, n_jobs: int | None = None) -> list[Mask]:
    """Each is cropped, and so is empty for a blank image."""
    if isinstance(encoding, ConcavityEncoding):
        runs = replace(encoding, clean=True).map(_thresholded, images, n_jobs)
        return [mask for run in runs for mask in run]
    assert isinstance(encoding, GradientEncoding)

    def marks(grey: Floats) -> Mask:
        ink, contrast = gradients.ink_of(grey, encoding.polarities(grey), encoding.clean)
        return ((ink > _INK) & (contrast > _LEAST_CONTRAST)).transpose(2, 0, 1)

    aspects = [own.shape[2] / own.shape[1] for own in encoding.stacks(images) for _ in own]
    return list(map(_character, np.concatenate(encoding.map(marks, images, n_jobs)), aspects))


def _character(marks: Mask, aspect: float) -> Mask:
    """Without specks, and as wide again as it was before it became a thumbnail."""
    from scipy import ndimage

    labels, _ = ndimage.label(marks, np.ones((3, 3)))
    spans = [max(own.stop - own.start for own in box) for box in ndimage.find_objects(labels)]
    is_inside = np.bincount(labels[_RIM:-_RIM, _RIM:-_RIM].ravel(), minlength=len(spans) + 1) > 0
    ink = (np.greater([0, *spans], _SHORTEST * len(marks)) & is_inside)[labels]
    if not ink.any():
        return _NOTHING
    ink = ink[ndimage.find_objects(ink.view(np.uint8))[0]]
    # It is enlarged, since a narrow box would otherwise lose strokes.
    stretch = np.clip([1 / aspect, aspect], 1, _MOST_ASPECT)
    rows, columns = (
        (np.arange(int(side * own)) / own).astype(int)
        for side, own in zip(ink.shape, stretch, strict=True)
    )
    return ink[rows][:, columns]


def _thresholded(greys: Floats, polarities: Integers) -> list[Mask]:
    from suresvm.images.cleaning.signs import FAINTEST_INK
    from suresvm.images.concavity import cropped_ink  # tables must not pay for Numba

    is_faint = np.ptp(greys, axis=(1, 2)) <= FAINTEST_INK * np.abs(greys).max(axis=(1, 2))
    return [
        _NOTHING if faint else cropped_ink(grey, polarity)[1:-1, 1:-1]
        for grey, polarity, faint in zip(greys, polarities, is_faint, strict=True)
    ]
