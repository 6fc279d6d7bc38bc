"""How much memory a fit may use, and for what."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

MEGABYTE = 2**20
SURELY_FREE = 256 * MEGABYTE
"""For less than this, nobody asks the system what is free."""
_SMALLEST_SCRATCH = 64 * MEGABYTE


class _CgroupFiles(NamedTuple):
    limit: str
    usage: str
    cache: tuple[str, ...]
    """The lines of memory.stat that count cached files, which are given back on demand."""


# By controller. The second version of cgroups names none.
_CGROUPS = {
    "": _CgroupFiles("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": _CgroupFiles(
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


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


def require_memory(n_bytes: int, what: str) -> None:
    if n_bytes > SURELY_FREE and n_bytes > (free := free_memory()):
        raise MemoryError(
            f"{what} needs {n_bytes / 2**30:.1f} GB, and the limit is the free memory: "
            f"{free / 2**30:.1f} GB."
        )


def free_memory(
    cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> int:
    """Bytes that this process can still take: the least that any of its limits leaves."""
    import psutil

    rooms = [psutil.virtual_memory().available, *_within_ulimits()]
    for controller, files in _CGROUPS.items():
        own = _own_cgroup(membership, controller)
        # A job's limit may be on any group above its own. A container sees only the top one.
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                rooms.append(_within_cgroup(cgroups / controller / group, files))
    return max(min(rooms), 0)


def _within_ulimits() -> Iterator[int]:
    if sys.platform == "linux":  # no other system enforces them
        import resource

        import psutil

        for kind, counted in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), counted)


def _own_cgroup(membership: Path, controller: str) -> Path:
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                return Path(group.lstrip("/"))
    return Path()


def _within_cgroup(folder: Path, files: _CgroupFiles) -> int:
    room = int((folder / files.limit).read_text()) - int((folder / files.usage).read_text())
    with suppress(OSError):
        counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
        room += sum(int(counts.get(name, 0)) for name in files.cache)
    return room
