"""The kernel SVM with probabilities built in."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from suresvm import kernels
from suresvm.codes.matrix import is_all_pairs
from suresvm.decoders import Decoder
from suresvm.estimators import inputs
from suresvm.estimators.base import MarginClassifier
from suresvm.estimators.calibrated import CALIBRATION, Calibrated
from suresvm.estimators.fit_warnings import warn_of_shortfall, warn_unless_converged
from suresvm.kernels.base import Kernel
from suresvm.kernels.function import FunctionKernel, OnObjects, as_objects, holds_objects
from suresvm.kernels.products import LinearKernel
from suresvm.model.machines import KernelBlock, SupportRows
from suresvm.model.members import KernelMember
from suresvm.model.predictor import Model
from suresvm.parallel.threads import Workers
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_choice, check_n_jobs
from suresvm.runtime.arrays import Floats, Integers, Matrix, to_dense
from suresvm.training.calibration import Selection
from suresvm.training.fit import fit_model
from suresvm.training.problem import Options, Problem

_DEFAULT_OF_SCIKIT_LEARN: object = "deprecated"
_OF_TRAINING = ("class_weight_", "shape_fit_", "n_iter_", "fit_status_")


class SVC(Calibrated, MarginClassifier):
    """A kernel SVM with calibrated probabilities that agree with its labels.

    It takes the arguments of scikit-learn's `SVC`, and like that one does not scale the features.
    It trains several binary SVMs, and a decoder turns their raw outputs, the margins, into
    probabilities. The decoder is fitted on held-out margins: those that each training row would get
    from a model that had not seen it.

    Parameters
    ----------
    C : float, default=1.0
        The penalty for training errors. A smaller value gives a smoother model.
    kernel : str or callable, default="rbf"
        "rbf", "linear", "poly", "sigmoid", "precomputed" or a function, as in scikit-learn; or
        "laplacian", `exp(-gamma |x - z|_1)`; or "exponential", `exp(-gamma |x - z|_2)`.
    degree : int, default=3
        The degree of the "poly" kernel.
    gamma : {"scale", "auto"}, float or array-like of shape (n_svms,), default="scale"
        The kernel's coefficient, or one for each binary SVM. "auto" is `1 / n_features`. "scale" is
        `1 / (n_features * X.var())`, or for "laplacian" and "exponential" one over the mean
        distance between rows.
    coef0 : float, default=0.0
        The constant term of the "poly" and "sigmoid" kernels.
    shrinking : bool, default=True
        Has no effect: the solver always works on an active set.
    probability : bool, default=True
        If False, nothing is calibrated and the binary SVMs vote. scikit-learn's default,
        "deprecated", means False.
    tol : float, default=0.001
        The solver's stopping tolerance.
    cache_size : float, default=None
        Megabytes of kernel values for the whole fit. None allows half the free memory.
    class_weight : dict or "balanced", default=None
        Multiplies the weights of each class's rows, in the probabilities too. "balanced" gives all
        classes the same total.
    verbose : bool, default=False
        Whether to print the time of each stage to standard error.
    max_iter : int, default=-1
        The most steps for a binary SVM. -1 allows 100 a row, and at least ten million.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` gives log-probabilities or margins.
    break_ties : bool, default=False
        With `probability=False`, whether the margins decide a tied vote. Otherwise the first class
        wins it.
    random_state : int or RandomState, default=None
        Seeds folds and random codes. With None a fit is reproducible too.
    code : str or array-like of shape (n_classes, n_svms), default="auto"
        The table that says which classes each binary SVM separates: a name or a matrix, as for
        `suresvm.codes.make_code`. "auto" is the code that the decoder needs.
    decoder : str or Decoder, default="auto"
        One of `suresvm.decoders`, or its name. "auto" is the best for the code, and "coupling" if
        that is "auto" too.
    cv : {"auto", "span", "train"}, int or splitter, default="auto"
        Where the decoder gets its margins. "span" is the span estimate, a leave-one-out estimate
        that needs no retraining (Vapnik and Chapelle, 2000). A number or a splitter gives folds,
        and "train" holds nothing out. "auto" takes the span estimate where it can be trusted, and
        otherwise five folds.
    bias : {"free", "kernel"}, default="free"
        "free" fits an intercept, as LIBSVM does. "kernel" adds 1 to the kernel instead (Passerini,
        Pontil and Frasconi, 2002).
    n_jobs : int, default=None
        The number of threads. None and -1 mean all that the process may use.
    max_time : float, default=None
        Seconds after which the solver stops, with a warning.
    device : {"cpu", "cuda"}, default="cpu"
        Where to train and predict. "cuda" is an NVIDIA GPU, and needs the extra of that name.
        Without a GPU a fitted model still predicts, on the CPU and with a warning.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    code_ : ndarray of shape (n_classes, n_svms)
        The code: +1 and -1 for the two sides of each binary SVM, and 0 for classes it ignores.
    decoder_ : Decoder or None
        The fitted decoder. With `probability=False` it is None, and the next six are absent.
    cv_ : {"span", "folds", "train"}
        Where the decoder got its margins.
    cv_reason_ : str
        Why it got them there, in words.
    beats_class_shares_ : bool
        Whether the held-out log-loss is below that of the class shares alone, by more than its own
        error. If not, the fit warns.
    class_prior_ : ndarray of shape (n_classes,)
        The classes' shares that the probabilities assume.
    held_out_margins_ : ndarray of shape (n_samples, n_svms)
        Each training row's held-out margins. A model file does not keep them.
    held_out_proba_ : ndarray of shape (n_samples, n_classes)
        The probabilities of those margins. A model file does not keep them.
    gamma_ : float
        The gamma in use. With several gammas, this, `support_vectors_` and `dual_coef_` are absent.
    support_ : ndarray of shape (n_vectors,)
        The positions of the support vectors among the training rows.
    support_vectors_ : ndarray or sparse matrix of shape (n_vectors, n_features)
        The support vectors. It is empty for a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors of each class.
    dual_coef_ : ndarray of shape (n_classes - 1, n_vectors) or (n_svms, n_vectors)
        The support vectors' coefficients in `margins`. The first shape is scikit-learn's layout,
        for the code "ovo".
    intercept_ : ndarray of shape (n_svms,)
        The constant terms of `margins`.
    coef_ : ndarray of shape (n_svms, n_features)
        The features' weights in `margins`, for the linear kernel only.
    probA_, probB_ : ndarray of shape (n_svms,)
        The +1 side of a binary SVM has the probability `1 / (1 + exp(probA_ * margin + probB_))`.
        They are empty if the decoder has no `sigmoids`.
    class_weight_ : ndarray of shape (n_classes,)
        The factors that `class_weight` gave.
    n_iter_ : ndarray of shape (n_svms,)
        The solver's steps for each binary SVM.
    fit_status_ : int
        0 if the solver converged, and otherwise 1.
    shape_fit_ : tuple of int
        The shape of the training rows.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> SVC(C=10).fit(X, y).predict_proba(X[:1]).round(1)
    array([[1., 0., 0.]])
    """

    _saved = (*inputs.ATTRIBUTES, *_OF_TRAINING, *CALIBRATION)
    _optional = ("feature_names_in_", "cv_reason_", "beats_class_shares_")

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
        """Train the binary SVMs and fit the decoder.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. A precomputed kernel has the shape (n_samples, n_samples).
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A whole number counts as that many copies of the row, and 0 leaves it out.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group, such as one writer's, are held out together.

        Returns
        -------
        self : SVC
            The fitted estimator.
        """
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
        self.fit_status_ = int(warn_unless_converged(fit.outcomes))
        if fit.calibration is not None and fit.method is not None:
            self.cv_, self.cv_reason_ = fit.method.name, fit.method.reason
            self._hold_calibration(fit.calibration)
            warn_of_shortfall(fit.calibration.shortfall)
        self.class_weight_ = problem.targets.class_weights
        self.n_features_in_ = fit.model.n_features
        self.shape_fit_ = (len(problem.targets.labels), fit.model.n_features)
        self.n_iter_ = fit.steps
        self.kernel_model_, self.classes_ = fit.model, fit.model.classes
        return self

    def _to_model(self) -> Model:
        if isinstance(self.kernel_model_.kernel, FunctionKernel):
            raise TypeError(
                "A callable kernel cannot be saved: a model file holds no code. "
                "Use kernel='precomputed', or pickle."
            )
        return self.kernel_model_

    def _needed_attributes(self) -> list[str]:
        support = self.kernel_model_.support
        if support is not None and not support.are_training_rows:  # from LIBSVM's file
            return ["n_features_in_"]
        absent = () if self.kernel_model_.is_calibrated else CALIBRATION
        return [name for name in super()._needed_attributes() if name not in absent]

    def _measures_similarity(self) -> bool:
        return kernel_kind(self).measures_similarity

    def _checked_rows(self, X: Any) -> Matrix:
        kernel = self.kernel_model_.kernel if hasattr(self, "kernel_model_") else None
        if isinstance(kernel, FunctionKernel) and kernel.takes_objects:
            return as_objects(X)
        return super()._checked_rows(X)

    def _change_decoder(self, decoder: Decoder, kept: Selection | None) -> None:
        machines = self.kernel_model_.machines
        if kept is not None:
            machines, self.n_iter_ = machines.select(*kept), self.n_iter_[kept[0]]
        self.kernel_model_ = replace(self.kernel_model_, members=(KernelMember(machines, decoder),))

    def decision_function(self, X: Any) -> Floats:
        """Give each row's log-probabilities, or its margins.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            New rows, in a form that `fit` takes.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_classes) or (n_samples, n_svms)
            Log-probabilities; margins with `decision_function_shape="ovo"`; or else scikit-learn's
            votes with `probability=False`. For two classes the shape is (n_samples,): the log-odds
            of the second class, or in the last two cases the margin in its favour.
        """
        if self.decision_function_shape == "ovr" and self._is_calibrated():
            return super().decision_function(X)
        route = self._route(X)
        rows, model = route.rows, route.model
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

    # scikit-learn's fitted attributes of an SVM, read off our model.

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self, "classes_")
        return self.kernel_model_

    @property
    def _support(self) -> SupportRows:
        model = self._fitted
        assert model.support is not None
        return model.support.among(model.machines.samples)  # `with_decoder` may have dropped some

    @property
    def _block(self) -> KernelBlock:
        blocks = self._fitted.machines.blocks
        if len(blocks) > 1:
            raise AttributeError("This model has several kernels, each with vectors of its own.")
        return blocks[0]

    def _vectors_of(self, support: SupportRows) -> Integers:
        return np.searchsorted(self._block.samples, support.samples)

    @property
    def code_(self) -> Integers:
        return self._fitted.machines.code

    @property
    def decoder_(self) -> Decoder | None:
        return self._fitted.decoder

    @property
    def gamma_(self) -> float:
        return self._block.kernel.gamma

    @property
    def intercept_(self) -> Floats:
        return self._fitted.machines.bias

    @property
    def support_(self) -> Integers:
        return self._support.rows.astype(np.int32)

    @property
    def n_support_(self) -> Integers:
        return np.bincount(self._support.labels, minlength=len(self.code_)).astype(np.int32)

    @property
    def support_vectors_(self) -> Matrix:
        if not self._block.kernel.takes_features:
            return np.empty((0, 0))
        return self._block.vectors[self._vectors_of(self._support)]

    @property
    def dual_coef_(self) -> Floats:
        """For `ovo`, LIBSVM's (classes - 1) x vectors; otherwise machines x vectors."""
        coefficients = self._block.coefficients
        if is_all_pairs(self.code_):
            values = coefficients.values
        else:
            values = coefficients.to_dense(self.code_.shape[1])
        support = self._support
        return values[self._vectors_of(support)].T * support.shares

    @property
    def coef_(self) -> Floats:
        block = self._block
        if not isinstance(block.kernel, LinearKernel):
            raise AttributeError("coef_ is only available when using a linear kernel.")
        weights = block.vectors.T @ block.coefficients.to_dense(self.code_.shape[1])
        return to_dense(weights).T

    @property
    def probA_(self) -> Floats:
        """Each machine's P(+1) is 1 / (1 + exp(probA_ x margin + probB_)); empty if unused."""
        sigmoids = getattr(self.decoder_, "sigmoids", None)
        return np.empty(0) if sigmoids is None else np.asarray(sigmoids.slopes)

    @property
    def probB_(self) -> Floats:
        sigmoids = getattr(self.decoder_, "sigmoids", None)
        return np.empty(0) if sigmoids is None else np.asarray(sigmoids.offsets)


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
    options = replace(options, code=inputs.code_for(svc.code, y, targets.classes))
    return Problem.of(options, rows, targets, inputs.seed_of(svc.random_state), workers)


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
    """The class that its `kernel` names; the base class for a function, or for a typo."""
    is_named = isinstance(svc.kernel, str) and svc.kernel in kernels.BY_NAME
    return kernels.BY_NAME[str(svc.kernel)] if is_named else Kernel
