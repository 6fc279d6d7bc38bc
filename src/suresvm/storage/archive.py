"""A zip of `model.json` and NumPy arrays. Nothing is allocated on the file's word alone."""

import json
import math
import os
import zipfile
from typing import IO, Any, Self, TypeAlias

from numpy.lib import format as npy

from suresvm.runtime.arrays import Array
from suresvm.runtime.files import replacing
from suresvm.runtime.memory import SURELY_FREE, free_memory

Json: TypeAlias = Any

LARGEST_MANIFEST = 2**28
LARGEST_MODEL = 2**36

_MANIFEST = "model.json"
_MOST_COMPRESSION = 1032  # deflate's own limit
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def write_archive(path: str | os.PathLike[str], manifest: Json, arrays: list[Array]) -> None:
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_MANIFEST, "w") as member:
            member.write(json.dumps(manifest, allow_nan=False).encode())
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class Archive:
    def __init__(self, members: zipfile.ZipFile) -> None:
        self._members = members
        self._unread = set(members.namelist())

    @classmethod
    def open(cls, file: IO[bytes]) -> Self | None:
        """None if the file is of some other kind."""
        if file.read(4) != b"PK\x03\x04":
            return None
        members = zipfile.ZipFile(file)
        if _MANIFEST not in members.namelist():
            return None
        _check_sizes(members, os.fstat(file.fileno()).st_size)
        return cls(members)

    def manifest(self) -> Json:
        with self._members.open(_MANIFEST) as member:
            return json.loads(member.read(self._members.getinfo(_MANIFEST).file_size))

    def array(self, number: int) -> Array:
        """Each can be read once, so that the sizes checked are the sizes used."""
        name = f"{number}.npy"
        if name not in self._unread:
            raise ValueError(f"{name} is missing, or is used twice")
        self._unread.remove(name)
        with self._members.open(name) as member:
            npy.read_magic(member)
            try:
                shape, _, dtype = npy.read_array_header_1_0(member)
            except Exception as error:  # NumPy lets its tokenizer's errors through
                raise ValueError(f"the header of {name} is unreadable") from error
            size = self._members.getinfo(name).file_size - member.tell()
            if dtype.kind not in "biufUSMm" or math.prod(shape) * dtype.itemsize != size:
                raise ValueError(f"{name} does not hold what its header says")
            member.seek(0)
            return npy.read_array(member, allow_pickle=False)


def _check_sizes(members: zipfile.ZipFile, file_size: int) -> None:
    total = sum(member.file_size for member in members.infolist())
    is_deflated = all(member.compress_type in _METHODS for member in members.infolist())
    if total > _MOST_COMPRESSION * file_size or not is_deflated:
        raise ValueError("it claims more data than it can hold")
    if total > LARGEST_MODEL or members.getinfo(_MANIFEST).file_size > LARGEST_MANIFEST:
        raise ValueError("it is larger than the limit for a model")
    if total > SURELY_FREE and total > free_memory():
        raise MemoryError(f"The model needs {total / 2**30:.1f} GB, which is more than is free.")
