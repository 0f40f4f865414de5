"""Measures and removes a scratch folder, whatever a submission has put into it."""

import os
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree

_BLOCK = 4096
MAX_FILES = 20_000


def exceeds(folder: Path, limit: float, deleted: int = 0) -> bool:
    """Whether the folder holds more bytes than the limit, or too many files, or hides part of itself."""
    size, files, pending = deleted, 0, [str(folder)]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    size += max(entry.stat(follow_symlinks=False).st_size, _BLOCK)
                    files += 1
                    if size > limit or files > MAX_FILES:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True
    return size > limit


def deleted_bytes(pids: list[int]) -> int:
    """The size of the files that these processes have deleted but still hold open, on Linux."""
    sizes = {}
    for pid in pids:
        try:
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                if stat.S_ISREG((found := entry.stat()).st_mode) and not found.st_nlink:
                    sizes[found.st_ino] = found.st_size
        except OSError:
            continue
    return sum(sizes.values())


@contextmanager
def emptied_afterwards(folder: Path) -> Iterator[None]:
    try:
        yield
    finally:
        remove(folder)
        folder.mkdir(0o700)


def remove(folder: Path) -> None:
    """Removes it with `rm`, which copes with any depth and keeps the files' names out of this process's memory."""

    def succeeds(*command: str) -> bool:
        return not subprocess.call([*command, folder], stderr=subprocess.DEVNULL)

    if sys.platform == "win32":
        rmtree(folder, ignore_errors=True)
    elif not succeeds("rm", "-rf"):
        succeeds("chmod", "-R", "u+rwx")
        succeeds("rm", "-rf")
