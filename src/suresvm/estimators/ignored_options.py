"""Warnings about options that have no effect. Each `_of_...` gives some, with the reason."""

import inspect
import warnings
from numbers import Real

import numpy as np

from suresvm import kernels
from suresvm.decoders import match
from suresvm.estimators.assembly import Prepared
from suresvm.estimators.auto_pipeline import CHOOSING_ONE_SVM, Options, chooses_features
from suresvm.estimators.pipelines import all_steps
from suresvm.estimators.tuned import TunedSVC
from suresvm.images.pixels import are_images
from suresvm.rejection.options import RejectOptions
from suresvm.runtime.arrays import is_sparse
from suresvm.tables import columns
from suresvm.tables.inference import as_names

Reasons = dict[str, str]

_NOT_TUNED = "nothing is tuned; leave out C, or give it a list"


class IgnoredOptionWarning(UserWarning):
    """Its arguments are the option's name and the reason."""

    def __str__(self) -> str:
        return "{} has no effect: {}.".format(*self.args)


def warn_of_ignored(options: Options, prepared: Prepared) -> None:
    """For those that are not at their defaults."""
    reasons = _of_columns(options, prepared) | _of_svm(options, prepared)
    reasons |= of_rule(RejectOptions.of(options), len(prepared.targets.classes))
    if not options.cascade:
        reasons["max_disagreement"] = "it is only for a cascade"
    choosing = [name for name in CHOOSING_ONE_SVM if getattr(options, name) is not None]
    if choosing:
        reasons["trees"] = f"{choosing[0]} chooses one SVM, which has none"
    if choosing and set(choosing) <= set(reasons):
        reasons[choosing[-1]] += ". Even so, it means one SVM in place of the automatic choice"
    for name, argument in inspect.signature(type(options)).parameters.items():
        if name in reasons and not np.array_equal(getattr(options, name), argument.default):
            warnings.warn(IgnoredOptionWarning(name, reasons[name]), stacklevel=3)


def _of_columns(options: Options, prepared: Prepared) -> Reasons:
    reasons: Reasons = {}
    encoding = getattr(all_steps(prepared.pipeline)[0], "table_encoding_", None)
    if encoding is None or not any(column.type_name == "dates" for column in encoding.spelt):
        reasons["day_first"] = "no column is read as dates"
    if encoding is None or not any(own.type_name == "embedding" for own in encoding.spelt):
        reasons["text_model"] = "no column is read as free text; name one with --text"
    is_described = options.features not in (None, "pixels") or chooses_features(options, prepared.X)
    if not is_described:
        reasons["clean"] = "it is for images, and not for their plain pixels"
    if is_described or are_images(prepared.X) or is_sparse(prepared.X):
        reasons["enrich"] = "it is for the columns of a table, not for images or sparse rows"
    for type_name in columns.BY_NAME:
        if set(as_names(getattr(options, type_name, None))) <= set(as_names(options.drop)):
            reasons[type_name] = "what it names is dropped"
    return reasons


def _of_svm(options: Options, prepared: Prepared) -> Reasons:
    reasons: Reasons = {}
    classifier, targets = prepared.pipeline[-1], prepared.targets
    is_tuned = isinstance(classifier.estimator if options.cascade else classifier, TunedSVC)
    name = options.kernel or "rbf"
    kernel = kernels.BY_NAME.get(name) if isinstance(name, str) else None
    unread = {"gamma", "degree", "coef0"} - set(kernel.settings) if kernel else set()
    reasons |= {setting: f"the {name} kernel has no {setting}" for setting in unread}
    if not is_tuned:
        reasons |= {"scope": _NOT_TUNED, "scoring": _NOT_TUNED}
        if isinstance(options.cv, str) and options.cv in ("validation", "bound"):
            reasons["cv"] = f"{options.cv} is only for tuning, and {_NOT_TUNED}"
    elif options.scope == "mixture":
        has_one_gamma = options.gamma is not None and np.size(options.gamma) == 1
        if has_one_gamma or "gamma" in unread:
            reasons["scope"] = "a mixture is of two values of gamma, and gamma is not tuned"
    are_alike = np.ptp(np.bincount(targets.labels, targets.weights)) == 0
    if options.class_weight == "balanced" and are_alike:
        reasons["class_weight"] = "the classes are of one size already"
    if not (isinstance(options.code, str) and options.code == "ordinal"):
        reasons["order"] = "it is only for the code ordinal"
    if options.code is not None and len(targets.classes) == 2:
        decoder = options.decoder or "auto"
        if match(options.code, decoder, 2)[1].name == match("auto", decoder, 2)[1].name:
            reasons["code"] = "with two classes every code is the same one SVM"
    return reasons


def of_rule(rule: RejectOptions, n_classes: int) -> Reasons:
    reasons: Reasons = {}
    if rule.guarantee is None:
        reasons["calibration_size"] = "only a guarantee keeps rows out of training"
    if rule.max_error == 1:
        reasons["max_error"] = "1 allows every answer to be wrong; one in a hundred is 0.01 or 1%"
    # No row's best answer is less sure than 1 / n_classes, or dearer than this.
    dearest = 1 - 1 / n_classes if rule.costs is None else np.max(rule.costs, axis=0).min()
    if rule.reject_cost is not None and rule.reject_cost >= dearest:
        reasons["reject_cost"] = f"no answer is expected to cost more than {dearest:.3g}"
    if isinstance(rule.threshold, Real) and rule.costs is None and 1 / n_classes >= rule.threshold:
        reasons["threshold"] = f"no answer has a confidence under {1 / n_classes:.3g}"
    return reasons
