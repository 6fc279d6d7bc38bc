"""The whole workflow as one estimator: raw rows in, decisions out."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from suresvm.estimators import inputs
from suresvm.estimators.assembly import Prepared, are_right, prepare, without_reviews
from suresvm.estimators.auto_pipeline import with_share_of_time
from suresvm.estimators.base import measures_similarity
from suresvm.estimators.calibration_data import of_training_rows, with_out_of_scope
from suresvm.estimators.deciding import FINDINGS, DecidingClassifier
from suresvm.estimators.entity_validation import (
    entity_columns,
    new_ones_are_worse,
    prepare_by_entity,
)
from suresvm.estimators.ignored_options import warn_of_ignored
from suresvm.estimators.image_features import fit_with_copies
from suresvm.estimators.leakage import warn_of_leakage
from suresvm.estimators.pipelines import fitted_steps
from suresvm.estimators.row_checks import allowing_new_entities
from suresvm.estimators.rows import indexable, length, raw_rows, take
from suresvm.estimators.time_validation import as_if_later, times_of, validate_forward
from suresvm.evaluation.results import positions
from suresvm.rejection.calibration_data import figures_of
from suresvm.rejection.conformal import ConformalScores
from suresvm.rejection.options import RejectOptions
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Integers
from suresvm.tables.entities import Entities, entity_numbers
from suresvm.training.entity_search import EntityColumns
from suresvm.training.problem import seconds_allowed

_LEAST_SHARE_OF_TIME = 0.1


@dataclass(kw_only=True, repr=False, eq=False)  # only for `__init__`, which would repeat each name
class AutoClassifier(DecidingClassifier):
    """A classifier from raw rows to decisions, with no settings needed. It is `suresvm train`.

    It prepares the columns as `TablePreparer` does, and fits an ensemble of `AutoSVC`'s kernel
    machines and of boosted trees. With `max_error` or its kin it chooses a reject rule as
    `RejectClassifier` does. Without those, `decide` rejects only broken and novel rows. It also
    validates by time and by entity, where the table has those. Its arguments are the command's
    options, and the same data give the same model either way.

    Parameters
    ----------
    max_error, threshold, max_reject, reject_cost : float, default=None
        Which rows to reject, as in `RejectClassifier`. Give at most one.
    guarantee, calibration_size, per_class, novelty, costs, priors
        As in `RejectClassifier`.
    out_of_scope : label, default=None
        The label of rows that belong to no class. They are not trained on. The rule and `metrics_`
        count them in the share that they have here, and accepting one is an error.
    test : float, default=None
        The share of the rows to keep out of training, for `test_metrics_`.
    target : str, default=None
        The column of labels. It is never a feature, and `fit` then needs no `y`.
    keep_na : bool, default=None
        Whether labels such as "NA" and "?" are classes. With None they mean no label, except where
        the other labels show them to be classes.
    group, weight : str, default=None
        Columns that are no features, and stand for the `groups` and the `sample_weight` of `fit`
        unless those are given.
    time : str or False, default=None
        The column that says when each row arose. None takes a column of dates, if there is one,
        and False none. If later rows are worse, the figures and the rule rest on them, and a
        `guarantee` is refused.
    entities : bool, default=True
        Whether to look for a repeated identifier, such as a patient's number, unless there are
        `groups`. If new entities are worse, they get a model and a rule of their own.
    identifiers, drop, categorical, numeric, dates, text, column_types, day_first, decimal, enrich
        As in `TablePreparer`.
    zero_based, text_model
        As in `TablePreparer`.
    features : {"gradient-directions", "concavity-contour", "pixels"}, default=None
        How to describe images; see `GradientDirections` and `ConcavityContour`. None chooses on
        held-out rows; but for one SVM it takes the pixels, if the images have one size.
    clean : bool, default=True
        As in those two transformers.
    C, gamma : float or list of float, default=None
        These or any of the next eleven choose one SVM in place of the ensemble. Whichever of the
        two is then None or a list is tuned, by `TunedSVC`.
    kernel, degree, coef0, bias, class_weight, code, decoder
        As in `SVC`, whose defaults None stands for.
    cv, scope, scoring
        As in `TunedSVC`, whose defaults None stands for. `cv` also calibrates, as in `SVC`.
    scale : str, default=None
        As in `TablePreparer`.
    order : list of labels, default=None
        The classes from the lowest to the highest, for `code="ordinal"`. None takes that of an
        ordered pandas categorical, or of numbers.
    trees : bool, default=True
        Whether boosted trees may join the ensemble. Without them it is `AutoSVC`'s.
    cascade : bool, default=False
        Whether to predict faster, by a `CascadeClassifier`.
    max_disagreement : float, default=0.001
        As in `CascadeClassifier`.
    max_time : float, default=None
        Seconds for the whole fit; but where one SVM is tuned, its last fit comes after them.
        Validation in time or by entity takes half of them.
    cache_size, n_jobs, device
        As in `SVC`.
    random_state : int or RandomState, default=0
        Seeds the splits and the folds. With None a fit is reproducible too.

    Attributes
    ----------
    estimator_ : Pipeline
        The fitted transformer and classifier. With no option that chooses one SVM,
        `estimator_[-1]` has the attributes of an `AutoSVC`, such as `members_`.
    metrics_ : dict
        The figures of `suresvm evaluate --json`, on the training rows when they are held out.
    test_metrics_ : dict or None
        The same on the rows that `test` kept out, each counted once whatever its weight. None
        without it.
    held_out_proba_ : ndarray of shape (n_samples, n_classes)
        Each row's probabilities from a model that has not seen it, before any `priors` or
        temperature scaling. NaN for a row that was not used. A model file does not keep them.
    time_validation_ : dict or None
        The time's "column", whether a later row "is_worse", and for the later "periods" and for all
        of them together: "start", "end", "n_samples", "error_rate" and "random_error_rate".
    for_known_entities_ : AutoClassifier or None
        It answers the rows whose entity training had. All other attributes are then about new ones.
    threshold_, estimate_, certificate_
        As in `RejectClassifier`. Without a rule they are 0, None and None.
    classes_, class_prior_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import AutoClassifier
    >>> table = load_iris(as_frame=True).frame
    >>> model = AutoClassifier(target="target", max_error=0.01).fit(table)
    >>> model.decide(table.iloc[[0, 77]]).accepted
    array([ True, False])
    """

    _optional = (*inputs.ATTRIBUTES, *FINDINGS)  # images and texts have no columns
    _saved = (*_optional, "estimator_", "metrics_", "test_metrics_")

    max_error: float | None = None
    threshold: Any = None
    max_reject: float | None = None
    reject_cost: float | None = None
    guarantee: float | None = None
    calibration_size: float = 0.2
    per_class: bool = False
    novelty: float | None = None
    costs: Any = None
    priors: Any = None
    out_of_scope: Any = None
    test: float | None = None
    target: str | None = None
    keep_na: bool | None = None
    group: str | None = None
    weight: str | None = None
    time: str | bool | None = None
    entities: bool = True
    identifiers: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    dates: Sequence[str] = ()
    text: Sequence[str] = ()
    column_types: Mapping[str, str] | None = None
    day_first: bool | None = None
    decimal: str | None = None
    enrich: bool = True
    zero_based: bool = False
    text_model: str | None = None
    features: str | None = None
    clean: bool = True
    C: Any = None
    gamma: Any = None
    kernel: str | None = None
    degree: int | None = None
    coef0: float | None = None
    bias: str | None = None
    class_weight: Any = None
    code: Any = None
    decoder: Any = None
    cv: Any = None
    scope: str | None = None
    scoring: str | None = None
    scale: str | None = None
    order: Any = None
    trees: bool = True
    cascade: bool = False
    max_disagreement: float = 0.001
    max_time: float | None = None
    cache_size: float | None = None
    n_jobs: int | None = None
    device: str = "cpu"
    random_state: Any = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def set_params(self, **params: Any) -> Self:
        """A fitted model also predicts on the new `device`, and with the new `n_jobs`."""
        super().set_params(**params)
        if hasattr(self, "estimator_"):
            running = {name: params[name] for name in ("device", "n_jobs") if name in params}
            classifier = fitted_steps(self)[-1]
            for own in filter(None, (classifier, getattr(classifier, "estimator", None))):
                own.set_params(**running)
            if self.for_known_entities_ is not None:
                self.for_known_entities_.set_params(**running)
        return self

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        on_prepared: Callable[[Any], object] | None = None,
    ) -> Self:
        """Prepare the rows, train, and choose the reject rule.

        Parameters
        ----------
        X : table, texts or images, of n_samples rows
            A pandas, Polars or Arrow table, an array, a sparse matrix, a list of dicts with one for
            each row, a dict of columns, or a list of texts or of images.
        y : array-like of shape (n_samples,), default=None
            The labels. None takes the column `target`. A row without one is skipped.
        sample_weight, groups : array-like of shape (n_samples,), default=None
            The rows' weights, and groups to hold out together, as in `SVC.fit`.
        on_prepared : callable, default=None
            Is given the fitted transformer before the long part of the fit. A test set that cannot
            be read can then fail at once.

        Returns
        -------
        self : AutoClassifier
            The fitted estimator.
        """
        began = monotonic()
        self._forget()
        X, sample_weight = without_reviews(self, raw_rows(X), y, sample_weight)
        options, X = RejectOptions.of(self), indexable(self, X, reset=True)
        prepared = prepare(self, X, y, sample_weight, groups)
        pipeline, targets = prepared.pipeline, prepared.targets
        options.check_estimator(measures_similarity(pipeline))
        options.check_classes(targets.classes)
        warn_of_ignored(self, prepared)
        if options.target is not None and options.guarantee is None and self.cv == "train":
            progress.warn("With cv train the reject rule rests on training rows and is optimistic.")
        times = times_of(self, prepared)
        found = entity_columns(self, prepared, None if times is None else times.column)
        if len(prepared.tested):
            pipeline[0].transform(take(X, prepared.tested))  # so that a typo costs no training
        if on_prepared is not None:
            on_prepared(pipeline[0])

        column = f" (column {self.target!r})" if self.target else ""
        n_rows, n_classes = len(prepared.trained), len(targets.classes)
        progress.notice(f"Training on {n_rows:,} rows of {n_classes:,} classes{column}.")
        share_of_time = _share_left(self.max_time, monotonic() - began)
        share_of_time /= 2 ** ((times is not None) + (found is not None))
        if found is None:
            self._calibrate(X, prepared, _held_out_proba(X, prepared, share_of_time))
        else:
            both = prepare_by_entity(self, found, prepared, X, y, sample_weight)
            self._fit_by_entity(X, found, *both, share_of_time)
        return self

    def _fit_by_entity(
        self,
        X: Any,
        found: EntityColumns,
        for_new: Prepared,
        for_known: Prepared,
        share_of_time: float,
    ) -> None:
        of_known = _held_out_proba(X, for_known, share_of_time)
        with progress.task(f"Training for new values of {found.groups!r}"):
            of_new = _held_out_proba(X, for_new, share_of_time)
        if not new_ones_are_worse(for_new, of_new[for_new.used], of_known[for_new.used]):
            self._calibrate(X, for_known, of_known)
        elif found.identifier is None:
            progress.notice(
                f"Rows with one value of {found.groups!r} seem to be of one entity, and new "
                "entities are worse. So such rows are held out together."
            )
            self._calibrate(X, for_new, of_new)
        else:
            cells, known = for_known.columns[found.identifier].iloc[for_known.trained], copy(self)
            self.entities_ = Entities.of(found.identifier, cells)
            for_known = replace(for_known, tested=for_known.tested[:0])
            known._calibrate(X, for_known, of_known, self._scope(True), entity_numbers(cells))
            self.for_known_entities_ = known
            self._calibrate(X, for_new, of_new, self._scope(False))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give the accuracy of `predict`.

        Parameters
        ----------
        X : table, texts or images, of n_samples rows
            New rows, in a form that `fit` takes.
        y : array-like of shape (n_samples,), default=None
            Their labels, in any spelling. None takes the column `target`. A row without one, or
            of totals, is skipped.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        score : float
            The share of right answers, accepted or not.
        """
        rows, is_right = are_right(self, X, y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(is_right, weights=weights))

    def _calibrate(
        self,
        X: Any,
        prepared: Prepared,
        proba: Floats,
        scope: str = "",
        entities: Integers | None = None,
    ) -> None:
        """All that follows the classifier's fit: validation in time, the checks and the rule.

        The trained rows' `entities` are given if the model is only for known ones.
        """
        options, pipeline = RejectOptions.of(self), prepared.pipeline
        self.estimator_, self.held_out_proba_ = pipeline, proba
        held_out = proba[prepared.used[prepared.trained]]
        if entities is None:
            warn_of_leakage(prepared)
        with progress.silenced():  # `fit` has told of them
            times = times_of(self, prepared)
        forward = None if times is None else validate_forward(prepared, times, held_out, entities)
        if forward is not None:
            self.time_validation_ = forward.summary
            self._check_can_guarantee()
        rows = (prepared.X, prepared.targets, prepared.split, held_out)
        features = prepared.features if times is None else as_if_later(prepared, times)
        data = of_training_rows(pipeline, options, *rows, features)
        if forward is not None and forward.summary["is_worse"]:
            data = forward.as_calibration(data, pipeline[-1])
        if len(prepared.out_of_scope):
            outside = take(X, prepared.out_of_scope), prepared.out_of_scope_weights
            data = with_out_of_scope(data, pipeline, options, *outside)
        if self.entities and data.input_check is not None:
            data = replace(data, input_check=allowing_new_entities(data.input_check))
        self._choose_rule(options, data, len(prepared.used), scope)

        self.test_metrics_ = None
        if len(prepared.tested):
            truth = positions(prepared.labels, self.classes_)
            answers = self._answers(take(X, prepared.tested), checks_rows=True)
            self.test_metrics_ = figures_of(self.classes_, truth, answers, self.reject_rule_).values

    def _has_rule(self, options: RejectOptions) -> bool:
        return options.asks_for_a_rule

    def _conformal_scores(self) -> ConformalScores | None:
        return getattr(self, "conformal_scores_", None) or self.estimator_[-1]._conformal_scores()

    def _new_rows(self, X: Any) -> Any:
        rows = super()._new_rows(X)
        has_names = self.target is not None or hasattr(self, "feature_names_in_")
        if type(X) is np.ndarray and X.ndim == 2 and not has_names:
            validate_data(self, X, reset=False, skip_check_array=True)
        return rows

    def _after_predicting(self, X: Any, n_rows: int) -> None:
        self._warn_of_drift(X, np.full(n_rows, "", object), None)

    @property
    def class_prior_(self) -> Floats:
        return self.estimator_[-1].class_prior_


def _share_left(max_time: float | None, preparing: float) -> float:
    """For training. The checks after it take about as long as the preparation did."""
    return max(1 - 2 * preparing / seconds_allowed(max_time), _LEAST_SHARE_OF_TIME)


def _held_out_proba(X: Any, prepared: Prepared, share_of_time: float) -> Floats:
    """Fit the classifier. For each of the caller's rows, its probabilities had it not seen that."""
    pipeline, trained = prepared.pipeline, prepared.used[prepared.trained]
    classifier = with_share_of_time(pipeline[-1], share_of_time)
    if prepared.n_copies:
        targets = prepared.targets.take(prepared.trained)
        fit_with_copies(pipeline, take(X, trained), prepared.features, targets, prepared.n_copies)
    else:
        classifier.fit(*prepared.arguments_of_fit())
    proba = np.full((length(X), len(classifier.classes_)), np.nan)
    proba[trained] = classifier.held_out_proba_
    if len(unseen := np.union1d(np.setdiff1d(prepared.used, trained), prepared.tested)):
        proba[unseen] = pipeline.predict_proba(take(X, unseen))
    return proba
