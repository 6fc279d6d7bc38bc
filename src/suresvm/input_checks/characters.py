"""Whether an image holds one character, judged by the training images.

A box is blank if cleaning leaves no ink. For two characters, a width would not do: 11 is narrower
than 0. So pairs are made up from the training images, and a small kernel machine learns to tell
their silhouettes from those of the images themselves, whatever these are.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.images.encoding import ImageEncoding
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Integers, Mask
from suresvm.tables.encoding import Step

BLANK, CROWDED = "blank image", "more than one character"

_MOST_IMAGES = 12_000  # more would take longer and change little
_FEWEST_PAIRS = 1000
_MOST_LANDMARKS = 500
_PENALTY = 0.2
_FALSE_ALARMS = 0.0015
_STRAY_BLANKS = 0.003  # of the training images; more are meant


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


@dataclass(frozen=True, eq=False)
class CharacterProfile:
    blank_share: float
    """Of the training images."""
    landmarks: Floats
    """Silhouettes, one a row. There are none if training had no ink."""
    gamma: float
    weights: Floats
    """One for each landmark. Their Gaussian sum is about -1 for one character, and 1 for two."""
    most_crowding: float
    """The highest sum that passes."""

    def __post_init__(self) -> None:
        if self.landmarks.ndim != 2 or self.weights.shape != self.landmarks.shape[:1]:
            raise ValueError("The profile of the training images needs a weight for each landmark.")

    def check_matches(self, steps: Sequence[Step]) -> None:
        if not any(isinstance(step, ImageEncoding) for step in steps):
            raise ValueError("The training profile is of images, but the model takes none.")

    @classmethod
    def fit(cls, steps: Sequence[Step], raw: Any, n_jobs: int | None = None) -> Self:
        encoding, images = _images(steps, raw)
        random = np.random.default_rng(0)
        runs = replace(encoding, clean=True).map(_inks, _sample(images, random), n_jobs)
        inks = [ink for run in runs for ink in run if ink.size]
        blank_share = 1 - len(inks) / sum(map(len, runs))
        if not inks:
            return cls(blank_share, _silhouettes([]), 1.0, np.zeros(0), 1.0)

        partners = random.integers(len(inks), size=(max(len(inks), _FEWEST_PAIRS), 2))
        pairs = (side_by_side(inks[left], inks[right], random) for left, right in partners)
        rows = np.concatenate([_silhouettes(inks), _silhouettes(pairs)])
        signs = np.repeat([-1.0, 1.0], [len(inks), len(partners)])
        gamma = 0.5 / float(rows.var(axis=0).sum())

        landmarks = random.permutation(rows)[:_MOST_LANDMARKS]
        _, held_out = _fit_margin(rows, signs, landmarks, gamma)
        hardest = np.argsort(signs * held_out)[: 4 * _MOST_LANDMARKS]  # these serve better
        landmarks = random.permutation(rows[hardest])[:_MOST_LANDMARKS]
        weights, held_out = _fit_margin(rows, signs, landmarks, gamma)

        seen = np.quantile(held_out[signs < 0], 1 - _FALSE_ALARMS, method="lower")
        unseen = 0.5 + 6 / np.sqrt(len(inks))  # few images show little of what is usual
        return cls(blank_share, landmarks, gamma, weights, float(max(seen, unseen)))

    def reasons(self, steps: Sequence[Step], raw: Any) -> Array:
        encoding, images = _images(steps, raw)

        def judge(greys: Floats, polarities: Integers) -> Array:
            inks = _inks(greys, polarities)
            has_ink = np.array([ink.size > 0 for ink in inks])
            rows = _silhouettes(ink for ink in inks if ink.size)
            crowding = _likeness(rows, self.landmarks, self.gamma) @ self.weights
            reasons = np.full(len(inks), BLANK if self.blank_share <= _STRAY_BLANKS else "", object)
            reasons[has_ink] = np.where(crowding > self.most_crowding, CROWDED, "").tolist()
            return reasons

        return np.concatenate(replace(encoding, clean=True).map(judge, images))


def _images(steps: Sequence[Step], raw: Any) -> tuple[ImageEncoding, Any]:
    """Earlier steps take the pixels out of a table, if they come in one."""
    with progress.silenced():
        for step in steps:
            if isinstance(step, ImageEncoding):
                return step, raw
            raw = step.apply(raw)
    raise ValueError("No step takes images.")


def _sample(images: Any, random: np.random.Generator) -> Any:
    is_array = isinstance(images, np.ndarray) or hasattr(images, "columns")
    images = np.asarray(images) if is_array else list(images)
    if len(images) <= _MOST_IMAGES:
        return images
    chosen = random.choice(len(images), _MOST_IMAGES, replace=False)
    return images[chosen] if is_array else [images[k] for k in chosen]


def _inks(greys: Floats, polarities: Integers) -> list[Mask]:
    """Each image's ink, cropped. It is empty for a blank one."""
    from suresvm.images.cleaning.signs import FAINTEST_INK
    from suresvm.images.concavity import cropped_ink  # tables must not pay for Numba

    is_faint = np.ptp(greys, axis=(1, 2)) <= FAINTEST_INK * np.abs(greys).max(axis=(1, 2))
    return [
        np.zeros((0, 0), bool) if faint else cropped_ink(grey, polarity)[1:-1, 1:-1]
        for grey, polarity, faint in zip(greys, polarities, is_faint, strict=True)
    ]


def _silhouettes(inks: Iterable[Mask]) -> Floats:
    from suresvm.input_checks.silhouettes import N_NUMBERS, silhouette

    rows = [silhouette(np.ascontiguousarray(ink)) for ink in inks]
    return np.array(rows, np.float32).reshape(-1, N_NUMBERS)


def _likeness(rows: Floats, landmarks: Floats, gamma: float) -> Floats:
    rows, landmarks = rows.astype(float), landmarks.astype(float)
    squares = np.square(rows).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1)
    return np.exp(-gamma * (squares - 2 * rows @ landmarks.T))


def _fit_margin(
    rows: Floats, signs: Floats, landmarks: Floats, gamma: float
) -> tuple[Floats, Floats]:
    """The weights under the squared hinge, and each row's margin as if it had been left out.

    Each Newton step is a ridge regression on the rows that are within the margin.
    """
    likeness = _likeness(rows, landmarks, gamma)
    penalty = _PENALTY * _likeness(landmarks, landmarks, gamma) + 1e-4 * np.eye(len(landmarks))
    margins = np.zeros(len(rows))
    for _ in range(8):
        is_within = signs * margins < 1
        within = likeness[is_within]
        inverse = np.linalg.inv(within.T @ within + penalty)
        weights = inverse @ (within.T @ signs[is_within])
        margins = likeness @ weights
    leverage = ((within @ inverse) * within).sum(axis=1)
    margins[is_within] = (margins[is_within] - leverage * signs[is_within]) / (1 - leverage)
    return weights, margins
