"""Pieces of messages."""

from collections.abc import Iterable, Sequence


def listed(items: Iterable[object], most: int = 8) -> str:
    return joined([repr(str(item)) for item in items], most)


def joined(texts: Sequence[str], most: int) -> str:
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"


def printable(text: object) -> str:
    """Users' text may hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))
