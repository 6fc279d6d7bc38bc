"""Write a model and its recipe. `reader` has the same parts in the same order."""

import dataclasses
import math
from typing import Any

import numpy as np

from suresvm import decoders
from suresvm.decoders import Decoder, Sigmoids
from suresvm.kernels.base import Kernel
from suresvm.kernels.coefficients import Coefficients
from suresvm.model.first_stage import FirstStage
from suresvm.model.machines import KernelBlock, Machines
from suresvm.model.predictor import Member, Model
from suresvm.modelfile.archive import Json
from suresvm.modelfile.format.estimators import KEYS, SUPPORT, needed_attributes
from suresvm.modelfile.format.objects import Object
from suresvm.modelfile.format.preparation import write_step
from suresvm.modelfile.format.reader import DECODER_VALUES
from suresvm.modelfile.format.records import write_conformal_scores, write_usual
from suresvm.modelfile.recipe import Recipe
from suresvm.rejection.rule import Certificate, Estimate, RejectRule
from suresvm.runtime.arrays import Array, is_sparse
from suresvm.tables.training_file import TrainingFile


def write(model: Model, recipe: Recipe) -> tuple[dict[str, Json], list[Array]]:
    """The keys of `model.json`, and the arrays that they refer to by number."""
    encoder = _Encoder(model)
    contents: dict[str, Json] = {
        "model": encoder.encode(_model(model)),
        "estimator": encoder.encode(recipe),
    }
    # These are not within the model, where no release overlooks a key.
    if model.training_file is not None:
        contents["training_file"] = encoder.encode(_training_file(model.training_file))
    if model.usual is not None:
        contents["usual"] = encoder.encode(write_usual(model.usual))
    if model.conformal_scores is not None:
        contents["conformal_scores"] = encoder.encode(
            write_conformal_scores(model.conformal_scores)
        )
    return {"version": encoder.version} | contents, encoder.arrays


def _training_file(file: TrainingFile) -> Object:
    return Object(
        "training file",
        separator=file.separator,
        has_header=file.has_header,
        decimal_marks=file.decimal_marks,
        group=file.group,
        weight=file.weight,
    )


def _model(model: Model) -> Object:
    if model.first_stage is None:
        return _full_model(model)
    first_stage = _first_stage(model.first_stage)
    return Object("cascade", first_stage=first_stage, full=_full_model(model)).in_format_2()


def _first_stage(stage: FirstStage) -> Object:
    return Object(
        "first stage",
        origin=stage.units.projection.origin,
        axes=stage.units.projection.axes,
        centres=stage.units.centres,
        gamma=stage.units.gamma,
        weights=stage.weights,
        least_lead=stage.least_lead,
        scale=stage.scale,
        offsets=stage.offsets,
    )


def _full_model(model: Model) -> Object:
    written = Object(
        "pooled model" if model.is_log_pool else "model",
        classes=model.classes,
        n_features=model.n_features,
        members=tuple(map(_member, model.members)),
        columns=model.columns,
        preparation=tuple(map(write_step, model.preparation)),
        reject=None if model.reject is None else _rule(model.reject),
        break_ties=model.break_ties,
    )
    return written.in_format_2() if model.is_log_pool else written


def _member(member: Member) -> Object:
    fields = {
        "machines": _machines(member.machines),
        "decoder": None if member.decoder is None else _decoder(member.decoder),
        "weight": member.weight,
    }
    if not member.preparation:
        return Object("member", **fields)
    steps = tuple(map(write_step, member.preparation))
    return Object("prepared member", **fields, preparation=steps).in_format_2()


def _machines(machines: Machines) -> Object:
    return Object(
        "machines",
        code=machines.code,
        blocks=tuple(map(_block, machines.blocks)),
        bias=machines.bias,
    )


def _block(block: KernelBlock) -> Object:
    return Object(
        "kernel block",
        kernel=_kernel(block.kernel),
        vectors=block.vectors,
        coefficients=_coefficients(block.coefficients),
        samples=block.samples,
        precision=block.precision,
    )


def _kernel(kernel: Kernel) -> Object:
    written = Object(
        "kernel",
        name=kernel.name,
        gamma=kernel.gamma,
        degree=kernel.degree,
        coef0=kernel.coef0,
        function=None,
    )
    return written if kernel.in_libsvm else written.in_format_2()


def _coefficients(coefficients: Coefficients) -> Object:
    return Object(
        "coefficients",
        values=coefficients.values,
        starts=coefficients.starts,
        feeds=coefficients.feeds,
    )


def _decoder(decoder: Decoder) -> Object:
    if type(decoder) not in decoders.BY_NAME.values():
        raise _refusal(decoder)
    names = {field.name for field in dataclasses.fields(decoder)}
    if set(decoder.saved) != names or not set(decoder.saved.values()) <= set(DECODER_VALUES):
        raise TypeError(
            f"{type(decoder).__name__}.saved must give each of its fields a known type."
        )
    fields = {}
    for key in decoder.saved:
        value = getattr(decoder, key)
        if isinstance(value, Sigmoids):
            value = Object("sigmoids", slopes=value.slopes, offsets=value.offsets)
        fields[key] = value
    return Object(f"decoder {decoder.name}", **fields)


def _rule(rule: RejectRule) -> Object:
    return Object(
        "reject rule",
        least_confidence=rule.least_confidence,
        least_log_odds=rule.least_log_odds,
        most_cost=rule.most_cost,
        least_similarity=rule.least_similarity,
        costs=rule.costs,
        prior_ratios=rule.prior_ratios,
        estimate=None if rule.estimate is None else _estimate(rule.estimate),
        certificate=None if rule.certificate is None else _certificate(rule.certificate),
    )


def _estimate(estimate: Estimate) -> Object:
    return Object(
        "estimate",
        n_samples=estimate.n_samples,
        accepted_share=estimate.accepted_share,
        accepted_error_rate=estimate.accepted_error_rate,
        accepted_error_interval=estimate.accepted_error_interval,
    )


def _certificate(certificate: Certificate) -> Object:
    return Object(
        "certificate",
        certified=certificate.certified,
        max_error=certificate.max_error,
        guarantee=certificate.guarantee,
        n_samples=certificate.n_samples,
        accepted_share=certificate.accepted_share,
        fewest_rows=certificate.fewest_rows,
        rows_needed=certificate.rows_needed,
    )


def _recipe(recipe: Recipe, model: Model) -> Object:
    attributes, support = dict(recipe.attributes), model.support
    if recipe.kind == "SVC" and attributes and support is not None:  # the one that is fitted
        arrays = (support.rows, support.labels, support.samples, support.shares)
        attributes.update(zip(SUPPORT, arrays, strict=True))
    if attributes:  # a file that could not be read must not take another's place
        for key in needed_attributes(recipe.kind, attributes, model.is_calibrated):
            if key not in attributes:
                raise ValueError(f"This {recipe.kind} cannot be saved: it lacks {key}.")
    ordered = {key: attributes[key] for key in KEYS[recipe.kind].attributes if key in attributes}
    written = Object("recipe", kind=recipe.kind, parameters=recipe.parameters, attributes=ordered)
    return written if KEYS[recipe.kind].since == 1 else written.in_format_2()


class _Encoder:
    """Values to JSON, as `nodes` reads them. It collects the arrays that the JSON refers to."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.arrays: list[Array] = []
        self.version = 1

    def encode(self, value: Any) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, Object):
            self.version = max(self.version, value.since)
            fields = {key: self.encode(field) for key, field in value.fields.items()}
            return {"type": value.tag, "fields": fields}
        if isinstance(value, list | range):
            return {"type": "list", "items": self.encode(tuple(value))}
        if isinstance(value, dict):
            return {"type": "dict", "items": self.encode(tuple(value.items()))}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if is_sparse(value):
            parts = (value.data, value.indices, value.indptr, value.shape)
            return {"type": "csr", "parts": self.encode(parts)}
        if isinstance(value, Decoder):  # as an estimator's argument
            return self.encode(_decoder(value))
        if isinstance(value, Recipe):
            return self.encode(_recipe(value, self._model))
        raise _refusal(value)

    def _array(self, array: Array) -> Json:
        if array.dtype.kind in "OT":
            items = self.encode(tuple(array.ravel()))
            return {"type": "objects", "items": items, "shape": list(array.shape)}
        self.arrays.append(array)
        return {"type": "array", "number": len(self.arrays) - 1}


def _refusal(value: object) -> TypeError:
    return TypeError(f"A {type(value).__name__} cannot be saved in a model file.")
