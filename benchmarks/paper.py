"""MNIST's digits enlarged onto grey paper, and what paper brings.

A `Sheet` is one box. Each kind of dirt changes it, and `scan` gives its 8-bit image.
"""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage, special

_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)


@dataclass
class Sheet:
    pixels: np.ndarray
    paper: float
    ink: float
    random: np.random.Generator

    def mark(self, cover: np.ndarray, strength: float) -> None:
        """Print where `cover` is 1. With a `strength` of 1 it is as strong as the ink."""
        shade = np.clip(self.paper + strength * (self.ink - self.paper), 0, 255)
        marked = self.pixels + cover * (shade - self.pixels)
        stronger = np.minimum if self.ink < self.paper else np.maximum
        self.pixels = stronger(self.pixels, marked)

    def across(self, angle: float) -> np.ndarray:
        """Each pixel's signed distance from a line through the centre."""
        y, x = np.indices(self.pixels.shape)
        height, width = self.pixels.shape
        return (y - (height - 1) / 2) * np.cos(angle) + (x - (width - 1) / 2) * np.sin(angle)


def sheet_of(digit: np.ndarray, random: np.random.Generator) -> Sheet:
    """Enlarged 2 to 4 times, with up to 40% more margin. One in five has light ink."""
    scale = random.uniform(2, 4)
    size = [round(scale * side) for side in digit.shape[::-1]]
    cover = np.asarray(Image.fromarray(digit).resize(size, _FILTERS[random.integers(3)])) / 255
    margins = random.integers(0, 0.2 * len(cover), (2, 2)) * (random.random() < 0.7)
    paper = random.uniform(150, 240)
    ink = paper - random.uniform(70, paper - 10)
    if random.random() < 0.2:
        paper, ink = 255 - paper, 255 - ink
    return Sheet(paper + (ink - paper) * np.pad(cover, margins), paper, ink, random)


def soft_shadow(sheet: Sheet) -> None:
    """A slope, a soft edge, a soft band or a dark corner, which takes up to 75% of the light."""
    random, side = sheet.random, len(sheet.pixels)
    angle = random.uniform(0, 2 * np.pi)
    place = sheet.across(angle) / side - random.uniform(-0.25, 0.25)
    along = sheet.across(angle + np.pi / 2) / side
    shapes = (
        (place - place.min()) / np.ptp(place),
        special.expit(place / random.uniform(0.03, 0.15)),
        np.exp(-((place / random.uniform(0.2, 0.4)) ** 2)),
        np.exp(-((place - 0.4) ** 2 + along**2) / 0.25),
    )
    sheet.pixels *= 1 - random.uniform(0.3, 0.75) * shapes[random.integers(4)]


def hard_shadow(sheet: Sheet) -> None:
    random, side = sheet.random, len(sheet.pixels)
    angle = random.choice([random.uniform(0, 2 * np.pi), random.integers(4) * np.pi / 2])
    place = sheet.across(angle) - random.uniform(-0.35, 0.35) * side
    if random.random() < 0.25:  # a band
        place = random.uniform(0.13, 0.25) * side - np.abs(place)
    sheet.pixels *= 1 - random.uniform(0.3, 0.7) * np.clip(place / random.uniform(0.1, 3), 0, 1)


def one_pixel(sheet: Sheet) -> None:
    cover = np.zeros(sheet.pixels.shape)
    cover.flat[sheet.random.integers(cover.size)] = 1
    sheet.mark(cover, sheet.random.uniform(1, 3))


def specks(sheet: Sheet) -> None:
    """Up to 12, from a pixel to a blot of 6% of the box across."""
    random = sheet.random
    y, x = np.indices(sheet.pixels.shape)
    for _ in range(random.integers(1, 13)):
        row, column = random.integers(sheet.pixels.shape)
        radius = random.uniform(0.5, 0.03 * len(y))
        cover = np.clip(radius + 0.5 - np.hypot(y - row, x - column), 0, 1)
        sheet.mark(cover.round() if random.random() < 0.5 else cover, random.uniform(0.7, 1.5))


def ruled_line(sheet: Sheet) -> None:
    """Under or through the digit, 1 to 3 pixels thick, up to 4 degrees off. A third are upright."""
    random = sheet.random
    is_upright = random.random() < 1 / 3
    angle = np.radians(90 * is_upright + random.uniform(-4, 4) * (random.random() < 0.6))
    place = sheet.across(angle) - random.uniform(-0.4, 0.42) * sheet.pixels.shape[int(is_upright)]
    cover = np.clip(random.integers(1, 4) / 2 + 0.5 - np.abs(place), 0, 1)
    sheet.mark(cover.round() if random.random() < 0.5 else cover, random.uniform(0.5, 1.3))


def frame(sheet: Sheet) -> None:
    """One to four sides, at the edge or up to 8% inside it, and sometimes askew."""
    random = sheet.random
    inset = int(random.uniform(0, 0.08) * len(sheet.pixels)) * (random.random() < 0.6)
    thickness = random.integers(1, 4)
    cover = np.zeros(np.subtract(sheet.pixels.shape, 2 * inset))
    for side in random.permutation(4)[: random.choice([1, 2, 3, 4, 4, 4])]:
        np.rot90(cover, side)[:thickness] = 1
    cover = np.pad(cover, inset)
    if random.random() < 0.3:
        cover = ndimage.rotate(cover, random.uniform(-2, 2), reshape=False, order=1)
    sheet.mark(cover, random.uniform(0.6, 1.4))


def noise(sheet: Sheet, most: float = 0.2) -> None:
    """With a deviation of up to `most` of the ink's contrast."""
    spread = sheet.random.uniform(0.1, 1) * most * abs(sheet.ink - sheet.paper)
    sheet.pixels += sheet.random.normal(0, spread, sheet.pixels.shape)


def light_noise(sheet: Sheet) -> None:
    """For a shadow, which leaves the ink a quarter of its contrast."""
    noise(sheet, most=0.06)


def jpeg(sheet: Sheet) -> None:
    file = io.BytesIO()
    Image.fromarray(scan(sheet)).save(file, "JPEG", quality=int(sheet.random.integers(50, 96)))
    sheet.pixels = np.asarray(Image.open(file), float)


DIRT = {
    "clean paper": (),
    "soft shadow": (soft_shadow,),
    "hard shadow": (hard_shadow,),
    "one pixel": (one_pixel,),
    "specks": (specks,),
    "ruled line": (ruled_line,),
    "frame": (frame,),
    "noise": (noise,),
    "line, specks, JPEG": (ruled_line, specks, jpeg),
    "hard shadow, line, noise": (ruled_line, hard_shadow, light_noise),
    "all at once": (specks, ruled_line, frame, soft_shadow, light_noise, jpeg),
}


def scan(sheet: Sheet) -> np.ndarray:
    return sheet.pixels.round().clip(0, 255).astype(np.uint8)


def scans(digits: Iterable[np.ndarray], dirt: Sequence = (), seed: int = 0) -> list[np.ndarray]:
    """With one seed, a digit is on the same paper whatever the dirt."""
    images = []
    for k, digit in enumerate(digits):
        sheet = sheet_of(digit, np.random.default_rng([seed, k]))
        for soil in dirt:
            soil(sheet)
        images.append(scan(sheet))
    return images


def side_by_side(left: np.ndarray, right: np.ndarray, gap: int) -> np.ndarray:
    """Two digits, `gap` pixels apart where they are closest. At 0 or less they touch."""
    width = left.shape[1]
    first = np.pad(left, ((0, 0), (0, 2 * width)))
    near = ndimage.maximum_filter1d(first > 127, 3, axis=0)
    for shift in range(2 * width, 0, -1):
        second = np.pad(right, ((0, 0), (shift, 2 * width - shift)))
        if (near & (second > 127)).any():
            break
    both = np.maximum(first, np.roll(second, gap + 1, axis=1))
    columns = np.flatnonzero(both.any(axis=0))
    return np.pad(both[:, columns[0] : columns[-1] + 1], ((0, 0), (5, 5)))
