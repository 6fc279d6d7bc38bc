"""Arguments and options that several commands share; see also `groups`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suresvm.cli.choices import DEVICES, with_choices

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


def number_or_name(text: str | None) -> int | float | str | None:
    for kind in (int, float):
        try:
            return kind(text or "")
        except ValueError:
            continue
    return text
