"""A clean file of numbers in one call of pandas' reader, which may then use several cores.

Whatever could read differently in batches, or be refused there, is left to them.
"""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from suresvm.io.decimals import DecimalMarks
from suresvm.io.plain import LARGEST, begins_numeral, exact_csv, is_digit
from suresvm.io.readers.base import Batch, Cells, ReadOptions
from suresvm.io.readers.header import is_word
from suresvm.io.readers.packed import LONGEST_CELL, Packed
from suresvm.io.roles import Places
from suresvm.parallel.memory import SURELY_FREE, free_memory
from suresvm.runtime.arrays import Array, Mask
from suresvm.tables.frames import Frame

_PART_BYTES = 2**17  # so that the passes over them stay in the processor's cache
_BYTES_A_CELL = 24  # while pandas joins its pieces
_FEED = ord("\n")


def read_at_once(first: Batch, places: Places, options: ReadOptions) -> Batch | None:
    """The whole file that begins with this batch, or None."""
    cells, path, n_above = first.table, first.path, int(bool(first.file.has_header))
    if not (path and isinstance(cells, Cells) and isinstance(cells.text, Packed)):
        return None
    marks = DecimalMarks(cells, options.expected.file if options.expected else None)
    words = places.verbatim | {k for k, cell in enumerate(cells.text[0]) if is_word(cell)}
    numbers = [k for k in range(len(cells.columns)) if k not in words]
    is_worth_trying = (
        path.stat().st_size > 2 * len(cells.text.data)
        and cells.row_numbers[0] == n_above + 1
        and numbers
        and begins_numeral(cells.text.initials)[:, numbers].all()
        and not marks.doubts_points
    )
    frame = _frame(path, cells.text, n_above, words) if is_worth_trying else None
    if frame is None or not all(_are_plain(frame[k].to_numpy()) for k in numbers):
        return None
    for k in words:
        distinct = set(frame[k].fillna("").unique())
        if distinct & {"", cells.columns[k]}:  # perhaps a short row, or the header again
            return None
        is_open = k not in places.verbatim
        if is_open and (k in (places.numbers or ()) or not all(map(_is_no_number, distinct))):
            return None
    if pointed := [k for k in numbers if frame[k].dtype.kind == "f"]:
        marks.has_plain_fractions = any("." in "".join(cells.text[:, k]) for k in pointed)
        if not marks.has_plain_fractions:  # though later rows may
            return None
    frame.index, frame.columns = np.arange(len(frame)) + n_above + 1, cells.columns
    return replace(first, table=frame, file=replace(first.file, decimal_marks=marks.used))


def _frame(path: Path, first: Packed, n_above: int, words: set[int]) -> Frame | None:
    from pandas.errors import DtypeWarning

    n_cells = _n_bare_cells(path, ord(first.separator), n_above)
    if n_cells is None or SURELY_FREE < _BYTES_A_CELL * n_cells > free_memory():
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=DtypeWarning):
            frame = exact_csv(
                path.absolute(),
                sep=first.separator,
                skiprows=n_above,
                dtype=dict.fromkeys(words, str),
                na_filter=False,
                compression=None,
            )
    except ValueError:
        return None
    # A blank line or a long row shows in the count, unless short rows make up for it.
    return frame if frame.size == n_cells and frame.shape[1] == first.starts.shape[1] else None


def _n_bare_cells(path: Path, separator: int, n_above: int) -> int | None:
    """None unless all are short ASCII without quotes or spaces, and none is like 007."""
    n_cells = 0
    with path.open("rb") as file:
        top = file.readline(_PART_BYTES) if n_above else b"\n"
        if not top.endswith(b"\n") or b"\r" in top[:-2] or b'"' in top:
            return None
        while part := file.read(_PART_BYTES):
            rest = file.readline(_PART_BYTES)
            if not file.peek(1):
                part, rest = (part + rest).rstrip(b"\r\n"), b"\n"
            codes = np.frombuffer(b"".join([b"\n", part, rest]), np.int8)
            is_break = codes == separator
            is_break |= codes == _FEED
            if codes[-1] != _FEED or not _are_bare(codes, is_break) or _has_codes(codes, is_break):
                return None
            n_cells += int(np.count_nonzero(is_break)) - 1
    return n_cells


def _are_bare(codes: Array, is_break: Mask) -> bool:
    odd = np.flatnonzero((codes <= ord('"')) > is_break)  # as int8, all but ASCII is negative
    span = LONGEST_CELL // 2
    are_short = is_break[: len(codes) // span * span].reshape(-1, span).any(axis=1).all()
    return bool(are_short and ((codes[odd] == ord("\r")) & (codes[odd + 1] == _FEED)).all())


def _has_codes(codes: Array, is_break: Mask) -> bool:
    """Such as 007; or -0, which keeps its sign or not by the rows that are read with it."""
    is_first = is_break[:-2] | (codes[:-2] == ord("-"))
    is_first &= codes[1:-1] == ord("0")
    is_first &= codes[2:] != ord(".")
    zeros = np.flatnonzero(is_first) + 1
    is_signed = ~is_break[zeros - 1]
    return bool(np.where(is_signed, is_break[zeros - 2], is_digit(codes[zeros + 1])).any())


def _are_plain(numbers: Array) -> bool:
    return numbers.dtype.kind in "if" and -LARGEST < numbers.min() <= numbers.max() < LARGEST


def _is_no_number(word: str) -> bool:
    return is_word(word) and word.lower().lstrip("+-") != "nan"
