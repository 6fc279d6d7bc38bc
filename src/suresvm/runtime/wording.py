"""Pieces of messages."""

from collections.abc import Iterable


def listed(items: Iterable[object], most: int = 8) -> str:
    shown = [repr(str(item)) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
