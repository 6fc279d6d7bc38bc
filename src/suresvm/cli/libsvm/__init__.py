"""svm-train, svm-predict and svm-scale. Here is how LIBSVM reads its flags, and how it fails."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import typer

from suresvm.cli.terminal import say

RAW_ARGUMENTS: dict[str, Any] = {
    "allow_extra_args": True,
    "ignore_unknown_options": True,
    "help_option_names": ["--help"],
}


@contextmanager
def failing_as_libsvm() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        say(f"ERROR: {error}")
        raise typer.Exit(1) from None


def parse(
    context: typer.Context, values_taken: Mapping[str, int], files: range
) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """Flags, without their dash and with their values; then the file names."""
    words, flags = list(context.args), []
    while words and words[0].startswith("-") and len(words[0]) > 1:
        flag = words.pop(0)[1:]
        count = values_taken.get(flag[0])
        if count is None or len(words) < count:
            fault = "is not an option" if count is None else "needs a value"
            raise ValueError(f"-{flag} {fault}.")
        flags.append((flag, [words.pop(0) for _ in range(count)]))
    if len(words) not in files:
        print(context.get_help())
        raise typer.Exit(1)
    return flags, words


def number(flag: str, word: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(word)):
            return value
    raise ValueError(f"-{flag} takes a number; got {word!r}.")
