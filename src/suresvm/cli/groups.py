"""Groups of options that commands take as one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from suresvm.cli import options as o

if TYPE_CHECKING:
    from suresvm.data.readers.base import ReadOptions
    from suresvm.rejection.options import RejectOptions


@dataclass(frozen=True)
class Reading:
    separator: Annotated[
        str | None,
        Option(metavar="CHAR", help="Between fields, or tab or space; detected if not given."),
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="CHAR", help=". or , where numbers are ambiguous.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of the text; detected if not given.")
    ] = None
    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether columns have names.", show_default=False),
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None

    def options(self, labels: Path | None = None) -> "ReadOptions":
        from suresvm.data.readers.base import ReadOptions

        return ReadOptions(**vars(self), labels=labels)


@dataclass(frozen=True)
class Preparing:
    target: o.Target = None
    test: Annotated[
        str | None,
        Option(
            metavar="FILE|FRACTION", help="Test on a file, or on a share of the rows kept aside."
        ),
    ] = None
    identifiers: o.Identifiers = None
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to ignore. Repeatable.")
    ] = None
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of codes, not numbers. Repeatable."),
    ] = None
    numeric: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of plain numbers, whatever it seems. Repeatable."),
    ] = None
    dates: Annotated[
        list[str] | None,
        Option("--date", metavar="COLUMN", help="A column of dates or time stamps. Repeatable."),
    ] = None
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="How to read 03/04/2024.", show_default=False),
    ] = None
    text: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column of free text. Repeatable.")
    ] = None
    enrich: Annotated[
        bool | None,
        Option(
            "--enrich/--no-enrich",
            help="Find dates, text and telling gaps, and pool rare categories. [default: in "
            "train, unless an option chooses the model]",
            show_default=False,
        ),
    ] = None
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows of one group are held out together.")
    ] = None
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight.")] = None
    scale: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="minmax, robust, standard, normal, shared or none. [default: robust; minmax with "
            "--C, --gamma or another kernel; shared for images]",
        ),
    ] = None
    clean: Annotated[
        bool,
        Option(help="With --features: take out shadows, specks and lines. Not for tight crops."),
    ] = True
    features: Annotated[
        str | None,
        Option(metavar="concavity-contour", help="Describe images by their shape, not pixels."),
    ] = None
    labels: o.Labels = None


@dataclass(frozen=True)
class Fitting:
    C: Annotated[
        str | None,
        Option(
            "--C", "-C", metavar="X[,X...]", help="The cost of a margin error. [default: tuned]"
        ),
    ] = None
    gamma: Annotated[
        str | None,
        Option(
            metavar="X[,X...]", help="The kernel's scale, for the scaled features. [default: tuned]"
        ),
    ] = None
    kernel: Annotated[
        str, Option(metavar="NAME", help="rbf, laplacian, exponential, linear, poly or sigmoid.")
    ] = "rbf"
    degree: Annotated[int, Option(metavar="N", help="Of the poly kernel.")] = 3
    coef0: Annotated[float, Option(metavar="NUMBER", help="Of the poly and sigmoid kernels.")] = 0.0
    cv: Annotated[
        str,
        Option(
            metavar="NAME|N",
            help="auto, span, train or a number of folds. To tune, also validation or bound.",
        ),
    ] = "auto"
    bias: Annotated[str, Option(metavar="NAME", help="free or kernel.")] = "free"
    class_weight: Annotated[
        str | None, Option(metavar="balanced", help="Give each class the same total weight.")
    ] = None
    cache_size: Annotated[
        float | None,
        Option(metavar="MB", help="For kernel values. [default: half the free memory]"),
    ] = None
    n_jobs: o.NJobs = None
    device: o.Device = "cpu"
    random_state: o.RandomState = 0


@dataclass(frozen=True)
class Rejecting:
    threshold: Annotated[
        float | None, Option(metavar="P", help="Reject rows of lower confidence.")
    ] = None
    max_error: Annotated[
        float | None,
        Option(metavar="RATE", help="Reject until the rest have this error, e.g. 0.01."),
    ] = None
    max_reject: Annotated[
        float | None, Option(metavar="RATE", help="Reject this share of the rows.")
    ] = None
    reject_cost: Annotated[
        float | None,
        Option(metavar="COST", help="Of a rejection, where an error costs 1 or as in --costs."),
    ] = None
    guarantee: Annotated[
        float | None,
        Option(metavar="P", help="Certify --max-error with this confidence, e.g. 0.95."),
    ] = None
    per_class: Annotated[
        bool, Option("--per-class", help="One threshold for each predicted class.")
    ] = False
    novelty: Annotated[
        float | None,
        Option(metavar="RATE", help="Reject unfamiliar rows, and this share of ordinary ones."),
    ] = None

    def options(self, **more: Any) -> "RejectOptions":
        from suresvm.rejection.options import RejectOptions

        return RejectOptions(**vars(self), **more)


@dataclass(frozen=True)
class Stakes:
    costs: Annotated[
        list[str] | None,
        Option(
            metavar="LIST|FILE",
            help="Answer at the least expected cost. bad=5 is for any mistake on a row of class "
            "bad, bad:good=5 for taking bad for good, and other mistakes cost 1. Join with commas, "
            "or give a CSV matrix: true classes down, predicted ones across.",
        ),
    ] = None
    priors: Annotated[
        list[str] | None,
        Option(
            metavar="LIST|FILE",
            help="The classes' shares where the model will be used: bad=0.02,good=0.98, equal, or "
            "a CSV file of labels and shares. Classes not named divide the rest.",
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

    @wraps(command)
    def call(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    vars(call)["__signature__"] = signature
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
