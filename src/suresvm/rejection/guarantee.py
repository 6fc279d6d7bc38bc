"""A finite-sample guarantee on the error among accepted rows, by fixed-sequence testing.

Thresholds are tried from strict to lenient, each by an exact binomial test, until one fails. To
return a bad threshold it would have to pass the first truly bad one, and that happens with
probability at most 1 - guarantee. The proof needs the sequence to be fixed without a look at the
calibration rows, so it is planned on other rows. Its start matters most: the strictest thresholds
accept too few rows to pass.
"""

import math

import numpy as np
from scipy import stats
from scipy.special import betaincinv

from suresvm.evaluation.curves import probability
from suresvm.rejection.calibration_data import ScoredRows
from suresvm.rejection.rule import ACCEPT_ALL, ACCEPT_NONE, Certificate
from suresvm.runtime.arrays import Floats

_STEPS = 200
# A score moves by less than this with its batch.
_SCORE_NOISE = 1e-4


def fewest_rows(max_error: float, guarantee: float) -> int:
    return math.ceil(math.log1p(-guarantee) / math.log1p(-max_error))


def certify(
    planning: ScoredRows,
    calibrations: list[ScoredRows],
    offsets: Floats,
    max_error: float,
    guarantee: float,
) -> tuple[Floats, Certificate]:
    """Thresholds of the form `offsets` + one number, which pass on each of the `calibrations`.

    Those have unit weights. The first is in the proportions of the rows to come.
    """
    samples = [own.above(offsets) for own in calibrations]
    smallest = min(samples, key=lambda own: own.total)
    sequence = _plan(planning, offsets, smallest.total, max_error, guarantee)
    passes = np.ones(len(sequence), bool)
    for own in samples:
        accepted = _sum_above(own.scores, own.weights, sequence)
        errors = _sum_above(own.scores, own.wrong, sequence)
        passes &= stats.binom.cdf(errors, accepted, max_error) <= 1 - guarantee
    last = int(np.argmin(np.append(passes, False))) - 1

    fewest, n_rows = fewest_rows(max_error, guarantee), int(smallest.total)
    if last >= 0:
        share = float(np.sum(samples[0].scores >= sequence[last]) / samples[0].total)
        certificate = Certificate(True, max_error, guarantee, n_rows, share, fewest, n_rows)
        return offsets + sequence[last], certificate
    needed = _rows_needed(smallest, max_error, guarantee)
    certificate = Certificate(False, max_error, guarantee, n_rows, 0.0, fewest, needed)
    return np.full(len(offsets), ACCEPT_NONE), certificate


def _plan(
    planning: ScoredRows, offsets: Floats, n_rows: float, max_error: float, guarantee: float
) -> Floats:
    """Thresholds in order, from the one that is most likely to pass."""
    if len(planning.scores) == 0:
        return np.array([ACCEPT_ALL])
    scores = planning.above(offsets).scores
    grid = np.unique(_off_ties(np.quantile(scores, np.arange(1, _STEPS) / _STEPS), scores))
    grid = np.append(grid[::-1], ACCEPT_ALL)
    count = _sum_above(scores, np.ones(len(scores)), grid)
    # Few errors make a noisy count, so the model's own expectation of them gets half the say.
    errors = _sum_above(scores, (planning.wrong + probability(-planning.scores)) / 2, grid)
    size = np.floor(count / planning.total * n_rows)
    allowed = stats.binom.ppf(1 - guarantee, size, max_error) - 1
    levels = np.linspace(0.025, 0.975, 20)[:, None]
    plausible_errors = betaincinv(errors + 0.25, count - errors + 0.25, levels)
    chance = np.nan_to_num(stats.binom.cdf(allowed, size, plausible_errors).mean(axis=0))
    # Of starts that are about as safe, the last leaves the fewest tests to fail by bad luck.
    safe = chance >= chance.max() - 0.02 * min(chance.max(), 1 - chance.max() + 0.05)
    return grid[np.flatnonzero(safe)[-1] :]


def _off_ties(thresholds: Floats, scores: Floats) -> Floats:
    """A quantile can be the very score of a record that recurs. Rounding would then decide that
    record's fate, one way in the test and the other way later."""
    ones = np.ones(len(scores))
    near = _sum_above(scores, ones, thresholds - _SCORE_NOISE)
    near -= _sum_above(scores, ones, thresholds + _SCORE_NOISE)
    return np.where(near > 1, thresholds - 10 * _SCORE_NOISE, thresholds)


def _sum_above(scores: Floats, values: Floats, thresholds: Floats) -> Floats:
    order = np.argsort(-scores)
    n_above = np.searchsorted(-scores[order], -thresholds, "right")
    return np.append(0, values[order].cumsum())[n_above]


def _rows_needed(scored: ScoredRows, max_error: float, guarantee: float) -> int | None:
    """The size at which some threshold would pass, if its error and its share stayed as seen."""
    if scored.total == 0:
        return fewest_rows(max_error, guarantee)
    curve = scored.curve()
    points = slice(None, None, -(len(curve.scores) // _STEPS + 1))
    for size in scored.total * 1.05 ** np.arange(1, 400):
        accepted = np.floor(curve.accepted[points] / curve.total * size)
        errors = np.round(curve.error_rate[points] * accepted)
        credible = curve.accepted[points] >= 0.2 * curve.total  # a few top rows prove nothing
        if (credible & (stats.binom.cdf(errors, accepted, max_error) <= 1 - guarantee)).any():
            return math.ceil(size)
    return None
