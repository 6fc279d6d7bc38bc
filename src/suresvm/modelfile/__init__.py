"""Our model file. See docs/develop/model-file.md."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from suresvm._version import __version__
from suresvm.model.predictor import Model
from suresvm.modelfile import errors
from suresvm.modelfile.archive import Archive, Json, write_archive
from suresvm.modelfile.consistency import check_consistency
from suresvm.modelfile.schema import Recipe, build
from suresvm.modelfile.upgrades import formats
from suresvm.modelfile.values import Reader, Writer
from suresvm.runtime.access import Access
from suresvm.tables.columns.embeddings import EmbeddingColumn
from suresvm.tables.encoding import TableEncoding

FORMAT = 3


class Contents(NamedTuple):
    model: Model
    recipe: Recipe
    format: int
    """That the file was written in."""


def write_model(path: str | os.PathLike[str], model: Model, recipe: Recipe, access: Access) -> None:
    writer = Writer()
    header = {"format": "suresvm", "version": FORMAT, "written_by": __version__}
    contents = {"model": writer.write(model), "estimator": writer.write(recipe)}
    write_archive(path, header | contents, writer.arrays, access)


def read_model(path: str | os.PathLike[str], text_model: str | None = None) -> Contents:
    """A `text_model` stands in for the one that the file names, and may be downloaded."""
    contents = _read(path)
    if text_model is None:
        return contents
    step = contents.model.first_step
    columns = step.spelt if isinstance(step, TableEncoding) else []
    if not any(isinstance(own, EmbeddingColumn) for own in columns):
        raise ValueError(f"{path} was trained without a text model, so it takes none.")
    return contents._replace(model=_using(contents.model, os.fspath(text_model)))


def _using(model: Model, text_model: str) -> Model:
    (table, *rest), other = model.preparation, model.for_known_entities
    assert isinstance(table, TableEncoding)
    columns = tuple(
        own.using(text_model) if isinstance(own, EmbeddingColumn) else own for own in table.columns
    )
    steps = (replace(table, columns=columns), *rest)
    return replace(model, preparation=steps, for_known_entities=other and _using(other, text_model))


def _read(path: str | os.PathLike[str]) -> Contents:
    manifest: Json = None
    with Path(path).open("rb") as file:
        try:
            archive = Archive.open(file)
            manifest = None if archive is None else archive.manifest()
            if archive is not None and _is_ours(manifest):
                return _contents(manifest, archive)
        except errors.UnknownPartError as error:
            raise errors.unknown(path, error) from None
        except (*errors.DAMAGE, OSError) as error:
            if author := _later_author(manifest):
                evidence = f"is from suresvm {author}, and {__version__} cannot read it"
                raise errors.too_new(path, evidence) from None
            raise errors.damaged(path, error) from None
    raise ValueError(
        f"{path} is not a suresvm model file. If it is a pickle that you trust, open it in Python "
        "with suresvm.load(path, allow_pickle=True)."
    )


def _is_ours(manifest: Json) -> bool:
    """Other programs have a model.json too. One of ours that has lost its mark is damaged."""
    if not isinstance(manifest, dict):
        return False
    return manifest["format"] == "suresvm" if "format" in manifest else "written_by" in manifest


def _contents(manifest: Json, archive: Archive) -> Contents:
    version = manifest["version"]
    if type(version) is not int or version < 1:
        raise ValueError(f"there is no format {version!r:.20}")
    if version > FORMAT:
        raise errors.UnknownPartError(f"model format {version}")
    if not all(isinstance(manifest[key], str) for key in ("format", "written_by")):
        raise ValueError("its header is of the wrong type")
    reader = Reader(archive, build if version == FORMAT else formats.build)
    model, recipe = (reader.read(manifest[key], key) for key in ("model", "estimator"))
    if not (isinstance(model, Model) and isinstance(recipe, Recipe)):
        raise ValueError("its model or its estimator is of the wrong type")
    if version < FORMAT:
        model, recipe = formats.upgraded(model, recipe, manifest, reader)
    check_consistency(model)
    return Contents(model, recipe, version)


def _later_author(manifest: Json) -> str | None:
    """The version that wrote the file, if it is later than this one."""
    written_by = manifest.get("written_by") if isinstance(manifest, dict) else None
    numbers = _numbers_of(str(written_by))
    return ".".join(map(str, numbers)) if numbers > _numbers_of(__version__) else None


def _numbers_of(version: str) -> list[int]:
    found = re.match(r"(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?", version)
    return [int(number) for number in found.groups("0")] if found else []
