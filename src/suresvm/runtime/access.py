"""Who may read a file that holds rows of data: nobody who could not read the data."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Access:
    """Who may read a file, besides the user who writes it."""

    is_public: bool = False
    owner: int | None = None
    group: int | None = None


PUBLIC, PRIVATE = Access(is_public=True), Access()


def access_like(sources: Iterable[Path | None], output: Path) -> Access:
    """Those who can read all the sources. A folder that also holds the output guards both."""
    files = {source.resolve() if str(source) != "-" else None for source in filter(None, sources)}
    if not files or not all(file and file.is_file() for file in files):  # a pipe does not tell
        return PRIVATE
    folders = {folder for file in filter(None, files) for folder in file.parents}
    owners, groups = set(), set()
    for path in filter(None, files | folders.difference(output.resolve().parents)):
        status = path.stat()
        of_group, of_others = (0o010, 0o001) if path in folders else (0o040, 0o004)
        admits_group = status.st_mode & of_group and not _has_acl(path)
        if not (admits_group and status.st_mode & of_others):
            owners.add(status.st_uid)
            groups.add(status.st_gid if admits_group else None)
    if not owners:
        return PUBLIC
    return Access(False, *(ids.pop() if len(ids) == 1 else None for ids in (owners, groups)))


def give_access(draft: Path, old: os.stat_result | None, access: Access) -> None:
    """Open a private draft like the `old` file, or else a new one, as far as `access` allows."""
    group = old.st_gid if old else access.group
    with suppress(OSError, AttributeError):  # we are not in that group, or the system has none
        os.chown(draft, -1, -1 if group is None else group)
        if old and (access.is_public or old.st_uid == access.owner):
            os.chown(draft, old.st_uid, -1)
    mode = stat.S_IMODE(old.st_mode) if old else 0o600 if group is None else 0o666 & ~_umask()
    if not access.is_public:
        mode &= ~stat.S_IRWXO
    admits_group = access.is_public or (group == access.group and not _has_acl(draft))
    draft.chmod(mode if admits_group and draft.stat().st_gid == group else mode & ~stat.S_IRWXG)


def _has_acl(path: Path) -> bool:
    """With an access control list, the group's bits do not say who can read."""
    with suppress(OSError, AttributeError):
        return "system.posix_acl_access" in os.listxattr(path)
    return False


def _umask() -> int:
    os.umask(mask := os.umask(0o077))  # it can only be read by setting it
    return mask
