"""suresvm compare"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from suresvm.cli import glossary
from suresvm.cli import options as o
from suresvm.cli.groups import Fitting, Preparing, Reading
from suresvm.cli.terminal import command, print_notes, print_table
from suresvm.parallel.cluster import on_scheduler
from suresvm.runtime import progress

if TYPE_CHECKING:
    from suresvm.estimators.assembly import Prepared
    from suresvm.search.comparison import Trial


def compare(
    context: Context,
    data: o.Data,
    preparing: Preparing,
    fitting: Fitting,
    max_error: Annotated[
        float,
        Option(
            metavar="RATE",
            parser=o.share,
            help="Show how many rows each method must reject to get its error down to this.",
        ),
    ] = 0.01,
    as_json: o.Json = False,
    report: o.Report = None,
    scheduler: o.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Compare the ways to combine binary SVMs, on your data.

    A binary SVM separates two groups of classes. A code says which of them to train, and a decoder
    turns their scores into probabilities. This tries them all, and saves no model: give the winner
    to train as --code and --decoder. All the methods share the SVM settings.
    """
    import numpy as np

    from suresvm.cli import ignored_options as ignored
    from suresvm.cli.training import files_read, read_for_training, read_test_file
    from suresvm.estimators.assembly import prepare
    from suresvm.estimators.ignored_options import warn_of_ignored
    from suresvm.evaluation.results import Results
    from suresvm.runtime.access import access_like
    from suresvm.runtime.arguments import check_number
    from suresvm.runtime.files import check_writable
    from suresvm.tables.labels import match_labels

    check_number("--max-error", max_error, 0, 1, closed=True)
    if report is not None:
        check_writable(report, inputs=files_read([data], preparing))
    training, auto = read_for_training(context, [data], preparing, reading)
    auto.set_params(kernel=fitting.kernel, max_error=None)  # one SVM, and no rule
    prepared = prepare(auto, training.table, training.labels, training.weights, training.groups)
    transformer, classifier = prepared.pipeline
    auto.set_params(order=None)  # it has a use here without --code
    testing = read_test_file(preparing, reading, training, transformer)
    if len(prepared.tested):
        testing = training.take(prepared.tested)
    reasons = ignored.of_reading(reading, preparing.labels, data, test=preparing.test)
    if not hasattr(classifier, "estimator"):
        reasons["scheduler"] = "nothing is tuned"
    ignored.report(context, reasons)
    with ignored.reporting_warnings(context):
        warn_of_ignored(auto, prepared)
    test_rows = None if testing is None else transformer.transform(testing.table)
    classes, trials = prepared.targets.classes, _trials(prepared, test_rows, scheduler)
    measured = testing or training
    truth = match_labels(measured.labels, classes)
    results = [Results(classes, truth, np.exp(trial.log_proba)) for trial in trials]
    methods: list[dict[str, Any]] = [
        {
            "code": trial.code,
            "decoder": trial.decoder,
            "error_rate": result.error_rate,
            "log_loss": result.log_loss or 0.0,
            "reject_rate": result.curve.reject_rate_at(max_error),
            "n_machines": trial.n_machines,
            "n_support_vectors": trial.n_vectors,
            "seconds": trial.seconds,
        }
        for trial, result in zip(trials, results, strict=True)
    ]
    kind = "training" if fitting.cv == "train" else "held-out"
    basis = "test rows" if testing else f"{kind} margins"
    note = f"Measured on the {basis} of {len(truth):,} training rows: there is no test file."
    if testing:
        note = f"Measured on {len(truth):,} test rows."
    note += "\nReject rates are read off the curves. Later codes reuse earlier ones' kernel rows."
    columns = ["code", "decoder", "error", "log-loss", f"reject at {100 * max_error:g}% error"]
    columns += ["binary SVMs", "support vectors", "seconds"]
    formats = ("", "", ".2%", ".4f", ".2%", ",", ",", ".2f")
    table = [list(map(format, method.values(), formats)) for method in methods]
    meanings = glossary.meanings(*columns, "reject at", *([] if testing else ["held-out"]))
    if as_json:
        summary = {"measured_on": basis, "n_samples": len(truth), "max_error": max_error}
        print(json.dumps({**summary, "methods": methods}, indent=2))
    else:
        print(note, end="\n\n")
        print_table(columns, table, left=2)
        winner = min(methods, key=lambda method: method["log_loss"])
        print_notes(
            f"\nThe decoder {winner['decoder']}, with the code {winner['code']}, gave the best "
            "probabilities here. A small lead may be chance.",
            *_steps_to_use(winner, data, fitting.order),
            terms=meanings,
        )
    if report is not None:
        from suresvm.report.page import Comparison, Report, write_report

        named = {f"{t.decoder} ({t.code})": r for t, r in zip(trials, results, strict=True)}
        comparison = Comparison(note, columns, table, named, meanings)
        title, best = f"Methods compared on {data.name}", named[comparison.ranking[0]]
        names, heading = measured.row_names, measured.name_heading
        page = Report(title, best, names, comparison=comparison, name_heading=heading)
        write_report(report, page, access_like(files_read([data], preparing), report))


def _trials(prepared: "Prepared", test: Any, scheduler: str | None) -> "list[Trial]":
    """Of every method, with the C and gamma that were given or are best for the default one."""
    from suresvm.estimators.fit_warnings import warn_unless_converged
    from suresvm.estimators.inputs import check_training_rows
    from suresvm.estimators.svc import problem_of
    from suresvm.parallel.threads import Workers
    from suresvm.runtime.arguments import check_n_jobs
    from suresvm.search.comparison import compare_methods
    from suresvm.tables.labels import order_of, ranks_of

    svc, (rows, y, weights, groups) = prepared.pipeline[-1], prepared.arguments_of_fit()
    if hasattr(svc, "estimator"):
        with on_scheduler(scheduler):
            best = svc.fit(rows, y, weights, groups).best_params_
        progress.notice(f"Tuned for coupling: C = {best['C']:g}, gamma = {best['gamma']:.4g}.")
        svc = svc.estimator.set_params(**best)
    ranks = ranks_of(prepared.targets.classes, order_of(y))
    with Workers(check_n_jobs(svc.n_jobs)) as workers, progress.task("Comparing methods"):
        problem = problem_of(svc, check_training_rows(svc, rows, y), y, weights, groups, workers)
        trials, outcomes = compare_methods(problem, test, ranks, workers)
    warn_unless_converged(outcomes)
    return trials


def _steps_to_use(method: dict[str, Any], data: Path, order: str | None) -> list[str]:
    """A code that has no name of its own, such as ovo + ova, follows from the decoder."""
    from suresvm.decoders import BY_NAME

    if method["decoder"] not in BY_NAME:  # it has options, which only Python can set
        return []
    code = ["--code", method["code"]] if method["code"] in o.CODES else []
    code += ["--order", order] if order and method["code"] == "ordinal" else []
    choosing = [*code, "--decoder", method["decoder"]]
    return ["To use it: " + command("train", data, "-o", "model.svm", *choosing)]
