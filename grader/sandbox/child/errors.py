"""Describes an exception in the student's own terms: their frames, and none of the grader's paths."""

import errno
import linecache
import os
import sys
import traceback
from collections import deque
from functools import cache
from subprocess import CalledProcessError
from types import ModuleType

from grader.files import PACKAGE
from grader.notebook.place import MAX_LINE, Place
from grader.sandbox.protocol.messages import MAX_FRAMES, Error, Frame
from grader.text import clip, printable

# What messages call each piece of the submission's code, by the name under which it was compiled.
SOURCES: dict[str, str] = {}
_MOST_CAUSES = 10


def describe_error(error: BaseException) -> Error:
    own = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if f.f_code.co_filename in SOURCES]
    frames = [
        Frame(
            Place(tidy(SOURCES[frame.f_code.co_filename]), line or 0),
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
        _is_external(error),
        tidy(_library(error)),
    )


def _is_external(error: BaseException | None) -> bool:
    for _ in range(_MOST_CAUSES):
        if error is None or isinstance(error, OSError | CalledProcessError):
            return error is not None and not is_exhaustion(error)
        error = error.__cause__ or error.__context__
    return False


def _library(error: BaseException) -> str:
    name: object = None
    if isinstance(error, ImportError):
        name = error.name
    elif isinstance(error, AttributeError):
        owner = error.obj if isinstance(error.obj, type | ModuleType) else type(error.obj)
        name = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    elif frames := [frame for frame, _ in traceback.walk_tb(error.__traceback__)]:
        name = frames[-1].f_globals.get("__name__")
    module = sys.modules.get(str(name))
    is_own = name in ("builtins", "__main__") or getattr(module, "__file__", None) in SOURCES
    return "" if module is None or is_own else str(name).partition(".")[0]


def is_exhaustion(error: BaseException) -> bool:
    """Whether it comes from a lack of memory, disk space, descriptors or processes."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EFBIG, errno.EAGAIN, errno.EMFILE, errno.ENOMEM)
    return isinstance(error, MemoryError) or (type(error) is RuntimeError and error.args == ("can't start new thread",))


def tidy(text: str, length: int = MAX_LINE) -> str:
    """The text made fit for a message: printable, cut to length, and without this machine's paths."""
    text = text[: 2 * length]
    for path in private_paths() if os.sep in text else ():
        text = text.replace(path, "…")
    return clip(printable(text), length)


@cache
def private_paths() -> list[str]:
    paths = {os.environ["HOME"], sys.prefix, sys.base_prefix, str(PACKAGE.parent), *sys.path}
    return sorted((path for path in paths if len(path) > 5), key=len, reverse=True)
