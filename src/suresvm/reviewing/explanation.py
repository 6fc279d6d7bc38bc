"""Why this answer: the columns, and the training rows, that weigh most for and against it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from suresvm.model.members import LandmarkMember
from suresvm.model.predictor import Model
from suresvm.reviewing.origins import Labelled, found_rows, possible_labels, recorded_rows
from suresvm.reviewing.shapley import Contribution, contributions, obstacle
from suresvm.reviewing.weights import Weights, weigh
from suresvm.runtime.arrays import Floats, Integers, Mask, Matrix


class Influence(NamedTuple):
    """One support vector's part in an `Explanation`, as a named tuple.

    Attributes
    ----------
    rows : tuple of int
        Its position among the training rows. Identical rows of a class share one weight, and so
        there may be several. There is none where the position is not known.
    label : label or None
        Its class, or None where that is not known.
    weight : float
        What it adds to the log-odds of the answer against the rival.

    Examples
    --------
    >>> from suresvm import SVC, review
    >>> svc = SVC(probability=False).fit([[0], [1], [4], [5]], ["low", "low", "high", "high"])
    >>> rows, label, weight = review.explain(svc, [1.5]).supporting[0]
    >>> rows, label, weight > 0
    ((1,), 'low', True)
    """

    rows: tuple[int, ...]
    label: Any
    weight: float


@dataclass(frozen=True)
class Explanation:
    """Why a model gave its answer to one row, as `explain` finds it.

    Attributes
    ----------
    prediction, rival : label
        The model's answer, and the class that it is weighed against.
    probability, rival_probability : float or None
        Their probabilities. None for a model with `probability=False`.
    log_odds : float
        Of the prediction against the rival; if the binary SVMs only vote, its lead in votes. It is
        `total_for + total_against`, plus what the intercepts, the far rows and any trees add.
    supporting, opposing : list of Influence
        The support vectors that weigh most for and against the answer, the heaviest first.
    total_for, total_against : float
        The sums of the positive and of the negative weights of all support vectors, listed or not.
    notes : list of str
        What a reader must know of the limits of this explanation.
    columns : list of Contribution
        The columns that weigh most, as `why` gives them; but against the rival, if one was named.
        Empty for images.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suresvm import SVC, review
    >>> X, y = load_iris(return_X_y=True)
    >>> why = review.explain(SVC().fit(X, y), X[52], top=2)
    >>> why.prediction, why.rival, len(why.supporting)
    (1, 2, 2)
    """

    prediction: Any
    rival: Any
    probability: float | None
    rival_probability: float | None
    log_odds: float
    supporting: list[Influence]
    opposing: list[Influence]
    total_for: float
    total_against: float
    notes: list[str]
    columns: list[Contribution] = field(default_factory=list)


def explain_row(
    model: Model, row: Matrix, training: Labelled | None, top: int, against: int | None
) -> Explanation:
    """For one prepared row. `against` is a position in the classes; None takes the runner-up."""
    answers = model.answer(row)
    answer, proba = int(answers.chosen[0]), None if answers.proba is None else answers.proba[0]
    classes = model.classes.tolist()
    if against == answer:
        raise ValueError(f"The answer is {classes[answer]!r} itself. Name another class as rival.")
    rival = _runner_up(model, row, answer, proba) if against is None else against
    weights = _by_original(model, weigh(model, row, answer, rival))

    order = np.argsort(-np.abs(weights.values), kind="stable")
    is_for, is_against = weights.values > 0, weights.values < 0
    supporting, opposing = order[is_for[order]][:top], order[is_against[order]][:top]
    training = training if model.takes_features else None  # or else its vectors are row numbers
    listed = _influences(model, weights, np.concatenate([supporting, opposing]), training)
    return Explanation(
        prediction=classes[answer],
        rival=classes[rival],
        probability=None if proba is None else float(proba[answer]),
        rival_probability=None if proba is None else float(proba[rival]),
        log_odds=weights.log_odds,
        supporting=listed[: len(supporting)],
        opposing=listed[len(supporting) :],
        total_for=float(weights.values[is_for].sum()),
        total_against=float(weights.values[is_against].sum()),
        notes=_notes_on_answer(model, row, listed, weights)
        + _notes_on_rows(model, listed, training),
    )


def with_columns(
    explanation: Explanation, model: Model, raw: Any, top: int, against: int | None
) -> Explanation:
    """For the same row, as it was given."""
    if obstacle(model):
        return explanation
    return replace(explanation, columns=contributions(model, raw, top, against=against)[0])


def _by_original(model: Model, weights: Weights) -> Weights:
    """An image and its jittered copies are one training row, with the sum of their weights."""
    support, hashed = model.support, model.fingerprints
    if support is None or hashed is None or hashed.of_originals is None:
        return weights
    original = np.zeros(support.samples.max() + 1, np.int64)
    original[support.samples] = support.rows
    _, first, own = np.unique(original[weights.samples], return_index=True, return_inverse=True)
    return replace(weights, samples=weights.samples[first], values=np.bincount(own, weights.values))


def _runner_up(model: Model, row: Matrix, answer: int, proba: Floats | None) -> int:
    scores = model.votes(row, break_ties=True)[0] if proba is None else proba
    return int(np.where(np.arange(len(scores)) == answer, -np.inf, scores).argmax())


def _may_have_calibration_split(model: Model) -> bool:
    """A guarantee takes rows out before training, which shifts the positions that are recorded."""
    has_guarantee = model.reject is not None and model.reject.certificate is not None
    return has_guarantee and model.takes_features


def _influences(
    model: Model, weights: Weights, chosen: Integers, training: Labelled | None
) -> list[Influence]:
    if not len(chosen):
        return []
    classes, samples = model.classes.tolist(), weights.samples[chosen]

    def influence(sample: int, possible: Mask, weight: float) -> Influence:
        rows, labels = np.empty(0, np.int64), np.flatnonzero(possible)
        if training is not None:
            rows = found_rows(model, sample, possible, training)
            labels = np.unique(training.labels[rows]) if len(rows) else labels
        elif not _may_have_calibration_split(model):
            rows = recorded_rows(model, sample)
        label = classes[labels[0]] if len(labels) == 1 else None
        return Influence(tuple(rows.tolist()), label, weight)

    possible, values = possible_labels(model, samples), weights.values[chosen].tolist()
    return list(map(influence, samples, possible, values))


def _notes_on_answer(
    model: Model, row: Matrix, listed: list[Influence], weights: Weights
) -> list[str]:
    notes = []
    if not listed and model.kernel_members:
        notes.append("No training row has any weight: the row is equally far from all of them.")
    if not model.is_calibrated:
        notes.append("This model only votes, so the weights are in votes, not log-odds.")
    if len(model.kernel_members) < len(model.members):
        notes.append(
            f"Boosted trees give {weights.from_trees:+.2f} of the log-odds. They hold no training "
            "rows, so the rows' weights are those of the kernel machines alone."
        )
    if any(isinstance(member, LandmarkMember) for member in model.members):
        notes.append(
            "The logistic member keeps only a sample of the training rows. The others' weights are "
            "in the rest of the log-odds."
        )
    if model.first_stage is not None:
        early = model.first_stage.log_proba(model.members[model.reference].scaled(row))
        if not np.isnan(early).any():
            notes.append(
                "The cascade's first stage gave this answer, and it holds no training rows. The "
                "weights and log-odds are those of the full model, which it imitates."
            )
    rule = model.reject
    if rule is not None and (rule.costs is not None or rule.prior_ratios is not None):
        notes.append("Costs or priors have a say in the answer, but none in weights and log-odds.")
    return notes


def _notes_on_rows(model: Model, listed: list[Influence], training: Labelled | None) -> list[str]:
    n_unknown = sum(not influence.rows for influence in listed)
    if n_unknown == 0:
        return []
    if training is not None:
        return [
            f"The training data given lack {n_unknown:,} of these {len(listed):,} rows. "
            "Was the model trained on others, or have they changed since?"
        ]
    if _may_have_calibration_split(model):
        cause = "A guarantee may have kept rows out of training, and the model does not say which"
    elif model.support is None or not model.support.are_training_rows:
        cause = "This model does not record which rows its support vectors were"
    else:
        cause = "This ensemble records the rows of only one of its members"
    return [f"{cause}. Give the training data to have them found there."]
