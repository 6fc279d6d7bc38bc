"""Bytes to text, in whole lines. No byte is ever replaced or dropped."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence

import numpy as np

from suresvm.io.source import Source
from suresvm.runtime import progress

LONGEST_LINE = 2**26
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
# UTF-8 that no Western text spells by chance: a Latin letter or sign, or anything longer.
_SURELY_UTF8 = re.compile(
    rb"(?<![\x80-\xff])(?:[\xc2-\xc5][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3}"
    rb"|(?:[\xc2-\xf4][\x80-\xbf]{1,3}){2,})(?![\x80-\xff])"
)


def head_of(source: Source) -> str:
    """Only to recognise the format by."""
    return source.head.decode(_wide_encoding(source) or "utf-8-sig", "replace")


def lines_of(source: Source) -> Iterator[str]:
    return Text(source, None).lines()


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # bytes.count is slow


class Text:
    """Its encoding is guessed once, at the first byte that is not ASCII.

    `trained` is the encoding of a model's training file.
    """

    def __init__(self, source: Source, encoding: str | None, trained: str | None = None) -> None:
        self._source, self._trained = source, trained
        self._is_named = encoding is not None
        self.encoding = encoding or _wide_encoding(source)
        try:
            "a".encode(self.encoding or "ascii")
        except LookupError:
            raise ValueError(f"{encoding!r} is not a known text encoding.") from None

    def lines(self) -> Iterator[str]:
        return (line for block in self.blocks(2**16) for line in io.StringIO(block))

    def blocks(self, size: int) -> Iterator[str]:
        """Of about so many bytes. Each line ends in a line feed alone."""
        stream, decoder, rest, n_lines = self._source.stream, None, "", 0
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        while True:
            data = stream.read(min(size, LONGEST_LINE)) + stream.readline(2**16)
            if decoder is None and (self.encoding or not data.isascii()):
                self.encoding = self.encoding or self._guessed(data)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            if self.encoding == "cp1252" and not self._is_named:
                _refuse_utf8(data, n_lines)
            try:
                text = decoder.decode(data, not data) if decoder else data.decode()
            except UnicodeError as error:
                n_lines += data.count(b"\n", 0, getattr(error, "start", 0))
                advice = "Name its encoding with --encoding, or save the file as UTF-8."
                raise ValueError(f"Line {n_lines + 1} is not {self.encoding}. {advice}") from None
            text = rest + newlines.decode(text, not data)
            end = text.rfind("\n") + 1 if data else len(text)
            if len(rest := text[end:]) > LONGEST_LINE:
                limit = f"the limit of {LONGEST_LINE:,} characters"
                raise ValueError(f"Line {n_lines + 1} is past {limit}.")
            if end:  # files that were joined keep each one's byte-order mark
                yield text[:end].removeprefix("\ufeff").replace("\n\ufeff", "\n")
            if not data:
                return
            n_lines += count_lines(data)

    def _guessed(self, data: bytes) -> str:
        """The detector tells UTF-8 well, but not one code page from another by a few names."""
        other = self._trained if self._trained and "utf" not in self._trained.lower() else "cp1252"
        encoding = _detected(b" %b " % next(_NOT_ASCII.finditer(data))[0], ["utf-8"]) or other
        if encoding not in ("utf-8", self._trained):
            name = self._source.name
            progress.notice(f"{name} is not UTF-8; reading it as Windows-1252 (see --encoding).")
        return encoding


def _refuse_utf8(data: bytes, n_lines_before: int) -> None:
    """Windows-1252 would garble it without an error."""
    if found := _SURELY_UTF8.search(data):
        line = n_lines_before + data.count(b"\n", 0, found.start()) + 1
        raise ValueError(
            f"Line {line} is UTF-8, but earlier text is not. Save the whole file in one encoding; "
            "or if it is all Windows-1252, say --encoding cp1252."
        )


def _wide_encoding(source: Source) -> str | None:
    return _detected(source.head, _WIDE) if b"\0" in source.head else None


def _detected(sample: bytes, among: Sequence[str]) -> str | None:
    from chardet import detect

    found = detect(sample, include_encodings=among, no_match_encoding=None, compat_names=False)
    return found["encoding"]
