"""The kernel SVM with probabilities built in."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from suresvm import kernels
from suresvm.decoders import Decoder
from suresvm.estimators import inputs
from suresvm.estimators.bases.calibrated import Calibrated
from suresvm.estimators.bases.modelled import ModelClassifier, placed_model, rows_for
from suresvm.estimators.bases.support import SupportAttributes
from suresvm.estimators.convergence import warn_of_shortfall, warn_unless_converged
from suresvm.estimators.exporting.hooks import Skl2onnxHooks
from suresvm.kernels.base import Kernel
from suresvm.kernels.function import OnObjects, as_objects, holds_objects
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice, check_n_jobs
from suresvm.runtime.arrays import Floats, Matrix
from suresvm.runtime.threads import Workers
from suresvm.training.calibration import Selection
from suresvm.training.fit import Fit, fit_model
from suresvm.training.problem import Options, Problem

_DEFAULT_OF_SCIKIT_LEARN: object = "deprecated"


class SVC(Skl2onnxHooks, SupportAttributes, Calibrated, ModelClassifier):
    """scikit-learn's `SVC`, with calibrated probabilities that agree with the labels.

    Parameters
    ----------
    C, kernel, degree, gamma, coef0, tol, class_weight, max_iter, break_ties
        As in scikit-learn. `max_iter=-1` allows 100 steps a sample and at least ten million.
        `gamma` may also be an array, with one value for each machine. Two more kernels are
        "laplacian", exp(-gamma |x - z|_1), and "exponential", exp(-gamma |x - z|_2); for them,
        `gamma="scale"` is one over the mean distance between rows.
    probability : bool, default=True
        If False, nothing is calibrated and the machines vote. scikit-learn's default,
        "deprecated", means False.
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
    device : {"cpu", "cuda"}, default="cpu"
        Where to train and predict. "cuda" is an NVIDIA GPU, and needs the extra of that name.
        Without a GPU a fitted model still predicts, on the CPU and with a warning.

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
        device: str = "cpu",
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
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = kernel_kind(self).takes_features
        tags.input_tags.pairwise = not kernel_kind(self).takes_features
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train and calibrate. Rows of one group are held out together."""
        self._forget()
        on_objects = None
        if callable(self.kernel) and holds_objects(X):
            on_objects = OnObjects(self.kernel, as_objects(X))
            X = np.arange(len(on_objects.training))[:, None]
        rows = inputs.check_training_rows(self, X, y)
        reporting = progress.reporting_to(progress.LineReporter())
        with (
            reporting if self.verbose else nullcontext(),
            Workers(check_n_jobs(self.n_jobs)) as workers,
        ):
            problem = problem_of(self, rows, y, sample_weight, groups, workers, on_objects)
            fit = fit_model(problem, workers)
        self._hold_fit(problem, fit)
        if fit.calibration is not None:
            warn_of_shortfall(fit.calibration.shortfall)
        return self

    def _hold_fit(self, problem: Problem, fit: Fit) -> None:
        self.fit_status_ = int(warn_unless_converged(fit.outcomes))
        if fit.calibration is not None and fit.method is not None:
            self.cv_, self.cv_reason_ = fit.method.name, fit.method.reason
            self._hold_calibration(fit.calibration)
        self.class_weight_ = problem.targets.class_weights
        self.n_features_in_ = fit.model.n_features
        self.shape_fit_ = (len(problem.targets.labels), fit.model.n_features)
        self.n_iter_ = fit.steps
        self.kernel_model_, self.classes_ = fit.model, fit.model.classes

    def _fitted_decoder(self) -> Decoder:
        assert self.decoder_ is not None
        return self.decoder_

    def _change_decoder(self, decoder: Decoder, kept: Selection | None) -> None:
        machines = self.kernel_model_.machines
        if kept is not None:
            machines, self.n_iter_ = machines.select(*kept), self.n_iter_[kept[0]]
        self.kernel_model_ = self.kernel_model_.with_machines(machines, decoder)

    def decision_function(self, X: Any) -> Floats:
        """Log-probabilities, or log-odds for two classes.

        With `decision_function_shape="ovo"` it gives the margins, and with `probability=False`
        the votes, as scikit-learn does.
        """
        if self.decision_function_shape == "ovr" and self._is_calibrated():
            return super().decision_function(X)
        rows, model = rows_for(self, X), placed_model(self)
        if len(self.classes_) == 2:
            margins = model.margins(rows, self.n_jobs)
            return np.asarray(margins[:, 0] * self.code_[1, 0])
        if self.decision_function_shape == "ovo":
            return model.margins(rows, self.n_jobs)
        return model.votes(rows, True, self.n_jobs)

    def _is_calibrated(self) -> bool:
        if hasattr(self, "classes_"):
            return self.kernel_model_.is_calibrated
        return gives_probabilities(self)


def problem_of(
    svc: SVC,
    rows: Matrix,
    y: Any,
    sample_weight: Any,
    groups: Any,
    workers: Workers,
    on_objects: OnObjects | None = None,
) -> Problem:
    """What the SVC's arguments ask of training on these checked rows."""
    options = options_of(svc)
    if on_objects is not None:
        options = replace(options, kernel=on_objects)
    targets = inputs.check_targets(rows.shape[0], y, sample_weight, groups, svc.class_weight)
    seed = inputs.seed_of(svc.random_state)
    return Problem.of(options, rows, targets, seed, workers)


def options_of(svc: SVC) -> Options:
    check_choice("shrinking", svc.shrinking, (False, True))
    check_choice("decision_function_shape", svc.decision_function_shape, ("ovr", "ovo"))
    options = Options(**{field.name: getattr(svc, field.name) for field in fields(Options)})
    if svc.probability == _DEFAULT_OF_SCIKIT_LEARN:
        return replace(options, probability=False)
    return options


def gives_probabilities(svc: SVC) -> bool:
    return bool(svc.probability) and svc.probability != _DEFAULT_OF_SCIKIT_LEARN


def kernel_kind(svc: SVC) -> type[Kernel]:
    """The class that its `kernel` names; the base class for a function, or for a slip."""
    is_named = isinstance(svc.kernel, str) and svc.kernel in kernels.BY_NAME
    return kernels.BY_NAME[str(svc.kernel)] if is_named else Kernel
