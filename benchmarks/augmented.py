"""Any number of digits: MNIST's, shifted and rotated, as concavity and contour features."""

from pathlib import Path

import numpy as np
from scipy import ndimage, sparse

from benchmarks.data import Task, mnist
from suresvm.features import ConcavityContour

ARGUMENTS = {"C": 1000, "gamma": 1 / (2 * 1.15**2)}  # Milgram's
_IMAGES_A_WARP = 5000


def load_augmented(folder: Path, n_rows: int) -> Task:
    """The features are kept in build/, since each contender's process needs them."""
    path = Path("build") / f"augmented-{n_rows}.npz"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        np.savez(path.with_name("draft.npz"), *_make(folder, n_rows))
        path.with_name("draft.npz").replace(path)
    return Task(*np.load(path).values(), ARGUMENTS)


def _make(folder: Path, n_rows: int) -> tuple[np.ndarray, ...]:
    (images, digits), (test_images, test_digits) = mnist(folder, "train"), mnist(folder, "t10k")
    random, features = np.random.default_rng(0), ConcavityContour(ink="light")
    rows, parts = np.arange(n_rows) % len(images), []
    for first in range(0, n_rows, _IMAGES_A_WARP):
        some = images[rows[first : first + _IMAGES_A_WARP]]
        if first >= len(images):  # the originals come first
            warped = some.reshape(len(some), -1) @ _random_warp(random)
            some = warped.astype(np.uint8).reshape(some.shape)
        parts.append(np.float32(features.transform(some)))
    X_test = np.float32(features.transform(test_images))
    return np.concatenate(parts), digits[rows], X_test, test_digits


def _random_warp(random: np.random.Generator) -> sparse.csr_array:
    """Pixels x pixels: a turn of up to 15 degrees and a shift of up to two pixels."""
    angle = np.radians(random.uniform(-15, 15))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    offset = 13.5 - turn @ [13.5, 13.5] + random.uniform(-2, 2, 2)
    dots = np.eye(784, dtype=np.float32).reshape(784, 28, 28)
    return sparse.csr_array(
        np.array([ndimage.affine_transform(dot, turn, offset, order=1).ravel() for dot in dots])
    )
