"""Ensemble selection: fit the learners, and keep those that lower the loss enough.

On large data the time goes where it pays. The learners that are cheap on these data train on all
rows at once. The others go through growing samples, as in successive halving, and leave as soon as
they add too little.
"""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suresvm.ensemble.bagging import BaggedLearner, fit_together
from suresvm.ensemble.base import Fitted, Learner, Task, UnfinishedError
from suresvm.ensemble.svms import Plain
from suresvm.ensemble.weights import Weighted, eliminate_backwards, log_loss, select_by_weight
from suresvm.runtime import progress
from suresvm.solver.solution import Outcome

_OUTCOME = ("log_loss", "weight", "gain", "status")
SUMMARY_KEYS = (
    *("name", "kernel", "scaling", "balanced", "C", "gamma", "cv", "n_trees", "n_rows", *_OUTCOME),
)

_SHARE_OF_PLAIN_SEARCH = 0.4  # of the time, and half of that on a sample
_TIME_FOR_A_RACE = 8  # at the least, over that of the plain learner's first fit
_FIRST_SAMPLE, _GROWTH, _ENOUGH_TO_TELL = 1000, 4, 2500
_LEAST_GROWTH = 1.5  # a sample nearer to all rows than this would save nothing
# Data are noisy if the plain SVM leaves this share of the loss of knowing only the class shares.
_NOISY = 0.2
# And narrow up to so many nonzero features times scores, to which the trees' time is proportional.
_NARROW = 150
# Shares of the loss: what a member must save to stay in the model; and at most, for each fit on
# the next sample. It is that much from so many rows on, and less for fewer.
_LEAST_GAIN, _GAIN_FOR_A_FIT, _COSTLY_ROWS = 0.001, 0.01, 16_000
# A learning curve is steep if the next sample leaves no more than this share of the loss. A
# member whose loss is close to the others' may still add to them.
_STEEP, _CLOSE = 0.95, 1.05
_MEGABYTES_BESIDE_CHEAP_ONES = 512  # of kernel values, where an SVM is only a supplement


@dataclass(eq=False)
class Entry:
    """A learner, and what has become of it."""

    learner: Learner
    fitted: Fitted | None = None
    task: Task | None = None
    """Of its latest fit, which may be on a sample."""
    log_loss: float | None = None
    """Held out, on all samples."""
    weight: float = 0.0
    gain: float | None = None
    status: str = ""
    """Empty for as long as it may be kept."""

    def summary(self) -> dict[str, Any]:
        """See `AutoSVC.members_`."""
        settings = self.learner.settings() | ({} if self.fitted is None else self.fitted.settings)
        outcome = {name: getattr(self, name) for name in _OUTCOME}
        return dict.fromkeys(SUMMARY_KEYS) | {"name": self.learner.name} | settings | outcome


def select(entries: list[Entry], task: Task, deadline: float) -> Weighted:
    """The first entry is the plain learner. Each gets its status.

    One kernel machine is always kept, since novelty and explanations need its training rows.
    """
    plain, learner = entries[0], entries[0].learner
    assert isinstance(learner, Plain)
    is_large = learner.features.is_large
    plain.task = task.on_sample(_FIRST_SAMPLE) if is_large else task
    began = time.monotonic()
    seconds = (deadline - began) * _SHARE_OF_PLAIN_SEARCH / (2 if is_large else 1)
    plain.fitted = learner.fit_first(plain.task, max(seconds, 1e-9))

    seconds_for_a_race = _TIME_FOR_A_RACE * (time.monotonic() - began)
    timed, cheap = task.until(deadline), _cheap_ones(entries)
    if is_large:
        _fit_each(cheap, timed)
        timed = timed.caching(_MEGABYTES_BESIDE_CHEAP_ONES) if cheap else timed
        racers = [own for own in entries if own not in cheap and not own.status]
        if deadline - time.monotonic() > seconds_for_a_race:
            _race(racers, _fits(cheap), timed)
        else:
            for entry in racers:
                entry.status = Outcome.OUT_OF_TIME.value
        if not _fits(entries) and _can_afford(
            plain, len(task.problem.data)
        ):  # samples took too long
            plain.status = ""
            _fit_each([plain], timed)
        _extend_samples(entries, task)
        members = _fits(entries)
        gains = dict.fromkeys(members, _LEAST_GAIN)
        kept = eliminate_backwards(members, gains, task.problem, needs_kernel=True)
    else:
        _fit_each(entries[1:], timed)
        kept = select_by_weight(_fits(entries), task.problem)

    weights = dict(zip(kept.members, kept.weights.tolist(), strict=True))
    for entry in entries:
        if entry.fitted is not None and not entry.status:
            entry.log_loss = log_loss(entry.fitted.log_proba, task.problem.data)
            entry.status = "adds too little"
            if entry.fitted in weights:
                entry.weight, entry.status = weights[entry.fitted], "kept"
                entry.gain = kept.gain_of(entry.fitted, task.problem)
    return kept


def _cheap_ones(entries: list[Entry]) -> list[Entry]:
    """The learners of linear time need no trial unless the rows are wide. Where data are clean as
    well as wide they are not tried at all: there an SVM is both fast and hard to beat."""
    plain, features = entries[0], entries[0].learner.features
    assert plain.fitted is not None
    assert plain.task is not None
    data = plain.task.problem.data
    shares = np.bincount(data.labels, data.importance) / data.importance.sum()
    is_noisy = log_loss(plain.fitted.log_proba, data) >= _NOISY * -(shares @ np.log(shares))
    is_narrow = (1 if data.n_classes == 2 else data.n_classes) * features.n_nonzero <= _NARROW
    linear = [own for own in entries if isinstance(own.learner, BaggedLearner)]
    for entry in linear:
        if not is_noisy and (entry.learner.needs_noise or not is_narrow):
            entry.status = "not tried, since an SVM leaves little to gain"
    return linear if is_narrow else []


def _race(entries: list[Entry], complete: list[Fitted], task: Task) -> None:
    """Each ends on all rows, on as many as it can afford, or out. `complete` fits are of all.

    The samples get half of the time.
    """
    data, sample, lags = task.problem.data, task.on_sample(_FIRST_SAMPLE), []
    halfway = (time.monotonic() + task.problem.settings.stopping.deadline) / 2
    _fit_each(entries[1:], sample.until(halfway))
    while (size := len(sample.problem.data)) < len(data):
        racing = [own for own in entries if not own.status and _size_of(own) == size]
        if not racing:
            return
        next_size = size * _GROWTH if size * _GROWTH * _LEAST_GROWTH < len(data) else len(data)
        price = _GAIN_FOR_A_FIT * min(next_size / _COSTLY_ROWS, 1)
        judged = racing
        if size < _ENOUGH_TO_TELL:  # then only the costly ones must show a gain, if more will tell
            may_wait = bool(complete) or next_size < len(data)
            others = [own for own in racing if own is not entries[0]]
            judged = [own for own in others if own.learner.n_fits > 1 or not may_wait]
        gains = {own.fitted: price * own.learner.n_fits for own in judged if own.fitted}
        kept = eliminate_backwards(_fits(racing), gains, sample.problem)
        if complete:
            places = data.places_of(sample.problem.data)
            rivals = [replace(own, log_proba=own.log_proba[places]) for own in complete]
            lags.append(kept.loss / max(Weighted.of(rivals, sample.problem).loss, 1e-300))
            if not _catches_up(lags, len(data) / size):
                # They have seen fewer rows than their rivals, so half of the gain will do.
                halved = {fitted: gain / 2 for fitted, gain in gains.items()}
                kept = eliminate_backwards([*rivals, *_fits(racing)], halved, sample.problem)
        for entry in racing:
            if entry.fitted not in kept.members:
                entry.status = f"adds too little on {size:,} rows"
        sample = task.on_sample(next_size)
        timed = sample if sample is task else sample.until(halfway)
        _fit_each([own for own in racing if _can_afford(own, next_size)], timed)


def _catches_up(lags: list[float], growth_left: float) -> bool:
    """From the loss on each sample so far, over that of the complete members on the same rows.

    By a power law. Noise soon flattens a learning curve, so only a steep one is believed.
    """
    fall = lags[-1] / max(lags[-2], 1e-300) if len(lags) > 1 else 1
    return fall < _STEEP and lags[-1] * fall ** math.log(growth_left, _GROWTH) < _CLOSE


def _size_of(entry: Entry) -> int:
    return 0 if entry.fitted is None else len(entry.fitted.log_proba)


def _can_afford(entry: Entry, size: int) -> bool:
    return entry.fitted is not None and size <= entry.learner.most_rows(entry.fitted)


def _fits(entries: list[Entry]) -> list[Fitted]:
    """Those that may still be kept."""
    return [own.fitted for own in entries if own.fitted is not None and not own.status]


def _extend_samples(entries: list[Entry], task: Task) -> None:
    """The fits that ended on a sample are judged on all rows. If none with a kernel is left, the
    plain one comes back."""
    for entry in (*entries[1:], entries[0]):
        if entry is entries[0] and not any(own.has_kernel for own in _fits(entries)):
            entry.status = ""
        if entry.fitted and entry.task and not entry.status:
            try:
                if _size_of(entry) < len(task.problem.data):
                    with progress.task(f"Judging the {entry.learner.name} member on all rows"):
                        entry.fitted = entry.learner.extended(entry.fitted, entry.task, task)
            except UnfinishedError as error:
                entry.status = str(error)


def _fit_each(entries: list[Entry], task: Task) -> None:
    """Those that may still be kept. One that does not finish is out."""
    entries = [entry for entry in entries if not entry.status]
    bagged = {own: own.learner for own in entries if isinstance(own.learner, BaggedLearner)}
    results: dict[Entry, Fitted | UnfinishedError] = {}
    for entry in (own for own in entries if own not in bagged):
        try:
            task.check_time()
            n_rows = len(task.problem.data)
            with progress.task(f"Fitting the {entry.learner.name} member on {n_rows:,} rows"):
                results[entry] = entry.learner.fit(task, entry.fitted)
        except UnfinishedError as error:
            results[entry] = error
    if bagged:
        results |= zip(bagged, fit_together(list(bagged.values()), task), strict=True)
    for entry, result in results.items():
        if isinstance(result, UnfinishedError):
            entry.status = str(result)
        else:
            entry.fitted, entry.task = result, task
