"""Our model file, in whichever format it is. See docs/reference/model-file.md."""

import os
import re
from pathlib import Path

import suresvm
from suresvm.model.predictor import Model
from suresvm.modelfile import errors
from suresvm.modelfile.archive import Archive, Json, write_archive
from suresvm.modelfile.consistency import check_consistency
from suresvm.modelfile.format import reader, writer
from suresvm.modelfile.format.estimators import KEYS, SUPPORT
from suresvm.modelfile.format.nodes import Node
from suresvm.modelfile.recipe import Recipe

FORMAT = 2
"""The latest."""


def saved_attributes(kind: str) -> list[str]:
    """Those of a kind of estimator that its recipe holds."""
    return [name for name in KEYS[kind].attributes if name not in SUPPORT]


def write_model(path: str | os.PathLike[str], model: Model, recipe: Recipe) -> None:
    contents, arrays = writer.write(model, recipe)
    header = {"format": "suresvm", "written_by": suresvm.__version__}
    write_archive(path, header | contents, arrays)


def format_of(path: str | os.PathLike[str]) -> int:
    """Of a file that `read_model` can read."""
    with Path(path).open("rb") as file:
        archive = Archive.open(file)
        assert archive is not None
        return int(archive.manifest()["version"])


def read_model(path: str | os.PathLike[str]) -> tuple[Model, Recipe]:
    manifest: Json = None
    with Path(path).open("rb") as file:
        try:
            archive = Archive.open(file)
            manifest = None if archive is None else archive.manifest()
            if archive is not None and _is_ours(manifest):
                return _contents(Node(manifest, archive))
        except _LaterFormatError as error:
            ours = f"suresvm {suresvm.__version__} reads formats up to {FORMAT}"
            raise errors.too_new(path, f"has model format {error}, and {ours}") from None
        except errors.UnknownPartError as error:
            raise errors.unknown(path, error) from None
        except (*errors.DAMAGE, OSError) as error:
            if author := _later_author(manifest):
                evidence = f"is from suresvm {author}, and {suresvm.__version__} cannot read it"
                raise errors.too_new(path, evidence) from None
            raise errors.damaged(path, error) from None
    raise ValueError(f"{path} is not a suresvm model file.")


class _LaterFormatError(Exception):
    pass


def _is_ours(manifest: Json) -> bool:
    """Other programs have a model.json too. One of ours that has lost its mark is damaged."""
    if not isinstance(manifest, dict):
        return False
    return manifest["format"] == "suresvm" if "format" in manifest else "written_by" in manifest


def _contents(manifest: Node) -> tuple[Model, Recipe]:
    manifest["format"].text()
    version = manifest["version"].integer()
    if version > FORMAT:
        raise _LaterFormatError(version)
    if version < 1:
        raise ValueError(f"there is no format {version}")
    manifest["written_by"].text()
    model, recipe = reader.read(manifest)
    check_consistency(model)
    return model, recipe


def _later_author(manifest: Json) -> str | None:
    """The version that wrote the file, if it is later than this one."""
    written_by = manifest.get("written_by") if isinstance(manifest, dict) else None
    numbers = _numbers_of(str(written_by))
    return ".".join(map(str, numbers)) if numbers > _numbers_of(suresvm.__version__) else None


def _numbers_of(version: str) -> list[int]:
    found = re.match(r"(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?", version)
    return [int(number) for number in found.groups("0")] if found else []
