"""suresvm export"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.runtime import progress
from suresvm.runtime.imports import avoiding_numba
from suresvm.runtime.wording import counted

if TYPE_CHECKING:
    from suresvm.model.predictor import Model


@avoiding_numba()
def export(
    model_path: o.Model,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The ONNX file to write.")
    ],
) -> None:
    """Write a model as ONNX, to run it without suresvm.

    ONNX is a format for models that ONNX Runtime runs from many languages. The file includes the
    preparation of the columns and the rule for rejecting rows. A model with a column of dates or of
    free text cannot be exported, nor one of concavity-contour features or of images of any size.
    """
    from suresvm.converters.onnx.file import write_onnx
    from suresvm.modelfile import read_model
    from suresvm.runtime.access import access_like
    from suresvm.runtime.files import check_writable

    check_writable(output, inputs=[model_path])
    model = read_model(model_path).model
    write_onnx(output, model, access_like([model_path], output))
    progress.notice(f"Wrote {output}. ONNX Runtime can run it without suresvm.")
    progress.notice(f"It holds {_contents(model)}. Share it only as you would the data.")


def _contents(model: "Model") -> str:
    """What the file gives away of the training data."""
    from suresvm.converters.onnx.inputs import table_of

    n_rows = sum(
        len({row for member in own.kernel_members for row in member.machines.samples.tolist()})
        for own in filter(None, (model, model.for_known_entities))
    )
    contents = f"{counted(n_rows, 'training row')} as support vectors"
    if model.entities is not None:
        contents += f", the {len(model.entities.names):,} values of {model.entities.column!r}"
    if n_names := sum(len(own.coded or own.categories) for own in table_of(model).categorical):
        contents += f", and {counted(n_names, 'category name')}"
    return contents
