"""Whether an image holds one character, judged by the training images.

A box is blank if cleaning leaves no ink. For two characters, a width would not do: 11 is narrower
than 0. So pairs are made up from the training images, and a small kernel machine learns to tell
their silhouettes from those of the images themselves, whatever these are. Gradient features leave
traces of dirt, so for them a second one learns made-up blank boxes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suresvm.images import gradients
from suresvm.images.augmentation import blanks, soiled
from suresvm.images.encoding import GradientEncoding, ImageEncoding
from suresvm.images.masks import character_masks
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats, Mask, blocks
from suresvm.tables.encoding import Step

BLANK, CROWDED = "blank image", "more than one character"

_MOST_IMAGES, _MOST_FOR_BLANKS = 12_000, 3000  # more would take longer and change little
_FEWEST_PAIRS, _IMAGES_A_BLOCK = 1000, 2000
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
class _Machine:
    """A weighted sum of Gaussians: about -1 for one character, and 1 for a made-up fault."""

    landmarks: Floats
    gamma: float
    weights: Floats

    def __post_init__(self) -> None:
        if self.landmarks.ndim != 2 or self.weights.shape != self.landmarks.shape[:1]:
            raise ValueError("The profile of the training images needs a weight for each landmark.")

    def margins(self, rows: Floats) -> Floats:
        margins = np.empty(len(rows))
        for part in blocks(len(rows), _IMAGES_A_BLOCK):
            margins[part] = _likeness(rows[part], self.landmarks, self.gamma) @ self.weights
        return margins


@dataclass(frozen=True, eq=False)
class BlankDetector(_Machine):
    highest: float
    """The highest margin that passes."""

    @classmethod
    def fit(cls, encoding: GradientEncoding, images: Any, random: np.random.Generator) -> Self:
        """The characters are soiled too, or dirt itself would be the sign of a blank box."""
        real = random.permutation(encoding.thumbnails(images))[:_MOST_FOR_BLANKS]
        some = real[np.arange(max(len(real), _FEWEST_PAIRS)) % len(real)]
        pens = encoding.pens(some)
        made_up = (soiled(some[: len(real)], pens[: len(real)], random), blanks(some, pens, random))
        rows = _marks(encoding, np.concatenate([real, *made_up]))
        signs = np.repeat([-1.0, 1.0], [2 * len(real), len(some)])
        landmarks, gamma, weights, held_out = _fit_machine(rows, signs, random)
        seen = np.quantile(held_out[: len(real)], 1 - _FALSE_ALARMS, method="higher")
        unseen = min(3 / np.sqrt(len(real)), 0.9)  # few images show little of what is usual
        return cls(landmarks, gamma, weights, float(max(seen, unseen)))


def _marks(encoding: GradientEncoding, images: Any) -> Floats:
    """The gradient features of the whole box, which do not show the ink's contrast; and that."""

    def marks(grey: Floats) -> Floats:
        ink, contrast = gradients.ink_of(grey, encoding.polarities(grey), encoding.clean)
        return np.vstack([gradients.features_of(ink, moments=False), contrast[0].clip(0, 1)]).T

    return np.concatenate(encoding.map(marks, images)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class CharacterProfile(_Machine):
    """Its landmarks are silhouettes. There are none if training had no ink."""

    blank_share: float
    """Of the training images."""
    most_crowding: float
    """The highest margin that passes."""
    blanks: BlankDetector | None = None

    @property
    def rejects_blanks(self) -> bool:
        return self.blank_share <= _STRAY_BLANKS

    def check_matches(self, steps: Sequence[Step]) -> None:
        if not any(isinstance(step, ImageEncoding) for step in steps):
            raise ValueError("The training profile is of images, but the model takes none.")

    @classmethod
    def fit(cls, steps: Sequence[Step], raw: Any, n_jobs: int | None = None) -> Self:
        encoding, images = _images(steps, raw)
        random = np.random.default_rng(0)
        images = _sample(images, random)
        masks = character_masks(encoding, images, n_jobs)
        inks = [ink for ink in masks if ink.size]
        blank_share = 1 - len(inks) / len(masks)
        if not inks:
            return cls(_silhouettes([]), 1.0, np.zeros(0), blank_share, most_crowding=1.0)

        partners = random.integers(len(inks), size=(max(len(inks), _FEWEST_PAIRS), 2))
        pairs = (side_by_side(inks[left], inks[right], random) for left, right in partners)
        rows = np.concatenate([_silhouettes(inks), _silhouettes(pairs)])
        signs = np.repeat([-1.0, 1.0], [len(inks), len(partners)])
        landmarks, gamma, weights, held_out = _fit_machine(rows, signs, random)
        seen = np.quantile(held_out[signs < 0], 1 - _FALSE_ALARMS, method="lower")
        unseen = 0.5 + 6 / np.sqrt(len(inks))  # few images show little of what is usual
        profile = cls(landmarks, gamma, weights, blank_share, float(max(seen, unseen)))
        if isinstance(encoding, GradientEncoding) and profile.rejects_blanks:
            return replace(profile, blanks=BlankDetector.fit(encoding, images, random))
        return profile

    def reasons(self, steps: Sequence[Step], raw: Any) -> Array:
        encoding, images = _images(steps, raw)
        masks = character_masks(encoding, images)
        reasons = np.full(len(masks), BLANK if self.rejects_blanks else "", object)
        with_ink = np.flatnonzero([ink.size for ink in masks])
        crowding = self.margins(_silhouettes(masks[k] for k in with_ink))
        reasons[with_ink] = np.where(crowding > self.most_crowding, CROWDED, "").tolist()
        if self.blanks is not None and isinstance(encoding, GradientEncoding):
            reasons[self.blanks.margins(_marks(encoding, images)) > self.blanks.highest] = BLANK
        return reasons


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


def _silhouettes(inks: Iterable[Mask]) -> Floats:
    from suresvm.input_checks.silhouettes import N_NUMBERS, silhouette

    rows = [silhouette(np.ascontiguousarray(ink)) for ink in inks]
    return np.array(rows, np.float32).reshape(-1, N_NUMBERS)


def _likeness(rows: Floats, landmarks: Floats, gamma: float) -> Floats:
    rows, landmarks = rows.astype(float), landmarks.astype(float)
    squares = np.square(rows).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1)
    return np.exp(-gamma * (squares - 2 * rows @ landmarks.T))


def _fit_machine(
    rows: Floats, signs: Floats, random: np.random.Generator
) -> tuple[Floats, float, Floats, Floats]:
    """Its landmarks, gamma and weights, and each row's margin as if it had been left out."""
    gamma = 0.5 / float(rows.var(axis=0).sum())
    landmarks = random.permutation(rows)[:_MOST_LANDMARKS]
    _, held_out = _fit_margin(rows, signs, landmarks, gamma)
    hardest = np.argsort(signs * held_out)[: 4 * _MOST_LANDMARKS]  # these serve better
    landmarks = random.permutation(rows[hardest])[:_MOST_LANDMARKS]
    return landmarks, gamma, *_fit_margin(rows, signs, landmarks, gamma)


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
