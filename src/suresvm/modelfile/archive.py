"""A zip of `model.json` and NumPy arrays. Nothing is allocated on the file's word alone."""

import json
import os
import zipfile
from typing import IO, Any, Self, TypeAlias

from numpy.lib import format as npy

from suresvm.parallel.memory import require_memory
from suresvm.runtime.access import Access
from suresvm.runtime.arrays import Array
from suresvm.runtime.files import replacing
from suresvm.runtime.npy import read_npy

Json: TypeAlias = Any

LARGEST_MANIFEST = 2**28
LARGEST_MODEL = 2**36

_MANIFEST = "model.json"
_MOST_COMPRESSION = 1032  # deflate's own limit
_BYTES_A_BYTE_OF_JSON = 12  # as Python's objects, and then as ours
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def write_archive(
    path: str | os.PathLike[str], manifest: Json, arrays: list[Array], access: Access
) -> None:
    with (
        replacing(path, access=access) as file,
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
            array = read_npy(member, self._members.getinfo(name).file_size, name)
            if array.dtype.kind not in "biufUSMm" or member.read(1):
                raise ValueError(f"{name} does not hold what its header says")
        return array


def _check_sizes(members: zipfile.ZipFile, file_size: int) -> None:
    total = sum(member.file_size for member in members.infolist())
    is_deflated = all(member.compress_type in _METHODS for member in members.infolist())
    if total > _MOST_COMPRESSION * file_size or not is_deflated:
        raise ValueError("it claims more data than it can hold")
    if total > LARGEST_MODEL or members.getinfo(_MANIFEST).file_size > LARGEST_MANIFEST:
        raise ValueError("it is larger than the limit for a model")
    objects = _BYTES_A_BYTE_OF_JSON * members.getinfo(_MANIFEST).file_size
    require_memory(total + objects, "The model")
