"""Measuring and removing a scratch folder, whatever a submission has made of it."""

import os
import stat
import subprocess
import sys
from pathlib import Path
from shutil import rmtree

_BLOCK = 4096
_MAX_FILES = 20_000


def exceeds(folder: Path, limit: float, deleted: int = 0) -> bool:
    """Whether the folder holds more bytes than the limit, or too many files, or hides part of itself."""
    size, files, pending = deleted, 0, [str(folder)]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    size += max(entry.stat(follow_symlinks=False).st_size, _BLOCK)
                    files += 1
                    if size > limit or files > _MAX_FILES:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return True
    return size > limit


def deleted_bytes(pids: list[int]) -> int:
    """The size of the files that these processes have deleted but still hold open, where Linux tells."""
    sizes = {}
    for pid in pids:
        try:
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                if stat.S_ISREG((found := entry.stat()).st_mode) and not found.st_nlink:
                    sizes[found.st_ino] = found.st_size
        except OSError:
            continue
    return sum(sizes.values())


def remove(folder: Path) -> None:
    try:
        rmtree(folder)
    except (OSError, RecursionError):
        # Folders without permissions, or nested deeper than Python can recurse.
        if sys.platform != "win32":
            for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*command, folder], capture_output=True, check=False)
