"""A data file as a stream of bytes: decompressed, from a path or from standard input."""

import io
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

ZIP = b"PK\x03\x04"

_HEAD_BYTES = 2**16
# Real data shrink about tenfold. Past both of these, a file is refused before it is parsed.
_MOST_EXPANSION, _ANY_EXPANSION_UP_TO = 100, 2**28


@dataclass
class Source:
    name: str
    stream: IO[bytes]
    closing: ExitStack
    is_file: bool = False
    """Whether the stream can go back. A pipe on Windows says so too, and then loses its bytes."""

    def __post_init__(self) -> None:
        self.head = self.stream.read(_HEAD_BYTES)
        if not self.head:
            raise ValueError(f"{self.name} is empty.")
        self._file = self.stream
        if self.is_file:
            self.stream.seek(0)
        else:
            self.stream = io.BufferedReader(_Joined(self.head, self.stream))

    def on_disk(self) -> tuple[IO[bytes], int]:
        """For formats that go back and forth: a file at its start, and its size."""
        if not self.is_file:
            self._file = self.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self.stream, self._file)
        size = self._file.seek(0, io.SEEK_END)
        self._file.seek(0)
        self.stream, self.is_file = self._file, True
        return self._file, size


@contextmanager
def open_source(path: str | Path) -> Iterator[Source]:
    """ "-" is standard input. Errors in the contents are reported with the file's name."""
    is_piped, name = str(path) == "-", "standard input" if str(path) == "-" else str(path)
    with ExitStack() as closing:
        file = sys.stdin.buffer if is_piped else closing.enter_context(Path(path).open("rb"))
        try:
            yield _unpacked(Source(name, file, closing, not is_piped and Path(path).is_file()))
        except ValueError as error:
            if name in str(error):
                raise
            raise ValueError(f"{name}: {error}") from None


@contextmanager
def clear_errors(expected: str) -> Iterator[None]:
    """Other libraries' parsers raise all kinds of errors at a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"This cannot be read as {expected}: {error}") from None


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > (limit := max(_MOST_EXPANSION * packed, _ANY_EXPANSION_UP_TO)):
        raise ValueError(
            f"It expands past the limit of {limit >> 20:,} MB for a file of {packed:,} bytes. "
            "If it really holds so much, give it uncompressed."
        )


def _unpacked(source: Source) -> Source:
    from xopen import xopen

    head: Any = io.BytesIO(source.head)
    if source.head.startswith(ZIP):
        file, size = source.on_disk()
        with clear_errors("a zip file, and may be damaged or truncated"):
            archive = source.closing.enter_context(zipfile.ZipFile(file))
        check_expansion(sum(member.file_size for member in archive.infolist()), size)
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) == 1 and not names[0].endswith(".npy"):  # no workbook, nor NumPy's
            return _checked(source, lambda _: archive.open(names[0]))
    elif source.closing.enter_context(xopen(head, "rb", threads=0)) is not head:  # so compressed
        # xopen would trust a name, and close the file.
        return _checked(
            source, lambda own: xopen(io.BufferedReader(_Joined(b"", own)), "rb", threads=0)
        )
    return source


def _checked(source: Source, unpack: Callable[[IO[bytes]], IO[bytes]]) -> Source:
    """A first pass keeps nothing, so damage and excess are found before any row costs memory."""
    (file, size), total = source.on_disk(), 0
    with clear_errors("a compressed file, and may be damaged or truncated"), unpack(file) as stream:
        while block := stream.read(2**20):
            check_expansion(total := total + len(block), size)
    stream = source.closing.enter_context(unpack(source.on_disk()[0]))
    return Source(source.name, stream, source.closing)


class _Joined(io.RawIOBase):
    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(min(len(buffer), _HEAD_BYTES))
        buffer[: len(data)] = data
        return len(data)
