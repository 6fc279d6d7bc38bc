"""A data file as a stream of bytes: decompressed, from a path or from standard input."""

import io
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

ZIP = b"PK\x03\x04"

_HEAD_BYTES = 2**16
# Real data shrink about tenfold. Past both of these, a file is refused before it is parsed.
_MOST_EXPANSION, _ANY_EXPANSION_UP_TO = 100, 2**28


@dataclass(frozen=True)
class Source:
    name: str
    head: bytes
    """The first bytes, which `stream` yields too."""
    stream: IO[bytes]
    closing: ExitStack
    path: Path | None = None
    """If these are the very bytes of a file that can be opened again."""

    def on_disk(self) -> tuple[IO[bytes], int]:
        """For formats that go back and forth: a file at its start, and its size."""
        file = self.stream
        if not (file.seekable() and file.tell() == 0):
            file = self.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self.stream, file)
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        return file, size

    def passes(self) -> Iterator["Source"]:
        """For formats that are read more than once: itself from the start, again and again."""
        file, _ = self.on_disk()
        while True:
            file.seek(0)
            yield replace(self, stream=_stream_of(file))  # closing that leaves the file open


@contextmanager
def open_source(path: str | Path) -> Iterator[Source]:
    """ "-" is standard input. Errors in the contents are reported with the file's name."""
    name = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as closing:
        file = (
            sys.stdin.buffer if str(path) == "-" else closing.enter_context(Path(path).open("rb"))
        )
        try:
            source = _peeked(name, file, closing, file.seekable())
            is_file = str(path) != "-" and Path(path).is_file() and file.tell() == 0
            yield _unpacked(replace(source, path=Path(path)) if is_file else source)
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

    def decompressed(file: Any) -> IO[bytes]:
        return source.closing.enter_context(xopen(file, "rb", threads=0))

    if source.head.startswith(ZIP):
        return _from_zip(source)
    head = io.BytesIO(source.head)
    if decompressed(head) is head:  # xopen hands back what is not compressed
        return source
    file, size = source.on_disk()
    # A first pass keeps nothing, so damage and excess are found before any row costs memory.
    _check_whole(decompressed(_stream_of(file)), size)
    file.seek(0)
    return _peeked(source.name, decompressed(_stream_of(file)), source.closing)


def _from_zip(source: Source) -> Source:
    """Its one file; or else itself, which may be a workbook or NumPy's."""
    file, size = source.on_disk()
    with clear_errors("a zip file, and may be damaged or truncated"):
        archive = source.closing.enter_context(zipfile.ZipFile(file))
    check_expansion(sum(member.file_size for member in archive.infolist()), size)
    names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
    if len(names) != 1 or names[0].endswith(".npy"):
        file.seek(0)
        return Source(source.name, source.head, file, source.closing)
    with clear_errors("a plain zip file"):
        member = source.closing.enter_context(archive.open(names[0]))
    _check_whole(member, size)
    member.seek(0)
    return _peeked(source.name, member, source.closing)


def _check_whole(unpacked: IO[bytes], packed: int) -> None:
    total = 0
    while True:
        with clear_errors("a compressed file, and may be damaged or truncated"):
            block = unpacked.read(2**20)
        if not block:
            return
        check_expansion(total := total + len(block), packed)


def _peeked(name: str, stream: IO[bytes], closing: ExitStack, seeks: bool = False) -> Source:
    head = stream.read(_HEAD_BYTES)
    if not head:
        raise ValueError(f"{name} is empty.")
    if seeks:
        stream.seek(-len(head), io.SEEK_CUR)
    return Source(name, head, stream if seeks else _stream_of(stream, head), closing)


def _stream_of(rest: IO[bytes], head: bytes = b"") -> IO[bytes]:
    """With the bytes that were taken from it put back, and without a name for xopen to trust."""
    return io.BufferedReader(_Joined(io.BytesIO(head), rest))


class _Joined(io.RawIOBase):
    def __init__(self, head: IO[bytes], rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
