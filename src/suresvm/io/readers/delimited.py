"""CSV, TSV and their kin."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from suresvm.io.readers.base import Batch, ReadOptions
from suresvm.io.readers.fields import SEPARATORS, Sample, best_sample, split_numbered
from suresvm.io.readers.grid import check_width, read_grid
from suresvm.io.source import Source
from suresvm.io.text import Lines, head_of
from suresvm.runtime import progress
from suresvm.tables.inference import MOST_FEATURES

_SAMPLE_LINES = 100


def recognises(source: Source) -> bool:
    return True


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    if "\0" in head_of(source).rstrip("\0") and options.encoding is None:
        if source.head.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("This is an old or encrypted Excel file. Save it as .xlsx or .csv.")
        raise ValueError(
            "This is not text, nor any other format of data that suresvm reads: it has NUL bytes. "
            "If it is text, name its encoding with --encoding."
        )
    lines = Lines(source, options.encoding)
    numbered = map(_of_bounded_width, lines.numbered())
    first = [line for _, line in islice(numbered, _SAMPLE_LINES)]
    if options.separator is None:
        sample = best_sample(first, options.expected)
    else:
        sample = Sample(first, options.separator, options.expected)
    rows = split_numbered(chain(enumerate(first, 1), numbered), sample.separator, sample.quote)
    if is_lined_up := sample.is_lined_up():
        progress.notice("The columns are lined up with tabs, so repeated ones count as one.")
        rows = ((number, [cell for cell in cells if cell.strip()]) for number, cells in rows)
    passes_checks = (
        sample.separator in SEPARATORS.strip(" ") and sample.quote == '"' and not is_lined_up
    )
    path = source.path if passes_checks and options.encoding is None else None
    for batch in read_grid(rows, options, sample.separator, lines if passes_checks else None):
        yield replace(batch, path=path)


def _of_bounded_width(numbered: tuple[int, str]) -> tuple[int, str]:
    _, line = numbered
    if len(line) > MOST_FEATURES:
        check_width(max(map(line.count, SEPARATORS)) + 1)
    return numbered
