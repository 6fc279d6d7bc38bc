"""Text wrapped for a terminal. No line breaks inside a flag or a hyphenated name."""

import textwrap
from collections.abc import Iterable


def wrapped(text: str, width: int, indent: int = 0, hanging: int = 0) -> str:
    filled = textwrap.fill(
        text,
        width,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return filled.replace("\N{NO-BREAK SPACE}", " ")


def definitions(rows: Iterable[tuple[str, str]], width: int, column: int) -> str:
    """Each name, and from `column` on its text. A text's further lines are the items of a list."""
    lines = []
    for name, text in rows:
        first, *items = text.split("\n")
        name, body = f"  {name}  ", wrapped(first, width, column + 1)
        if len(name) <= column + 1:
            lines.append(name + body[len(name) :])
        else:
            lines += [name.rstrip(), body]
        lines += [wrapped(item, width, column + 3, hanging=2) for item in items]
    return "\n".join(lines)
