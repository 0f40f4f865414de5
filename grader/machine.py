"""What this machine must have room for. A lack of it stops a run, and is never laid at a submission's door."""

import errno
import shutil
import sys
from pathlib import Path

from grader.errors import UserError

if sys.platform != "win32":
    import resource

# What Python and the libraries take of a process's address space before any student's code.
_OWN_MEGABYTES = 1024


class OutOfRoom(UserError):
    """The disk, or a limit set on the grader, leaves too little room to go on."""


def check_room(error: BaseException) -> None:
    """Stops the run if that is what the error means."""
    if isinstance(error, OutOfRoom):
        raise error
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        raise OutOfRoom("A file is larger than `ulimit -f` allows. Lift that limit, and run the command again.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        where = f" at {error.filename}" if error.filename else " in the course or the temporary folder"
        raise OutOfRoom(f"The disk is full{where}. Make room, and run the command again.")


def check_limits(scratch_mb: float, memory_mb: float) -> None:
    """Submissions inherit the limits of the shell that started the grader."""
    if sys.platform == "win32":
        return
    for option, kind, megabytes in [
        ("-f", resource.RLIMIT_FSIZE, scratch_mb),
        ("-v", resource.RLIMIT_AS, memory_mb + _OWN_MEGABYTES),
        ("-d", resource.RLIMIT_DATA, memory_mb + _OWN_MEGABYTES),
    ]:
        if 0 <= (limit := resource.getrlimit(kind)[0]) < megabytes * 2**20:
            raise OutOfRoom(
                f"`ulimit {option}` allows {limit / 2**20:.3g} MB, but a submission may need {megabytes:g} MB. "
                "Lift that limit, or lower the sheet's [limits]."
            )


def check_disk(folder: Path, megabytes: float) -> None:
    if (free := shutil.disk_usage(folder).free / 2**20) < megabytes:
        raise OutOfRoom(
            f"The disk of {folder.parent} is too full: it has {free:.3g} MB free, and a submission may write "
            f"{megabytes:g} MB. Make room, or set TMPDIR to another folder, and run the command again."
        )
