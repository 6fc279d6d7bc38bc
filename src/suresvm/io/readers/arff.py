"""Weka's ARFF. SciPy's reader takes neither strings, sparse rows, weights nor a stream."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from suresvm.io.readers.base import Batch, Cells, ReadOptions, check_width, in_batches
from suresvm.io.source import Source
from suresvm.io.text import head_of
from suresvm.model.predictor import TrainingFile
from suresvm.tables.frames import Frame

# Unlike Weka's, a bare word may hold an apostrophe, or end in % as in "<50%".
_TOKEN = re.compile(
    r"""'(?:\\.|[^'\\])*+'?|"(?:\\.|[^"\\])*+"?|%.*|[{},]|[^\s{},%]+(?:%(?=[,}]|$))?"""
)
_CLOSED = re.compile(r"""(['"])(?:\\.|[^\\])*\1""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))

_Line = tuple[int, list[str]]

# A file stays sparse if it has more attributes than this, and its first rows name few of them.
_FEW_ATTRIBUTES, _SAMPLE_ROWS, _FULL = 100, 200, 0.2


class Attribute(NamedTuple):
    name: str
    kind: str
    values: tuple[str, ...]
    """Of a nominal one."""

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving it out."""
        return self.values[0] if self.values else "0"


class Instance(NamedTuple):
    line: int
    cells: dict[int, str]
    """By attribute. A missing value is empty."""
    weight: float


def _parsed(text: Iterable[str]) -> tuple[list[Attribute], Iterator[Instance]]:
    lines, attributes = _tokenised(text), []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(number, rest))
    return attributes, (_instance(*line, len(attributes)) for line in lines)


def _tokenised(text: Iterable[str]) -> Iterator[_Line]:
    for number, line in enumerate(text, 1):
        tokens = _TOKEN.findall(line.strip().strip("\x1a"))
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens and tokens[-1][0] in "'\"" and not _CLOSED.fullmatch(tokens[-1]):
            raise ValueError(f"Row {number} cannot be read: a quotation mark is never closed.")
        if tokens:
            yield number, tokens


def _attribute(number: int, tokens: list[str]) -> Attribute:
    if len(tokens) < 2 or tokens[1].lower() == "relational":
        raise ValueError(
            f"Row {number}: an attribute must be numeric, nominal, a string or a date."
        )
    name, kind = _value(tokens[0]), tokens[1].lower()
    if kind == "{" and "}" not in tokens:
        raise ValueError(f"Row {number}: the values of {name!r} have no end. Quote any with a %.")
    values = _cells([token for token in tokens[2:] if token != "}"]) if kind == "{" else ()
    return Attribute(name, kind, tuple(values))


def _instance(number: int, tokens: list[str], width: int) -> Instance:
    weight = 1.0
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        weight = _weight(number, tokens[-2])
        tokens = tokens[: -4 if tokens[-4] == "," else -3]
    if tokens[:1] != ["{"]:
        cells = _cells(tokens, width)
        if len(cells) != width:
            raise ValueError(
                f"Row {number} has {len(cells)} values, but there are {width} attributes."
            )
        return Instance(number, dict(enumerate(cells)), weight)
    words = [token for token in tokens[1:-1] if token != ","]
    if tokens[-1] != "}" or len(words) % 2:
        raise ValueError(f"Row {number}: a sparse row is {{index value, index value ...}}.")
    named = {}
    for index, value in zip(words[::2], words[1::2], strict=True):
        if not index.isdecimal() or int(index[:20]) >= width:
            raise ValueError(f"Row {number}: there is no attribute number {index[:40]!r}.")
        named[int(index)] = _value(value)
    return Instance(number, named, weight)


def _weight(number: int, word: str) -> float:
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", word[:40]):
        raise ValueError(f"Row {number}: the weight {word[:40]!r} is not a number of 0 or more.")
    return float(word[:40])


def _cells(tokens: list[str], width: int | None = None) -> list[str]:
    """Weka splits at commas and spaces alike. Other programs leave a cell empty, or unquoted."""
    fields: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            fields.append([])
        else:
            fields[-1].append(_value(token))
    values = [value for field in fields for value in field]
    if width is None:
        is_by_commas = len(fields) > 1
    else:
        is_by_commas = len(fields) == width and (len(values) != width or bool(fields[-1]))
    return list(map(" ".join, fields)) if is_by_commas else values


def _value(token: str) -> str:
    if token[0] in "'\"":
        return _ESCAPE.sub(_unescaped, token[1:-1])
    return "" if token == "?" else token


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)


def recognises(source: Source) -> bool:
    lines = (line.strip().lower() for line in head_of(source).splitlines())
    return next((line for line in lines if line and line[0] != "%"), "").startswith("@relation")


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    attributes, instances = _parsed((text := options.text_of(source)).lines())
    check_width(len(attributes))
    sample = list(islice(instances, _SAMPLE_ROWS))
    if not sample:
        raise ValueError("There are no rows after @data.")
    n_named = sum(len(row.cells) for row in sample) / len(sample)
    is_sparse = len(attributes) > _FEW_ATTRIBUTES and n_named < _FULL * len(attributes)
    strings = [attribute.name for attribute in attributes if attribute.kind == "string"]
    # A sparse batch pays for each column, so it holds several times as many cells.
    cells_each = int(n_named / 8) + 1 if is_sparse else len(attributes)
    for rows in in_batches(chain(sample, instances), cells_each):
        table = _sparse_frame(rows, attributes) if is_sparse else _dense_cells(rows, attributes)
        weights = np.array([row.weight for row in rows])
        file = TrainingFile(decimal_marks=".", encoding=text.encoding)
        yield Batch(table, weights=weights, text_columns=strings, file=file)


def _dense_cells(rows: list[Instance], attributes: list[Attribute]) -> Cells:
    import pandas as pd

    zeros = [attribute.zero for attribute in attributes]
    return Cells.of(
        [(row.line, [row.cells.get(k, zero) for k, zero in enumerate(zeros)]) for row in rows],
        pd.Index([attribute.name for attribute in attributes]),
        nominal=[k for k, attribute in enumerate(attributes) if attribute.values],
        strings=[k for k, attribute in enumerate(attributes) if attribute.kind == "string"],
    )


def _sparse_frame(rows: list[Instance], attributes: list[Attribute]) -> Frame:
    """An attribute that is {0, 1} is a number here, since a feature for its 0 would be full."""
    import pandas as pd

    named: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for position, row in enumerate(rows):
        for k, cell in row.cells.items():
            named[k][position] = cell
    columns = {}
    for k, attribute in enumerate(attributes):
        if attribute.kind in ("numeric", "real", "integer") or attribute.values == ("0", "1"):
            numbers = np.zeros(len(rows))
            for position, cell in named[k].items():
                numbers[position] = _number(cell, rows[position].line, attribute.name)
            columns[k] = pd.arrays.SparseArray(numbers, fill_value=0.0)
        else:
            words = np.full(len(rows), attribute.zero, object)
            words[list(named[k])] = list(named[k].values())
            columns[k] = pd.Categorical(words) if attribute.values else words
    frame = pd.DataFrame(columns, [row.line for row in rows], copy=False)
    frame.columns = pd.Index([attribute.name for attribute in attributes])
    return frame


def _number(cell: str, line: int, name: str) -> float:
    try:
        return float(cell or "nan")
    except ValueError:
        raise ValueError(f"Row {line}, column {name!r}: {cell[:40]!r} is not a number.") from None
