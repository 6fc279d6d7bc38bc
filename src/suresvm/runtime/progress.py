"""Progress and notices. Work reports here; whoever runs it decides what is shown."""

import inspect
import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]


class Reporter:
    """The default: no progress, notices to the `suresvm` logger, and Python's warnings."""

    @contextmanager
    def task(self, title: str, total: float | None) -> Iterator[Advance]:
        yield lambda amount: None

    def notice(self, text: str) -> None:
        logging.getLogger("suresvm").info(text)

    def detail(self, text: str) -> None:
        self.notice(text)

    def warn(self, text: str) -> None:
        """At the line that called into suresvm, since Python shows a text once for each line."""
        frame, level = inspect.currentframe(), 1
        while frame is not None and frame.f_globals.get("__name__", "").startswith("suresvm."):
            frame, level = frame.f_back, level + 1
        warnings.warn(text, stacklevel=level)


class LineReporter(Reporter):
    """A line on standard error for each notice and finished task."""

    @contextmanager
    def task(self, title: str, total: float | None) -> Iterator[Advance]:
        began = time.perf_counter()
        yield lambda amount: None
        self.notice(f"{title}: {time.perf_counter() - began:.2f} s")

    def notice(self, text: str) -> None:
        print(f"[suresvm] {text}", file=sys.stderr)


_SILENT = Reporter()
_reporter = ContextVar("reporter", default=_SILENT)


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


class _Mute(Reporter):
    def notice(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        pass


def silenced() -> AbstractContextManager[None]:
    """For work whose notices would be about something that the user never gets."""
    return reporting_to(_Mute())


def task(title: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce a piece of work; call what it yields with each amount done."""
    return _reporter.get().task(title, total)


def by_totals(advance: Advance) -> Advance:
    """For work that knows how much is done in all. If that falls, the bar waits."""
    done = 0.0

    def report(total: float) -> None:
        nonlocal done
        advance(max(total - done, 0))
        done = max(total, done)

    return report


def notice(text: str) -> None:
    _reporter.get().notice(text)


def detail(text: str) -> None:
    """A notice of routine work on one column, of which a wide table gives hundreds."""
    _reporter.get().detail(text)


def warn(text: str) -> None:
    """Something that the user should act on. Unlike `warnings.warn`, it can be `silenced`."""
    _reporter.get().warn(text)
