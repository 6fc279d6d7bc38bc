"""suresvm predict"""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.groups import Reading
from suresvm.runtime.cluster import on_scheduler


def predict(
    model_path: o.Model,
    data: o.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="[default: standard output]")
    ] = None,
    identifiers: o.Identifiers = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Write each row's prediction and probabilities as CSV."""
    from suresvm.cli.columns import column_position, identifier_columns, options_for
    from suresvm.io.atomic import check_writable, replacing
    from suresvm.io.model_file import read_model
    from suresvm.io.predictions import PredictionWriter
    from suresvm.io.readers import read_batches
    from suresvm.runtime import progress

    output = None if output == Path("-") else output
    if output is not None:
        check_writable(output, inputs=[model_path, data])
    model, _ = read_model(model_path)
    reader = model.steps[0]
    named = [partial(column_position, name=name) for name in identifiers or ()]
    expecting = options_for(reader, reading.options(), *named)
    with (
        on_scheduler(scheduler),
        nullcontext(sys.stdout) if output is None else replacing(output, text=True) as file,
        nullcontext() if file.isatty() else progress.task("Predicting"),
    ):
        writer = PredictionWriter(file, model.classes)
        for batch in read_batches(data, expecting):
            rows = model.prepare(batch.table)
            carried = {} if batch.names is None else {"file": batch.names}
            if hasattr(batch.table, "columns"):
                carried = identifier_columns(batch.table, reader, identifiers or ())
            writer.write(carried, model.answer(rows, n_jobs))
