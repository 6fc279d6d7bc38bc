"""Count a reviewed batch: check the target, move the thresholds, and extend the history."""

from dataclasses import replace
from datetime import date

import numpy as np

from suresvm.evaluation.history import BROKEN, MOST_CHECKS, Check
from suresvm.model.predictor import Model
from suresvm.monitoring.batches import Batch, Served, parts_of
from suresvm.monitoring.measuring import check_some_labels_match, tell_of_new_labels
from suresvm.monitoring.reviews import Weights
from suresvm.rejection.adaptive import adapted, counts_of
from suresvm.rejection.rule import Evidence
from suresvm.runtime import progress
from suresvm.runtime.arrays import Floats, Mask, effective_size
from suresvm.tables.labels import match_labels


def counted(
    model: Model, answering: Model, batch: Batch, rate: float | None, name: str
) -> tuple[Model, Check]:
    """The same model if it has counted these labels. Other labels for its rows replace those.

    `answering` is the revision that the `batch` was made by.
    """
    history = model.history
    earlier = next((own for own in history.checks if own.rows_hash == batch.rows_hash), None)
    if earlier is not None and earlier.revision < history.revision_of_fit and not batch.reviews:
        progress.notice("This batch was counted before the model was trained again.")
        return model, earlier
    served = Served.of(answering, batch, rate)
    weights = served.reviews.weights(batch.is_labelled)
    has_weight = weights.of_labels > 0
    if earlier is not None and earlier.labels_hash == batch.labels_hash(has_weight):
        return model, earlier
    if not batch.is_labelled.any():
        raise ValueError("No row has a label. Fill in the rows that were marked for review.")
    check_some_labels_match(batch.labels[batch.is_labelled], model.classes)
    tell_of_new_labels(batch.labels[batch.is_labelled], model.classes)
    if n_unmarked := np.count_nonzero(batch.is_labelled & ~has_weight):
        progress.notice(
            f"Left out the labels of {n_unmarked:,} rows that were not drawn for review, since "
            "they would bias the estimate."
        )
    weights = _without_training_rows(weights, batch, served.revision >= history.revision_of_fit)

    check = replace(
        _check_of(model, served, weights, np.ones(len(has_weight), bool)),
        name=name,
        spot_check=float(served.reviews.chance.min()),
        is_retrained=earlier is not None and earlier.is_retrained,
        rows_hash=batch.rows_hash,
        n_rows_hashed=len(batch.hashes),
        labels_hash=batch.labels_hash(has_weight),
    )
    checks = {own.rows_hash: own for own in (*history.checks, check)}
    history = replace(
        history, checks=tuple(checks.values())[-MOST_CHECKS:], revision=history.revision + 1
    )
    is_of_this_fit = served.revision.min() >= history.revision_of_fit
    parts = []
    for own, rows in parts_of(model, batch):
        of_part = _check_of(model, served, weights, rows) if weights.of_rows[rows].any() else None
        parts.append(adapted_to(own, batch, rows, weights, is_of_this_fit, of_part))
    return replace(joined(parts), history=history), check


def joined(parts: list[Model]) -> Model:
    """From those of `parts_of`."""
    return replace(parts[0], for_known_entities=parts[1] if len(parts) > 1 else None)


def _without_training_rows(weights: Weights, batch: Batch, is_of_this_fit: Mask) -> Weights:
    is_seen = batch.is_training_row & is_of_this_fit
    if is_seen.any() and not weights.of_labels[~is_seen].any():
        raise ValueError("The model was trained on these rows, so they would flatter it.")
    if is_seen.any():
        progress.warn(
            f"The model was trained on {is_seen.sum():,} of the rows, which are left out."
        )
    return Weights(weights.of_labels * ~is_seen, weights.of_rows * ~is_seen)


def _check_of(model: Model, served: Served, weights: Weights, rows: Mask) -> Check:
    accepted, rule = served.accepted & rows, model.reject
    of_labels: Floats = weights.of_labels[accepted]
    error = (
        float(np.average(served.wrong[accepted], weights=of_labels)) if of_labels.any() else None
    )
    return Check(
        name="",
        date=date.today().isoformat(),
        revision=int(served.revision.max()),
        n_samples=round(weights.of_rows[rows].sum()),
        n_accepted=round(weights.of_rows[accepted].sum()),
        n_checked=0.0 if error is None else round(effective_size(of_labels), 6),
        accepted_error_rate=error,
        max_error=None if rule is None else rule.max_error,
        max_reject=None if rule is None else rule.max_reject,
    )


def adapted_to(
    model: Model,
    batch: Batch,
    rows: Mask,
    weights: Weights,
    chose_the_reviews: bool,
    check: Check | None,
) -> Model:
    """For one of `parts_of`. If another fit chose the rows to review, their labels need weights."""
    if (rule := model.reject) is None or not rule.has_target:
        return model
    rows = rows & ~batch.is_training_row
    of_labels = np.sign(weights.of_labels)
    if not chose_the_reviews and (own := weights.of_labels[rows]).any():
        of_labels = weights.of_labels * effective_size(own) / own.sum()
    wrong = batch.chosen != match_labels(batch.labels, model.classes)
    by_row = (batch.scores, batch.chosen, wrong, weights.of_rows, of_labels)
    counts = counts_of(rule, *(own[rows & batch.passes_checks] for own in by_row))
    excess = 0.0
    if check and check.accepted_error_rate is not None and rule.max_error is not None:
        excess = check.n_accepted * (check.accepted_error_rate - rule.max_error)
    is_broken = check is not None and check.status == BROKEN
    n_rows = float(weights.of_rows[rows].sum())
    evidence = Evidence(batch.rows_hash, n_rows, counts, excess, is_broken)
    return replace(model, reject=adapted(rule, evidence))
