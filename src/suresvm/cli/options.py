"""Arguments and options that several commands share; see also `groups`."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from suresvm.cli.choices import DEVICES, with_choices

_QUOTE_OR_WORD = re.compile(r"'[^']*'|(?<!\S)\w+(?=[,;.]?(?:\s|$))")

Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, as train writes it.")]
Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A data file (such as CSV, Excel, Parquet or JSON Lines), a folder of images, or - "
        "for standard input.",
    ),
]
ModelOutput = Annotated[
    Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
]
Output = Annotated[
    Path | None,
    Option(
        "--output", "-o", metavar="FILE", help="The file to write.", show_default="standard output"
    ),
]
Json = Annotated[bool, Option("--json", help="Print the figures as JSON.")]
NJobs = Annotated[
    int | None, Option(metavar="N", help="How many threads to use.", show_default="all cores")
]
Device = Annotated[str, Option(metavar="NAME", help=with_choices("Where to compute.", DEVICES))]

Target = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="The column that holds the labels, by name or by number from 1.",
        show_default="the last",
    ),
]
Labels = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="The labels of images in IDX format, as MNIST has.",
        show_default="the file beside them",
    ),
]
Identifiers = Annotated[
    list[str] | None,
    Option(
        "--id",
        metavar="COLUMN",
        help="A column that names the rows. It is copied to the output, and not learnt from. "
        "Repeatable.",
        show_default="detected",
    ),
]

Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Tune, train and predict on the workers of this Dask scheduler.",
        show_default="on this computer",
    ),
]
RandomState = Annotated[int, Option(metavar="N", help="The seed of all that is drawn at random.")]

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


def number_or_name(text: str | None) -> int | float | str | None:
    for kind in (int, float):
        try:
            return kind(text or "")
        except ValueError:
            continue
    return text
