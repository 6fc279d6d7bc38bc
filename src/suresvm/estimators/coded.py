"""Output codes and decoders around any binary classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from suresvm.decoders import Decoder, match
from suresvm.decoders.base import by_blocks
from suresvm.estimators import inputs, pipelines
from suresvm.estimators.base import ProbabilisticClassifier
from suresvm.estimators.calibrated import Calibrated
from suresvm.estimators.fit_warnings import warn_of_shortfall
from suresvm.estimators.rows import indexable, length, take, training_set
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_n_jobs
from suresvm.runtime.arrays import Floats, Integers
from suresvm.training.calibration import HeldOutRows, Selection, calibrate
from suresvm.training.folds import Fold, cross_validate, gathered
from suresvm.training.held_out import calibration_scheme, check_cv

# A forest's exact 0 and 1 must not become margins so large that they alone set the slope.
_LEAST_PROBABILITY = 1e-4


class CodedClassifier(MetaEstimatorMixin, Calibrated, ProbabilisticClassifier):
    """Calibrated multi-class probabilities from copies of any binary classifier.

    It trains one copy for each column of a code, in place of the binary SVMs of `SVC`.

    Parameters
    ----------
    estimator : classifier
        Its `decision_function` gives the margins, or else the log-odds of its `predict_proba`.
    code : str or array-like of shape (n_classes, n_copies), default="auto"
        The table that says which classes each copy separates, as in `SVC`.
    decoder : str or Decoder, default="auto"
        What turns the margins into probabilities, as in `SVC`.
    cv : {"auto", "train"}, int or splitter, default="auto"
        Where the decoder gets its margins. "auto" is five folds, and "train" holds nothing out.
    n_jobs : int, default=None
        How many copies joblib trains at once. None is joblib's default, normally one.
    random_state : int or RandomState, default=None
        Seeds folds and random codes, but not `estimator`.

    Attributes
    ----------
    estimators_ : list of n_copies classifiers
        The fitted copies, one for each column of `code_`.
    code_, decoder_, held_out_margins_, held_out_proba_, beats_class_shares_, class_prior_
        As in `SVC`, with `n_copies` for `n_svms`.
    classes_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from suresvm import CodedClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> coded = CodedClassifier(GaussianNB(), code="ovo").fit(X, y)
    >>> len(coded.estimators_), coded.predict(X[::50]).tolist()
    (3, [0, 1, 2])
    """

    def __init__(
        self,
        estimator: Any,
        code: str | ArrayLike = "auto",
        decoder: str | Decoder = "auto",
        cv: Any = "auto",
        *,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.code = code
        self.decoder = decoder
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        return pipelines.with_input_tags(super().__sklearn_tags__(), self.estimator)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the copies and fit the decoder. Identical rows are held out together.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, in any form that `estimator` takes but a precomputed kernel.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight, groups : array-like of shape (n_samples,), default=None
            The rows' weights, and groups to hold out together, as in `SVC.fit`.

        Returns
        -------
        self : CodedClassifier
            The fitted estimator.
        """
        self._forget()
        inputs.require_y(self, y)
        check_cv(self.cv, ("auto", "train"))
        methods = ("decision_function", "predict_proba")
        if not any(hasattr(self.estimator, name) for name in methods):
            raise TypeError("estimator must have a decision_function or a predict_proba.")
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError("For a precomputed kernel, use suresvm.SVC itself.")
        X = indexable(self, X, reset=True)
        targets = inputs.check_targets(length(X), y, sample_weight, groups)
        seed = inputs.seed_of(self.random_state)
        given = inputs.code_for(self.code, y, targets.classes)
        code, decoder = match(given, self.decoder, len(targets.classes), seed or 0)
        data = training_set(X, targets)
        weights = None if sample_weight is None else targets.weights

        def train(samples: Integers) -> list[_Machine]:
            rows = data.rows_of(samples)
            jobs = (
                delayed(_train)(self.estimator, X, rows, column[targets.labels[rows]], weights)
                for column in code.T
            )
            return list(Parallel(check_n_jobs(self.n_jobs))(jobs))

        def margins_of_rows(rows: Integers) -> Floats:
            return _margins(machines, take(X, rows))

        def seen(samples: Integers) -> Floats:
            return margins_of_rows(data.rows[samples])

        def unseen(fold: Fold) -> Floats:
            return _margins(train(fold.train), take(X, data.rows[fold.test]))

        everything = np.arange(len(data))
        machines = train(everything)
        scheme = calibration_scheme(self.cv, X, targets, data, seed)
        if scheme.name == "train":
            margins = seen(everything)
        else:
            pieces = cross_validate(data, scheme.splits_of(data), unseen, seen)
            margins = gathered(pieces, np.empty((len(data), code.shape[1])))
        held_out = HeldOutRows.of(data, data.held_out(margins, code), margins_of_rows)
        with Workers(self.n_jobs) as workers:
            calibration = calibrate(decoder, held_out, workers)
        self._machines = machines
        self._change_decoder(calibration.decoder, kept=None)
        self._hold_calibration(calibration)
        warn_of_shortfall(calibration.shortfall)
        self.classes_ = targets.classes
        return self

    def margins(self, X: Any) -> Floats:
        """Give the raw outputs of the copies.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        margins : ndarray of shape (n_samples, n_copies)
            A positive margin favours the classes that have +1 in that column of `code_`.
        """
        check_is_fitted(self)
        return _margins(self._machines, indexable(self, X, reset=False))

    def _log_proba(self, X: Any) -> Floats:
        margins = self.margins(X)
        with Workers(self.n_jobs) as workers:
            return by_blocks(self.decoder_.log_proba, margins, workers)

    def _change_decoder(self, decoder: Decoder, kept: Selection | None) -> None:
        if kept is not None:
            chosen = [(self._machines[k], sign) for k, sign in zip(*kept, strict=True)]
            self._machines = [_Machine(own.estimator, own.sign * sign) for own, sign in chosen]
        self.decoder_, self.code_ = decoder, decoder.code
        self.estimators_ = [machine.estimator for machine in self._machines]


@dataclass(frozen=True)
class _Machine:
    estimator: Any
    """None if a fold left it only one sign, which is then its constant margin."""
    sign: int = 1

    def margins(self, X: Any) -> Floats:
        if self.estimator is None:
            return np.full(length(X), float(self.sign))
        if hasattr(self.estimator, "decision_function"):
            return self.sign * np.ravel(self.estimator.decision_function(X)).astype(np.float64)
        proba = self.estimator.predict_proba(X).clip(_LEAST_PROBABILITY)
        return self.sign * np.log(proba[:, 1] / proba[:, 0])


def _train(
    estimator: Any, X: Any, rows: Integers, signs: Integers, weights: Floats | None
) -> _Machine:
    rows, signs = rows[signs != 0], signs[signs != 0]
    if len(np.unique(signs)) < 2:
        return _Machine(None, int(np.sign(signs.sum())))
    labels = (signs > 0).astype(np.int64)
    own = None if weights is None else weights[rows]
    return _Machine(pipelines.fit(clone(estimator), take(X, rows), labels, own))


def _margins(machines: list[_Machine], X: Any) -> Floats:
    return np.column_stack([machine.margins(X) for machine in machines])
