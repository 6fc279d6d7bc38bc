"""suresvm export"""

from pathlib import Path
from typing import Annotated

from typer import Option

from suresvm.cli import options as o


def export(
    model_path: o.Model,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")],
) -> None:
    """Write a model as ONNX, to run it without suresvm."""
    from suresvm.runtime.files import check_writable
    from suresvm.storage.model_file import read_model
    from suresvm.storage.onnx.file import write_onnx

    check_writable(output, inputs=[model_path])
    write_onnx(output, read_model(model_path)[0])
