"""The kernel SVM with probabilities built in."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from suresvm.arrays import Floats, Integers
from suresvm.codes.matrix import is_all_pairs
from suresvm.decoders import Decoder
from suresvm.estimators.arguments import check_n_jobs
from suresvm.estimators.calibration import Calibrated, HeldOutRows
from suresvm.estimators.inputs import check_new_rows, check_training_rows
from suresvm.estimators.modelled import ModelClassifier
from suresvm.estimators.objects import ObjectKernel, as_objects
from suresvm.estimators.problem import Problem, warn_unless_converged
from suresvm.estimators.support import SupportAttributes
from suresvm.kernels.kernel import Kernel
from suresvm.model.model import Member, Model
from suresvm.runtime import progress
from suresvm.runtime.threads import Workers
from suresvm.training.fit import Fit, fit_machines


class SVC(SupportAttributes, Calibrated, ModelClassifier):
    """scikit-learn's `SVC`, with calibrated probabilities that agree with the labels.

    Parameters
    ----------
    C, kernel, degree, gamma, coef0, tol, class_weight, max_iter, break_ties
        As in scikit-learn. `max_iter=-1` allows 100 steps a sample and at least ten million.
        `gamma` may also be an array, with one value for each machine.
    probability : bool, default=True
        If False, nothing is calibrated and the machines vote.
    cache_size : float, optional
        Megabytes of kernel values for the whole fit. The default is half the free memory.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` gives log-probabilities or margins.
    shrinking : bool, default=True
        Has no effect: the solver always works on an active set.
    verbose : bool, default=False
        Print the time of each stage to standard error.
    random_state : int or RandomState, optional
        Seeds folds and random codes. With None a fit is reproducible too.
    code : str or array of shape (n_classes, n_machines), default="auto"
        Which machines to train; see `suresvm.codes`. "auto" is what the decoder needs.
    decoder : str or Decoder, default="auto"
        How margins become probabilities; see `suresvm.decoders`. "auto" is the best for the
        code, and "coupling" if that is "auto" too.
    cv : {"auto", "span", "train"}, int or splitter, default="auto"
        Where calibration gets its margins: the span estimate of leave-one-out, the training
        rows themselves, or folds. "auto" takes the span where it can be trusted, else five folds.
    bias : {"free", "kernel"}, default="free"
        LIBSVM's machine, or Passerini's: the kernel plus 1, and no equality constraint.
    n_jobs : int, optional
        Threads. None and -1 mean all that the process may use.
    max_time : float, optional
        Seconds after which the solver stops, with a warning.

    Attributes
    ----------
    code_ : array of shape (n_classes, n_machines)
    decoder_ : Decoder
        The fitted decoder.
    cv_ : {"span", "folds", "train"}
        Where calibration got its margins.
    cv_reason_ : str
        Why it got them there, in words.
    beats_class_shares_ : bool
        Whether the held-out log-loss is below that of the class shares alone, by more than
        its own error. If not, the fit warns.
    held_out_proba_ : array of shape (n_samples, n_classes)
        Each training row's probabilities from its held-out margins. Not saved.
    gamma_ : float
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
        As in scikit-learn. They describe `margins`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SVC(C=10).fit(X, y).predict_proba(X[:1]).round(1)
    array([[1., 0., 0.]])
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str | ArrayLike = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        code: str | ArrayLike = "auto",
        decoder: str | Decoder = "auto",
        cv: Any = "auto",
        bias: str = "free",
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.code = code
        self.decoder = decoder
        self.cv = cv
        self.bias = bias
        self.n_jobs = n_jobs
        self.max_time = max_time

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train and calibrate. Rows of one group are held out together."""
        self._forget()
        objects = as_objects(X) if callable(self.kernel) else None
        rows = check_training_rows(
            self, X if objects is None else np.arange(len(objects))[:, None], y
        )
        reporting = (
            progress.reporting_to(progress.LineReporter()) if self.verbose else nullcontext()
        )
        with reporting, Workers(check_n_jobs(self.n_jobs)) as workers:
            problem = Problem.of(self, rows, y, sample_weight, groups, workers)
            if objects is not None and callable(self.kernel):
                kernel = Kernel("callable", function=ObjectKernel(self.kernel, objects))
                problem = replace(problem, kernels=[kernel])
            fit = fit_machines(
                problem.data,
                problem.kernels,
                problem.C,
                problem.code,
                problem.source if self.probability else None,
                problem.settings,
                workers,
                problem.seed,
            )
            return self._adopt(problem, fit, workers)

    def _adopt(self, problem: Problem, fit: Fit, workers: Workers) -> Self:
        """Become the fitted model of machines that are already trained."""
        data, targets = problem.data, problem.targets
        break_ties = bool(self.break_ties) or not is_all_pairs(problem.code)
        members = (Member(fit.machines, None),)
        self._model = Model(targets.classes, data.source.shape[1], members, break_ties=break_ties)
        self._record_support(data, targets.weights)
        self.class_weight_ = targets.class_weights
        self.shape_fit_ = tuple(data.source.shape)
        self.n_iter_ = fit.steps
        self.fit_status_ = int(warn_unless_converged(fit.outcomes))
        if fit.held_out is not None and fit.method is not None:
            self.cv_, self.cv_reason_ = fit.method.name, fit.method.reason
            absent = np.flatnonzero(data.sample_of_row < 0)
            margins = fit.held_out.margins[:0]
            if len(absent):
                margins = fit.machines.margins_by_blocks(data.source[absent], workers)
            held_out = HeldOutRows(fit.held_out, data.sample_of_row, margins, data.units)
            self._calibrate(problem.decoder, held_out, workers)
        self.classes_ = targets.classes
        return self

    def _fitted_decoder(self) -> Decoder:
        assert self.decoder_ is not None
        return self.decoder_

    def _use_decoder(self, decoder: Decoder) -> None:
        self._model = replace(self._model, members=(Member(self._model.machines, decoder),))

    def _keep_machines(self, machines: Integers, signs: Integers) -> None:
        kept = Member(self._model.machines.select(machines, signs), None)
        self._model = replace(self._model, members=(kept,))
        self.n_iter_ = self.n_iter_[machines]

    def decision_function(self, X: Any) -> Floats:
        """Log-probabilities, or log-odds for two classes.

        With `decision_function_shape="ovo"` it gives the margins, and with `probability=False`
        the votes, as scikit-learn does.
        """
        if self.decision_function_shape == "ovr" and self._is_calibrated():
            return super().decision_function(X)
        rows = check_new_rows(self, X)
        if len(self.classes_) == 2:
            return np.asarray(self._model.margins(rows, self.n_jobs)[:, 0] * self.code_[1, 0])
        if self.decision_function_shape == "ovo":
            return self._model.margins(rows, self.n_jobs)
        return self._model.votes(rows, True, self.n_jobs)

    def _is_calibrated(self) -> bool:
        return self._model.is_calibrated if hasattr(self, "classes_") else bool(self.probability)
