"""suresvm train"""

import time
from dataclasses import replace
from typing import Annotated, Any

from typer import Context, Option

from suresvm.cli import options as o
from suresvm.cli.groups import Fitting, Preparing, Reading, Rejecting
from suresvm.cli.terminal import print_facts
from suresvm.runtime.cluster import on_scheduler

# Given any of these, even at its default, the user has chosen one SVM.
_CHOOSING_A_MODEL = (
    *("C", "gamma", "kernel", "degree", "coef0", "cv", "bias", "class_weight", "scale"),
    *("code", "decoder", "scope", "scoring"),
)


def train(
    context: Context,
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
        float | None, Option(metavar="SECONDS", help="Ends the choice of a model, or else its fit.")
    ] = None,
    cascade: Annotated[
        bool, Option("--cascade", help="Predict faster: a small first stage answers the easy rows.")
    ] = False,
    max_disagreement: Annotated[
        float, Option(metavar="RATE", help="The share of labels that --cascade may change.")
    ] = 0.001,
    *,
    reading: Reading,
    scheduler: o.Scheduler = None,
) -> None:
    """Train a model on a data file, and save it.

    The labels are in the last column, unless --target names another. Scalings, kernels and their
    settings are chosen for the best probabilities. With --C, --kernel, --scale or another option
    that chooses the model, it is one SVM, whose C and gamma are tuned unless they are given.
    """
    from sklearn.pipeline import Pipeline

    from suresvm import CascadeClassifier, RejectClassifier
    from suresvm.cli.description import describe
    from suresvm.cli.testing import describe_figures, measure
    from suresvm.cli.training import automatic, classifier, files_read, prepare, untuned
    from suresvm.estimators.persistence.saving import model_of, recipe_of
    from suresvm.model.devices import on_device
    from suresvm.runtime.files import check_writable
    from suresvm.storage.model_file import write_model

    check_writable(output, inputs=files_read(data, preparing))
    rule = rejecting.options(calibration_size=calibration_size)
    if _is_given(context, "max_disagreement") and not cascade:
        raise ValueError("--max-disagreement needs --cascade.")
    svc = untuned(fitting).set_params(code=code, decoder=decoder)
    is_auto = not any(_is_given(context, name) for name in _CHOOSING_A_MODEL)
    last: Any
    with on_scheduler(scheduler):
        preparer, training, testing = prepare(data, preparing, reading, fitting, is_auto)
        if is_auto:
            last = automatic(fitting, max_time)
        else:
            last = classifier(svc, fitting, scope=scope, scoring=scoring, max_time=max_time)
        if cascade:
            last = CascadeClassifier(last, max_disagreement, random_state=fitting.random_state)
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
        figures = measure(on_device(model, fitting.device), testing, fitting.n_jobs)
        facts += describe_figures(figures, "test ")
    print_facts(facts)


def _is_given(context: Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"
