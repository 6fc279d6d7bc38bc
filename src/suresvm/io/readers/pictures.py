"""PNG, JPEG and TIFF files: one, a folder of them, or a folder with one subfolder a class."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from suresvm.images.pixels import grey_of
from suresvm.io.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.io.source import Source, clear_errors
from suresvm.parallel.memory import SURELY_FREE, require_memory
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats
from suresvm.tables.inference import MOST_FEATURES

_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
# A pixel is kept as float32. As a feature it is also stacked, encoded, scaled and trained on.
_BYTES_A_PIXEL, _BYTES_A_FEATURE = 4, 32


def recognises(source: Source) -> bool:
    return re.match(rb"\x89PNG\r\n|\xff\xd8\xff|II[*+]\0|MM\0[*+]", source.head) is not None


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.is_file()


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    image = _grey(source.on_disk()[0], source.name, options)
    yield Batch(_listed([image]), names=np.array([source.name], object))


def read_folder(folder: Path, files: list[Path], options: ReadOptions) -> Iterator[Batch]:
    """A picture's label is the name of the first subfolder on its path, if there is one."""
    images, size = [], 0
    for end, file in enumerate(files, 1):
        images.append(_grey(file, str(file), options))
        size += images[-1].size
        if end == 1 and options.is_kept:
            _check_room(folder, files, size, options)
        if size > 8 * CELLS_PER_BATCH or end == len(files):
            some = [path.relative_to(folder) for path in files[end - len(images) : end]]
            labels = np.array([p.parts[0] if len(p.parts) > 1 else "" for p in some], object)
            yield Batch(_listed(images), labels, np.array([p.as_posix() for p in some], object))
            images, size = [], 0


def _check_room(folder: Path, files: list[Path], size_of_first: int, options: ReadOptions) -> None:
    each = _BYTES_A_FEATURE if options.uses_pixels else _BYTES_A_PIXEL
    if each * size_of_first * len(files) > SURELY_FREE:  # worth a look at every file's header
        n_pixels = 0
        for file in files:
            with _opened(file, str(file)) as image:
                n_pixels += math.prod(image.size)
        require_memory(each * n_pixels, f"{folder}, with {n_pixels:,} pixels,")


def _grey(file: Path | IO[bytes], name: str, options: ReadOptions) -> Floats:
    with _opened(file, name) as image:
        if image.format == "TIFF" and image.is_animated:
            progress.notice(f"{name} has {image.n_frames:,} pages; all but the first are skipped.")
        if math.prod(image.size) <= MOST_FEATURES or not options.uses_pixels:
            return grey_of(image)
    raise ValueError(
        f"{name} has {math.prod(image.size):,} pixels, and the limit for features is "
        f"{MOST_FEATURES:,}. Shrink the images, or train with --features gradient-directions."
    )


@contextmanager
def _opened(file: Path | IO[bytes], name: str) -> Iterator[Any]:
    from PIL import Image

    with clear_errors(f"a PNG, JPEG or TIFF image ({name})"), warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        with Image.open(file, formats=("PNG", "JPEG", "TIFF")) as image:
            yield image


def _listed(images: list[Floats]) -> Array:
    """Their sizes may differ."""
    return np.fromiter(images, object, len(images))
