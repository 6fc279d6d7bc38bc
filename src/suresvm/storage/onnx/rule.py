"""The reject rule, as `RejectRule.apply` has it. What is said of each row is rows x 1."""

import math

import numpy as np

from suresvm.evaluation.curves import LARGEST_LOG_ODDS
from suresvm.rejection.rule import RejectRule
from suresvm.storage.onnx.numerics import log_softmax
from suresvm.storage.onnx.tensor import Tensor, where


def adjust(rule: RejectRule, log_proba: Tensor) -> Tensor:
    """Bayes' rule, from the training priors to the new ones."""
    if rule.prior_ratios is None:
        return log_proba
    with np.errstate(divide="ignore"):
        log_ratios = np.log(rule.prior_ratios)
    return log_softmax(log_proba.at_least(math.log(1e-300)) + log_ratios)


def choose(rule: RejectRule, log_proba: Tensor) -> Tensor:
    merits = log_proba if rule.costs is None else log_proba.exp() @ -rule.costs
    return merits.argmax(axis=1)


def accepts(rule: RejectRule, proba: Tensor, chosen: Tensor, closeness: Tensor | None) -> Tensor:
    """Each test is put so that NaN fails it."""
    is_chosen = chosen.equals(np.arange(len(rule.least_confidence)))
    of_chosen = where(is_chosen, proba, 0)
    confidence, doubt = of_chosen.sum(axis=1), (proba - of_chosen).sum(axis=1)
    least = math.exp(-LARGEST_LOG_ODDS)
    log_odds = confidence.at_least(least).log() - doubt.at_least(least).log()

    accepted = confidence >= proba.alike(rule.least_confidence).take(chosen)
    accepted &= log_odds >= proba.alike(rule.least_log_odds).take(chosen)
    if rule.costs is not None and rule.most_cost is not None:
        accepted &= where(is_chosen, proba @ rule.costs, 0).sum(axis=1) <= rule.most_cost
    if rule.least_closeness is not None and closeness is not None:
        accepted &= closeness >= rule.least_closeness
    if rule.certificate is not None:
        accepted &= rule.certificate.certified
    return accepted
