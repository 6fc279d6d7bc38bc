"""Successive halving: learners go through growing samples, and leave once they add too little."""

import math
import time
from dataclasses import replace

from suresvm.ensemble.base import Fitted, Task, UnfinishedError
from suresvm.ensemble.entries import Entry, fit_each, fits_of
from suresvm.ensemble.weights import Weighted, eliminate_backwards
from suresvm.runtime import progress

FIRST_SAMPLE = 1000
_GROWTH, _ENOUGH_TO_TELL = 4, 2500
_LEAST_GROWTH = 1.5  # a sample nearer to all rows than this would save nothing
# The share of the loss that a learner must save for each fit on the next sample, if that has so
# many rows or more. For fewer it is less in proportion.
_GAIN_FOR_A_FIT, _COSTLY_ROWS = 0.01, 16_000
# A learning curve is steep if the next sample leaves no more than this share of the loss. And a
# member whose loss comes this close to the others' may well add to them.
_STEEP, _CLOSE = 0.95, 1.05


def grow(entries: list[Entry], complete: list[Fitted], task: Task) -> None:
    """Each ends on all rows, on as many as it can afford, or out.

    The first entry has its fit on the first sample. The `complete` fits are of other learners, on
    all rows. The samples get half of the time.
    """
    data, sample, lags = task.problem.data, task.on_sample(FIRST_SAMPLE), []
    halfway = (time.monotonic() + task.deadline) / 2
    fit_each(entries[1:], sample.until(halfway))
    while (size := len(sample.problem.data)) < len(data):
        racing = [own for own in entries if not own.status and own.n_samples == size]
        if not racing:
            return
        next_size = size * _GROWTH if size * _GROWTH * _LEAST_GROWTH < len(data) else len(data)
        judged = racing
        if size < _ENOUGH_TO_TELL:  # only the costly ones must show a gain, if more rows will tell
            may_wait = bool(complete) or next_size < len(data)
            others = [own for own in racing if own is not entries[0]]
            judged = [own for own in others if own.learner.n_fits > 1 or not may_wait]
        price = _GAIN_FOR_A_FIT * min(next_size / _COSTLY_ROWS, 1)
        gains = {own.fitted: price * own.learner.n_fits for own in judged if own.fitted}

        kept = eliminate_backwards(fits_of(racing), gains, sample.problem)
        if complete:
            places = data.places_of(sample.problem.data)
            rivals = [replace(own, log_proba=own.log_proba[places]) for own in complete]
            lags.append(kept.loss / max(Weighted.of(rivals, sample.problem).loss, 1e-300))
            if not catches_up(lags, len(data) / size):
                # They must add to rivals that have seen more rows, so half of the gain will do.
                halved = {fitted: gain / 2 for fitted, gain in gains.items()}
                kept = eliminate_backwards([*rivals, *fits_of(racing)], halved, sample.problem)
        for entry in racing:
            if entry.fitted not in kept.members:
                entry.status = f"adds too little on {size:,} rows"

        sample = task.on_sample(next_size)
        timed = sample if sample is task else sample.until(halfway)
        fit_each([own for own in racing if own.can_afford(next_size)], timed)


def catches_up(lags: list[float], growth_left: float) -> bool:
    """From the loss on each sample so far, over that of the complete members on the same rows.

    By a power law. Noise soon flattens a learning curve, so only a steep one is believed.
    """
    fall = lags[-1] / max(lags[-2], 1e-300) if len(lags) > 1 else 1
    return fall < _STEEP and lags[-1] * fall ** math.log(growth_left, _GROWTH) < _CLOSE


def extend_samples(entries: list[Entry], task: Task) -> None:
    """The fits that ended on a sample are judged on all rows. If none with a kernel is left, the
    first comes back."""
    for entry in (*entries[1:], entries[0]):
        if entry is entries[0] and not any(own.has_kernel for own in fits_of(entries)):
            entry.status = ""
        if entry.fitted and entry.task and not entry.status:
            try:
                if entry.n_samples < len(task.problem.data):
                    with progress.task(f"Judging the {entry.learner.name} member on all rows"):
                        entry.fitted = entry.learner.extended(entry.fitted, entry.task, task)
            except UnfinishedError as error:
                entry.status = str(error)
