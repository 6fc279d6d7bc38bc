"""suresvm compare"""

import json
from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.terminal import print_table


def compare(
    data: o.Data,
    target: o.Target = None,
    test: o.Test = None,
    max_error: Annotated[
        float, Option(metavar="RATE", help="The error at which to give the reject rate.")
    ] = 0.01,
    as_json: o.Json = False,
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
    labels: o.Labels = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    cache_size: o.CacheSize = None,
    n_jobs: o.NJobs = None,
    random_state: o.RandomState = 0,
) -> None:
    """Try every code and decoder on your data.

    Without --test the figures come from held-out margins.
    """
    from suresvm import SVC
    from suresvm.cli.examples import Roles
    from suresvm.cli.pipeline import prepare
    from suresvm.estimators.arguments import check_number
    from suresvm.estimators.comparison import compare_methods
    from suresvm.io.readers.base import ReadOptions
    from suresvm.preparation.labels import match_labels
    from suresvm.results import Results

    check_number("--max-error", max_error, 0, 1, closed=True)
    roles = Roles(target, identifiers or (), drop or (), categorical or (), group, weight)
    reading = ReadOptions(separator, decimal, encoding, header, sheet, labels)
    preparer, training, testing = prepare(data, test, roles, reading, scale, random_state)
    svc = SVC(
        C=1.0 if C is None else C,
        gamma=o.number_or_name(gamma or "scale") or 0.0,
        kernel=kernel,
        degree=degree,
        coef0=coef0,
        cv=o.number_or_name(cv),
        bias=bias,
        class_weight=class_weight,
        cache_size=cache_size,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    rows = preparer.transform(training.table)
    test_rows = None if testing is None else preparer.transform(testing.table)
    classes, trials = compare_methods(
        svc, rows, training.labels, training.weights, training.groups, test_rows
    )
    truth, _ = match_labels((testing or training).labels, classes)
    if testing is None and training.weights is not None:
        truth = truth[training.weights > 0]
    methods = []
    for trial in trials:
        results = Results(classes, truth, trial.log_proba)
        methods.append(
            {
                "code": trial.code,
                "decoder": trial.decoder,
                "error_rate": results.error_rate,
                "log_loss": results.log_loss,
                "reject_rate": results.curve.reject_rate_at(max_error),
                "n_machines": trial.n_machines,
                "n_support_vectors": trial.n_vectors,
                "seconds": trial.seconds,
            }
        )
    basis = "test rows" if testing else "held-out margins of the training rows"
    if as_json:
        summary = {"measured_on": basis, "n_samples": len(truth), "max_error": max_error}
        print(json.dumps({**summary, "methods": methods}, indent=2))
        return
    print(
        f"Measured on {basis} ({len(truth):,})" + ("." if testing else ": there is no test file.")
    )
    print("Reject rates are read off the curve. Times share kernel rows between codes.\n")
    formats = ("", "", ".2%", ".4f", ".2%", ",", ",", ".2f")
    print_table(
        ["code", "decoder", "error", "log-loss", f"reject at {100 * max_error:g}% error"]
        + ["machines", "support vectors", "seconds"],
        [list(map(format, method.values(), formats)) for method in methods],
        left=2,
    )
