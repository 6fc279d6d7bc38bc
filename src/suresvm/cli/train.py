"""suresvm train"""

import time
from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.terminal import print_facts
from suresvm.runtime.cluster import on_scheduler


def train(
    data: o.Data,
    output: o.ModelOutput,
    target: o.Target = None,
    test: o.Test = None,
    C: o.C = None,
    gamma: o.Gamma = None,
    kernel: o.Kernel = "rbf",
    degree: o.Degree = 3,
    coef0: o.Coef0 = 0.0,
    code: Annotated[str, Option(metavar="NAME", help="Which machines to train.")] = "auto",
    decoder: Annotated[str, Option(metavar="NAME", help="From margins to probabilities.")] = "auto",
    cv: o.Cv = "auto",
    scope: Annotated[
        str, Option(metavar="NAME", help="To tune: global, local, per-machine or mixture.")
    ] = "global",
    scoring: Annotated[
        str, Option(metavar="NAME", help="To tune: log_loss, accuracy, balanced_accuracy ...")
    ] = "auto",
    bias: o.Bias = "free",
    class_weight: o.ClassWeight = None,
    threshold: o.Threshold = None,
    max_error: o.MaxError = None,
    max_reject: o.MaxReject = None,
    reject_cost: o.RejectCost = None,
    guarantee: o.Guarantee = None,
    per_class: o.PerClass = False,
    novelty: o.Novelty = None,
    calibration_size: Annotated[
        float, Option(metavar="FRACTION", help="The rows that --guarantee keeps out of training.")
    ] = 0.2,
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
    max_time: Annotated[
        float | None, Option(metavar="SECONDS", help="Ends the search, or else the fit.")
    ] = None,
    n_jobs: o.NJobs = None,
    scheduler: o.Scheduler = None,
    random_state: o.RandomState = 0,
) -> None:
    """Train a model on a data file, and save it.

    The labels are in the last column, unless --target names another. C and gamma are tuned,
    unless they are given.
    """
    from sklearn.pipeline import Pipeline

    from suresvm import SVC, RejectClassifier, save
    from suresvm.cli.examples import Roles
    from suresvm.cli.figures import describe, measure
    from suresvm.cli.pipeline import classifier, prepare
    from suresvm.estimators.reject_options import check_options, has_rule
    from suresvm.io.atomic import check_writable
    from suresvm.io.readers.base import ReadOptions
    from suresvm.persistence import model_of, recipe_of

    check_writable(output, inputs=[data, test, labels])
    gate = RejectClassifier(
        None,
        threshold,
        max_error=max_error,
        max_reject=max_reject,
        reject_cost=reject_cost,
        guarantee=guarantee,
        calibration_size=calibration_size,
        per_class=per_class,
        novelty=novelty,
        random_state=random_state,
    )
    check_options(gate)
    if kernel == "precomputed":
        raise ValueError("A precomputed kernel is for the library and for svm-train.")
    roles = Roles(target, identifiers or (), drop or (), categorical or (), group, weight)
    reading = ReadOptions(separator, decimal, encoding, header, sheet, labels)
    preparer, training, testing = prepare(data, test, roles, reading, scale, features, random_state)
    svc = SVC(
        kernel=kernel,
        degree=degree,
        coef0=coef0,
        code=code,
        decoder=decoder,
        bias=bias,
        class_weight=class_weight,
        cache_size=cache_size,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    last = classifier(svc, C, gamma, cv, scope=scope, scoring=scoring, max_time=max_time)
    estimator = Pipeline([("prepare", preparer), ("svc", last)])
    began = time.perf_counter()
    with on_scheduler(scheduler):
        if has_rule(gate):
            estimator = gate.set_params(estimator=estimator)
            estimator.fit(training.table, training.labels, training.weights, training.groups)
        else:
            rows = preparer.transform(training.table)
            last.fit(rows, training.labels, training.weights, training.groups)
    seconds = time.perf_counter() - began
    save(estimator, output)

    model = model_of(estimator)
    facts = [*describe(model, recipe_of(estimator)), ("training time", f"{seconds:.2f} s")]
    facts.append(("saved to", str(output)))
    if testing is not None:
        facts += measure(model, testing, n_jobs).facts("test ")
    print_facts(facts)
