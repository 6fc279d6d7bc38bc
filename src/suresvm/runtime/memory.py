"""How much memory a fit may use, and for what."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

MEGABYTE = 2**20
SURELY_FREE = 256 * MEGABYTE
"""For less than this, nobody asks the system what is free."""
_SMALLEST_SCRATCH = 64 * MEGABYTE
_CONTAINER_FILES = (
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
)


@dataclass(frozen=True)
class Budget:
    """Bytes for stored kernel rows, and for the square blocks that all threads work on."""

    rows: int
    scratch: int

    @classmethod
    def of(cls, megabytes: float | None) -> Self:
        total = free_memory() // 2 if megabytes is None else int(megabytes * MEGABYTE)
        return cls(rows=total * 3 // 4, scratch=max(total // 4, _SMALLEST_SCRATCH))

    def tasks_at_once(self, bytes_each: int) -> int:
        return max(1, self.scratch // max(bytes_each, 1))


def free_memory(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Bytes that this process can still take, within its container's limit if it has one."""
    free = _free_on_host()
    for limit, usage, statistics in _CONTAINER_FILES:
        with suppress(OSError, ValueError):  # no such controller, or a limit of "max"
            room = int((cgroup / limit).read_text()) - int((cgroup / usage).read_text())
            # The usage counts cached files, which the system gives back on demand.
            free = min(free, room + (_field(cgroup / statistics, "inactive_file") or 0))
    return max(free, 0)


def _free_on_host() -> int:
    kilobytes = _field(Path("/proc/meminfo"), "MemAvailable:")
    if kilobytes is not None:
        return kilobytes * 1024
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    except (AttributeError, ValueError):  # Windows does not say
        return 4096 * MEGABYTE


def _field(path: Path, name: str) -> int | None:
    with suppress(OSError):
        for line in path.read_text().splitlines():
            if line.startswith(name):
                return int(line.split()[1])
    return None
