"""Bytes to lines of text. No byte is ever replaced or dropped."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache, partial

from suresvm.data.source import Source
from suresvm.runtime import progress

_LONGEST_LINE = 2**26
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Latin-1 keeps each byte as it is, until the line's own encoding is known.
_AS_BYTES = "latin-1"
_FIRST_ODD_CHARACTER = re.compile(r"[\x80-\xff][\x80-\xbf]{0,3}")


def head_of(source: Source) -> str:
    """Only to recognise the format by."""
    return source.head.decode(_wide_encoding(source) or "utf-8-sig", "replace")


def lines_of(source: Source, encoding: str | None = None) -> Iterator[str]:
    """UTF-16 and UTF-32 show at the start. Other text may show its encoding in any line."""
    encoding = encoding or _wide_encoding(source)
    try:
        text = io.TextIOWrapper(source.stream, encoding or _AS_BYTES, newline="")
    except LookupError:
        raise ValueError(f"{encoding!r} is not a known text encoding.") from None
    number, used = 0, {"utf-8"}
    try:
        for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE + 1), ""), 1):
            if len(line) > _LONGEST_LINE:
                raise ValueError(
                    f"Line {number} is past the limit of {_LONGEST_LINE:,} characters."
                )
            if not (encoding or line.isascii()):
                own = _encoding_of(line)
                line = line.encode(_AS_BYTES).decode(own)
                if own not in used:
                    used.add(own)
                    progress.notice(
                        f"{source.name} is not UTF-8; reading it as Windows-1252 (see --encoding)."
                    )
            yield line.removeprefix("\ufeff")  # files that were joined keep each one's mark
    except UnicodeError as error:
        cause = f"The text is not {encoding}" if encoding else f"Line {number} is not UTF-8"
        raise ValueError(f"{cause}: {error}. Name its encoding with --encoding.") from None


def _wide_encoding(source: Source) -> str:
    return _detected(source.head, _WIDE, "") if b"\0" in source.head else ""


def _encoding_of(line: str) -> str:
    """Asked about one character, the detector is soon answering from the cache."""
    character = next(_FIRST_ODD_CHARACTER.finditer(line))[0]
    return _detected(f" {character} ".encode(_AS_BYTES), ("utf-8",), "cp1252")


@lru_cache(4096)
def _detected(sample: bytes, among: tuple[str, ...], otherwise: str) -> str:
    from chardet import detect

    found = detect(sample, include_encodings=among, no_match_encoding=None, compat_names=False)
    return found["encoding"] or otherwise
