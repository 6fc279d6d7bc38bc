"""suresvm evaluate"""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Exit, Option

from suresvm.cli import options as o
from suresvm.cli.groups import Reading
from suresvm.cli.terminal import print_notes
from suresvm.parallel.cluster import on_scheduler
from suresvm.runtime.imports import avoiding_numba

if TYPE_CHECKING:
    from suresvm.evaluation.figures import Figures
    from suresvm.io.examples import Examples
    from suresvm.model.predictor import Model
    from suresvm.modelfile import Contents
    from suresvm.report.page import Report
    from suresvm.tables.times import Times

_TARGET_IS_BROKEN = 3  # 1 is any error, and 2 one of usage


@avoiding_numba()
def evaluate(
    context: Context,
    model_path: o.Model,
    data: o.Data,
    as_json: o.Json = False,
    report: o.Report = None,
    check: Annotated[
        bool,
        Option(
            "--check", help=f"Exit with {_TARGET_IS_BROKEN} if these rows break the model's target."
        ),
    ] = False,
    target: o.ModelTarget = None,
    labels: o.Labels = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
    device: o.Device = "cpu",
    text_model: o.MovedTextModel = None,
    *,
    reading: Reading,
) -> None:
    """Measure how often a model is right.

    DATA holds rows with their true labels. Use rows that the model was not trained on. If it
    recognises its training rows among them, it says so.
    """
    from suresvm.cli import ignored_options as ignored
    from suresvm.cli.results import give_warnings, prefix_for, print_results
    from suresvm.evaluation.history import BROKEN
    from suresvm.io.examples import read_test
    from suresvm.io.expected import Expected
    from suresvm.io.readers import files_behind
    from suresvm.model.devices import check_device, on_device
    from suresvm.modelfile import read_model
    from suresvm.monitoring.measuring import measure
    from suresvm.runtime.access import access_like
    from suresvm.runtime.files import check_writable

    check_device(device)
    contents = read_model(model_path, text_model)
    model = contents.model
    if check and not (model.reject and model.reject.has_target):
        raise ValueError("--check needs a model with a target: --max-error or --max-reject.")
    if report is not None:
        sources = [*files_behind(data), labels]
        check_writable(report, inputs=[model_path, *sources])
        if not model.is_calibrated:
            raise ValueError("A report needs probabilities, and this model only votes.")
    examples = read_test(data, Expected.of(model), target, reading.options(labels))
    ignored.report(context, ignored.of_reading(reading, labels, data) | ignored.of_target(examples))
    with on_scheduler(scheduler):
        figures = measure(on_device(model, device), examples.table, examples.labels, n_jobs)
    if as_json:
        print(json.dumps(figures.values, indent=2))
    else:
        print_results(figures.values, model.reject, prefix_for(figures.values))
        if report is None and model.is_calibrated:
            print_notes("For plots and the worst mistakes, add --report report.html")
    give_warnings(figures.values)
    if report is not None:
        from suresvm.report.page import write_report

        page = _report_of(model_path, contents, data, examples, figures)
        write_report(report, page, access_like(sources, report))
    if check and figures.values["n_training_rows"] == len(examples):
        raise ValueError("--check needs rows that the model was not trained on.")
    if check and figures.values["target"]["status"] == BROKEN:
        raise Exit(_TARGET_IS_BROKEN)


def _report_of(
    model_path: Path, contents: "Contents", data: Path, examples: "Examples", figures: "Figures"
) -> "Report":
    from suresvm.cli import glossary
    from suresvm.cli.description import describe, summary_of
    from suresvm.cli.history import describe_target
    from suresvm.estimators.persistence import restored
    from suresvm.estimators.pipelines import fitted_steps
    from suresvm.plot import SearchDisplay
    from suresvm.report.page import Report

    assert figures.results is not None
    estimator, search = restored(contents, model_path), None
    if hasattr(tuned := fitted_steps(estimator)[-1], "cv_results_"):
        search = SearchDisplay(tuned.cv_results_, tuned.scoring_)
    facts = describe(summary_of(estimator, contents.model))
    target = figures.values["target"]
    return Report(
        f"{model_path.name} on {data.name}",
        figures.results,
        examples.row_names,
        facts,
        search,
        costs=figures.costs,
        terms=glossary.terms_in(facts),
        name_heading=examples.name_heading,
        warnings=figures.values["warnings"],
        time_validation=getattr(estimator, "time_validation_", None),
        times=_times(estimator, contents.model, examples.table),
        target=dict(describe_target(target)).get("target") if target else None,
        history=contents.model.history,
    )


def _times(estimator: Any, model: "Model", table: Any) -> "Times | None":
    """If the model has a column of times, and the rows have it too."""
    from suresvm.io.expected import Expected
    from suresvm.tables.entities import with_names
    from suresvm.tables.inference import require_column
    from suresvm.tables.times import Times

    if (found := getattr(estimator, "time_validation_", None)) is None:
        return None
    name, encoding = found["column"], Expected.of(model).table
    fitted = next((column for column in encoding.columns if column.name == name), None)
    with suppress(ValueError):  # a column that is no feature may be absent, or hold anything
        frame = with_names(table, encoding)
        cells = frame[require_column(frame, name)]
        return Times.of(name, cells, fitted, getattr(estimator, "day_first", None))
    return None
