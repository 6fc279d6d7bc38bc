"""Which marks make the character, and which are specks or what is left of a line."""

import numpy as np
from scipy import ndimage

from suresvm.images.cleaning.marks import SMALL
from suresvm.runtime.arrays import Array, Floats, Integers, Mask

CORNERS_JOIN = np.ones((3, 3), bool)
_RIM = 0.17  # of the box: where a frame may lie

Box = tuple[slice, ...]


def ink_level(ink: Floats, faintest: float) -> float:
    """Of the character, which may be fainter than the specks. 0 if there is none."""
    labels, n_marks = ndimage.label(ink > faintest, CORNERS_JOIN)
    if n_marks == 0:
        return 0.0
    return float(np.quantile(ink[labels == _main_label(labels, np.sqrt(ink.clip(0)))], 0.93))


def pen_width(marked: Mask) -> float:
    """A stroke's area is its width times half its outline, which steps lengthen by a quarter."""
    padded = np.pad(marked, 1)
    outline = sum(np.count_nonzero(np.diff(padded, axis=axis)) for axis in (0, 1))
    return float(2.5 * np.count_nonzero(marked) / max(outline, 1))


def span(marked: Mask) -> Integers:
    """The height and width of the bounding box."""
    boxes = ndimage.find_objects(marked.view(np.uint8))
    return np.array(marked[boxes[0]].shape if boxes else (0, 0))


def within_rim(image: Array) -> Box:
    rim = round(_RIM * min(image.shape))
    return (slice(rim, -rim),) * 2


def character_in(marked: Mask) -> Mask:
    """The main stroke and the marks that belong with it. Nothing, if there is no stroke."""
    labels, n_marks = ndimage.label(marked, CORNERS_JOIN)
    if n_marks == 0:
        return marked
    boxes, main = ndimage.find_objects(labels), _main_label(labels, marked)
    character = labels == main
    pen = pen_width(character)
    is_inside = np.bincount(labels[within_rim(labels)].ravel(), minlength=n_marks + 1) > 0
    if (
        _is_blot(character, pen)
        or _is_piece_of_line(boxes[main - 1], marked.shape, pen)
        or not is_inside[main]
    ):
        return np.zeros_like(marked)
    areas = np.bincount(labels.ravel())
    others = {label for label in range(1, n_marks + 1) if areas[label] >= 0.3 * pen**2} - {main}
    is_specked = n_marks - len(others) > 1
    is_slim = span(character)[1] < 0.5 * span(character)[0]
    while others:  # a broken stroke comes back piece by piece
        distance, size = ndimage.distance_transform_edt(~character), span(character).max()
        joining = []
        for label in others:
            box = boxes[label - 1]
            mark = labels[box] == label
            gap = distance[box][mark].min()
            is_stroke = max(mark.shape) > max(0.2 * size, 1.7 * pen_width(mark) + 2)
            is_thin = pen_width(mark) < 0.5 * pen
            if is_stroke and not is_inside[label]:
                belongs = gap < pen and not is_thin
            elif is_stroke:
                belongs = gap < 0.3 * size or not is_thin
            else:
                is_dot = areas[label] > 0.6 * pen**2 and _is_over_or_under(box, character)
                is_near = gap < (0.3 * size if is_dot else 0.6 * pen)
                belongs = is_near and (not is_specked or (is_dot and is_slim))
            if belongs:
                joining.append(label)
        if not joining:
            break
        character |= np.isin(labels, joining)
        others -= set(joining)
    return character


def without_pinholes(character: Mask) -> Mask:
    """Light specks on a stroke would count as loops."""
    holes, _ = ndimage.label(~character)
    areas = np.bincount(holes.ravel())
    return character | (areas < min(0.1 * pen_width(character) ** 2, 4))[holes]


def without_tails(marked: Mask) -> Mask:
    """Without what is much thinner than the pen and runs into the rim: pieces of a line."""
    thickness = round(0.5 * pen_width(marked)) + 1
    body = ndimage.grey_opening(marked, thickness, mode="constant")
    labels, _ = ndimage.label(marked & ~body, CORNERS_JOIN)
    tails = [
        label
        for label, box in enumerate(ndimage.find_objects(labels), 1)
        if _is_tail(box, marked.shape) or _is_tail(box[::-1], marked.shape[::-1])
    ]
    return marked & ~np.isin(labels, tails)


def _is_blot(mark: Mask, pen: float) -> bool:
    """Small and stubby, or round. A disc is about twice its `pen` across."""
    size, side = span(mark).max(), min(mark.shape)
    return bool(size < min(SMALL * side, max(4 * pen, 16)) or size < min(0.35 * side, 2.4 * pen))


def _is_piece_of_line(box: Box, shape: tuple[int, ...], pen: float) -> bool:
    """An upright one must run out of the box, or it may be a 1."""
    runs_out = box[0].start == 0 or box[0].stop == shape[0]
    is_straight = _is_tail(box, shape) or (runs_out and _is_tail(box[::-1], shape[::-1]))
    return is_straight and pen < 0.06 * min(shape)


def _is_over_or_under(box: Box, character: Mask) -> bool:
    rows, columns = box
    return bool(character[:, columns].any() and not character[rows].any())


def _is_tail(box: Box, shape: tuple[int, ...]) -> bool:
    """A level one."""
    rows, columns = box
    height, length = rows.stop - rows.start, columns.stop - columns.start
    runs_out = min(columns.start, shape[1] - columns.stop) < _RIM / 2 * shape[1]
    return runs_out and length > _RIM * shape[1] and height <= 2 + 0.1 * length


def _main_label(labels: Integers, ink: Floats | Mask) -> int:
    """Of the mark with most ink, where what lies along the box's edge counts for little."""
    down, across = (np.hanning(side + 2)[1:-1] + 0.02 for side in ink.shape)
    weights = ink * np.sqrt(np.outer(down, across))
    return int(np.bincount(labels.ravel(), weights.ravel())[1:].argmax()) + 1
