"""The whole workflow as one estimator: raw rows in, decisions out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from suresvm.estimators import inputs
from suresvm.estimators.assembly import Prepared, are_right, prepare
from suresvm.estimators.base import measures_similarity
from suresvm.estimators.calibration_data import of_training_rows
from suresvm.estimators.deciding import DecidingClassifier
from suresvm.estimators.ignored_options import warn_of_ignored
from suresvm.estimators.pipelines import all_steps, fitted_steps
from suresvm.estimators.rows import indexable, length, raw_rows, take
from suresvm.evaluation.results import positions
from suresvm.rejection.calibration_data import figures_of
from suresvm.rejection.conformal import ConformalScores
from suresvm.rejection.options import RejectOptions
from suresvm.rejection.rule import Answers
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats


@dataclass(kw_only=True, repr=False, eq=False)  # only for `__init__`, which would repeat each name
class AutoClassifier(DecidingClassifier):
    """A classifier from raw rows to decisions, with no settings needed. It is `suresvm train`.

    It prepares the columns as `TablePreparer` does, fits `AutoSVC`, and with `max_error` or its kin
    chooses a reject rule as `RejectClassifier` does. Without those, `decide` accepts every row. Its
    arguments are the command's options, and the same data give the same model either way.

    Parameters
    ----------
    max_error, threshold, max_reject, reject_cost : float, default=None
        Which rows to reject, as in `RejectClassifier`. Give at most one.
    guarantee, calibration_size, per_class, novelty, costs, priors
        As in `RejectClassifier`.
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
    identifiers, drop, categorical, numeric, dates, text, column_types, day_first, enrich
        As in `TablePreparer`.
    zero_based : bool, default=False
        As in `TablePreparer`.
    features : {"concavity-contour"}, default=None
        Describe images by `ConcavityContour`. None takes their pixels.
    clean : bool, default=True
        As in `ConcavityContour`.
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
    cascade : bool, default=False
        Whether to predict faster, by a `CascadeClassifier`.
    max_disagreement : float, default=0.001
        As in `CascadeClassifier`.
    max_time : float, default=None
        Seconds for the search; with no search, for the fit.
    cache_size, n_jobs, device
        As in `SVC`.
    random_state : int or RandomState, default=0
        Seeds the splits and the folds. With None a fit is reproducible too.

    Attributes
    ----------
    estimator_ : Pipeline
        The fitted transformer and classifier. With no option that chooses one SVM,
        `estimator_[-1]` is the `AutoSVC`.
    metrics_ : dict
        The figures of `suresvm evaluate --json`, on the training rows when they are held out.
    test_metrics_ : dict or None
        The same on the rows that `test` kept out, each counted once whatever its weight. None
        without it.
    held_out_proba_ : ndarray of shape (n_samples, n_classes)
        Each row's probabilities from a model that has not seen it, before any `priors`. NaN for a
        row that was not used. A model file does not keep them.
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

    _saved = (*inputs.ATTRIBUTES, "estimator_", "metrics_", "test_metrics_")
    _optional = inputs.ATTRIBUTES  # images and texts have no columns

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
    test: float | None = None
    target: str | None = None
    keep_na: bool | None = None
    group: str | None = None
    weight: str | None = None
    identifiers: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    dates: Sequence[str] = ()
    text: Sequence[str] = ()
    column_types: Mapping[str, str] | None = None
    day_first: bool | None = None
    enrich: bool = True
    zero_based: bool = False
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
        self._forget()
        options, X = RejectOptions.of(self), indexable(self, raw_rows(X), reset=True)
        prepared = prepare(self, X, y, sample_weight, groups)
        pipeline, targets = prepared.pipeline, prepared.targets
        options.check_estimator(measures_similarity(pipeline))
        options.check_classes(targets.classes)
        warn_of_ignored(self, prepared)
        if options.target is not None and options.guarantee is None and self.cv == "train":
            progress.warn("With cv train the reject rule rests on training rows, which flatter it.")
        if len(prepared.tested):
            pipeline[0].transform(take(X, prepared.tested))  # so that a slip costs no training
        if on_prepared is not None:
            on_prepared(pipeline[0])

        column = f" (column {self.target!r})" if self.target else ""
        n_rows, n_classes = len(prepared.trained), len(targets.classes)
        progress.notice(f"Training on {n_rows:,} rows of {n_classes:,} classes{column}.")
        proba = pipeline[-1].fit(*prepared.arguments_of_fit()).held_out_proba_
        self.estimator_ = pipeline
        if options.asks_for_a_rule:
            data = of_training_rows(pipeline, options, prepared.X, targets, prepared.split, proba)
            self._choose_rule(options, data, len(prepared.used))
        else:
            self._accept_all(prepared, proba)
        self._measure(X, prepared, proba)
        return self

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

    def _accept_all(self, prepared: Prepared, proba: Floats) -> None:
        self.reject_rule_, self.classes_ = None, self.estimator_.classes_
        self.input_check_ = getattr(all_steps(self.estimator_)[0], "input_check_", None)
        targets, answers = prepared.targets, Answers.all_accepted(proba, proba.argmax(axis=1))
        truth = positions(targets.y, self.classes_)
        self.metrics_ = figures_of(self.classes_, truth, answers, None, targets.weights).values

    def _measure(self, X: Any, prepared: Prepared, proba: Floats) -> None:
        """`proba` is of the rows that were trained on. The others are new to the model."""
        trained, tested = prepared.used[prepared.trained], prepared.tested
        self.held_out_proba_ = np.full((length(X), len(self.classes_)), np.nan)
        self.held_out_proba_[trained] = proba
        if len(unseen := np.union1d(np.setdiff1d(prepared.used, trained), tested)):
            self.held_out_proba_[unseen] = self.estimator_.predict_proba(take(X, unseen))
        self.test_metrics_ = None
        if len(tested):
            truth = positions(prepared.labels, self.classes_)
            answers = self._answers(take(X, tested), checks_rows=True)
            self.test_metrics_ = figures_of(self.classes_, truth, answers, self.reject_rule_).values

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
