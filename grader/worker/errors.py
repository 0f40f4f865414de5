"""Describes an exception in the student's own terms: their frames, and none of the marker's paths."""

import errno
import linecache
import os
import sys
import traceback
from collections import deque
from functools import cache

from grader.files import PACKAGE
from grader.protocol.messages import MAX_FRAMES, MAX_LINE, Error, Frame, Place
from grader.text import clip, printable

# The names under which the submission's code was compiled.
SOURCES: set[str] = set()


def describe_error(error: BaseException) -> Error:
    own = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if f.f_code.co_filename in SOURCES]
    frames = [
        Frame(
            Place(tidy(frame.f_code.co_filename), line or 0),
            tidy(frame.f_code.co_name),
            tidy(linecache.getline(frame.f_code.co_filename, line or 0).strip()),
        )
        for frame, line in deque(own, MAX_FRAMES)
    ]
    try:
        message = error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:
        message = ""
    builtin = next(kind for kind in type(error).__mro__ if kind.__module__ in ("builtins", "numpy.linalg"))
    return Error(
        tidy(type(error).__name__),
        tidy(str(message)),
        tuple(frames),
        tidy(builtin.__name__),
        tidy(error.name or "") if isinstance(error, NameError) else "",
        tidy(error.name or "") if isinstance(error, ModuleNotFoundError) else "",
    )


def is_exhaustion(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EFBIG, errno.EAGAIN, errno.EMFILE, errno.ENOMEM)
    return isinstance(error, MemoryError) or (type(error) is RuntimeError and error.args == ("can't start new thread",))


def tidy(text: str, length: int = MAX_LINE) -> str:
    text = text[: 2 * length]
    for path in private_paths() if os.sep in text else ():
        text = text.replace(path, "…")
    return clip(printable(text), length)


@cache
def private_paths() -> list[str]:
    paths = {os.environ["HOME"], sys.prefix, sys.base_prefix, str(PACKAGE.parent), *sys.path}
    return sorted((path for path in paths if len(path) > 5), key=len, reverse=True)
