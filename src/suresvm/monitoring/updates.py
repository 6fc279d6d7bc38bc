"""Count a reviewed batch: check the target, move the thresholds, and extend the history."""

from dataclasses import replace
from datetime import date

import numpy as np

from suresvm.evaluation.history import BROKEN, MOST_CHECKS, Check
from suresvm.model.predictor import Model
from suresvm.monitoring.batches import Batch, parts_of
from suresvm.monitoring.measuring import check_some_labels_match, tell_of_new_labels
from suresvm.monitoring.reviews import Weights
from suresvm.monitoring.served import Served
from suresvm.rejection.adaptive import adapted, counts_of
from suresvm.rejection.rule import Estimate, Evidence
from suresvm.runtime import progress
from suresvm.runtime.arrays import Mask, effective_size
from suresvm.tables.labels import match_labels

_FEWEST_LABELS, _MOST = 5, 0.9
_BY_CHANCE = 1e-9


def count_batch(
    model: Model,
    answering: Model,
    batch: Batch,
    earlier: Check | None,
    rate: float | None,
    name: str,
) -> tuple[Model, Check]:
    """The same model if it has counted these labels. Others replace those of the `earlier` check.

    `answering` is the revision that the `batch` was made by.
    """
    history = model.history
    if earlier is not None and earlier.revision < history.revision_of_fit and not batch.reviews:
        progress.notice(
            "This batch was counted before the model was trained again, so these labels are not "
            "counted. To replace the earlier ones, keep the columns of `predict` beside them."
        )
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
    _check_right_answers_have_labels(served, has_weight)
    if n_unmarked := np.count_nonzero(batch.is_labelled & ~has_weight):
        progress.notice(
            f"Left out the labels of {n_unmarked:,} rows that were not drawn for review, since "
            "they would bias the estimate."
        )
    if (weights.of_rows != 1).any():
        progress.notice("The batch seems to hold only the marked rows, so its size is estimated.")
    weights = _without_training_rows(weights, batch, served.revision >= history.revision_of_fit)

    check = replace(
        _check_of(model, served, weights, np.ones(len(has_weight), bool)),
        name=name,
        spot_check=float(served.reviews.chance.min()),
        is_retrained=earlier is not None and earlier.is_retrained,
        rows_hash=batch.rows_hash if earlier is None else earlier.rows_hash,
        n_rows_hashed=len(batch.hashes) if earlier is None else earlier.n_rows_hashed,
        sample_hashes=batch.sample_hashes(has_weight),
        labels_hash=batch.labels_hash(has_weight),
    )
    if earlier is not None:
        _check_replaces(check, earlier)
    checks = {own.rows_hash: own for own in (*history.checks, check)}
    history = replace(
        history, checks=tuple(checks.values())[-MOST_CHECKS:], revision=history.revision + 1
    )
    is_of_this_fit = served.revision.min() >= history.revision_of_fit
    parts = []
    for own, rows in parts_of(model, batch):
        of_part = _check_of(model, served, weights, rows) if weights.of_rows[rows].any() else None
        key = check.rows_hash
        parts.append(adapted_to(own, batch, key, rows, weights, is_of_this_fit, of_part))
    return replace(joined(parts), history=history), check


def _check_right_answers_have_labels(served: Served, has_weight: Mask) -> None:
    assert served.reviews.marked is not None
    wrong = served.wrong[has_weight]
    if _FEWEST_LABELS <= len(wrong) < _MOST * served.reviews.marked.sum() and wrong.mean() > _MOST:
        raise ValueError(
            f"{wrong.sum():,} of the {len(wrong):,} labels correct the answer, and many marked "
            "rows have none. Label every marked row, also where the answer is right."
        )


def _check_replaces(check: Check, earlier: Check) -> None:
    advice = "Give all the labels of a batch in one file."
    if check.n_checked < _MOST * earlier.n_checked:
        raise ValueError(
            f"This batch was counted before with {earlier.n_checked:,.0f} spot checks, and now has "
            f"only {check.n_checked:,.0f}. {advice}"
        )
    progress.notice(f"This batch was counted before. These labels replace those. {advice}")


def joined(parts: list[Model]) -> Model:
    """From those of `parts_of`."""
    return replace(parts[0], for_known_entities=parts[1] if len(parts) > 1 else None)


def _without_training_rows(weights: Weights, batch: Batch, is_of_this_fit: Mask) -> Weights:
    is_seen = batch.is_training_row & is_of_this_fit
    if is_seen.any():
        if not weights.of_labels[~is_seen].any():
            raise ValueError("The model was trained on these rows, so a check would be optimistic.")
        progress.warn(
            f"The model was trained on {is_seen.sum():,} of the rows, which are left out."
        )
    return Weights(weights.of_labels * ~is_seen, weights.of_rows * ~is_seen)


def _check_of(model: Model, served: Served, weights: Weights, rows: Mask) -> Check:
    accepted, rule = served.accepted & rows, model.reject
    of_labels, wrong = weights.of_labels[accepted], served.wrong[accepted]
    error = float(np.average(wrong, weights=of_labels)) if of_labels.any() else None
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
    key: int,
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
    if check is not None and rule.estimate and _is_one_sided(check, rule.estimate):
        progress.warn(
            "The rows are all accepted, or all rejected, unlike those before. If the file is only "
            "a part of a batch, it cannot show where the threshold belongs."
        )
        if not (is_broken and rule.max_error is not None):
            n_rows, counts, is_broken = 0.0, 0 * counts, False
    evidence = Evidence(key, n_rows, counts, excess, is_broken)
    return replace(model, reject=adapted(rule, evidence))


def _is_one_sided(check: Check, estimate: Estimate) -> bool:
    share = {0: 1 - estimate.accepted_share, check.n_samples: estimate.accepted_share}
    return share.get(check.n_accepted, 1) ** check.n_samples < _BY_CHANCE
