"""Weka's ARFF. SciPy's reader takes neither strings, sparse rows nor a stream."""

import re
from collections.abc import Iterator

from suresvm.data.readers.base import Batch, ReadOptions
from suresvm.data.readers.grid import NumberedRow, batches_of_cells
from suresvm.data.source import Source

_WORD = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_WORD}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)((?:{_WORD}|[^,])*)")


def recognises(source: Source) -> bool:
    lines = (line.strip().lower() for line in source.head_text.splitlines())
    return next((line for line in lines if line and line[0] != "%"), "").startswith("@relation")


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    numbered = enumerate(map(str.strip, source.text(options.encoding)), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    names: list[str] = []
    zeros, nominal = [], []
    for _, line in lines:
        if attribute := _ATTRIBUTE.fullmatch(line):
            zero = "0"  # what a sparse row means by leaving the attribute out
            if attribute[2].startswith("{"):
                nominal.append(len(names))
                zero = _unquoted(_CELL.findall(attribute[2].strip("{}"))[0])
            names.append(_unquoted(attribute[1]))
            zeros.append(zero)
        elif line.lower().startswith("@data"):
            break

    rows = (_row(number, line, zeros) for number, line in lines)
    is_empty = True
    for batch in batches_of_cells(rows, names, names, ",", ".", nominal):
        is_empty = False
        yield batch
    if is_empty:
        raise ValueError("There are no rows after @data.")


def _row(number: int, line: str, zeros: list[str]) -> NumberedRow:
    if not line.startswith("{"):
        return number, [_unquoted(cell) for cell in _CELL.findall(line)]
    cells = zeros.copy()
    for entry in filter(str.strip, _CELL.findall(line.strip("{}"))):
        index, _, value = entry.strip().partition(" ")
        if not index.isdecimal() or int(index) >= len(cells):
            raise ValueError(f"Row {number}: there is no attribute number {index!r}.")
        cells[int(index)] = _unquoted(value)
    return number, cells


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if re.fullmatch(_WORD, cell):
        return re.sub(r"\\(.)", r"\1", cell[1:-1])
    return "" if cell == "?" else cell
