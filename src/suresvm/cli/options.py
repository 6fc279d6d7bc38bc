"""Arguments and options that several commands share. Each has the name that it has in Python."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Model = Annotated[Path, Argument(metavar="MODEL", help="A model file.", show_default=False)]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A data file, or - for standard input.", show_default=False)
]
ModelOutput = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
NJobs = Annotated[int | None, Option(metavar="N", help="Threads. [default: all]")]

Target = Annotated[
    str | None, Option(metavar="COLUMN", help="The labels' column, by name or number from 1.")
]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="The labels of IDX images, if not found beside them.")
]
Identifiers = Annotated[
    list[str] | None,
    Option("--id", metavar="COLUMN", help="A column to carry to the output. Repeatable."),
]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to ignore. Repeatable.")]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column of codes, not numbers. Repeatable.")
]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Rows of one group are held out together.")
]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight.")]
Test = Annotated[
    str | None,
    Option(metavar="FILE|FRACTION", help="Test on a file, or on a share of the rows kept aside."),
]
Scale = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="minmax, standard, shared or none. [default: minmax; shared for images]",
    ),
]

Features = Annotated[
    str | None,
    Option(metavar="concavity-contour", help="Describe images by their shape, not pixels."),
]

Separator = Annotated[
    str | None, Option(metavar="CHAR", help="Between fields; detected if not given.")
]
Decimal = Annotated[str | None, Option(metavar="CHAR", help=". or , where numbers are ambiguous.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of the text; detected if not given.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether columns have names.", show_default=False),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]

C = Annotated[
    str | None,
    Option("--C", "-C", metavar="X[,X...]", help="The cost of a margin error. [default: tuned]"),
]
Gamma = Annotated[
    str | None,
    Option(
        metavar="X[,X...]", help="The kernel's scale, for the scaled features. [default: tuned]"
    ),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Tune and predict on this Dask scheduler's workers.")
]
Kernel = Annotated[str, Option(metavar="NAME", help="rbf, linear, poly or sigmoid.")]
Degree = Annotated[int, Option(metavar="N", help="Of the poly kernel.")]
Coef0 = Annotated[float, Option(metavar="NUMBER", help="Of the poly and sigmoid kernels.")]
Cv = Annotated[
    str,
    Option(
        metavar="NAME|N",
        help="auto, span, train or a number of folds. To tune, also validation or bound.",
    ),
]
Bias = Annotated[str, Option(metavar="NAME", help="free or kernel.")]
ClassWeight = Annotated[
    str | None, Option(metavar="balanced", help="Give each class the same total weight.")
]
CacheSize = Annotated[
    float | None, Option(metavar="MB", help="For kernel values. [default: half the free memory]")
]
RandomState = Annotated[int, Option(metavar="N", help="Seeds splits and random codes.")]

Threshold = Annotated[float | None, Option(metavar="P", help="Reject rows of lower confidence.")]
MaxError = Annotated[
    float | None, Option(metavar="RATE", help="Reject until the rest have this error, e.g. 0.01.")
]
MaxReject = Annotated[float | None, Option(metavar="RATE", help="Reject this share of the rows.")]
RejectCost = Annotated[
    float | None, Option(metavar="COST", help="Of a rejection, where an error costs 1.")
]
Guarantee = Annotated[
    float | None, Option(metavar="P", help="Certify --max-error with this confidence, e.g. 0.95.")
]
PerClass = Annotated[bool, Option("--per-class", help="One threshold for each predicted class.")]
Novelty = Annotated[
    float | None,
    Option(metavar="RATE", help="Reject unfamiliar rows, and this share of ordinary ones."),
]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write a report as one HTML page.")]


def number_or_name(text: str | None) -> int | float | str | None:
    for kind in (int, float):
        try:
            return kind(text or "")
        except ValueError:
            continue
    return text
