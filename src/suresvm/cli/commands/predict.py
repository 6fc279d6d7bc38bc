"""suresvm predict"""

import sys
from contextlib import nullcontext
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
    jsonl: Annotated[
        bool,
        Option("--jsonl", help="Write JSON Lines, as to a FILE that ends in .jsonl or .ndjson."),
    ] = False,
    identifiers: o.Identifiers = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
    device: o.Device = "cpu",
    *,
    reading: Reading,
) -> None:
    """Write each row's prediction and probabilities as CSV or JSON Lines."""
    from suresvm.data.expected import Expected
    from suresvm.data.new_rows import read_new_rows
    from suresvm.data.predictions import JSON_LINES_SUFFIXES, CsvWriter, JsonLinesWriter
    from suresvm.data.readers import files_behind
    from suresvm.model.devices import check_device, on_device
    from suresvm.runtime import progress
    from suresvm.runtime.files import check_writable, replacing
    from suresvm.storage.model_file import read_model

    output = None if output == Path("-") else output
    jsonl = jsonl or (output is not None and output.suffix.lower() in JSON_LINES_SUFFIXES)
    check_writable(output, inputs=[model_path, *files_behind(data)])
    check_device(device)
    model = on_device(read_model(model_path)[0], device)
    with (
        on_scheduler(scheduler),
        nullcontext(sys.stdout) if output is None else replacing(output, text=True) as file,
        nullcontext() if file.isatty() else progress.task("Predicting"),
    ):
        writer = JsonLinesWriter(file, model.classes) if jsonl else CsvWriter(file, model.classes)
        for rows in read_new_rows(data, Expected.of(model), identifiers or (), reading.options()):
            writer.write(rows.identifiers, model.answer(model.prepare(rows.table), n_jobs))
