"""The classifier that needs no settings."""

from typing import Any, Self

from suresvm.ensemble.fit import Stack, fit_stack
from suresvm.estimators import inputs
from suresvm.estimators.base import Skl2onnxHooks
from suresvm.estimators.fit_warnings import warn_of_shortfall
from suresvm.estimators.searched import Searched
from suresvm.estimators.svc import SVC, options_of
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_choice, check_n_jobs
from suresvm.runtime.arrays import Matrix, dense_if_full, is_sparse


class AutoSVC(Skl2onnxHooks, Searched):
    """A classifier that needs no settings, for numbers in any units.

    It tunes SVMs with several scalings and kernels, drops those that do not pay, and pools the
    rest: `p = softmax(sum of weight * log p)`. The weights are fitted on held-out probabilities,
    which are what a model would say of a training row had it not seen it. One candidate, the plain
    member, is always fitted: the "rbf" kernel on features in [0, 1].

    Parameters
    ----------
    max_time : float, default=None
        Seconds for the whole fit. Members that do not finish are left out, but one fit of the plain
        member is always completed.
    prescaled : bool, default=False
        Whether the plain member is to take the features as they are, and not each in [0, 1].
    cache_size : float, default=None
        Megabytes of kernel values. None allows half the free memory.
    n_jobs : int, default=None
        The number of threads. None and -1 mean all that the process may use.
    random_state : int or RandomState, default=None
        Seeds the folds. With None a fit is reproducible too.
    device : {"cpu", "cuda"}, default="cpu"
        Where to train and predict, as in `SVC`.

    Attributes
    ----------
    members_ : list of dict
        For each candidate its "name", "kernel", "scaling", "C", "gamma", whether its classes were
        "balanced", its own held-out "log_loss", its "weight", and its "status": "kept", or why not.
        A figure that was never found is None.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of how far the margins move when one is shuffled, in the member with
        learned widths. NaN where there is no width: for the rarer features of sparse rows, or if
        time ran out.
    held_out_proba_ : ndarray of shape (n_samples, n_classes)
        Each training row's pooled held-out probabilities. A model file does not keep them.
    beats_class_shares_ : bool
        As in `SVC`, for the pool.
    best_estimator_ : SVC
        The plain member. It takes the same `X`, but its gamma and support vectors are of the scaled
        features. `margins` are its own.
    best_params_, best_score_, best_index_, cv_results_, scoring_
        As in `TunedSVC`, for the plain member.
    code_, cv_, cv_reason_, class_prior_
        As in `SVC`, for the plain member.
    classes_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from suresvm import AutoSVC
    >>> X, y = load_wine(return_X_y=True)
    >>> AutoSVC().fit(X[::2], y[::2]).predict_proba(X[1:2]).round(1)
    array([[1., 0., 0.]])
    """

    def __init__(
        self,
        *,
        max_time: float | None = None,
        prescaled: bool = False,
        cache_size: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.max_time = max_time
        self.prescaled = prescaled
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the members, and fit them and their weights.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, all numbers. For words or gaps, put a `TablePreparer` in front.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight, groups : array-like of shape (n_samples,), default=None
            The rows' weights, and groups to hold out together, as in `SVC.fit`.

        Returns
        -------
        self : AutoSVC
            The fitted estimator.
        """
        self._forget()
        check_choice("prescaled", self.prescaled, (False, True))
        inputs.refuse_raw_columns(X)
        rows = _in_float64(inputs.check_training_rows(self, X, y))
        targets = inputs.check_targets(rows.shape[0], y, sample_weight, groups)
        svc = SVC(
            max_time=self.max_time,
            cache_size=self.cache_size,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            device=self.device,
        )
        seed = inputs.seed_of(self.random_state)
        with Workers(check_n_jobs(self.n_jobs)) as workers:
            stack = fit_stack(options_of(svc), rows, targets, seed, bool(self.prescaled), workers)

        self._hold_search(stack.tuning)
        self.best_estimator_ = _as_plain_member(svc, stack)
        warn_of_shortfall(stack.shortfall)
        self.beats_class_shares_ = stack.shortfall is None
        self.members_ = stack.members
        self.feature_importances_ = stack.importances
        self.held_out_proba_ = stack.held_out_proba
        self.kernel_model_, self.classes_ = stack.model, stack.model.classes
        return self


def _in_float64(rows: Matrix) -> Matrix:
    return (dense_if_full(rows) if is_sparse(rows) else rows).astype(float, copy=False)


def _as_plain_member(svc: SVC, stack: Stack) -> SVC:
    tuning, code = stack.tuning, stack.problem.options.code
    svc.set_params(C=tuning.C, gamma=tuning.gamma, cv=tuning.folds or "auto", code=code)
    svc.set_params(max_time=None)
    svc._hold_fit(stack.problem, stack.fit)
    return svc
