"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def replacing(path: str | os.PathLike[str], text: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once it is complete and on the disk."""
    options: dict[str, Any] = {"encoding": "utf-8", "newline": ""} if text else {}
    suffix = "" if text else "b"
    given = Path(path)
    is_stream = given.exists() and not given.is_file()  # a pipe or a device cannot be replaced
    target = given if is_stream else given.resolve()
    draft = target if is_stream else target.with_name(f".suresvm-{secrets.token_hex(6)}.part")
    try:
        with draft.open(("w" if is_stream else "x") + suffix, **options) as file:
            yield file
            file.flush()
            if not is_stream:
                os.fsync(file.fileno())
        if not is_stream:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)


def check_writable(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Fail now, rather than after the work whose result was to go there."""
    if path.is_file() and any(p and Path(p).exists() and path.samefile(p) for p in inputs):
        raise ValueError(f"Cannot write {path}: it is also an input. Choose another name.")
    if path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: permission denied.")
