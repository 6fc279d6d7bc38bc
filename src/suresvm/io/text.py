"""Bytes to lines of text. No byte is ever replaced or dropped."""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np

from suresvm.io.source import Source
from suresvm.runtime import progress

Parsed = TypeVar("Parsed")

_LONGEST_LINE = 2**26
_PART_BYTES = 2**16
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Latin-1 keeps each byte as it is, until the line's own encoding is known.
_AS_BYTES = "latin-1"
_FIRST_ODD_CHARACTER = re.compile(r"[\x80-\xff][\x80-\xbf]{0,3}")


def head_of(source: Source) -> str:
    """Only to recognise the format by."""
    return source.head.decode(_wide_encoding(source) or "utf-8-sig", "replace")


def lines_of(source: Source, encoding: str | None = None) -> Iterator[str]:
    return (line for _, line in Lines(source, encoding).numbered())


class Lines:
    """A text's lines, one at a time. Those of UTF-8 can also be had many at once, as bytes.

    UTF-16 and UTF-32 show at the start. Other text may show its encoding in any line.
    """

    def __init__(self, source: Source, encoding: str | None) -> None:
        self._name, self._encoding = source.name, encoding or _wide_encoding(source)
        try:
            self._text = io.TextIOWrapper(source.stream, self._encoding or _AS_BYTES, newline="")
        except LookupError:
            raise ValueError(f"{self._encoding!r} is not a known text encoding.") from None
        source.closing.enter_context(self._text)
        self._ahead: deque[bytes] = deque()  # each is one or more lines that were read early
        self.n_taken = 0

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Those that are not taken meanwhile."""
        encoding, used = self._encoding, {"utf-8"}
        try:
            while line := self._next_line():
                self.n_taken += 1
                if len(line) > _LONGEST_LINE:
                    raise ValueError(
                        f"Line {self.n_taken} is past the limit of {_LONGEST_LINE:,} characters."
                    )
                if not (encoding or line.isascii()):
                    own = _encoding_of(line)
                    line = line.encode(_AS_BYTES).decode(own)
                    if own not in used:
                        used.add(own)
                        progress.notice(
                            f"{self._name} is not UTF-8; reading it as Windows-1252 "
                            "(see --encoding)."
                        )
                # Files that were joined keep each one's mark.
                yield self.n_taken, line.removeprefix("\ufeff")
        except UnicodeError as error:
            cause = (
                f"The text is not {encoding}" if encoding else f"Line {self.n_taken} is not UTF-8"
            )
            raise ValueError(f"{cause}: {error}. Name its encoding with --encoding.") from None

    def take(self, n_lines: int, parse: Callable[[list[bytes]], Parsed | None]) -> Parsed | None:
        """What `parse` makes of the next lines, which are fewer only if the text ends.

        It gets their bytes, in parts. None, and no line is taken, if it makes nothing of them, or
        if they are not UTF-8, end with carriage returns alone, or are huge.
        """
        if self._encoding:
            return None
        parts, n_found, n_bytes, passes_checks = [], 0, 0, True
        while n_found < n_lines and passes_checks and (part := self._next_part()):
            is_feed = np.frombuffer(part, np.uint8) == ord("\n")
            n_feeds = min(int(np.count_nonzero(is_feed)), n_lines - n_found)
            n_found, n_bytes = n_found + n_feeds, n_bytes + len(part)
            if n_found == n_lines and (rest := part[np.flatnonzero(is_feed)[n_feeds - 1] + 1 :]):
                self._ahead.appendleft(rest)
                part = part[: -len(rest)]
            parts.append(part)
            passes_checks = n_bytes <= _LONGEST_LINE and not part.endswith(b"\r") and _is_utf8(part)
        parsed = (
            parse(parts if n_found == n_lines else _evenly_ended(parts)) if passes_checks else None
        )
        if parsed is None:
            self._ahead.extendleft(reversed(parts))
        else:
            self.n_taken += n_found
        return parsed

    def _next_part(self) -> bytes:
        if self._ahead:
            return self._ahead.popleft()
        text = self._text.read(_PART_BYTES) + self._text.readline(_LONGEST_LINE + 1)
        return text.encode(_AS_BYTES)

    def _next_line(self) -> str:
        if not self._ahead:
            return self._text.readline(_LONGEST_LINE + 1)
        line, *others = self._ahead.popleft().splitlines(keepends=True)
        self._ahead.extendleft(reversed(others))
        return line.decode(_AS_BYTES)


def _evenly_ended(parts: list[bytes]) -> list[bytes]:
    """A text's last lines may lack a line feed, or have blank ones after them."""
    data = b"".join(parts).rstrip(b"\r\n")
    return [data, b"\n"] if data else []


def _is_utf8(data: bytes) -> bool:
    """Whether each of its lines would be read as that."""
    if data.isascii():
        return True
    try:
        characters = set(data.translate(None, bytes(range(128))).decode())
        data.decode()
    except UnicodeError:
        return False
    return all(_encoding_of(one.encode().decode(_AS_BYTES)) == "utf-8" for one in characters)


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
