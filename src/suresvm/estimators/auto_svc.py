"""An ensemble of SVMs that needs no settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suresvm.ensemble.entries import SUMMARY_KEYS
from suresvm.ensemble.features import Texts
from suresvm.ensemble.fit import Candidates, fit_ensemble
from suresvm.estimators import inputs
from suresvm.estimators.base import ModelClassifier
from suresvm.estimators.fit_warnings import warn_of_guess, warn_of_shortfall, warn_unless_converged
from suresvm.estimators.svc import SVC, options_of
from suresvm.model.predictor import Model
from suresvm.parallel.threads import Workers
from suresvm.runtime.arguments import check_choice, check_n_jobs
from suresvm.runtime.arrays import dense_if_full, is_sparse
from suresvm.training.calibration import shortfall


class AutoSVC(ModelClassifier):
    """An ensemble of kernel machines that needs no settings, for numbers in any units.

    It tunes SVMs with several scalings and kernels, and on many noisy rows kernel logistic
    regression too. It drops those that add too little, and combines the rest:
    `p = softmax(sum of weight * log p)`. The weights are fitted on held-out probabilities, which
    are what a model would say of a training row had it not seen it. The plain member is always
    tried: the "rbf" kernel on features in [0, 1].

    Parameters
    ----------
    max_time : float, default=None
        Seconds for the whole fit. Members that do not finish are left out, but one fit of the plain
        member is always completed: on large data, on a sample.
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
        For each member tried, its "name", "kernel", "scaling", "C", "gamma", whether its classes
        were "balanced", the "cv" that gave its held-out values, their "log_loss", its "weight", its
        "gain" (the share of the other members' loss that it saves), and its "status": "kept", or
        why not. "n_trees" is for trees, and "n_rows" for an SVM that could afford only a sample. A
        figure that does not apply, or was never found, is None.
    best_score_ : float
        The ensemble's held-out log-loss, negated so that higher is better. A model that version 0.2
        saved lacks it.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of how far the margins move when one is shuffled, in a member with
        learned length scales. NaN where there is none: for the rarer features of sparse rows, or if
        time ran out.
    held_out_proba_ : ndarray of shape (n_samples, n_classes)
        Each training row's held-out probabilities. A model file does not keep them.
    beats_class_shares_, class_prior_
        As in `SVC`.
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

    _saved = (
        *inputs.ATTRIBUTES,
        *("members_", "best_score_", "feature_importances_", "beats_class_shares_", "class_prior_"),
    )
    _optional = ("feature_names_in_", "best_score_")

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
            The training rows, all numbers. For a raw table, use `AutoClassifier`.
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
        rows = inputs.check_training_rows(self, X, y)
        rows = (dense_if_full(rows) if is_sparse(rows) else rows).astype(float, copy=False)
        targets = inputs.check_targets(rows.shape[0], y, sample_weight, groups)
        svc = SVC(
            max_time=self.max_time,
            cache_size=self.cache_size,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            device=self.device,
        )
        options, seed = options_of(svc), inputs.seed_of(self.random_state)
        with Workers(check_n_jobs(self.n_jobs)) as workers:
            given = (options, rows, targets, seed, bool(self.prescaled))
            ensemble = fit_ensemble(*given, self._candidates_for_members(), workers)
            losses = shortfall(np.asarray, ensemble.held_out.samples, workers)
        warn_of_guess(ensemble.is_guess)
        warn_unless_converged(ensemble.outcomes)
        warn_of_shortfall(losses)
        self.members_, self.best_score_ = ensemble.members, -ensemble.log_loss
        self.feature_importances_, self.beats_class_shares_ = ensemble.importances, losses is None
        self.held_out_rows_, self.class_prior_ = ensemble.held_out, ensemble.held_out.samples.priors
        self.held_out_proba_ = np.exp(ensemble.held_out.margins(self.n_jobs))
        self.kernel_model_, self.classes_ = ensemble.model, ensemble.model.classes
        return self

    def _candidates_for_members(self) -> Candidates:
        return Candidates()

    def _from_model(self, model: Model) -> None:
        for member in self.members_:
            inputs.require_keys(member, SUMMARY_KEYS)
        super()._from_model(model)


@dataclass(kw_only=True, repr=False, eq=False)  # only for `__init__`
class AutoEnsemble(AutoSVC):
    """`AutoSVC` with the further members that `AutoClassifier` has."""

    max_time: float | None = None
    prescaled: bool = False
    cache_size: float | None = None
    n_jobs: int | None = None
    random_state: Any = None
    device: str = "cpu"
    trees: bool = True
    embedded_texts: Sequence[Sequence[int]] = ()
    """As `TableEncoding.free_texts` gives them."""
    only_plain: bool = False

    def _candidates_for_members(self) -> Candidates:
        if self.only_plain:
            return Candidates(learners=())
        return Candidates(has_trees=self.trees, texts=Texts.of(self.embedded_texts))
