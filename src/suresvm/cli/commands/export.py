"""suresvm export"""

from pathlib import Path
from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.runtime import progress
from suresvm.runtime.imports import avoiding_numba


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
    free text cannot be exported.
    """
    from suresvm.converters.onnx.file import write_onnx
    from suresvm.modelfile import read_model
    from suresvm.runtime.files import check_writable

    check_writable(output, inputs=[model_path])
    write_onnx(output, read_model(model_path).model)
    progress.notice(f"Wrote {output}. ONNX Runtime can run it without suresvm.")
