"""PNG and JPEG files: one, a folder of them, or a folder with one subfolder a class."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from suresvm.data.readers.base import CELLS_PER_BATCH, Batch, ReadOptions
from suresvm.data.source import Source
from suresvm.preparation.images import pixels_of, to_grey
from suresvm.runtime import progress
from suresvm.runtime.arrays import Array, Floats

_SUFFIXES = (".png", ".jpg", ".jpeg")


def recognises(source: Source) -> bool:
    return source.head.startswith((b"\x89PNG\r\n", b"\xff\xd8\xff"))


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    yield Batch(
        _listed([_grey(source.seekable(), source.name)]), names=np.array([source.name], object)
    )


def read_folder(folder: Path) -> Iterator[Batch]:
    """A picture's label is the name of the first subfolder on its path, if there is one."""
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    paths = [p for p in paths if not any(part.startswith((".", "__MACOSX")) for part in p.parts)]
    pictures = [path for path in paths if path.suffix.lower() in _SUFFIXES]
    if not pictures:
        raise ValueError(f"{folder} is a folder with no PNG or JPEG files.")
    if len(pictures) < len(paths):
        progress.notice(f"Files skipped as neither PNG nor JPEG: {len(paths) - len(pictures):,}.")
    images, size = [], 0
    for end, path in enumerate(pictures, 1):
        images.append(_grey(folder / path, str(folder / path)))
        size += images[-1].size
        if size > 8 * CELLS_PER_BATCH or end == len(pictures):
            some = pictures[end - len(images) : end]
            labels = np.array([p.parts[0] if len(p.parts) > 1 else "" for p in some], object)
            yield Batch(_listed(images), labels, np.array([p.as_posix() for p in some], object))
            images, size = [], 0


def _grey(file: Path | IO[bytes], name: str) -> Floats:
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(file, formats=("PNG", "JPEG")) as image:
                return to_grey(pixels_of(ImageOps.exif_transpose(image))[None])[0]
    except (
        OSError,
        SyntaxError,
        Image.DecompressionBombWarning,
        Image.DecompressionBombError,
    ) as error:
        raise ValueError(f"{name} is not a readable PNG or JPEG image: {error}") from None


def _listed(images: list[Floats]) -> Array:
    """Their sizes may differ."""
    return np.fromiter(images, object, len(images))
