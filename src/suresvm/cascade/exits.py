"""Which rows leave early, and with what probabilities. Both are set on held-out answers."""

from dataclasses import dataclass

import numpy as np

from suresvm.decoders.base import HeldOut, log_softmax
from suresvm.decoders.scales import fit_scales
from suresvm.model.first_stage import lead_of
from suresvm.runtime.arrays import Floats, Mask

MOST_ADDED_LOSS = 0.1
# A far row's scores are all near 0, and it must be passed on however easy the others are.
_LEAST_LEAD = 0.1
_USUAL_SCALE = 7.0
# Where no early answer is wrong, only this holds their calibration near that of all rows.
_PULL = 1.0


@dataclass(frozen=True, eq=False)
class Exit:
    least_lead: float
    scale: float
    offsets: Floats
    is_early: Mask
    """By sample."""

    def log_proba(self, scores: Floats) -> Floats:
        return log_softmax(self.scale * scores + self.offsets)


@dataclass(frozen=True, eq=False)
class Stages:
    """Both stages' held-out answers, by sample."""

    first: HeldOut
    """Its margins are the class scores."""
    full_proba: Floats
    counts: Floats
    """How many rows each sample counts for."""

    @property
    def differs(self) -> Mask:
        return self.first.margins.argmax(axis=1) != self.full_proba.argmax(axis=1)

    def share_of(self, samples: Mask) -> float:
        return float(self.counts[samples].sum() / self.counts.sum())


def choose_exit(stages: Stages, max_disagreement: float) -> Exit | None:
    """The widest that keeps to the disagreement and adds little log-loss; None if there is none."""
    first, leads = stages.first, lead_of(stages.first.margins)
    order = np.argsort(-leads, kind="stable")
    # With one more for the next row, the bound holds for that row in expectation.
    differing = np.cumsum((stages.counts * stages.differs)[order]) + 1
    is_allowed = differing <= max_disagreement * (stages.counts.sum() + 1)
    is_allowed &= leads[order] >= _LEAST_LEAD
    is_allowed &= np.diff(leads[order], append=-np.inf) < 0  # equal leads leave together
    if not is_allowed.any():
        return None
    overall = fit_scales(_terms(first, slice(None)), first, start=[_USUAL_SCALE, 0])
    full_losses = _losses(np.log(stages.full_proba.clip(min=1e-300)), first)
    # Each exit has a calibration of its own, so a narrower one is checked again.
    while is_allowed.any():
        last = np.flatnonzero(is_allowed)[-1]
        widest = _calibrated(first, leads, leads[order[last]], overall)
        added = _losses(widest.log_proba(first.margins), first) - full_losses
        # Overturning the full model earns nothing: its held-out answers may be worse than its own.
        added = np.where(stages.differs, added.clip(min=0), added)[order]
        with_next_row = added.cumsum() + np.maximum.accumulate(added)  # as bad as the worst
        is_allowed &= with_next_row <= MOST_ADDED_LOSS * full_losses.sum()
        if is_allowed[last]:
            return widest
    return None


def _calibrated(first: HeldOut, leads: Floats, least_lead: float, overall: Floats) -> Exit:
    """On the samples that leave, since no others ever get an early answer."""
    is_early = leads >= least_lead
    labels, weights = first.labels[is_early], first.weights[is_early]
    copies = None if first.copies is None else first.copies[is_early]
    early = HeldOut(first.margins[is_early], labels, weights, first.code, copies)
    scale, power = fit_scales(_terms(first, is_early), early, overall.tolist(), pull=_PULL)
    offsets = power * np.log(first.priors)
    # The disagreement was counted for the leading class, so the offsets must not overturn it.
    most = 0.9 * scale * least_lead
    offsets *= most / max(np.ptp(offsets), most)
    return Exit(float(least_lead), float(scale), offsets, is_early)


def _terms(first: HeldOut, samples: Mask | slice) -> list[Floats]:
    """The scores, and the log-priors: a score of 0 leaves a common class likelier than a rare."""
    scores = first.margins[samples]
    return [scores, np.broadcast_to(np.log(first.priors), scores.shape)]


def _losses(log_proba: Floats, held_out: HeldOut) -> Floats:
    return -log_proba[np.arange(len(log_proba)), held_out.labels] * held_out.weights
