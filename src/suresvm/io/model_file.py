"""The model file: a zip of `model.json` and NumPy arrays. See docs/model-file.md."""

import json
import math
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

import suresvm
from suresvm import codes, decoders
from suresvm.arrays import Array, is_sparse
from suresvm.decoders.sigmoids import Sigmoids
from suresvm.io.atomic import replacing
from suresvm.io.codec import Encoder, decode
from suresvm.kernels.coefficients import Coefficients
from suresvm.kernels.kernel import Kernel
from suresvm.model.machines import KernelBlock, Machines
from suresvm.model.model import Member, Model
from suresvm.preparation.images import ImageEncoding
from suresvm.preparation.scaling import Scaling
from suresvm.preparation.table import Column, TableEncoding
from suresvm.rejection.rule import Certificate, Estimate, RejectRule
from suresvm.runtime.memory import free_memory

FORMAT = 1
LARGEST_MANIFEST = 2**28
LARGEST_MODEL = 2**36

_MANIFEST = "model.json"
_MOST_COMPRESSION = 1032  # deflate's own limit


@dataclass(frozen=True, eq=False)
class Recipe:
    """What it takes, besides the model, to rebuild an estimator. Prediction never needs it."""

    kind: str
    parameters: dict[str, Any]
    attributes: dict[str, Any] = field(default_factory=dict)


_TYPES: dict[str, type] = {
    "model": Model,
    "member": Member,
    "machines": Machines,
    "kernel block": KernelBlock,
    "kernel": Kernel,
    "coefficients": Coefficients,
    "sigmoids": Sigmoids,
    "table": TableEncoding,
    "concavity-contour": ImageEncoding,
    "column": Column,
    "scaling": Scaling,
    "reject rule": RejectRule,
    "estimate": Estimate,
    "certificate": Certificate,
    "recipe": Recipe,
    **{f"decoder {name}": kind for name, kind in decoders.BY_NAME.items()},
}
DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError),
    *(EOFError, SyntaxError, zipfile.BadZipFile, zlib.error),
)
"""What reading may raise when the contents are not what they should be."""


def write_model(path: str | os.PathLike[str], model: Model, recipe: Recipe) -> None:
    encoder = Encoder(_TYPES)
    manifest = {
        "format": "suresvm",
        "version": FORMAT,
        "written_by": suresvm.__version__,
        "model": encoder.encode(model),
        "estimator": encoder.encode(recipe),
    }
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_MANIFEST, "w") as member:
            member.write(json.dumps(manifest, allow_nan=False).encode())
        for number, array in enumerate(encoder.arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_model(path: str | os.PathLike[str]) -> tuple[Model, Recipe]:
    with Path(path).open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
        try:
            archive = zipfile.ZipFile(file) if is_zip else None
            manifest = _manifest(archive, os.fstat(file.fileno()).st_size) if archive else None
            if archive and manifest and manifest["version"] == FORMAT:
                return _contents(archive, manifest)
            is_newer = manifest is not None and manifest["version"] > FORMAT
        except (*DAMAGE, OSError) as error:
            raise damaged(path, error) from None
    if manifest and is_newer:
        raise ValueError(
            f"{path} has model format {manifest['version']}, and suresvm {suresvm.__version__} "
            f"reads formats up to {FORMAT}. Upgrade suresvm to open this newer file."
        )
    raise ValueError(f"{path} is not a suresvm model file.")


def damaged(path: str | os.PathLike[str], error: Exception) -> ValueError:
    cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
    return ValueError(f"The model file {path} is damaged or truncated: {cause.rstrip('.')}.")


def _manifest(archive: zipfile.ZipFile, file_size: int) -> dict[str, Any] | None:
    if _MANIFEST not in archive.namelist():
        return None
    members = archive.infolist()
    total = sum(member.file_size for member in members)
    if total > _MOST_COMPRESSION * file_size or any(m.compress_type not in (0, 8) for m in members):
        raise ValueError("it claims more data than it can hold")
    if total > LARGEST_MODEL or archive.getinfo(_MANIFEST).file_size > LARGEST_MANIFEST:
        raise ValueError("it is larger than the limit for a model")
    if total > 2**28 and total > free_memory():
        raise MemoryError(f"The model needs {total / 2**30:.1f} GB, which is more than is free.")
    with archive.open(_MANIFEST) as member:
        manifest = json.loads(member.read(archive.getinfo(_MANIFEST).file_size))
    return manifest if isinstance(manifest, dict) and manifest.get("format") == "suresvm" else None


def _contents(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> tuple[Model, Recipe]:
    unread = set(archive.namelist())  # each is read once, so the sizes checked are the sizes used

    not_numbers: list[Array] = []

    def array(number: int) -> Array:
        unread.remove(f"{number}.npy")
        return _array(archive, f"{number}.npy")

    def finite_array(number: int) -> Array:
        values = array(number)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError("it holds numbers that are not finite")
        if values.dtype.kind not in "iuf":
            not_numbers.append(values)
        return values

    model = decode(manifest["model"], _TYPES, finite_array)
    recipe = decode(manifest["estimator"], _TYPES, array)
    if not (isinstance(model, Model) and isinstance(recipe, Recipe)):
        raise ValueError("it holds no model")
    if any(values is not model.classes for values in not_numbers):
        raise ValueError("it holds text where numbers belong")
    _try_out(model)
    return model, recipe


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        npy.read_magic(member)
        try:
            shape, _, dtype = npy.read_array_header_1_0(member)
        except Exception as error:  # NumPy lets its tokenizer's errors through
            raise ValueError(f"the header of {name} is unreadable") from error
        size = archive.getinfo(name).file_size - member.tell()
        if dtype.kind not in "biufUSM" or math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{name} does not hold what its header says")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)


def _try_out(model: Model) -> None:
    """The parts have checked themselves; see that they also fit together."""
    if not 0 < model.n_features <= 2**31 or len(set(model.classes.tolist())) != len(model.classes):
        raise ValueError("its features or classes are impossible")
    width = len(model.columns) if model.columns else None
    for step in model.preparation:
        if isinstance(step, Scaling):
            if width not in (None, len(step.offset)):
                raise ValueError("its scaling does not match its columns")
            width = len(step.offset)
        else:
            width = len(step.feature_names)
    if width not in (None, model.n_features):
        raise ValueError("its columns do not match its support vectors")
    for member in model.members:
        code = codes.validate(member.machines.code, len(model.classes))
        for block in member.machines.blocks:
            numbers = (block.kernel.gamma, block.kernel.coef0)
            if not np.isfinite(numbers).all() or block.coefficients.values.dtype.kind != "f":
                raise ValueError("its kernel is impossible")
            if not is_sparse(block.vectors) and block.vectors.dtype.itemsize < 4:
                raise ValueError("its support vectors are of the wrong type")
        if member.decoder is not None:
            with np.errstate(all="ignore"):
                log_proba = member.decoder.log_proba(np.zeros((1, code.shape[1])))
            if log_proba.shape != (1, len(code)) or not np.isfinite(log_proba).all():
                raise ValueError("its decoder does not match its code")
