"""Ensemble selection: fit the learners, and keep those that lower the loss enough.

On large data the time goes where it pays. The learners that are cheap on these data train on all
rows at once, and the others must prove themselves on growing samples.
"""

import time

import numpy as np

from suresvm.ensemble import halving
from suresvm.ensemble.bagging import BaggedLearner
from suresvm.ensemble.base import Task
from suresvm.ensemble.entries import Entry, fit_each, fits_of
from suresvm.ensemble.lightgbm_trees import MOST_FEATURES_A_TREE
from suresvm.ensemble.svms import Plain
from suresvm.ensemble.weights import Weighted, eliminate_backwards, log_loss, select_by_weight
from suresvm.solver.solution import Outcome

_SHARE_OF_PLAIN_SEARCH = 0.4  # of the time, and half of that on a sample
_TIME_FOR_SAMPLES = 8  # at the least, over that of the plain learner's first fit
# Data are noisy if the plain SVM leaves this share of the loss of knowing only the class shares.
_NOISY = 0.2
# In nonzero features times trees a round, to which the time of boosting is proportional: what is
# always cheap, and what is cheap beside an SVM that leaves all of the loss.
_NARROW, _NARROW_IN_NOISE = 150, 1000
_MEGABYTES_BESIDE_CHEAP_ONES = 512  # of kernel values, where an SVM is only a supplement
_LEAST_GAIN = 0.001  # the share of the loss that a member must save, to be worth its predictions


def select(entries: list[Entry], task: Task, deadline: float) -> Weighted:
    """The first entry is the plain learner. Each gets its status.

    One kernel machine is always kept, since novelty and explanations need its training rows.
    """
    plain, learner, began = entries[0], entries[0].learner, time.monotonic()
    assert isinstance(learner, Plain)
    is_large = learner.features.is_large
    plain.task = task.on_sample(halving.FIRST_SAMPLE) if is_large else task
    seconds = (deadline - began) * _SHARE_OF_PLAIN_SEARCH / (2 if is_large else 1)
    plain.fitted = learner.fit_first(plain.task, max(seconds, 1e-9))

    cheap = _sort_out_bagged(entries)
    if is_large:
        _fit_large(entries, cheap, task.until(deadline), time.monotonic() - began)
        halving.extend_samples(entries, task)
        gains = dict.fromkeys(fits_of(entries), _LEAST_GAIN)
        kept = eliminate_backwards(list(gains), gains, task.problem, needs_kernel=True)
    else:
        fit_each(entries[1:], task.until(deadline))
        kept = select_by_weight(fits_of(entries), task.problem)

    weights = dict(zip(kept.members, kept.weights.tolist(), strict=True))
    for entry in entries:
        if entry.fitted is not None and not entry.status:
            entry.log_loss = log_loss(entry.fitted.log_proba, task.problem.data)
            entry.status = "adds too little"
            if entry.fitted in weights:
                entry.weight, entry.status = weights[entry.fitted], "kept"
                entry.gain = kept.gain_of(entry.fitted, task.problem)
    return kept


def _sort_out_bagged(entries: list[Entry]) -> list[Entry]:
    """Those that need no trial. On clean, wide data an SVM is both fast and hard to beat, so there
    they are out at once."""
    plain = entries[0]
    assert plain.fitted is not None
    assert plain.task is not None
    data, n_nonzero = plain.task.problem.data, plain.learner.features.n_nonzero
    shares = np.bincount(data.labels, data.importance) / data.importance.sum()
    noise = log_loss(plain.fitted.log_proba, data) / max(-(shares @ np.log(shares)), 1e-300)
    n_trees = 1 if data.n_classes == 2 else data.n_classes
    is_cheap = n_trees * n_nonzero <= _NARROW
    bagged = [own for own in entries if isinstance(own.learner, BaggedLearner)]
    if noise >= _NOISY:
        is_cheap = n_trees * min(n_nonzero, MOST_FEATURES_A_TREE) <= _NARROW_IN_NOISE * noise
    else:
        for entry in (own for own in bagged if own.learner.needs_noise or not is_cheap):
            entry.status = "not tried, since an SVM leaves little to gain"
    return bagged if is_cheap else []


def _fit_large(entries: list[Entry], cheap: list[Entry], task: Task, first_seconds: float) -> None:
    fit_each(cheap, task)
    if cheap:
        task = task.caching(_MEGABYTES_BESIDE_CHEAP_ONES)
    plain, others = entries[0], [own for own in entries if own not in cheap and not own.status]
    if task.deadline - time.monotonic() > _TIME_FOR_SAMPLES * first_seconds:
        halving.grow(others, fits_of(cheap), task)
    else:
        for entry in others:
            entry.status = Outcome.OUT_OF_TIME.value
    if not fits_of(entries) and plain.can_afford(len(task.problem.data)):
        plain.status = ""  # what time is left goes to one fit on all rows
        fit_each([plain], task)
