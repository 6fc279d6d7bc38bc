"""Move a rule's threshold after each batch of labels, so that its target holds over time.

A row's doubt, one minus its confidence, is the chance of an error that the model itself expects.
The labels show how far that is off, near each value of the log-odds. Review depends on the
log-odds alone, so this needs no weights, and the rejected rows, which all get labels, say much
about the accepted ones beside them. The threshold is the most lenient at which the corrected doubts
of recent rows meet an aim. Errors beyond the target so far lower that aim, as in Gibbs and Candès's
adaptive conformal inference.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from suresvm.evaluation.curves import interval, probability
from suresvm.evaluation.history import MOST_CHECKS
from suresvm.rejection.rule import ACCEPT_NONE, BINS, Estimate, Evidence, RejectRule
from suresvm.runtime.arrays import Floats, Integers, Mask

# Older batches fade by this, once a new one's labels would hold so many errors at the target.
_FADING, _ERRORS_TO_FADE = 0.8, 5
_FADING_AFTER_A_BREAK = 0.2
# In log-odds. Each corrects what the last has left: an SVM's rows may all lie within a half.
_BANDWIDTHS = (0.5, 0.1, 0.02)
# The doubts weigh as much as labels with so many errors. For that, each is raised by this share of
# the target, or no number of errors would outweigh a doubt near 0.
_PRIOR_ERRORS, _ADDED_DOUBT = 2.0, 0.5
# As shares of the target. The upper leaves room for the luck of the draw; without the lower, a
# debt could stop all acceptance, and then would never be paid.
_LOWEST_AIM, _HIGHEST_AIM = 0.6, 0.9
_SPANS_TO_REPAY = 3  # each of as many rows as are remembered
# The threshold goes only part of the way until the rows would hold so many errors at the target.
_ERRORS_FOR_A_FULL_STEP = 10


class Counts(NamedTuple):
    """By bin. A `doubt` is the number of errors that the model expects."""

    rows: Floats
    doubt: Floats
    labelled: Floats
    doubt_of_labelled: Floats
    errors: Floats


def counts_of(
    rule: RejectRule, scores: Floats, chosen: Integers, wrong: Mask, rows: Floats, labels: Floats
) -> Floats:
    """Of rows that only the threshold may reject. `rows` and `labels` are their weights."""
    bins = np.searchsorted(BINS, scores - _offsets(rule)[chosen], side="right")
    doubts = probability(-scores)
    kinds = Counts(rows, rows * doubts, labels, labels * doubts, labels * wrong)
    return np.array([np.bincount(bins, own, len(BINS) + 1)[1:] for own in kinds], np.float32)


def adapted(rule: RejectRule, evidence: Evidence) -> RejectRule:
    """With this evidence, in place of any from the same batch."""
    known = {own.batch: own for own in (*rule.evidence, evidence)}
    past = (rule.least_log_odds, *rule.past_log_odds)[:MOST_CHECKS]
    rule = replace(rule, evidence=tuple(known.values())[-MOST_CHECKS:], past_log_odds=past)
    target = rule.max_reject if rule.max_error is None else rule.max_error
    assert target is not None
    now = max(float(rule.least_log_odds.min()), BINS[0])
    memory = _Memory.of(rule.evidence, target, (now <= BINS) & evidence.is_broken)
    if memory.n_rows == 0:
        return rule

    wanted = (
        memory.within_error(target) if rule.max_reject is None else memory.within_rejects(target)
    )
    step = memory.n_rows * target / _ERRORS_FOR_A_FULL_STEP
    if step < 1 and not evidence.is_broken:
        start, end = np.minimum([now, wanted], BINS[-1]).tolist()
        wanted = now if start == end or step == 0 else start + step * (end - start)
    if evidence.is_broken and rule.max_error is not None:
        wanted = max(wanted, now)
    if (certificate := rule.certificate) is not None:
        # It is of this very threshold, which so stays until the labels speak against it.
        is_refuted = (memory.estimate(now).accepted_error_rate or 0) > target and wanted > now
        if not (certificate.certified and (is_refuted or evidence.is_broken)):
            return rule
        rule = replace(rule, certificate=None)
    return replace(rule, least_log_odds=wanted + _offsets(rule), estimate=memory.estimate(wanted))


def _offsets(rule: RejectRule) -> Floats:
    """Thresholds by class keep their distances, and move together."""
    thresholds = rule.least_log_odds.clip(min=BINS[0])
    return thresholds - thresholds.min()


@dataclass(frozen=True, eq=False)
class _Memory:
    """The faded batches. Each array is of the rows from a bin upwards."""

    n_rows: float
    accepted: Floats
    errors: Floats
    labelled: Floats
    debt: float

    @classmethod
    def of(cls, evidence: tuple[Evidence, ...], target: float, have_failed: Mask) -> Self:
        total, n_rows, debt = np.zeros(evidence[0].counts.shape), 0.0, 0.0
        for batch in evidence:
            n_labels = Counts(*batch.counts).labelled.sum()
            fading = _FADING ** min(n_labels * target / _ERRORS_TO_FADE, 1)
            fading = _FADING_AFTER_A_BREAK if batch.is_broken else fading
            total, n_rows = fading * total + batch.counts, fading * n_rows + batch.n_rows
            # A good year must not pay in advance for a bad month.
            debt = max(debt + batch.excess_errors, -target * Counts(*total).rows.sum())
        counts = Counts(*total)
        by_bin = (counts.rows, _errors(counts, target, have_failed), counts.labelled)
        accepted, errors, labelled = (own[::-1].cumsum()[::-1] for own in by_bin)
        return cls(float(n_rows), accepted, errors, labelled, float(debt))

    def within_error(self, max_error: float) -> float:
        allowed = max_error * self.accepted
        aims = _HIGHEST_AIM * allowed - max(self.debt, 0) / _SPANS_TO_REPAY
        is_within = (self.errors <= np.maximum(aims, _LOWEST_AIM * allowed)) & (self.accepted > 0)
        is_within &= np.diff(self.accepted, append=0) < 0  # nothing is known of an empty bin
        return float(BINS[is_within].min(initial=ACCEPT_NONE))

    def within_rejects(self, max_reject: float) -> float:
        wanted = (1 - max_reject) * self.n_rows
        return float(np.interp(wanted, self.accepted[::-1], BINS[::-1]))

    def estimate(self, threshold: float) -> Estimate:
        accepted, errors, labelled = (
            float(np.interp(threshold, BINS, own, right=0))
            for own in (self.accepted, self.errors, self.labelled)
        )
        n_rows = max(round(self.n_rows), 1)
        if accepted == 0:
            return Estimate(n_rows, 0.0, None, (0.0, 1.0))
        span = tuple(map(float, interval(errors / accepted * labelled, labelled)))
        return Estimate(n_rows, min(accepted / self.n_rows, 1.0), errors / accepted, span)


def _errors(counts: Counts, target: float, have_failed: Mask) -> Floats:
    """By bin, how many of the rows are likely wrong.

    In bins that together have just broken the target, a lack of labels must not pass for safety.
    So those first share their excess errors.
    """
    excess = counts.errors - counts.doubt_of_labelled
    rises = have_failed * max(excess[have_failed].sum(), 0) / (counts.labelled @ have_failed + 1)
    doubts = counts.doubt / counts.rows.clip(min=1e-300)
    for bandwidth in _BANDWIDTHS:
        nearness = np.exp(-0.5 * (np.subtract.outer(BINS, BINS) / bandwidth) ** 2)
        spreads = (doubts + rises).clip(0, 1) + _ADDED_DOUBT * target
        weight = nearness @ (spreads * counts.labelled) + _PRIOR_ERRORS
        rises = rises + spreads * (nearness @ (excess - rises * counts.labelled)) / weight
    return (doubts + rises).clip(0, 1) * counts.rows
