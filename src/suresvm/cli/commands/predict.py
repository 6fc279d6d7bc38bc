"""suresvm predict"""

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
    candidates: Annotated[
        float | None,
        Option(metavar="RATE", help="Add short lists of labels that hold the truth at this rate."),
    ] = None,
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
    from suresvm.data.predictions import CsvWriter, JsonLinesWriter, names_json_lines, text_output
    from suresvm.data.readers import files_behind
    from suresvm.model.devices import check_device, on_device
    from suresvm.model.drift import DriftWatch
    from suresvm.runtime import progress
    from suresvm.runtime.arguments import check_number
    from suresvm.runtime.files import check_writable
    from suresvm.storage.model_file import read_model

    output = None if output == Path("-") else output
    jsonl = jsonl or (output is not None and names_json_lines(output))
    check_writable(output, inputs=[model_path, *files_behind(data)])
    check_device(device)
    model = on_device(read_model(model_path)[0], device)
    if candidates is not None:
        check_number("--candidates", candidates, 0, 1)
    drift = DriftWatch(model)
    with (
        on_scheduler(scheduler),
        text_output(output) as file,
        nullcontext() if file.isatty() else progress.task("Predicting"),
    ):
        writer = JsonLinesWriter(file, model.classes) if jsonl else CsvWriter(file, model.classes)
        for rows in read_new_rows(data, Expected.of(model), identifiers or (), reading.options()):
            answers = model.decide(rows.table, n_jobs)
            if candidates is not None:
                answers = model.with_candidates(answers, candidates)
            writer.write(rows.identifiers, answers)
            drift.add(rows.table, answers.reason)
    drift.report()
