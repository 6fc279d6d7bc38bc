"""A model's parts check themselves. One from a file is also checked as a whole."""

import numpy as np

from suresvm import codes
from suresvm.model.members import KernelMember
from suresvm.model.predictor import Model, TrainingFile
from suresvm.parallel.memory import require_memory
from suresvm.runtime.arrays import is_sparse
from suresvm.tables.encoding import TableEncoding
from suresvm.tables.scaling import Scaler

_MOST_FEATURES = 2**31
# Bytes for each entry of a code, beyond the file's own. A decoder that needs one code compares it
# with that; the others, and votes, multiply by it in float64.
_TO_COMPARE, _TO_MULTIPLY = 4, 11


def check_consistency(model: Model) -> None:
    n_classes = len(model.classes)
    if not 0 < model.n_features <= _MOST_FEATURES or len(set(model.classes.tolist())) != n_classes:
        raise ValueError("its features or classes are impossible")
    _check_widths(model)
    if model.background is not None and model.background.shape[1:] != (model.n_features,):
        raise ValueError("its background rows do not match its features")
    if model.training_file is not None:
        _check_training_file(model.training_file)
    if model.profile is not None:
        model.profile.check_matches(model.steps)
    if model.text_novelty is not None:
        model.text_novelty.check_matches(model.steps[0], n_classes)
    if model.kernel_members and not isinstance(model.members[model.reference], KernelMember):
        raise ValueError("its member for novelty has no kernel")
    for member in model.kernel_members:
        _check_member(member, n_classes)
    if model.entities or model.for_known_entities:
        _check_entities(model)
    if model.support is not None:
        is_whole = model.is_log_pool or np.isin(model.machines.samples, model.support.samples).all()
        if not (is_whole and np.isin(model.support.labels, range(n_classes)).all()):
            raise ValueError("its support rows do not match its support vectors")


def _check_entities(model: Model) -> None:
    other = model.for_known_entities
    if model.entities is None or other is None or other.entities is not None:
        raise ValueError("its entities do not match the model for them")
    are_of_tables = all(isinstance(own.steps[0], TableEncoding) for own in (model, other))
    are_alike = np.array_equal(model.classes, other.classes) and other.is_calibrated
    if not (are_of_tables and are_alike and model.is_calibrated):
        raise ValueError("its models for known and for new entities do not match")
    check_consistency(other)


def _check_training_file(file: TrainingFile) -> None:
    if file.separator is not None and (len(file.separator) != 1 or file.separator in '"\r\n'):
        raise ValueError(f"{file.separator!r} is no separator")
    if any(len(pair) != 2 for pair in file.currencies):
        raise ValueError("its currencies are impossible")
    if file.decimal_marks not in ("", ".", ",", ",."):
        raise ValueError(f"{file.decimal_marks!r} are no decimal marks")


def _check_widths(model: Model) -> None:
    width = len(model.columns) if model.columns else None
    for step in model.preparation:
        if isinstance(step, Scaler) and width not in (None, step.n_inputs):
            raise ValueError("its scaling does not match its columns")
        width = step.n_features
    if width not in (None, model.n_features):
        raise ValueError("its columns do not match its support vectors")


def _check_member(member: KernelMember, n_classes: int) -> None:
    code = member.machines.code
    each = _TO_COMPARE if member.decoder and member.decoder.needs else _TO_MULTIPLY
    require_memory(each * code.size, f"A model of {n_classes:,} classes")
    codes.validate(code, n_classes)
    for block in member.machines.blocks:
        numbers = (block.kernel.gamma, block.kernel.coef0)
        if not np.isfinite(numbers).all() or block.coefficients.values.dtype.kind != "f":
            raise ValueError("its kernel is impossible")
        if not is_sparse(block.vectors) and block.vectors.dtype.itemsize < 4:
            raise ValueError("its support vectors are of the wrong type")
    if member.decoder is not None:
        with np.errstate(all="ignore"):
            log_proba = member.decoder.log_proba(np.zeros((1, code.shape[1])))
        if log_proba.shape != (1, len(code)) or not np.isfinite(log_proba).all():
            raise ValueError("its decoder does not match its code")
