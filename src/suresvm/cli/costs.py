"""What --costs and --priors say, as arrays in the order of the classes.

A label may hold any character, so text is not split at fixed marks, but wherever that leaves
labels of the classes.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from suresvm.cli.groups import CostsAndPriors
from suresvm.io.readers.base import ReadOptions
from suresvm.io.readers.dialect import dialect_of
from suresvm.io.source import open_source
from suresvm.io.text import lines_of
from suresvm.rejection.options import ROUNDING_OF_PRIORS, RejectOptions
from suresvm.runtime.arrays import Array, Floats, Integers
from suresvm.runtime.wording import counted, listed
from suresvm.tables.labels import match_labels
from suresvm.tables.numerals import is_number, readings

Cells = list[list[str]]

_VALUE = re.compile(r"=([^=,]*)(?:,|$)")
_COST_FORMS = "LABEL=COST, TRUE:PREDICTED=COST or a CSV file"
_PRIOR_FORMS = "LABEL=SHARE, equal or a CSV file"


def files_named(options: CostsAndPriors) -> list[Path]:
    return [path for given in (options.costs, options.priors) if (path := _file(given))]


def with_costs_and_priors(
    rule: RejectOptions, options: CostsAndPriors, classes: Array, sizes: Floats
) -> RejectOptions:
    """What is not given stays as it is. `sizes` are the classes' in training, in any unit."""
    if options.costs:
        with _errors_of("--costs"):
            rule = replace(rule, costs=_costs(options.costs, classes))
    if options.priors:
        with _errors_of("--priors"):
            rule = replace(rule, priors=_priors(options.priors, classes, sizes))
    return rule


@contextmanager
def _errors_of(flag: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{flag}: {error}") from None


def _costs(given: Sequence[str], classes: Array) -> Floats | None:
    text = ",".join(given)
    if text == "none":
        return None
    if path := _file(given):
        return _matrix(_cells_in(path), classes)
    if "=" not in text:
        return _matrix(_bare_numbers(";".join(given), _COST_FORMS), classes)
    matrix = 1 - np.eye(len(classes))
    entries = _entries(text, lambda key: _class_or_pair(key, classes))
    # Whole classes first, so that a pair has the last word.
    for place in sorted(entries, key=len):
        if len(place) == 1:
            matrix[place[0], np.arange(len(classes)) != place[0]] = entries[place]
        else:
            matrix[place] = entries[place]
    return matrix


def _priors(given: Sequence[str], classes: Array, sizes: Floats) -> Floats | None:
    text = ",".join(given)
    if text == "none":
        return None
    if text in ("equal", "balanced", "uniform"):
        return np.full(len(classes), 1 / len(classes))
    priors = np.full(len(classes), np.nan)
    if path := _file(given):
        labels, values = _two_columns(_cells_in(path))
        priors[_positions(labels, classes)] = list(map(_number, values))
    elif "=" in text:
        entries = _entries(text, lambda key: tuple(_positions([key], classes)))
        for place, share in entries.items():
            priors[place] = share
    else:
        values = [word for row in _bare_numbers(text, _PRIOR_FORMS) for word in row]
        if len(values) != len(classes):
            raise ValueError(f"Without labels, give one share for each of {listed(classes)}.")
        priors[:] = list(map(_number, values))
    return _completed(priors, sizes)


def _completed(priors: Floats, sizes: Floats) -> Floats:
    """The classes that have none (NaN) divide the rest as they do in training."""
    unnamed = np.isnan(priors)
    named = priors[~unnamed]
    if len(outside := named[(named < 0) | (named > 1)]):
        raise ValueError(f"A share lies between 0 and 1, as 0.05 or 5% does; got {outside[0]:g}.")
    rest = 1 - named.sum()
    if rest < -ROUNDING_OF_PRIORS or (rest > ROUNDING_OF_PRIORS and not unnamed.any()):
        raise ValueError(f"The shares must sum to 1; they sum to {named.sum():g}.")
    if unnamed.any():
        priors[unnamed] = max(rest, 0) * sizes[unnamed] / sizes[unnamed].sum()
    return priors / priors.sum()


def _entries(text: str, place_of: Callable[[str], tuple[int, ...]]) -> dict[tuple[int, ...], float]:
    """Of KEY=NUMBER,KEY=NUMBER. Each key is the shortest that has a place."""
    entries: dict[tuple[int, ...], float] = {}
    start, fault = 0, None
    for value in _VALUE.finditer(text):
        key = text[start : value.start()]
        try:
            place, number = place_of(key), _number(value[1])
        except ValueError as error:
            fault = fault or error
            continue
        if place in entries:
            raise ValueError(f"{key.strip()!r} is given twice.")
        entries[place], start, fault = number, value.end(), None
    if rest := text[start:].strip():
        raise fault or ValueError(f"{rest!r} lacks =NUMBER. A decimal mark here is a point.")
    return entries


def _class_or_pair(key: str, classes: Array) -> tuple[int, ...]:
    pairs = [[key[: colon.start()], key[colon.end() :]] for colon in re.finditer(":", key)]
    ways = [match_labels(labels, classes) for labels in ([key], *pairs)]
    fitting = [way for way in ways if (way >= 0).all()]
    if len(fitting) > 1:
        raise ValueError(f"{key!r} can be read in more than one way. Give the costs in a CSV file.")
    if not fitting:
        labels = pairs[0] if len(pairs) == 1 else [key]
        raise _unknown_among(labels, classes)
    return tuple(fitting[0].tolist())


def _positions(labels: Sequence[str], classes: Array) -> Integers:
    positions = match_labels(labels, classes)
    if (positions < 0).any():
        raise _unknown_among(labels, classes)
    if (counts := np.bincount(positions)).max() > 1:
        raise ValueError(f"{str(classes[counts.argmax()])!r} is given twice.")
    return positions


def _unknown_among(labels: Sequence[str], classes: Array) -> ValueError:
    label = labels[int(match_labels(labels, classes).argmin())].strip()
    return ValueError(f"There is no class {label!r}. The classes are {listed(classes)}.")


def _matrix(cells: Cells, classes: Array) -> Floats:
    """Rows and columns without labels are in the order of the header, or else of the classes."""
    size = len(classes)
    rows = columns = np.arange(size)
    body = cells[-size:]
    has_header = len(cells) == size + 1 and len(cells[0]) in (size, size + 1)
    widths = {len(row) for row in body}
    if len(cells) != size + has_header or widths not in ({size}, {size + 1}):
        found = " or ".join(map(str, sorted({len(row) for row in cells})))
        raise ValueError(
            f"A matrix needs a row and a column for each of the {size} classes "
            f"({listed(classes)}); got {counted(len(cells), 'row')} of {found} cells."
        )
    if has_header:
        rows = columns = _positions(cells[0][-size:], classes)
    if widths == {size + 1}:
        rows = _positions([row[0] for row in body], classes)
        columns = columns if has_header else rows
    matrix = np.empty((size, size))
    matrix[np.ix_(rows, columns)] = [list(map(_number, row[-size:])) for row in body]
    return matrix


def _two_columns(cells: Cells) -> tuple[list[str], list[str]]:
    has_header = not is_number(cells[0][-1])
    body = cells[has_header:]
    if {len(row) for row in body} != {2}:
        raise ValueError("Each row of the file needs two cells: a label and its share.")
    return [label for label, _ in body], [share for _, share in body]


def _bare_numbers(text: str, forms: str) -> Cells:
    """Of 0,5;1,0."""
    cells = [row.split(",") for row in text.split(";")]
    if not all(is_number(word) for row in cells for word in row):
        raise ValueError(f"There is no file {text!r}. Give {forms}.")
    return cells


def _number(word: str) -> float:
    point, comma = readings(word)
    number = comma if point is None else point
    if number is None or not math.isfinite(number):
        raise ValueError(f"{word.strip()!r} is not a finite number.")
    return number


def _file(given: Sequence[str] | None) -> Path | None:
    with suppress(OSError):  # the text may be too long to be a file's name
        if given and len(given) == 1 and (path := Path(given[0])).exists() and not path.is_dir():
            return path
    return None


def _cells_in(path: Path) -> Cells:
    with open_source(path) as source:
        lines = "".join(lines_of(source)).split("\n")
        dialect = dialect_of(lines, ReadOptions())
        cells = [row for _, row in dialect.split(enumerate(lines, 1)) if any(row)]
        if not cells:
            raise ValueError("There are no rows.")
    if dialect.separator == ";":  # as spreadsheets write where 1,500 is one and a half
        return [[_with_decimal_point(cell) for cell in row] for row in cells]
    return cells


def _with_decimal_point(cell: str) -> str:
    return cell.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", cell.strip()) else cell
