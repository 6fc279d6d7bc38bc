"""Arguments and options that several commands share; see also `groups`.

Help texts are Markdown.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

_QUOTE_OR_WORD = re.compile(r"'[^']*'|(?<!\S)\w+(?=[,;.]?(?:\s|$))")

# The panels of `--help`, in order. A plain `Option` is an everyday one, and comes before them.
PANELS: list[str] = []


def _panel(title: str) -> Callable[..., Any]:
    PANELS.append(title)
    return partial(Option, rich_help_panel=title)


RejectOption = _panel("Rejecting doubtful rows")
ReviewOption = _panel("For the people who review")
CostOption = _panel("Unequal costs and class shares")
ColumnOption = _panel("Columns")
FileOption = _panel("Reading the file")
ImageOption = _panel("Images")
RunOption = _panel("Speed, memory and randomness")
SvmOption = _panel("SVM settings (in train, any of these chooses one SVM)")

# The library's own tables need NumPy, which `--help` must not wait for. A test holds the two alike.
SCALES = {
    "auto": "robust, or shared for images",
    "robust": "each column to 0..1, with outliers (extreme values) clipped",
    "minmax": "each column to 0..1",
    "standard": "each to mean 0 and variance 1",
    "normal": "each by rank, to a bell curve",
    "shared": "all by one range, as suits pixels",
    "none": "as they are",
}
KERNELS = {
    "rbf": "a bell curve of the distance between rows",
    "laplacian": "falls with the sum of their differences",
    "exponential": "falls with their distance",
    "linear": "their dot product, for straight boundaries",
    "poly": "a power of the dot product",
    "sigmoid": "tanh of the dot product",
}
HOLDING_OUT = {
    "auto": "span if it passes its checks, else 5 folds",
    "span": "an estimate that needs no retraining",
    "N": "a number of folds, each left out in turn",
    "train": "leave nothing out, which is optimistic",
    "validation": "to tune, leave out a third of the rows",
    "bound": "to tune, use a loose bound on the errors",
}
BIASES = {
    "free": "fitted freely, as in most SVMs",
    "kernel": "by adding 1 to the kernel",
}
CODES = {
    "auto": "what the decoder needs; usually ovo",
    "ovo": "one for each pair of classes",
    "ova": "one for each class, against all the others",
    "dense": "random splits of all the classes",
    "sparse": "random splits of about half of them",
    "complete": "every split of the classes in two",
    "ordinal": "one for each cut of the classes in their --order",
}
DECODERS = {
    "auto": "the first of these that fits the code",
    "coupling": "for ovo; usually the best",
    "softmax": "for ova",
    "blend": "trains both ovo and ova; good on digits",
    "wu-lin-weng": "for ovo, as in LIBSVM",
    "hastie-tibshirani, resemblance": "others for ovo",
    "corrected": "also trains each pair against the rest",
    "sigmoid": "another for ova",
    "hinge, linear, hamming, likelihood": "for any code",
}
SCOPES = {
    "global": "one gamma, judged by the whole model",
    "local": "one gamma, judged by the binary SVMs",
    "per-machine": "a gamma for each binary SVM",
    "mixture": "an ensemble of the global and local models",
}
SCORINGS = {
    "auto": "log_loss, or accuracy with --cv bound",
    "log_loss": "the best probabilities",
    "accuracy": "the fewest errors",
    "balanced_accuracy": "the same, with every class counting alike",
    "roc_auc, average_precision": "the best ranking of the rows",
    "area_under_error_reject_curve": "the fewest errors once doubtful rows are rejected",
}
DEVICES = {"cpu": "the processor", "cuda": "an NVIDIA GPU"}


def with_choices(text: str, choices: Mapping[str, str]) -> str:
    return "\n".join([text, *(f"- {name}: {meaning}" for name, meaning in choices.items())])


Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, as train writes it.")]
ABOUT_DATA = (
    "A data file (such as CSV, Excel, Parquet or JSON Lines), a folder of images, or - for "
    "standard input."
)
Data = Annotated[Path, Argument(metavar="DATA", help=ABOUT_DATA)]
ModelOutput = Annotated[
    Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
]
Output = Annotated[
    Path | None,
    Option(
        "--output", "-o", metavar="FILE", help="The file to write.", show_default="standard output"
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON in place of text.")]
NJobs = Annotated[
    int | None, RunOption(metavar="N", help="How many threads to use.", show_default="all cores")
]
Device = Annotated[str, RunOption(metavar="NAME", help=with_choices("Where to compute.", DEVICES))]

Target = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="The column that holds the labels, by name or by number from 1.",
        show_default="the last",
    ),
]
ModelTarget = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="The column that holds the true labels, by name or by number from 1.",
        show_default="as in training",
    ),
]
Labels = Annotated[
    Path | None,
    ImageOption(
        metavar="FILE",
        help="The labels of images in IDX format, as MNIST has.",
        show_default="the file beside them",
    ),
]
Scheduler = Annotated[
    str | None,
    RunOption(
        metavar="ADDRESS",
        help="Compute on the workers of this Dask scheduler.",
        show_default="on this computer",
    ),
]
RandomState = Annotated[
    int, RunOption(metavar="N", help="The seed of all that is drawn at random.")
]

Report = Annotated[
    Path | None, Option(metavar="FILE", help="Also write a report with plots, as one HTML page.")
]


def as_share(word: str) -> float | None:
    try:
        return float(word[:-1]) / 100 if word.endswith("%") else float(word)
    except ValueError:
        return None


def share(given: str | float) -> float:
    """An option's parser. Typer passes the default through it too."""
    if (value := as_share(str(given))) is None:
        raise BadParameter(f"{given!r} is not a share, such as 0.05 or 5%.")
    return value


@contextmanager
def errors_naming_flags(parameters: Collection[str]) -> Iterator[None]:
    """The library's errors name its parameters. Quoted text is the user's, and stays."""

    def respelt(word: re.Match[str]) -> str:
        return "--" + word[0].replace("_", "-") if word[0] in parameters else word[0]

    try:
        yield
    except ValueError as error:
        raise ValueError(_QUOTE_OR_WORD.sub(respelt, str(error))) from error


MovedTextModel = Annotated[
    str | None,
    Option(
        "--text-model",
        metavar="NAME|FOLDER",
        help="If MODEL was trained with a text model: its name, to allow its download, or the "
        "folder that it has moved to.",
        show_default="only on this computer, where MODEL says",
    ),
]
SpotCheck = Annotated[
    float | None,
    ReviewOption(
        metavar="RATE",
        parser=share,
        help="Mark for review every rejected row and this share of the others, such as 0.1. "
        "update takes their labels back.",
        show_default="no marks",
    ),
]
Why = Annotated[
    int | None,
    ReviewOption(
        metavar="N",
        min=1,
        help="Add the N columns that weigh most in each answer.",
        show_default="no reasons",
    ),
]
