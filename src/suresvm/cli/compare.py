"""suresvm compare"""

import json
from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.terminal import print_table
from suresvm.runtime import progress
from suresvm.runtime.cluster import on_scheduler


def compare(
    data: o.Data,
    target: o.Target = None,
    test: o.Test = None,
    max_error: Annotated[
        float, Option(metavar="RATE", help="The error at which to give the reject rate.")
    ] = 0.01,
    as_json: o.Json = False,
    report: o.Report = None,
    C: o.C = None,
    gamma: o.Gamma = None,
    kernel: o.Kernel = "rbf",
    degree: o.Degree = 3,
    coef0: o.Coef0 = 0.0,
    cv: o.Cv = "auto",
    bias: o.Bias = "free",
    class_weight: o.ClassWeight = None,
    identifiers: o.Identifiers = None,
    drop: o.Drop = None,
    categorical: o.Categorical = None,
    group: o.Group = None,
    weight: o.Weight = None,
    scale: o.Scale = None,
    features: o.Features = None,
    labels: o.Labels = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    cache_size: o.CacheSize = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
    random_state: o.RandomState = 0,
) -> None:
    """Try every code and decoder on your data.

    Without --test the figures come from held-out margins.
    """
    import numpy as np

    from suresvm import SVC
    from suresvm.cli.examples import Roles
    from suresvm.cli.pipeline import classifier, prepare
    from suresvm.estimators.arguments import check_number
    from suresvm.estimators.comparison import compare_methods
    from suresvm.io.atomic import check_writable
    from suresvm.io.readers.base import ReadOptions
    from suresvm.preparation.labels import match_labels
    from suresvm.results import Results

    check_number("--max-error", max_error, 0, 1, closed=True)
    if report is not None:
        check_writable(report, inputs=[data, test, labels])
    roles = Roles(target, identifiers or (), drop or (), categorical or (), group, weight)
    reading = ReadOptions(separator, decimal, encoding, header, sheet, labels)
    preparer, training, testing = prepare(data, test, roles, reading, scale, features, random_state)
    svc = SVC(
        kernel=kernel,
        degree=degree,
        coef0=coef0,
        bias=bias,
        class_weight=class_weight,
        cache_size=cache_size,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    rows = preparer.transform(training.table)
    chosen = classifier(svc, C, gamma, cv)
    if chosen is not svc:
        with on_scheduler(scheduler):
            svc.set_params(
                **chosen.fit(rows, training.labels, training.weights, training.groups).best_params_
            )
        progress.notice(
            f"Tuned for coupling: C = {svc.C:g}, gamma = {chosen.best_params_['gamma']:.4g}."
        )
    test_rows = None if testing is None else preparer.transform(testing.table)
    classes, trials = compare_methods(
        svc, rows, training.labels, training.weights, training.groups, test_rows
    )
    measured = testing or training
    truth, _ = match_labels(measured.labels, classes)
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
