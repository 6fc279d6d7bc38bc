"""suresvm compare"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from suresvm.cli import options as o
from suresvm.cli import terms
from suresvm.cli.closing import close, command
from suresvm.cli.groups import Fitting, Preparing, Reading
from suresvm.cli.terminal import Facts, print_table
from suresvm.parallel.cluster import on_scheduler
from suresvm.runtime import progress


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

    from suresvm.cli import idle
    from suresvm.cli.training import classifier, compared, files_read, prepare, untuned
    from suresvm.estimators.saving import steps_of
    from suresvm.evaluation.results import Results
    from suresvm.runtime.arguments import check_number
    from suresvm.runtime.files import check_writable
    from suresvm.tables.labels import match_labels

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
    basis = "test rows" if testing else "held-out margins"
    note = f"Measured on the {basis} of {len(truth):,} training rows: there is no test file."
    note = f"Measured on {len(truth):,} test rows." if testing else note
    note += "\nReject rates are read off the curves. Later codes reuse earlier ones' kernel rows."
    columns = ["code", "decoder", "error", "log-loss", f"reject at {100 * max_error:g}% error"]
    columns += ["machines", "support vectors", "seconds"]
    formats = ("", "", ".2%", ".4f", ".2%", ",", ",", ".2f")
    table = [list(map(format, method.values(), formats)) for method in methods]
    meanings = (
        terms.OF_A_COMPARISON if testing else [terms.HELD_OUT_MARGINS, *terms.OF_A_COMPARISON]
    )
    if as_json:
        summary = {"measured_on": basis, "n_samples": len(truth), "max_error": max_error}
        print(json.dumps({**summary, "methods": methods}, indent=2))
    else:
        print(note, end="\n\n")
        print_table(columns, table, left=2)
        winner = min(methods, key=lambda method: method["log_loss"])
        close(
            meanings,
            f"The decoder {winner['decoder']}, with the code {winner['code']}, gave the best "
            "probabilities here. A small lead may be chance.",
            _steps_to_use(winner, data),
        )
    if report is not None:
        from suresvm.report.page import Comparison, Report, write_report

        named = {f"{t.decoder} ({t.code})": r for t, r in zip(trials, results, strict=True)}
        comparison = Comparison(note, columns, table, named, meanings)
        title, best = f"Methods compared on {data.name}", named[comparison.ranking[0]]
        names, heading = measured.row_names, measured.name_heading
        page = Report(title, best, names, comparison=comparison, name_heading=heading)
        write_report(report, page)


def _steps_to_use(method: dict[str, Any], data: Path) -> Facts:
    """A code that has no name of its own, such as ovo + ova, follows from the decoder."""
    from suresvm.decoders import BY_NAME

    if method["decoder"] not in BY_NAME:  # it has options, which only Python can set
        return []
    code = ["--code", method["code"]] if method["code"] in o.CODES else []
    choosing = [*code, "--decoder", method["decoder"]]
    return [("To use it", command("train", data, "-o", "model.svm", *choosing))]
