"""What the commands that train have in common: the data, and how it is prepared."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from suresvm.cli.groups import Fitting, Preparing, Reading
from suresvm.cli.options import as_share, number_or_name
from suresvm.cli.testing import check_some_labels_match
from suresvm.estimators.auto_svc import AutoSVC
from suresvm.estimators.fit_warnings import warn_unless_converged
from suresvm.estimators.inputs import check_training_rows
from suresvm.estimators.saving import steps_of
from suresvm.estimators.svc import SVC, kernel_kind, problem_of
from suresvm.estimators.tuned import TunedSVC
from suresvm.features import ConcavityContour, TablePreparer
from suresvm.io.examples import Examples, read_test, read_training
from suresvm.io.expected import Expected
from suresvm.io.readers import files_behind
from suresvm.io.roles import Roles
from suresvm.model.devices import check_device
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_n_jobs
from suresvm.runtime.arrays import Array, Floats, Matrix
from suresvm.search.comparison import Trial, compare_methods
from suresvm.tables.frames import has_sparse_columns
from suresvm.tables.inference import LISTS
from suresvm.training.test_split import split_for_testing


def files_read(data: Path, given: Preparing) -> list[Path | None]:
    return [
        *files_behind(data),
        *(files_behind(Path(given.test)) if given.test else ()),
        given.labels,
    ]


def prepare(
    data: Path, given: Preparing, reading: Reading, fitting: Fitting, is_auto: bool = False
) -> tuple[BaseEstimator, Examples, Examples | None]:
    """The fitted preparation, and the rows to train and to test on.

    The test rows are read and checked now, so that a slip in them costs no training.
    """
    test, features = given.test, given.features
    lists: dict[str, Any] = {role: getattr(given, role) or () for role in LISTS}
    roles = Roles(given.target, group=given.group, weight=given.weight, **lists)
    if features not in (None, "concavity-contour"):
        raise ValueError(f"--features must be concavity-contour; got {features!r}.")
    fraction = None if test is None or Path(test).exists() else as_share(test)
    if fraction is not None and not 0 < fraction < 1:
        raise ValueError(f"--test takes a file or a fraction between 0 and 1; got {test}.")
    options = replace(reading.options(given.labels), uses_pixels=features is None)
    training, testing = read_training(data, roles, options), None
    # Settings that a user names were found for one scaling, and mean something else under another.
    names_settings = fitting.C or fitting.gamma or fitting.kernel != "rbf"
    preparer = _preparer(training, given, "minmax" if names_settings else "robust")
    if isinstance(preparer, TablePreparer):
        enrich = is_auto if given.enrich is None else given.enrich
        preparer.set_params(enrich=enrich, day_first=given.day_first)
    if fraction is not None:
        with progress.silenced():  # this fit only serves to find twins
            rows = clone(preparer).fit_transform(training.table, training.labels)
        training, testing = split(training, rows, fraction, fitting.random_state)
    preparer.fit(training.table, training.labels)
    if test is not None and testing is None:
        expected = Expected(steps_of(preparer)[0], np.unique(training.labels), training.file)
        testing = read_test(Path(test), expected, None, reading.options())
        check_some_labels_match(testing, expected.classes)
    if testing is not None:
        preparer.transform(testing.table)
    column = f" (column {training.roles.target!r})" if training.roles.target else ""
    n_classes = len(np.unique(training.labels))
    progress.notice(f"Training on {len(training):,} rows of {n_classes:,} classes{column}.")
    if n_classes == 1 and column:
        raise ValueError(
            f"Training needs at least 2 classes, but the data have 1 class{column}. "
            "If the labels are in another column, name it with --target."
        )
    return preparer, training, testing


def split(
    examples: Examples, features: Matrix, share: float, seed: int
) -> tuple[Examples, Examples]:
    """Rows to train on, and a share to test on."""
    labels = np.unique(examples.labels, return_inverse=True)[1]
    training, testing = split_for_testing(features, labels, examples.groups, share, seed)
    return examples.take(training), examples.take(testing)


def class_sizes(examples: Examples) -> tuple[Array, Floats]:
    """The classes, and the total weight of each."""
    classes, labels = np.unique(examples.labels, return_inverse=True)
    return classes, np.bincount(labels, examples.weights).astype(np.float64)


def _preparer(examples: Examples, given: Preparing, usual_scale: str) -> BaseEstimator:
    if given.features is None:
        is_table = examples.table.ndim == 2
        return _table_preparer(examples, given.scale or (usual_scale if is_table else "shared"))
    steps: list[BaseEstimator] = [ConcavityContour(clean=given.clean)]
    if given.scale:
        steps.append(TablePreparer(scale=given.scale))
    if hasattr(examples.table, "columns"):  # pixels in a table, beside the labels
        steps.insert(0, _table_preparer(examples, "none"))
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]


def _table_preparer(examples: Examples, scale: str) -> TablePreparer:
    roles = examples.roles
    return TablePreparer(
        scale=scale,
        identifiers=list(roles.identifiers),
        drop=[*roles.drop, *filter(None, (roles.group, roles.weight))],
        categorical=list(roles.categorical),
        numeric=list(roles.numeric),
        dates=list(roles.dates),
        text=list(roles.text),
        target=roles.target,
        zero_based=roles.zero_based,
        sparse=has_sparse_columns(examples.table),
    )


def automatic(given: Fitting, max_time: float | None) -> AutoSVC:
    return AutoSVC(
        max_time=max_time,
        prescaled=True,
        cache_size=given.cache_size,
        n_jobs=given.n_jobs,
        random_state=given.random_state,
        device=given.device,
    )


def untuned(given: Fitting) -> SVC:
    check_device(given.device)
    svc = SVC(**{name: v for name, v in vars(given).items() if name not in ("C", "gamma", "cv")})
    if not kernel_kind(svc).takes_features:
        raise ValueError(f"A {given.kernel} kernel is for the library and for svm-train.")
    return svc


def classifier(svc: SVC, given: Fitting, **search: Any) -> SVC | TunedSVC:
    """`svc` with the given C and gamma, or a search for whichever is missing or a list."""
    cv, costs, gammas = given.cv, _values(given.C), _values(given.gamma)
    if "gamma" not in kernel_kind(svc).settings:
        gammas = gammas or ["scale"]
    source = number_or_name(cv)
    svc.set_params(cv="auto" if cv in ("validation", "bound") else source)
    if costs and gammas and len(costs) == len(gammas) == 1:
        return svc.set_params(C=costs[0], gamma=gammas[0], max_time=search.get("max_time"))
    return TunedSVC(
        svc, costs or None, gammas or None, "auto" if cv == "train" else source, **search
    )


def _values(text: str | None) -> list[int | float | str | None]:
    return [number_or_name(word) for word in text.split(",")] if text else []


def compared(
    svc: SVC, rows: Matrix, examples: Examples, test: Matrix | None
) -> tuple[Array, list[Trial]]:
    """The classes, and a trial of every method with the SVC's settings."""
    y, weights, groups = examples.labels, examples.weights, examples.groups
    with Workers(check_n_jobs(svc.n_jobs)) as workers, progress.task("Comparing methods"):
        problem = problem_of(svc, check_training_rows(svc, rows, y), y, weights, groups, workers)
        trials, outcomes = compare_methods(problem, test, workers)
    warn_unless_converged(outcomes)
    return problem.targets.classes, trials
