"""Markdown tables, a row at a time, so that a long run shows its progress."""

import math
import statistics
from collections.abc import Iterable


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def times(ratio: float) -> str:
    return "" if math.isnan(ratio) else f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"


def geometric_mean(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return statistics.geometric_mean(known) if known else math.nan


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
