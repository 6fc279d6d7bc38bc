"""Ruled lines and the sides of a frame: long, thin, and nearly level or upright.

Upright ones are found in the transposed image, so the functions here speak of level ones.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from suresvm.images.cleaning.marks import LONG
from suresvm.images.cleaning.specks import pen_width, span
from suresvm.runtime.arrays import Floats, Integers, Mask

_STEEPEST = np.tan(np.radians(8))
_MOST_SLOPES = 121
_MOST_LINES = 8  # each way
# Of the box:
_ACROSS = 0.9  # a line this long runs from edge to edge
_THICKEST = 0.07
_LONGEST_GAP = 0.06  # between dashes, or where noise has broken a line


@dataclass(frozen=True)
class Line:
    """For each of its `columns`, it fills the rows `top` to `bottom`."""

    columns: Integers
    top: Integers
    bottom: Integers
    strength: float
    thickness: float
    is_upright: bool = False

    def is_stroke_of(self, character: Mask) -> bool:
        """Like the stem of a b. A ruled line runs on past the character at both ends."""
        marked = character.T if self.is_upright else character
        height, width = marked.shape
        beside = np.clip([self.top - 1, self.bottom + 1], 0, height - 1)
        if not marked[beside, self.columns].any():
            return False
        own = np.flatnonzero(marked.any(axis=0))
        overrun = min(own[0] - self.columns[0], self.columns[-1] - own[-1])
        is_like_pen = self.thickness > 0.65 * pen_width(marked)
        is_no_longer = len(self.columns) < 1.1 * span(marked).max()
        return bool(overrun < 0.03 * width and (is_like_pen or is_no_longer))


def erase_lines(ink: Floats, faintest: float) -> list[Line]:
    """In place. Strokes that cross a line stay whole."""
    lines: list[Line] = []
    for is_upright, view in ((False, ink), (True, ink.T)):
        corners = sum(line.thickness + 2 for line in lines[:2])  # which a frame has lost by now
        for _ in range(_MOST_LINES):
            line = _find_line(view, faintest, corners, is_upright)
            if line is None:
                break
            _erase(view, line)
            lines.append(replace(line, is_upright=is_upright))
    return lines


def _find_line(ink: Floats, faintest: float, corners: float, is_upright: bool) -> Line | None:
    height, width = ink.shape
    near = ndimage.maximum_filter1d(ink > faintest, 3, axis=0)  # a slanted line climbs in steps
    bridged = ndimage.grey_closing(near, (1, round(_LONGEST_GAP * width) // 2 * 2 + 3))
    shortest_at_edge = LONG * width - corners
    shortest_midway = (_ACROSS if is_upright else 0.8) * width  # or it may be a stem, or a bar
    for path in _likely_paths(bridged, ink, shortest_at_edge):
        place = path, np.arange(width)
        columns = _longest_run(bridged[place], near[place])
        hits = near[place][columns]
        is_midway = 0.22 < path[width // 2] / height < 0.78
        is_across = len(columns) > _ACROSS * width
        is_dashed = is_across and np.count_nonzero(np.diff(hits)) >= 8
        if len(columns) <= (shortest_midway if is_midway else shortest_at_edge):
            continue
        if hits.mean() < (0.45 if is_dashed else 0.85 if is_across else 0.94):
            continue
        line = _line_along(ink, path[columns], columns, faintest)
        if line and (is_across or line.thickness <= max(0.055 * min(ink.shape), 4.5)):
            return line
    return None


def _likely_paths(marked: Mask, ink: Floats, shortest: float) -> list[Integers]:
    """A Hough transform. A path is a row for each column; those with most ink come first."""
    height, width = marked.shape
    if np.count_nonzero(marked.any(axis=0)) <= max(shortest, 0):
        return []
    slopes = np.linspace(-_STEEPEST, _STEEPEST, min(2 * int(_STEEPEST * width) + 1, _MOST_SLOPES))
    climbs = np.rint(np.outer(slopes, np.arange(width) - width // 2)).astype(int)
    reach = np.abs(climbs).max()
    y, x = np.nonzero(marked)
    # Full cover comes first, and among equals the middle of the line.
    weights = 1 + 0.05 * np.clip(ink[y, x] / ink.max(), 0, 1)
    votes = np.array(
        [np.bincount(y - climb[x] + reach, weights, height + 2 * reach) for climb in climbs]
    )
    best = votes.max(axis=0)
    rows = np.flatnonzero((best > shortest) & (best == ndimage.maximum_filter1d(best, 3)))
    return [
        np.clip(row - reach + climbs[votes[:, row].argmax()], 0, height - 1)
        for row in rows[np.argsort(-best[rows])]
    ]


def _longest_run(bridged: Mask, hits: Mask) -> Integers:
    """Its columns, from hit to hit."""
    runs, n_runs = ndimage.label(bridged)
    longest = np.bincount(runs[hits], minlength=n_runs + 1).argmax()
    columns = np.flatnonzero(hits & (runs == longest))
    return np.arange(columns[0], columns[-1] + 1) if len(columns) else columns


def _line_along(ink: Floats, path: Integers, columns: Integers, faintest: float) -> Line | None:
    """Measured where it runs free of the strokes. None if it is seldom thin and straight."""
    reach = round(_THICKEST * min(ink.shape)) + 3  # its edges may be blurred
    offsets = np.arange(-reach, reach + 1)[:, None]
    strip = np.pad(ink, ((reach, reach), (0, 0)))[path + reach + offsets, columns]
    core = strip[reach - 1 : reach + 2]
    peaks = core.max(axis=0)
    strength = float(np.quantile(peaks[peaks > faintest], 0.3))

    # In each column, the unbroken run of ink that the path goes through.
    runs, _ = ndimage.label(strip > max(faintest, 0.25 * strength), [[0, 1, 0]] * 3)
    own = runs[reach - 1 + core.argmax(axis=0), np.arange(len(columns))]
    run = (runs == own) & (own > 0)
    lengths = run.sum(axis=0)
    top = path - reach + run.argmax(axis=0)
    bottom = top + lengths - 1

    usual, fewest_free = np.quantile(lengths[lengths > 0], 0.3), max(0.3 * len(columns), 3)
    is_free = (lengths > 0) & (lengths <= usual + 1)
    if usual > reach or is_free.sum() < fewest_free:
        return None
    middle = np.polyval(np.polyfit(columns[is_free], (top + bottom)[is_free] / 2, 1), columns)
    is_free &= np.abs((top + bottom) / 2 - middle) <= 1
    if is_free.sum() < fewest_free:
        return None
    half = lengths[is_free].mean() / 2
    return Line(
        columns,
        top=np.where(is_free, top, np.ceil(middle - half)).astype(int),
        bottom=np.where(is_free, bottom, np.floor(middle + half)).astype(int),
        strength=float(np.median(peaks[is_free])),
        thickness=float(np.median((strip * run).sum(axis=0)[is_free]) / strength),
    )


def _erase(ink: Floats, line: Line) -> None:
    """What lies beneath the line is guessed from the ink on both sides of it."""
    height = len(ink)
    above, below = (
        np.where((rows >= 0) & (rows < height), ink[rows.clip(0, height - 1), line.columns], 0)
        for rows in (line.top - 1, line.bottom + 1)
    )
    gap = line.bottom - line.top + 2
    for step in range(1, gap.max()):
        share = step / gap
        guess = (1 - share) * above + share * below
        for lean in (-1.5, -0.75, 0.75, 1.5):  # a stroke may cross aslant
            start = np.interp(line.columns + lean * step, line.columns, above)
            end = np.interp(line.columns - lean * (gap - step), line.columns, below)
            guess = np.maximum(guess, np.minimum(start, end))
        rows = line.top - 1 + step
        is_inside = (step < gap) & (rows >= 0) & (rows < height)
        place = rows[is_inside], line.columns[is_inside]
        shows_through = ink[place] > 1.3 * line.strength
        ink[place] = np.where(shows_through, ink[place], np.minimum(ink[place], guess[is_inside]))
