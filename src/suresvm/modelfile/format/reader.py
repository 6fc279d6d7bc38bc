"""Read a model and its recipe. `writer` has the same parts in the same order."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from suresvm import decoders, kernels
from suresvm.decoders import Decoder, Sigmoids
from suresvm.kernels.base import Kernel
from suresvm.kernels.coefficients import Coefficients
from suresvm.model.first_stage import FirstStage, Projection, Units
from suresvm.model.machines import KernelBlock, Machines, SupportRows
from suresvm.model.predictor import Member, Model
from suresvm.modelfile.errors import UnknownPartError
from suresvm.modelfile.format.estimators import (
    KEYS,
    MEMBER,
    SEARCH_RESULTS,
    SUPPORT,
    needed_attributes,
)
from suresvm.modelfile.format.nodes import Node
from suresvm.modelfile.format.preparation import read_rescaling, read_step
from suresvm.modelfile.format.records import read_conformal_scores, read_usual
from suresvm.modelfile.recipe import Recipe
from suresvm.rejection.rule import Certificate, Estimate, RejectRule
from suresvm.tables.training_file import TrainingFile

_PRECISIONS: tuple[Literal["float32", "float64"], ...] = ("float32", "float64")


def read(manifest: Node) -> tuple[Model, Recipe]:
    model = _model(manifest["model"])
    recipes = _RecipeReader(model.is_calibrated)
    recipe = recipes.read(manifest["estimator"], is_fitted=True)
    file = _training_file(manifest["training_file"]) if "training_file" in manifest else None
    usual = read_usual(manifest["usual"], model) if "usual" in manifest else None
    ranks = (
        read_conformal_scores(manifest["conformal_scores"])
        if "conformal_scores" in manifest
        else None
    )
    return replace(
        model, support=recipes.support, training_file=file, usual=usual, conformal_scores=ranks
    ), recipe


def _training_file(node: Node) -> TrainingFile:
    with node.fields("training file") as fields:
        separator = fields["separator"].or_none(Node.text)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError(f"{separator!r} is no separator")
        return TrainingFile(
            separator=separator,
            has_header=fields["has_header"].or_none(Node.flag),
            decimal_marks=fields["decimal_marks"].one_of(("", ".", ",", ",.")),
            group=fields["group"].or_none(Node.text),
            weight=fields["weight"].or_none(Node.text),
        )


def _model(node: Node) -> Model:
    if node.tag != "cascade":
        return _full_model(node)
    with node.fields("cascade") as fields:
        return replace(_full_model(fields["full"]), first_stage=_first_stage(fields["first_stage"]))


def _first_stage(node: Node) -> FirstStage:
    with node.fields("first stage") as fields:
        projection = Projection(fields["origin"].numbers(), fields["axes"].numbers())
        return FirstStage(
            units=Units(projection, fields["centres"].numbers(), fields["gamma"].number()),
            weights=fields["weights"].numbers(),
            least_lead=fields["least_lead"].number(),
            scale=fields["scale"].number(),
            offsets=fields["offsets"].numbers(),
        )


def _full_model(node: Node) -> Model:
    is_log_pool = node.tag == "pooled model"
    with node.fields("pooled model" if is_log_pool else "model") as fields:
        return Model(
            classes=fields["classes"].labels(),
            n_features=fields["n_features"].integer(),
            members=fields["members"].each(_member),
            columns=fields["columns"].or_none(Node.texts),
            preparation=fields["preparation"].each(read_step),
            reject=fields["reject"].or_none(_rule),
            break_ties=fields["break_ties"].flag(),
            is_log_pool=is_log_pool,
        )


def _member(node: Node) -> Member:
    is_prepared = node.tag == "prepared member"
    with node.fields("prepared member" if is_prepared else "member") as fields:
        return Member(
            machines=_machines(fields["machines"]),
            decoder=fields["decoder"].or_none(_decoder),
            weight=fields["weight"].number(),
            preparation=fields["preparation"].each(read_rescaling) if is_prepared else (),
        )


def _machines(node: Node) -> Machines:
    with node.fields("machines") as fields:
        return Machines(
            code=fields["code"].numbers(),
            blocks=fields["blocks"].each(_block),
            bias=fields["bias"].numbers(),
        )


def _block(node: Node) -> KernelBlock:
    with node.fields("kernel block") as fields:
        return KernelBlock(
            kernel=_kernel(fields["kernel"]),
            vectors=fields["vectors"].matrix(),
            coefficients=_coefficients(fields["coefficients"]),
            samples=fields["samples"].numbers(),
            precision=fields["precision"].one_of(_PRECISIONS),
        )


def _kernel(node: Node) -> Kernel:
    with node.fields("kernel") as fields:
        if fields["function"].value() is not None:
            raise ValueError("its kernel claims to be a function")
        return kernels.BY_NAME[fields["name"].one_of(kernels.BY_NAME)](
            gamma=fields["gamma"].number(),
            degree=fields["degree"].integer(),
            coef0=fields["coef0"].number(),
        )


def _coefficients(node: Node) -> Coefficients:
    with node.fields("coefficients") as fields:
        return Coefficients(
            values=fields["values"].numbers(),
            starts=fields["starts"].numbers(),
            feeds=fields["feeds"].numbers(),
        )


def _decoder(node: Node) -> Decoder:
    name = node["type"].text().removeprefix("decoder ")
    if name not in decoders.BY_NAME:
        raise UnknownPartError(f"the decoder {name!r}")
    kind = decoders.BY_NAME[name]
    with node.fields(f"decoder {name}") as fields:
        values: dict[str, Any] = {
            key: DECODER_VALUES[of_type](fields[key]) for key, of_type in kind.saved.items()
        }
        return kind(**values)


def _sigmoids(node: Node) -> Sigmoids:
    with node.fields("sigmoids") as fields:
        return Sigmoids(slopes=fields["slopes"].numbers(), offsets=fields["offsets"].numbers())


DECODER_VALUES: dict[type, Callable[[Node], object]] = {
    np.ndarray: Node.numbers,
    Sigmoids: _sigmoids,
    float: Node.number,
    int: Node.integer,
    bool: Node.option,
    str: Node.text,
    object: Node.value,
}
"""The types that a decoder's `saved` may name. With `object`, the decoder does the checking."""


def _rule(node: Node) -> RejectRule:
    with node.fields("reject rule") as fields:
        return RejectRule(
            least_confidence=fields["least_confidence"].numbers(),
            least_log_odds=fields["least_log_odds"].numbers(),
            most_cost=fields["most_cost"].or_none(Node.number),
            least_similarity=fields["least_similarity"].or_none(Node.number),
            costs=fields["costs"].or_none(Node.numbers),
            prior_ratios=fields["prior_ratios"].or_none(Node.numbers),
            estimate=fields["estimate"].or_none(_estimate),
            certificate=fields["certificate"].or_none(_certificate),
        )


def _estimate(node: Node) -> Estimate:
    with node.fields("estimate") as fields:
        return Estimate(
            n_samples=fields["n_samples"].integer(),
            accepted_share=fields["accepted_share"].number(),
            accepted_error_rate=fields["accepted_error_rate"].or_none(Node.number),
            accepted_error_interval=fields["accepted_error_interval"].each(Node.number),
        )


def _certificate(node: Node) -> Certificate:
    with node.fields("certificate") as fields:
        return Certificate(
            certified=fields["certified"].flag(),
            max_error=fields["max_error"].number(),
            guarantee=fields["guarantee"].number(),
            n_samples=fields["n_samples"].integer(),
            accepted_share=fields["accepted_share"].number(),
            fewest_rows=fields["fewest_rows"].integer(),
            rows_needed=fields["rows_needed"].or_none(Node.integer),
        )


class _RecipeReader:
    """The file keeps the model's support rows among the attributes of the one fitted `SVC`."""

    def __init__(self, is_calibrated: bool) -> None:
        self._is_calibrated = is_calibrated
        self.support: SupportRows | None = None

    def read(self, node: Node, is_fitted: bool) -> Recipe:
        with node.fields("recipe") as fields:
            kind = fields["kind"].text()
            parameters, attributes = fields["parameters"].entries(), fields["attributes"].entries()
            if kind in KEYS:  # prediction does not mind a later release's estimator; `load` will
                _require(fields["parameters"], parameters, KEYS[kind].parameters)
                if is_fitted:
                    self._check_attributes(kind, fields["attributes"], attributes)
        if kind == "SVC" and is_fitted:
            rows, labels, samples, shares = (attributes.pop(key).numbers() for key in SUPPORT)
            self.support = SupportRows(rows=rows, labels=labels, samples=samples, shares=shares)
        # Estimators among the arguments are templates, but a pipeline's steps are fitted with it.
        steps_are_fitted = is_fitted and kind == "Pipeline"
        formerly = KEYS[kind].formerly if kind in KEYS else {}
        arguments = {**formerly, **self._values(parameters, steps_are_fitted)}
        return Recipe(kind, arguments, self._values(attributes, is_fitted))

    def _check_attributes(self, kind: str, node: Node, attributes: dict[str, Node]) -> None:
        _require(node, attributes, needed_attributes(kind, attributes, self._is_calibrated))
        if kind == "AutoSVC":
            for member in attributes["members_"]["items"].items():
                _require(member, member.entries(), MEMBER)
        if kind in ("TunedSVC", "AutoSVC"):
            for name, keys in SEARCH_RESULTS.items():
                _require(attributes[name], attributes[name].entries(), keys)

    def _values(self, entries: dict[str, Node], is_fitted: bool) -> dict[str, Any]:
        def read_object(node: Node) -> object:
            is_decoder = node["type"].text().startswith("decoder ")
            return _decoder(node) if is_decoder else self.read(node, is_fitted)

        return {name: node.value(read_object) for name, node in entries.items()}


def _require(node: Node, present: Collection[str], needed: Iterable[str]) -> None:
    for key in needed:
        if key not in present:
            raise node.lacking(key)
