"""What the commands that train have in common: the data, and how it is prepared."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from suresvm.cli.examples import Examples, Roles, read_test, read_training
from suresvm.cli.groups import Fitting, Preparing, Reading
from suresvm.cli.options import number_or_name
from suresvm.estimators.svc import SVC
from suresvm.estimators.tuned import TunedSVC
from suresvm.features import ConcavityContour, TablePreparer
from suresvm.persistence import steps_of
from suresvm.runtime import progress


def prepare(
    data: Path, given: Preparing, reading: Reading, fitting: Fitting
) -> tuple[Any, Examples, Examples | None]:
    """The fitted preparation, and the rows to train and to test on.

    The test rows are read and checked now, so that a slip in them costs no training.
    """
    test, features = given.test, given.features
    named = (given.identifiers or (), given.drop or (), given.categorical or ())
    roles = Roles(given.target, *named, given.group, given.weight)
    if features not in (None, "concavity-contour"):
        raise ValueError(f"--features must be concavity-contour; got {features!r}.")
    fraction = None if test is None or Path(test).exists() else number_or_name(test)
    if isinstance(fraction, int | float) and not 0 < fraction < 1:
        raise ValueError(f"--test takes a file or a fraction between 0 and 1; got {test}.")
    training, testing = read_training(data, roles, reading.options(given.labels)), None
    # Settings that a user names were found for one scaling, and mean something else under another.
    names_settings = fitting.C or fitting.gamma or fitting.kernel != "rbf"
    preparer = _preparer(training, given.scale, features, "minmax" if names_settings else "robust")
    if isinstance(fraction, float):
        with progress.silenced():  # this fit only serves to find twins
            rows = clone(preparer).fit_transform(training.table)
        training, testing = training.split(rows, fraction, fitting.random_state)
    preparer.fit(training.table)
    if test is not None and testing is None:
        testing = read_test(Path(test), steps_of(preparer)[0], None, reading.options())
    if testing is not None:
        preparer.transform(testing.table)
    column = f" (column {training.roles.target!r})" if training.roles.target else ""
    n_classes = len(np.unique(training.labels))
    progress.notice(f"Training on {len(training):,} rows of {n_classes:,} classes{column}.")
    return preparer, training, testing


def _preparer(examples: Examples, scale: str | None, features: str | None, usual_scale: str) -> Any:
    if features is not None:
        steps = [ConcavityContour(), *([TablePreparer(scale=scale)] if scale else [])]
        if hasattr(examples.table, "columns"):  # pixels in a table, beside the labels
            steps.insert(0, _preparer(examples, "none", None, usual_scale))
        return make_pipeline(*steps) if len(steps) > 1 else steps[0]
    roles = examples.roles
    return TablePreparer(
        scale=scale or (usual_scale if examples.table.ndim == 2 else "shared"),
        identifiers=list(roles.identifiers),
        drop=[*roles.drop, *filter(None, (roles.group, roles.weight))],
        categorical=list(roles.categorical),
        target=roles.target,
        zero_based=roles.zero_based,
    )


def untuned(given: Fitting) -> SVC:
    if given.kernel == "precomputed":
        raise ValueError("A precomputed kernel is for the library and for svm-train.")
    return SVC(**{name: v for name, v in vars(given).items() if name not in ("C", "gamma", "cv")})


def classifier(svc: SVC, given: Fitting, **search: Any) -> Any:
    """`svc` with the given C and gamma, or a search for whichever is missing or a list."""
    cv, lists = given.cv, (given.C, given.gamma)
    costs, gammas = (text and list(map(number_or_name, text.split(","))) for text in lists)
    if svc.kernel == "linear":
        gammas = gammas or ["scale"]
    source = number_or_name(cv)
    svc.set_params(cv="auto" if cv in ("validation", "bound") else source)
    if costs and gammas and len(costs) == len(gammas) == 1:
        return svc.set_params(C=costs[0], gamma=gammas[0], max_time=search.get("max_time"))
    return TunedSVC(
        svc, costs or None, gammas or None, "auto" if cv == "train" else source, **search
    )
