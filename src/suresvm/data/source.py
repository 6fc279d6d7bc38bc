"""A data file as a stream of bytes: decompressed, from a path or from standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from suresvm.runtime import progress

_HEAD_BYTES = 2**16
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class Source:
    name: str
    head: bytes
    """The first bytes, which `stream` yields too."""
    stream: IO[bytes]

    def text(self, encoding: str | None = None) -> IO[str]:
        if encoding is not None:
            try:
                return io.TextIOWrapper(self.stream, encoding, newline="")
            except LookupError:
                raise ValueError(f"{encoding!r} is not a known text encoding.") from None
        encoding = self._encoding
        if encoding == "utf-8-sig" and "\ufffd" in self.head.decode(errors="replace")[:-1]:
            progress.notice(
                f"{self.name} is not UTF-8; reading it as Windows-1252 (see --encoding)."
            )
        errors = "suresvm-windows" if encoding == "utf-8-sig" else "strict"
        return io.TextIOWrapper(self.stream, encoding, errors, newline="")

    @property
    def head_text(self) -> str:
        return self.head.decode(self._encoding, "replace")

    @property
    def _encoding(self) -> str:
        for mark, encoding in _BYTE_ORDER_MARKS.items():
            if self.head.startswith(mark):
                return encoding
        even, odd = self.head[::2].count(0), self.head[1::2].count(0)
        if max(even, odd) > len(self.head) / 3 and min(even, odd) < len(self.head) / 50:
            return "utf-16-be" if even > odd else "utf-16-le"
        return "utf-8-sig"

    def seekable(self) -> IO[bytes]:
        """For formats that keep their index at the end."""
        return self.stream if self.stream.seekable() else io.BytesIO(self.stream.read())


def _read_as_windows(error: UnicodeError) -> tuple[str, int]:
    """The first byte that is not UTF-8 can come at any line, too late to start again."""
    assert isinstance(error, UnicodeDecodeError)
    return bytes(error.object[error.start : error.end]).decode("cp1252", "replace"), error.end


codecs.register_error("suresvm-windows", _read_as_windows)


@contextmanager
def open_source(path: str | Path) -> Iterator[Source]:
    """ "-" is standard input. Errors in the contents are reported with the file's name."""
    name = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as stack:
        stream = (
            sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
        )
        try:
            yield _unwrap(_peek(name, stream), stack)
        except (
            EOFError,
            zlib.error,
            lzma.LZMAError,
            zipfile.BadZipFile,
            NotImplementedError,
            OSError,
        ) as error:
            if getattr(error, "errno", None) is not None:
                raise
            raise ValueError(f"{name} is damaged or truncated: {error}.") from None
        except UnicodeError as error:
            raise ValueError(f"{name} is not in the expected text encoding: {error}.") from None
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


def _unwrap(source: Source, stack: ExitStack) -> Source:
    for magic, decompress in _COMPRESSIONS.items():
        if source.head.startswith(magic):
            return _peek(source.name, stack.enter_context(decompress(source.stream)))
    if source.head.startswith(b"PK\x03\x04"):
        stream = source.seekable()
        archive = stack.enter_context(zipfile.ZipFile(stream))
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) == 1 and not names[0].endswith(".npy"):
            with clear_errors("a plain zip file"):
                member = stack.enter_context(archive.open(names[0]))
            return _peek(source.name, member)
        return _peek(source.name, stream, rewind=True)
    return source


def _peek(name: str, stream: IO[bytes], rewind: bool = False) -> Source:
    if rewind:
        stream.seek(0)
    head = stream.read(_HEAD_BYTES)
    if not head:
        raise ValueError(f"{name} is empty.")
    if isinstance(stream, io.BufferedReader | io.BytesIO) and stream.seekable():
        stream.seek(-len(head), io.SEEK_CUR)
        return Source(name, head, stream)
    return Source(name, head, io.BufferedReader(_Rewound(head, stream)))


class _Rewound(io.RawIOBase):
    """A stream with the bytes that were already taken from it put back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
