"""The figures of a model on the rows that its calibration, and its rule, were fitted on."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from suresvm.estimators import answers
from suresvm.estimators.cascade import CascadeClassifier
from suresvm.estimators.reject_classifier import RejectClassifier
from suresvm.estimators.searched import Searched
from suresvm.evaluation.figures import Costs, Figures
from suresvm.io.examples import Examples
from suresvm.rejection.calibration_data import HeldOutPredictions
from suresvm.rejection.options import RejectOptions
from suresvm.runtime.arrays import Integers


def figures_of_training(estimator: Pipeline | RejectClassifier, training: Examples) -> Figures:
    """From held-out probabilities. The rows that a guarantee kept out of training have none."""
    gate = estimator if isinstance(estimator, RejectClassifier) else None
    pipeline = estimator if gate is None else gate.estimator_
    proba = pipeline[-1].held_out_proba_
    held_out = plain_member(pipeline).held_out_rows_
    truth = held_out.samples.labels[held_out.sample_of_row]
    weights, similarity, faults = np.ones(len(truth)), None, None
    if len(truth) == len(training):
        weights = weights if training.weights is None else training.weights
        if gate is not None and gate.novelty is not None:
            similarity = answers.held_out_similarity(pipeline, training.table)
        if gate is not None:
            faults = answers.faults_in(training.table, gate.usual_rows_)
    if gate is None:
        chosen = proba.argmax(axis=1)
        return Figures.of(pipeline.classes_, truth, chosen, proba, None, weights=weights)
    return _under_rule(gate, HeldOutPredictions(proba, truth, weights, similarity, faults))


def figures_of_new_rows(gate: RejectClassifier, table: Any, truth: Integers) -> Figures:
    proba, similarity = answers.outputs(gate.estimator_, table, gate.novelty is not None)
    faults = answers.faults_in(table, gate.usual_rows_)
    return _under_rule(
        gate, HeldOutPredictions(proba, truth, np.ones(len(truth)), similarity, faults)
    )


def plain_member(estimator: Pipeline | RejectClassifier) -> Any:
    """The classifier that says where the held-out values came from."""
    last = (estimator.estimator_ if isinstance(estimator, RejectClassifier) else estimator)[-1]
    if isinstance(last, CascadeClassifier):
        last = last.estimator_
    return last.best_estimator_ if isinstance(last, Searched) else last


def _under_rule(gate: RejectClassifier, rows: HeldOutPredictions) -> Figures:
    """Weighted to the priors, as the rule's own estimate is."""
    rule = gate.reject_rule_
    if (priors := RejectOptions(priors=gate.priors).priors_of(gate.classes_)) is not None:
        rows = rows.with_priors(priors)
    given = rows.answers(rule)
    costs = Costs(rule.costs, gate.reject_cost)
    return Figures.of(
        gate.classes_, rows.truth, given.chosen, given.proba, given.reason, costs, rows.weights
    )
