"""Groups of options that commands take as one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from suresvm.cli import options as o

if TYPE_CHECKING:
    from suresvm.io.readers.base import ReadOptions
    from suresvm.rejection.options import RejectOptions

_OfFormat = partial(o.FileOption, show_default="detected")
_OfColumns = partial(o.ColumnOption, show_default="detected")
_Columns = partial(_OfColumns, metavar="COLUMN")


@dataclass(frozen=True)
class Reading:
    separator: Annotated[
        str | None,
        _OfFormat(metavar="CHAR", help="The character between fields, or the word tab or space."),
    ] = None
    quote: Annotated[
        str | None,
        _OfFormat(metavar="CHAR", help="The quotation mark around cells, or the word none."),
    ] = None
    decimal: Annotated[
        str | None, _OfFormat(metavar="CHAR", help="The decimal mark: a point or a comma.")
    ] = None
    encoding: Annotated[
        str | None, _OfFormat(metavar="NAME", help="The text's encoding, such as utf-8 or cp1252.")
    ] = None
    header: Annotated[
        bool | None,
        _OfFormat("--header/--no-header", help="Whether the first row names the columns."),
    ] = None
    sheet: Annotated[
        str | None,
        o.FileOption(
            metavar="NAME",
            help="The sheet of a workbook to read.",
            show_default="the only one with data",
        ),
    ] = None

    def options(self, labels: Path | None = None, uses_pixels: bool = True) -> "ReadOptions":
        from suresvm.io.readers.base import ReadOptions

        return ReadOptions(**vars(self), labels=labels, uses_pixels=uses_pixels)


@dataclass(frozen=True)
class Preparing:
    target: o.Target = None
    test: Annotated[
        str | None,
        Option(
            metavar="FILE|FRACTION",
            help="Measure the model on this file, or on this share of the rows, such as 0.2, "
            "which is then not trained on.",
            show_default="estimate from the training rows",
        ),
    ] = None
    identifiers: Annotated[
        list[str] | None,
        Option(
            "--id",
            metavar="COLUMN",
            help="A column that names the rows in the output, and is not learnt from. Repeatable.",
            show_default="detected",
        ),
    ] = None
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to ignore. Repeatable.")
    ] = None
    categorical: Annotated[
        list[str] | None,
        _Columns(help="A column of categories, even if they look like numbers. Repeatable."),
    ] = None
    numeric: Annotated[
        list[str] | None,
        _Columns(help="A column of plain numbers, whatever it looks like. Repeatable."),
    ] = None
    dates: Annotated[
        list[str] | None, _Columns("--date", help="A column of dates or time stamps. Repeatable.")
    ] = None
    day_first: Annotated[
        bool | None,
        _OfColumns("--day-first/--month-first", help="Whether 03/04/2024 is in April or in March."),
    ] = None
    text: Annotated[list[str] | None, _Columns(help="A column of free text. Repeatable.")] = None
    text_model: Annotated[
        str | None,
        o.ColumnOption(
            metavar="NAME|FOLDER",
            help="A pretrained model of sentence-transformers to read free text with, by its name "
            "on the Hugging Face Hub. It is downloaded if need be.",
            show_default="only the words",
        ),
    ] = None
    column_types: Annotated[
        list[str] | None,
        _OfColumns(
            "--column-type",
            metavar="COLUMN=TYPE",
            help="Another way to say that a column is numeric, categorical, dates, text or "
            "bands (ranges such as 18-24). Repeatable.",
        ),
    ] = None
    enrich: Annotated[
        bool | None,
        o.ColumnOption(
            "--enrich/--no-enrich",
            help="Detect dates, free text and informative missing values, and merge rare "
            "categories.",
            show_default="on",
        ),
    ] = None
    keep_na: Annotated[
        bool | None,
        _OfColumns(
            "--keep-na/--skip-na",
            help="Whether labels such as NA and ? are classes, or mean that a row has no label.",
        ),
    ] = None
    group: Annotated[
        str | None,
        o.ColumnOption(
            metavar="COLUMN",
            help="A column, such as a patient's number, whose rows belong together. No group "
            "is split between training and testing.",
        ),
    ] = None
    weight: Annotated[
        str | None,
        o.ColumnOption(
            metavar="COLUMN",
            help="A column that says how much each row counts.",
            show_default="all count alike",
        ),
    ] = None
    scale: Annotated[
        str | None,
        o.SvmOption(
            metavar="NAME",
            help=o.with_choices("How to bring the columns to similar ranges.", o.SCALES),
            show_default="auto; none for image features other than pixels",
        ),
    ] = None
    clean: Annotated[
        bool,
        o.ImageOption(
            help="Take shadows and ruled lines out of the images. Turn it off for tight crops."
        ),
    ] = True
    features: Annotated[
        str | None,
        o.ImageOption(
            metavar="NAME",
            help="How to describe an image: gradient-directions or concavity-contour, which suit "
            "handwriting, or pixels.",
            show_default="the best on held-out images; for one SVM, pixels if the sizes agree",
        ),
    ] = None
    labels: o.Labels = None


@dataclass(frozen=True)
class Validating:
    time: Annotated[
        str | None,
        o.ColumnOption(
            metavar="COLUMN",
            help="The column that says when each row arose. If later rows are harder to predict "
            "from earlier ones, the figures and the rejections rest on those.",
            show_default="a column of dates",
        ),
    ] = None
    no_time: Annotated[
        bool, o.ColumnOption("--no-time", help="Do not validate forward in time.")
    ] = False
    entities: Annotated[
        bool,
        o.ColumnOption(
            help="Look for a repeated identifier, such as a patient's number, and train a second "
            "model for the new ones if they are harder."
        ),
    ] = True


@dataclass(frozen=True)
class Fitting:
    C: Annotated[
        str | None,
        o.SvmOption(
            "--C",
            "-C",
            metavar="X[,X...]",
            help="How hard to try to fit every training row. The best of a list such as "
            "1,10,100 is taken.",
            show_default="tuned",
        ),
    ] = None
    gamma: Annotated[
        str | None,
        o.SvmOption(
            metavar="X[,X...]",
            help="How fast the similarity of two scaled rows falls with their distance. The "
            "best of a list is taken.",
            show_default="tuned",
        ),
    ] = None
    kernel: Annotated[
        str,
        o.SvmOption(
            metavar="NAME",
            help=o.with_choices("How to measure the similarity of two rows.", o.KERNELS),
        ),
    ] = "rbf"
    degree: Annotated[int, o.SvmOption(metavar="N", help="The power in the poly kernel.")] = 3
    coef0: Annotated[
        float,
        o.SvmOption(metavar="NUMBER", help="The constant that the poly and sigmoid kernels add."),
    ] = 0.0
    cv: Annotated[
        str,
        o.SvmOption(
            metavar="NAME|N",
            help=o.with_choices(
                "How to learn what the model would say of a training row had it not seen it. "
                "Tuning and the probabilities rest on that.",
                o.HOLDING_OUT,
            ),
        ),
    ] = "auto"
    bias: Annotated[
        str,
        o.SvmOption(
            metavar="NAME",
            help=o.with_choices("How to fit the constant term of a binary SVM.", o.BIASES),
        ),
    ] = "free"
    class_weight: Annotated[
        str | None,
        o.SvmOption(
            metavar="NAME",
            help="balanced, the only choice, gives each class the same total weight.",
            show_default="each row counts alike",
        ),
    ] = None
    order: Annotated[
        str | None,
        o.ColumnOption(
            metavar="LIST",
            help="For the code ordinal, the classes from the lowest to the highest, such as "
            "low,medium,high.",
            show_default="numbers by their value",
        ),
    ] = None
    trees: Annotated[
        bool,
        o.RunOption(
            help="Let boosted trees join the ensemble. Without them it has kernel machines only."
        ),
    ] = True
    cache_size: Annotated[
        float | None,
        o.RunOption(
            metavar="MB",
            help="The memory for keeping computed similarities of rows.",
            show_default="half of what is free",
        ),
    ] = None
    n_jobs: o.NJobs = None
    device: o.Device = "cpu"
    random_state: o.RandomState = 0


@dataclass(frozen=True)
class Rejecting:
    threshold: Annotated[
        float | None,
        o.RejectOption(
            metavar="P", parser=o.share, help="Reject a row if its answer's probability is under P."
        ),
    ] = None
    max_error: Annotated[
        float | None,
        Option(
            metavar="RATE",
            parser=o.share,
            help="Reject the least sure rows, until at most this share of the rest is wrong, "
            "such as 0.01 or 1%. Give at most one of this, --threshold, --max-reject and "
            "--reject-cost.",
            show_default="answer every row",
        ),
    ] = None
    max_reject: Annotated[
        float | None,
        o.RejectOption(
            metavar="RATE",
            parser=o.share,
            help="Reject this share of the rows, the least sure first.",
        ),
    ] = None
    reject_cost: Annotated[
        float | None,
        o.RejectOption(
            metavar="COST",
            help="Reject a row if answering is expected to cost more than this. An error costs "
            "1, or what --costs says.",
        ),
    ] = None
    guarantee: Annotated[
        float | None,
        o.RejectOption(
            metavar="P",
            parser=o.share,
            help="Make --max-error a promise that holds with this probability, such as 0.95. "
            "More rows are rejected. 0 asks for none.",
            show_default="only an estimate",
        ),
    ] = None
    per_class: Annotated[
        bool,
        o.RejectOption(
            "--per-class/--no-per-class",
            help="With --max-error or --max-reject, find a threshold for each predicted class.",
        ),
    ] = False
    novelty: Annotated[
        float | None,
        o.RejectOption(
            metavar="RATE",
            parser=o.share,
            help="Also reject rows unlike any in training, at the price of this share of "
            "ordinary rows, such as 0.01. 0 turns it off.",
            show_default="about 0.2%",
        ),
    ] = None

    def options(self, **more: Any) -> "RejectOptions":
        """`more` also replaces its own."""
        from suresvm.rejection.options import RejectOptions

        given = vars(self) | more
        given["guarantee"] = given["guarantee"] or None
        with o.errors_naming_flags(list(given)):
            return RejectOptions(**given)


@dataclass(frozen=True)
class CostsAndPriors:
    costs: Annotated[
        list[str] | None,
        o.CostOption(
            metavar="LIST|FILE",
            help="Give the answer with the least expected cost. bad=5 is the cost of any mistake "
            "on a row of class bad, and bad:good=5 that of taking bad for good. Join them with "
            "commas, or give a CSV matrix: true classes down, predicted ones across.",
            show_default="each mistake costs 1; threshold keeps the model's own",
        ),
    ] = None
    priors: Annotated[
        list[str] | None,
        o.CostOption(
            metavar="LIST|FILE",
            help="The classes' shares where the model will be used: bad=0.02,good=0.98, equal, "
            "or a CSV file of labels and shares. Classes not named divide the rest.",
            show_default="as in training; threshold keeps the model's own",
        ),
    ] = None


def is_given(context: Context, name: str) -> bool:
    """Whether the user named the option, even at its default."""
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with each group's fields in the group's place."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)
    unlike_any_word = [parameter.name for parameter in parameters if "_" in parameter.name]

    @wraps(command)
    def call(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        with o.errors_naming_flags(unlike_any_word):
            command(**given)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    vars(call)["__signature__"] = signature
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
