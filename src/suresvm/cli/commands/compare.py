"""suresvm compare"""

import json
from typing import Annotated

from typer import Context, Option

from suresvm.cli import options as o
from suresvm.cli.groups import Fitting, Preparing, Reading
from suresvm.cli.terminal import print_table
from suresvm.runtime import progress
from suresvm.runtime.cluster import on_scheduler


def compare(
    context: Context,
    data: o.Data,
    preparing: Preparing,
    fitting: Fitting,
    max_error: Annotated[
        float, Option(metavar="RATE", help="The error at which to give the reject rate.")
    ] = 0.01,
    as_json: o.Json = False,
    report: o.Report = None,
    scheduler: o.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Try every code and decoder on your data.

    Without --test the figures come from held-out margins.
    """
    import numpy as np

    from suresvm.cli import idle
    from suresvm.cli.training import classifier, compared, files_read, prepare, untuned
    from suresvm.estimators.persistence.saving import steps_of
    from suresvm.evaluation.results import Results
    from suresvm.preparation.labels import match_labels
    from suresvm.runtime.arguments import check_number
    from suresvm.runtime.files import check_writable

    check_number("--max-error", max_error, 0, 1, closed=True)
    if report is not None:
        check_writable(report, inputs=files_read(data, preparing))
    svc = untuned(fitting)
    preparer, training, testing = prepare(data, preparing, reading, fitting)
    rows = preparer.transform(training.table)
    chosen = classifier(svc, fitting)
    idle.report(
        context,
        idle.of_reading(reading, preparing.labels, data, preparing.test)
        | idle.of_preparing(preparing, training, steps_of(preparer)[0])
        | idle.of_fitting(fitting, training, is_tuned=chosen is not svc)
        | idle.of_scheduler(is_tuned=chosen is not svc),
    )
    if chosen is not svc:
        with on_scheduler(scheduler):
            svc.set_params(
                **chosen.fit(rows, training.labels, training.weights, training.groups).best_params_
            )
        progress.notice(
            f"Tuned for coupling: C = {svc.C:g}, gamma = {chosen.best_params_['gamma']:.4g}."
        )
    test_rows = None if testing is None else preparer.transform(testing.table)
    classes, trials = compared(svc, rows, training, test_rows)
    measured = testing or training
    truth = match_labels(measured.labels, classes)
    results = [Results(classes, truth, np.exp(trial.log_proba)) for trial in trials]
    methods = [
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
    basis = "test rows" if testing else "held-out margins"
    note = f"Measured on the {basis} of {len(truth):,} training rows: there is no test file."
    note = f"Measured on {len(truth):,} test rows." if testing else note
    note += "\nReject rates are read off the curves. Later codes reuse earlier ones' kernel rows."
    columns = ["code", "decoder", "error", "log-loss", f"reject at {100 * max_error:g}% error"]
    columns += ["machines", "support vectors", "seconds"]
    formats = ("", "", ".2%", ".4f", ".2%", ",", ",", ".2f")
    table = [list(map(format, method.values(), formats)) for method in methods]
    if as_json:
        summary = {"measured_on": basis, "n_samples": len(truth), "max_error": max_error}
        print(json.dumps({**summary, "methods": methods}, indent=2))
    else:
        print(note, end="\n\n")
        print_table(columns, table, left=2)
    if report is not None:
        from suresvm.report.page import Comparison, Report, write_report

        named = {f"{t.decoder} ({t.code})": r for t, r in zip(trials, results, strict=True)}
        comparison = Comparison(note, columns, table, named)
        title, best = f"Methods compared on {data.name}", named[comparison.ranking[0]]
        write_report(report, Report(title, best, measured.row_names, comparison=comparison))
