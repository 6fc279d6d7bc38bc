"""What a fitted classifier can know of its texts only through the transformer before it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from suresvm.estimators import pipelines
from suresvm.estimators.base import Route, has_a_route, held_out_rows_of, units_of_rows
from suresvm.estimators.row_checks import column_importances
from suresvm.estimators.table_preparer import TablePreparer
from suresvm.input_checks.fingerprints import Fingerprints
from suresvm.model.text_novelty import TextNovelty, TextRows
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers, Matrix
from suresvm.training.rewordings import groups_of_rewordings
from suresvm.training.targets import Targets


def with_rewordings_grouped(targets: Targets, transformer: BaseEstimator, rows: Matrix) -> Targets:
    """Unless the rows have groups already."""
    encoding = getattr(transformer, "table_encoding_", None)
    if targets.groups is not None or encoding is None or not encoding.free_texts:
        return targets
    places = encoding.free_texts.values()
    words = np.concatenate([np.arange(middle, stop) for _, middle, stop in places])
    texts = np.concatenate([np.arange(start, stop) for start, _, stop in places])
    others = np.delete(np.arange(rows.shape[1]), texts)
    if (groups := groups_of_rewordings(rows[:, words], rows[:, others], targets.labels)) is None:
        return targets
    progress.notice("Most texts have near duplicates, which are held out together.")
    return replace(targets, groups=groups)


def add_text_novelty(
    estimator: BaseEstimator, X: Any, truth: Integers, held_out: Floats, features: Matrix | None
) -> None:
    """To one of ours that was fitted on these rows, if free text decides its answers.

    Its fingerprints are made to leave out any embeddings.
    """
    first, *others = pipelines.fitted_steps(estimator)
    if not (type(first) is TablePreparer and len(others) == 1 and has_a_route(estimator)):
        return
    if not (texts := first.table_encoding_.free_texts):
        return
    with progress.silenced():
        rows = first.transform(X) if features is None else features
    classifier = others[0]
    if embeddings := [k for start, middle, _ in texts.values() for k in range(start, middle)]:
        exact = np.delete(np.arange(rows.shape[1]), embeddings)
        found = Fingerprints.of(rows[:, exact], truth, np.ones(len(truth), bool))
        classifier._amend(fingerprints=replace(found, features=exact))
    importances = np.nan_to_num(column_importances(estimator, X, truth, first.table_encoding_))
    column = max(texts, key=importances.__getitem__)
    # A remark beside the columns that matter does not say what is in scope.
    if 2 * importances[list(texts)].sum() > importances.sum():
        own = TextRows(X, rows, units_of_rows(held_out_rows_of(classifier)))
        given = (first.table_encoding_, column, own, held_out, classifier.class_prior_)
        classifier._amend(text_novelty=TextNovelty.fit(*given))


def familiarity_of(
    estimator: BaseEstimator, X: Any, route: Route, groups: Integers | None = None
) -> Floats | None:
    """What `Model.answer` needs of the raw rows, if the estimator checks texts for novelty."""
    novelty, first = route.model.text_novelty, pipelines.fitted_steps(estimator)[0]
    if novelty is None or not isinstance(first, TablePreparer):
        return None
    return novelty.familiarity(first.table_encoding_, TextRows(X, route.rows, groups))
