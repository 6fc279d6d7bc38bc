"""The steps of a model's preparation: each one's reader, and beneath it its writer."""

from collections.abc import Sequence
from typing import Literal

from suresvm.images.encoding import ImageEncoding
from suresvm.model.predictor import Step
from suresvm.modelfile.format.nodes import Node
from suresvm.modelfile.format.objects import Object
from suresvm.tables.columns.base import BaseColumn, Column
from suresvm.tables.columns.dates import PARTS, DateColumn
from suresvm.tables.columns.text import TextColumn
from suresvm.tables.encoding import NumberedColumns, TableEncoding
from suresvm.tables.scaling import NormalScores, PartScaling, Scaler, Scaling

_INKS: tuple[Literal["auto", "light", "dark"], ...] = ("auto", "light", "dark")


def read_step(node: Node) -> Step:
    if node.tag in ("table", "sparse table"):
        return _read_table(node)
    if node.tag in ("concavity-contour", "cleaned concavity-contour"):
        return _read_images(node)
    return read_rescaling(node)


def write_step(step: Step) -> Object:
    if isinstance(step, TableEncoding):
        return _write_table(step)
    if isinstance(step, ImageEncoding):
        return _write_images(step)
    if isinstance(step, PartScaling):
        return _write_part(step)
    return _write_scaling(step)


def _read_images(node: Node) -> ImageEncoding:
    clean = node.tag == "cleaned concavity-contour"
    with node.fields("cleaned concavity-contour" if clean else "concavity-contour") as fields:
        return ImageEncoding(
            ink=fields["ink"].one_of(_INKS),
            image_shape=fields["image_shape"].or_none(lambda shape: shape.each(Node.integer)),
            clean=clean,
        )


def _write_images(images: ImageEncoding) -> Object:
    tag = "cleaned concavity-contour" if images.clean else "concavity-contour"
    written = Object(tag, ink=images.ink, image_shape=images.image_shape)
    return written.in_format_2() if images.clean else written


def _read_table(node: Node) -> TableEncoding:
    is_sparse = node.tag == "sparse table"
    with node.fields("sparse table" if is_sparse else "table") as fields:
        return TableEncoding(
            columns=_read_columns(fields["columns"]),
            named=fields["named"].flag(),
            target=fields["target"].or_none(Node.text),
            identifiers=fields["identifiers"].texts(),
            layout=fields["layout"].texts(),
            zero_based=fields["zero_based"].flag(),
            is_sparse=is_sparse,
        )


def _write_table(table: TableEncoding) -> Object:
    written = Object(
        "sparse table" if table.is_sparse else "table",
        columns=_write_columns(table.columns),
        named=table.named,
        target=table.target,
        identifiers=table.identifiers,
        layout=table.layout,
        zero_based=table.zero_based,
    )
    return written.in_format_2() if table.is_sparse else written


def _read_columns(node: Node) -> tuple[BaseColumn, ...] | NumberedColumns:
    if node.tag is None:
        return node.each(_read_column)
    with node.fields("numbered columns") as fields:
        return NumberedColumns(fields["count"].integer())


def _write_columns(columns: Sequence[BaseColumn]) -> tuple[Object, ...] | Object:
    if isinstance(columns, NumberedColumns):
        return Object("numbered columns", count=len(columns)).in_format_2()
    return tuple(map(_write_column, columns))


def _read_column(node: Node) -> BaseColumn:
    if node.tag == "date column":
        with node.fields("date column") as fields:
            return DateColumn(
                name=fields["name"].text(),
                parts=fields["parts_used"].each(lambda part: part.one_of(PARTS)),
                day_first=fields["day_first"].or_none(Node.flag),
                earliest=fields["earliest"].number(),
                median=fields["median"].number(),
                latest=fields["latest"].number(),
            )
    if node.tag == "text column":
        with node.fields("text column") as fields:
            return TextColumn(
                name=fields["name"].text(),
                terms=fields["terms"].texts(),
                idf=fields["idf"].numbers(),
            )
    marks_others = node.tag == "marked column"
    with node.fields("marked column" if marks_others else "column") as fields:
        return Column(
            name=fields["name"].text(),
            categories=fields["categories"].texts(),
            fill=fields["fill"].or_none(Node.number),
            marks_others=marks_others,
        )


def _write_column(column: BaseColumn) -> Object:
    if isinstance(column, DateColumn):
        return Object(
            "date column",
            name=column.name,
            parts_used=column.parts,
            day_first=column.day_first,
            earliest=column.earliest,
            median=column.median,
            latest=column.latest,
        ).in_format_2()
    if isinstance(column, TextColumn):
        fields = {"name": column.name, "terms": column.terms, "idf": column.idf}
        return Object("text column", **fields).in_format_2()
    assert isinstance(column, Column)
    tag = "marked column" if column.marks_others else "column"
    written = Object(tag, name=column.name, categories=column.categories, fill=column.fill)
    return written.in_format_2() if column.marks_others else written


def read_rescaling(node: Node) -> Scaler:
    if node.tag != "part scaling":
        return _read_scaling(node)
    with node.fields("part scaling") as fields:
        return PartScaling(
            n_inputs=fields["n_inputs"].integer(),
            features=fields["features"].numbers(),
            scaling=_read_scaling(fields["scaling"]),
            keeps_rest=fields["keeps_rest"].flag(),
        )


def _write_part(part: PartScaling) -> Object:
    return Object(
        "part scaling",
        n_inputs=part.n_inputs,
        features=part.features,
        scaling=_write_scaling(part.scaling),
        keeps_rest=part.keeps_rest,
    ).in_format_2()


def _read_scaling(node: Node) -> Scaling | NormalScores:
    if node.tag == "normal scores":
        with node.fields("normal scores") as fields:
            return NormalScores(
                starts=fields["starts"].numbers(),
                values=fields["values"].numbers(),
                scores=fields["scores"].numbers(),
            )
    with node.fields("scaling") as fields:
        return Scaling(
            offset=fields["offset"].numbers(),
            spread=fields["spread"].numbers(),
            limits=fields["limits"].or_none(lambda limits: limits.each(Node.number)),
        )


def _write_scaling(step: Scaling | NormalScores) -> Object:
    if isinstance(step, NormalScores):
        fields = {"starts": step.starts, "values": step.values, "scores": step.scores}
        return Object("normal scores", **fields).in_format_2()
    return Object("scaling", offset=step.offset, spread=step.spread, limits=step.limits)
