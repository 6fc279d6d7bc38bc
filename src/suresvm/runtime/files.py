"""Write a file whole or not at all, and never over the data that it is made from."""

import io
import os
import secrets
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from suresvm.runtime.access import PUBLIC, Access, give_access

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_MOST_LINKS = 40


@contextmanager
def replacing(
    path: str | os.PathLike[str], text: bool = False, access: Access = PUBLIC
) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once it is complete and on the disk.

    A pipe, a device or an open descriptor such as /dev/stdout is written to as it is.
    """
    given, descriptor = Path(path), _descriptor_named(Path(path))
    is_stream = descriptor is not None or (given.exists() and not given.is_file())
    try:
        opened = _stream(given, descriptor, text) if is_stream else _draft(given, text, access)
        with opened as file:
            yield file
    except OSError as error:
        is_ours = error.filename is None or Path(error.filename).match(".suresvm-*.part")
        if error.errno is not None and is_ours:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def _opened(descriptor: int, text: bool) -> IO[Any]:
    if text:
        return os.fdopen(descriptor, "w", encoding="utf-8", newline="")
    return os.fdopen(descriptor, "wb")


def _descriptor_named(path: Path) -> int | None:
    """Opened again by its name, a file that the shell appends to would be emptied."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _stream(path: Path, descriptor: int | None, text: bool) -> Iterator[IO[Any]]:
    flags = os.O_WRONLY | getattr(os, "O_BINARY", 0)
    with _opened(os.open(path, flags) if descriptor is None else os.dup(descriptor), text) as file:
        if text:
            yield file
        else:  # an archive's writer goes back to its headers, and appending cannot
            yield (content := io.BytesIO())
            file.write(content.getbuffer())


@contextmanager
def _draft(path: Path, text: bool, access: Access) -> Iterator[IO[Any]]:
    target = path.resolve()
    draft = target.with_name(f".suresvm-{secrets.token_hex(6)}.part")
    old = target.stat() if target.exists() else None
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    mode = old.st_mode & 0o600 if old else 0o666 if access.is_public else 0o600
    with _removed_in_the_end(draft):
        with _opened(os.open(draft, flags, mode), text) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old or access.group is not None:
            give_access(draft, old, access)
        draft.replace(target)


@contextmanager
def _removed_in_the_end(draft: Path) -> Iterator[None]:
    """Also at a signal that would end the process without running `finally`."""

    def remove_and_end(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    unhandled = []
    if threading.current_thread() is threading.main_thread():  # no other may set a handler
        unhandled = [s for s in _ENDING_SIGNALS if signal.getsignal(s) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, remove_and_end)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def check_writable(path: Path | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Fail now, rather than after the work whose result was to go there.

    A `path` of None is standard output, and an input of "-" is standard input.
    """
    written = _status(path or sys.stdout)
    if written and stat.S_ISREG(written.st_mode):
        for given in filter(None, inputs):
            read = _status(sys.stdin if str(given) == "-" else Path(given))
            if read and os.path.samestat(read, written):
                name = path or "to standard output"
                raise ValueError(f"Cannot write {name}: it is also an input. Choose another name.")
    if path is None or _descriptor_named(path) is not None:
        return
    if path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: permission denied.")


def _status(file: Path | IO[Any] | None) -> os.stat_result | None:
    with suppress(OSError, ValueError):  # it is absent, closed, or only in memory
        if file is not None:
            return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    return None
