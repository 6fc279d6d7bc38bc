"""suresvm predict"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.groups import Reading
from suresvm.parallel.cluster import on_scheduler
from suresvm.runtime.imports import avoiding_numba
from suresvm.runtime.wording import counted


@avoiding_numba()
def predict(
    model_path: o.Model,
    data: o.Data,
    output: o.Output = None,
    jsonl: Annotated[
        bool,
        Option(
            "--jsonl",
            help="Write JSON Lines in place of CSV.",
            show_default="only if FILE ends in .jsonl or .ndjson",
        ),
    ] = False,
    candidates: Annotated[
        float | None,
        o.ReviewOption(
            metavar="RATE",
            parser=o.share,
            help="Add to each row a short list of labels, which holds the true one for this "
            "share of rows, such as 0.99 (conformal prediction).",
            show_default="no lists",
        ),
    ] = None,
    spot_check: o.SpotCheck = None,
    why: o.Why = None,
    all_columns: Annotated[
        bool,
        o.ReviewOption(
            "--all-columns",
            help="Copy every column of DATA to the output, and add an empty one for the labels. "
            "Reviewers can fill that in, for update.",
        ),
    ] = False,
    identifiers: Annotated[
        list[str] | None,
        Option(
            "--id",
            metavar="COLUMN",
            help="A further column to copy to the output. Repeatable.",
            show_default="those that named the rows in training",
        ),
    ] = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
    device: o.Device = "cpu",
    text_model: o.MovedTextModel = None,
    *,
    reading: Reading,
) -> None:
    """Label new rows, and say how sure each answer is.

    It writes a line of CSV for each row: the prediction, its probability (confidence), whether the
    model stands by it (accepted) and if not the reason, and each class's probability (p_CLASS).
    """
    import numpy as np

    from suresvm.input_checks.drift import DriftMonitor
    from suresvm.io.expected import Expected
    from suresvm.io.new_rows import read_new_rows
    from suresvm.io.output import (
        CsvWriter,
        JsonLinesWriter,
        check_text_output,
        names_json_lines,
        text_output,
    )
    from suresvm.io.readers import files_behind
    from suresvm.model.devices import check_device, on_device
    from suresvm.modelfile import read_model
    from suresvm.monitoring.spot_checks import REVIEW, SpotChecker
    from suresvm.rejection.rule import Decision
    from suresvm.reviewing.shapley import why_column
    from suresvm.runtime import progress
    from suresvm.runtime.access import PUBLIC, access_like
    from suresvm.runtime.arguments import check_number
    from suresvm.tables.frames import find_column

    output = None if output == Path("-") else output
    jsonl = jsonl or (output is not None and names_json_lines(output))
    sources = files_behind(data)
    check_text_output(output, inputs=[model_path, *sources])
    check_device(device)
    if candidates is not None:
        check_number("--candidates", candidates, 0, 1)
    model = on_device(read_model(model_path, text_model).model, device)
    drift, n_rows, n_rejected = DriftMonitor(model.input_check, model.reject), 0, 0
    checker = None if spot_check is None else SpotChecker(model, spot_check)
    expected, n_marked = Expected.of(model), 0
    access = access_like(sources, output) if output and all_columns else PUBLIC
    with (
        on_scheduler(scheduler),
        text_output(output, access) as file,
        nullcontext() if file.isatty() else progress.task("Predicting"),
    ):
        writer = JsonLinesWriter(file, model.classes) if jsonl else CsvWriter(file, model.classes)
        for rows in read_new_rows(
            data, expected, identifiers or (), reading.options(), all_columns
        ):
            answers = model.decide(rows.table, n_jobs, candidates)
            more: dict[str, Any] = {}
            if checker is not None:
                more |= checker.columns(rows.table, answers.reason == "")
                n_marked += int(more[REVIEW].sum())
            if why is not None:
                more["why"] = why_column(model, rows.table, why, n_jobs)
            target = expected.table.target if all_columns else None
            if target and find_column(rows.table.columns, target) is None:
                taken = [*Decision._fields, *["candidates"] * (candidates is not None), *more]
                name = f"input_{target}" if target in taken else target
                more[name] = np.full(len(rows.table), None)
            writer.write(rows.identifiers, answers, more)
            drift.add(rows.table, answers.reason)
            n_rows += len(answers.reason)
            n_rejected += int((answers.reason != "").sum())
    if output is not None:
        progress.notice(_summary(n_rows, n_rejected, n_marked, output))
    drift.report()


def _summary(n_rows: int, n_rejected: int, n_marked: int, output: Path) -> str:
    written = f"Wrote {counted(n_rows, 'answer')} to {output}."
    if n_marked:
        drawn = n_marked - n_rejected
        return f"{written} For review: {n_rejected:,} rejected, and {drawn:,} accepted at random."
    if n_rejected == 0:
        return written
    return f"{written} The model rejects {n_rejected:,}, for a person to decide."
