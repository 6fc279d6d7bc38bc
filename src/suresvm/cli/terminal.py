"""Results go to standard output; progress and notices go to standard error."""

import shlex
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from suresvm.runtime.progress import Advance, Reporter
from suresvm.runtime.wording import printable

Facts = list[tuple[str, str]]

_WIDTH = 80
_PATIENCE = 0.5
"""Seconds before work gets a bar."""
_LINE_INTERVAL = 10
"""Seconds between lines of progress, where there is no terminal to draw on."""


def say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def interval_text(span: Any) -> str:
    return f" (95% interval {span[0]:.2%} to {span[1]:.2%})" if span else ""


def print_facts(facts: Facts) -> None:
    width = max((len(name) for name, _ in facts), default=0)
    for name, value in facts:
        print(f"{name:<{width}}  {printable(value)}")


def print_notes(*paragraphs: str, terms: Facts | None = None) -> None:
    """After the results, and on standard error: what their terms mean, and what to do next."""
    sys.stdout.flush()  # where both streams share a pipe, the results must come first
    if terms:
        column = 2 + max(len(name) for name, _ in terms)
        say("\n" + "\n".join(_wrapped(name.ljust(column) + text, column) for name, text in terms))
    for text in paragraphs:
        say(text)


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)


def command(*words: object) -> str:
    return shlex.join(["suresvm", *map(str, words)])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are aligned left, the others right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


class TerminalReporter(Reporter):
    """Shows the outermost task, once it has run for a while, and each notice once."""

    def __init__(self, shows_details: bool = True) -> None:
        self._shows_details = shows_details
        self._told: set[str] = set()
        self._busy = threading.Lock()

    def notice(self, text: str) -> None:
        is_one_of_many = text.startswith("Column") and len(self._told) > 100
        if text not in self._told and not is_one_of_many:
            self._told.add(text)
            say(text)

    def detail(self, text: str) -> None:
        if self._shows_details:
            self.notice(text)

    @contextmanager
    def task(self, title: str, total: float | None) -> Iterator[Advance]:
        if not self._busy.acquire(blocking=False):
            yield lambda amount: None
            return
        done = 0.0
        finished = threading.Event()

        def advance(amount: float) -> None:
            nonlocal done
            done += amount

        def draw() -> None:
            if finished.wait(_PATIENCE):
                return
            with _bar() as bar:
                job = bar.add_task(title, total=total)
                while not finished.wait(0.1):
                    bar.update(job, completed=done, refresh=True)

        def write_lines() -> None:
            began = time.monotonic()
            while not finished.wait(_LINE_INTERVAL):
                share = f" {done / total:.0%}," if total else ""
                say(f"{title}:{share} {time.monotonic() - began:.0f} s")

        display = threading.Thread(target=draw if sys.stderr.isatty() else write_lines, daemon=True)
        display.start()
        try:
            yield advance
        finally:
            finished.set()
            display.join()
            self._busy.release()


def _bar() -> Any:
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
