"""Output codes and decoders around any binary classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from suresvm.arrays import Floats, Integers
from suresvm.decoders import Decoder
from suresvm.decoders.base import by_blocks
from suresvm.decoders.matching import match
from suresvm.estimators import inputs, wrapping
from suresvm.estimators.arguments import check_n_jobs, seed_of
from suresvm.estimators.base import ProbabilisticClassifier
from suresvm.estimators.calibration import Calibrated, HeldOutRows
from suresvm.estimators.splits import check_cv, margin_source
from suresvm.runtime.threads import Workers
from suresvm.training.folds import DEFAULT_FOLDS, cross_margins, make_splits


class CodedClassifier(MetaEstimatorMixin, Calibrated, ProbabilisticClassifier):
    """One copy of a binary classifier for each column of a code, with calibrated probabilities.

    Parameters
    ----------
    estimator : classifier
        Its `decision_function` gives the margins, or else the log-odds of its `predict_proba`.
    code, decoder, random_state
        As in `SVC`.
    cv : {"auto", "train"}, int or splitter, default="auto"
        Where calibration gets its margins. "auto" is five folds.
    n_jobs : int, optional
        Machines to train at once, through joblib.

    Attributes
    ----------
    estimators_ : list of classifiers
        One for each column of `code_`.
    classes_, code_, decoder_, held_out_proba_, beats_class_shares_
        As in `SVC`.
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
        return wrapping.with_input_tags(super().__sklearn_tags__(), self.estimator)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train and calibrate. Identical rows, and rows of one group, are held out together."""
        self._forget()
        inputs.require_y(self, y)
        check_cv(self.cv, ("auto", "train"))
        if not any(
            hasattr(self.estimator, name) for name in ("decision_function", "predict_proba")
        ):
            raise TypeError("estimator must have a decision_function or a predict_proba.")
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError("For a precomputed kernel, use suresvm.SVC itself.")
        X = wrapping.indexable(self, X, reset=True)
        targets = inputs.check_targets(wrapping.length(X), y, sample_weight, groups)
        seed = seed_of(self.random_state)
        code, decoder = match(self.code, self.decoder, len(targets.classes), seed or 0)
        data = wrapping.training_set(X, targets)
        weights = None if sample_weight is None else targets.weights

        def train(samples: Integers) -> list[_Machine]:
            rows = np.flatnonzero(np.isin(data.sample_of_row, samples))
            jobs = (
                delayed(_train)(self.estimator, X, rows, column[targets.labels[rows]], weights)
                for column in code.T
            )
            return list(Parallel(check_n_jobs(self.n_jobs))(jobs))

        def seen(samples: Integers) -> Floats:
            return _margins(self._machines, wrapping.take(X, data.rows[samples]))

        def unseen(training: Integers, test: Integers) -> Floats:
            return _margins(train(training), wrapping.take(X, data.rows[test]))

        everything = np.arange(len(data))
        self._machines = train(everything)
        source = margin_source(self.cv, X, targets, data)
        if source == "train":
            margins = seen(everything)
        else:
            folds = DEFAULT_FOLDS if isinstance(source, str) else source
            splits = make_splits(data, folds, seed) if isinstance(folds, int) else folds
            margins = cross_margins(
                np.empty((len(data), code.shape[1])), data, splits, unseen, seen
            )
        absent = np.flatnonzero(data.sample_of_row < 0)
        held_out = HeldOutRows(
            data.held_out(margins, code),
            data.sample_of_row,
            _margins(self._machines, wrapping.take(X, absent)) if len(absent) else margins[:0],
        )
        with Workers(self.n_jobs) as workers:
            self._calibrate(decoder, held_out, workers)
        self.classes_ = targets.classes
        return self

    def margins(self, X: Any) -> Floats:
        """The raw outputs, of shape (n_samples, n_machines): positive where `code_` is +1."""
        check_is_fitted(self)
        return _margins(self._machines, wrapping.indexable(self, X, reset=False))

    def _log_proba(self, X: Any) -> Floats:
        margins = self.margins(X)
        with Workers(self.n_jobs) as workers:
            return by_blocks(self.decoder_.log_proba, margins, workers)

    def _fitted_decoder(self) -> Decoder:
        return self.decoder_

    def _use_decoder(self, decoder: Decoder) -> None:
        self.decoder_, self.code_ = decoder, decoder.code
        self.estimators_ = [machine.estimator for machine in self._machines]

    def _keep_machines(self, machines: Integers, signs: Integers) -> None:
        kept = [self._machines[machine] for machine in machines]
        self._machines = [
            _Machine(m.estimator, m.sign * s) for m, s in zip(kept, signs, strict=True)
        ]


@dataclass(frozen=True)
class _Machine:
    estimator: Any
    """None if a fold left it only one sign, which is then its constant margin."""
    sign: int = 1

    def margins(self, X: Any) -> Floats:
        if self.estimator is None:
            return np.full(wrapping.length(X), float(self.sign))
        if hasattr(self.estimator, "decision_function"):
            return self.sign * np.ravel(self.estimator.decision_function(X)).astype(np.float64)
        # A forest's exact 0 and 1 must not become margins so large that they alone set the slope.
        proba = self.estimator.predict_proba(X).clip(1e-4)
        return self.sign * np.log(proba[:, 1] / proba[:, 0])


def _train(
    estimator: Any, X: Any, rows: Integers, signs: Integers, weights: Floats | None
) -> _Machine:
    rows, signs = rows[signs != 0], signs[signs != 0]
    if len(np.unique(signs)) < 2:
        return _Machine(None, int(np.sign(signs.sum())))
    own = None if weights is None else weights[rows]
    return _Machine(wrapping.fit(clone(estimator), wrapping.take(X, rows), 1 * (signs > 0), own))


def _margins(machines: list[_Machine], X: Any) -> Floats:
    return np.column_stack([machine.margins(X) for machine in machines])
