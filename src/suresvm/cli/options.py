"""Arguments and options that several commands share; see also `groups`."""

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
Device = Annotated[str, Option(metavar="NAME", help="cpu, or cuda for an NVIDIA GPU.")]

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


Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Tune, train and predict on this Dask scheduler's workers."),
]
RandomState = Annotated[int, Option(metavar="N", help="Seeds splits and random codes.")]

Report = Annotated[Path | None, Option(metavar="FILE", help="Write a report as one HTML page.")]


def number_or_name(text: str | None) -> int | float | str | None:
    for kind in (int, float):
        try:
            return kind(text or "")
        except ValueError:
            continue
    return text
