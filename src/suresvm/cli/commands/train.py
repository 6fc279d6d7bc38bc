"""suresvm train"""

import time
from dataclasses import replace
from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.groups import Fitting, Preparing, Reading, Rejecting
from suresvm.cli.terminal import print_facts
from suresvm.runtime.cluster import on_scheduler


def train(
    data: o.Data,
    output: o.ModelOutput,
    preparing: Preparing,
    fitting: Fitting,
    rejecting: Rejecting,
    code: Annotated[str, Option(metavar="NAME", help="Which machines to train.")] = "auto",
    decoder: Annotated[str, Option(metavar="NAME", help="From margins to probabilities.")] = "auto",
    scope: Annotated[
        str, Option(metavar="NAME", help="To tune: global, local, per-machine or mixture.")
    ] = "global",
    scoring: Annotated[
        str, Option(metavar="NAME", help="To tune: log_loss, accuracy, balanced_accuracy ...")
    ] = "auto",
    calibration_size: Annotated[
        float, Option(metavar="FRACTION", help="The rows that --guarantee keeps out of training.")
    ] = 0.2,
    max_time: Annotated[
        float | None, Option(metavar="SECONDS", help="Ends the search, or else the fit.")
    ] = None,
    *,
    reading: Reading,
    scheduler: o.Scheduler = None,
) -> None:
    """Train a model on a data file, and save it.

    The labels are in the last column, unless --target names another. C and gamma are tuned,
    unless they are given.
    """
    from sklearn.pipeline import Pipeline

    from suresvm import RejectClassifier
    from suresvm.cli.description import describe
    from suresvm.cli.testing import describe_figures, measure
    from suresvm.cli.training import classifier, files_read, prepare, untuned
    from suresvm.estimators.persistence.saving import model_of, recipe_of
    from suresvm.runtime.files import check_writable
    from suresvm.storage.model_file import write_model

    check_writable(output, inputs=files_read(data, preparing))
    rule = rejecting.options(calibration_size=calibration_size)
    svc = untuned(fitting).set_params(code=code, decoder=decoder)
    with on_scheduler(scheduler):
        preparer, training, testing = prepare(data, preparing, reading, fitting)
        last = classifier(svc, fitting, scope=scope, scoring=scoring, max_time=max_time)
        estimator = Pipeline([("prepare", preparer), ("svc", last)])
        began = time.perf_counter()
        if rule.asks_for_a_rule:
            estimator = RejectClassifier(estimator, **vars(rule), random_state=fitting.random_state)
            estimator.fit(training.table, training.labels, training.weights, training.groups)
        else:
            rows = preparer.transform(training.table)
            last.fit(rows, training.labels, training.weights, training.groups)
        seconds = time.perf_counter() - began
    model, recipe = replace(model_of(estimator), training_file=training.file), recipe_of(estimator)
    write_model(output, model, recipe)

    facts = [*describe(model, recipe), ("training time", f"{seconds:.2f} s")]
    facts.append(("saved to", str(output)))
    if testing is not None:
        facts += describe_figures(measure(model, testing, fitting.n_jobs), "test ")
    print_facts(facts)
