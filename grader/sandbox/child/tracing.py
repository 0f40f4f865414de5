"""Traces student code, to see whether it uses a forbidden module and which errors it catches."""

import mmap
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from sys import settrace
from types import FrameType
from typing import Any

from grader.sandbox.child.errors import SOURCES, describe_error
from grader.sandbox.protocol.messages import MAX_CAUGHT, Error
from grader.sheet.instruments import tracing

_ALLOWED, _WATCHED, _USED = range(3)


class Forbidden:
    """Notices when a forbidden module's code runs, in any thread or fork.

    It has to be made before the student's code runs, which may start a pool at its top level.
    """

    def __init__(self, modules: tuple[str, ...]) -> None:
        self._modules = modules
        self._states = mmap.mmap(-1, len(modules)) if modules else bytearray()
        if modules:
            threading.settrace(self._notice)
            vars(threading)["settrace"] = lambda function: None
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=lambda: settrace(self._notice))

    def begin(self, modules: tuple[str, ...]) -> None:
        self._states[:] = bytes(_WATCHED if module in modules else _ALLOWED for module in self._modules)
        if self._modules:
            settrace(None)

    @property
    def used(self) -> str:
        return next((name for name, state in zip(self._modules, self._states[:], strict=True) if state == _USED), "")

    def watching(self) -> AbstractContextManager[None]:
        return tracing(self._notice) if any(self._states[:]) else nullcontext()

    def _notice(self, frame: FrameType, event: str, argument: object) -> None:
        """The trace function. Running a forbidden module's code counts as use, except during an import."""
        module = str(frame.f_globals.get("__name__"))
        if not module.startswith(self._modules) or frame.f_code.co_name == "__getattr__":
            return
        caller: FrameType | None = frame
        while caller and not caller.f_code.co_filename.startswith("<frozen importlib"):
            caller = caller.f_back
        for number, name in enumerate(self._modules) if caller is None else ():
            if self._states[number] and f"{module}.".startswith(f"{name}."):
                self._states[number] = _USED


@contextmanager
def recording_caught(caught: list[Error], traces: bool = True) -> Iterator[None]:
    """Adds to `caught` the errors that the student's code catches, and the warning that pandas gives in place of one.

    Errors are seen only if it `traces`, which slows the code down.
    """

    def note(error: BaseException) -> None:
        if len(caught) < MAX_CAUGHT and (found := describe_error(error)) not in caught:
            caught.append(found)

    def inside(frame: FrameType, event: str, argument: Any) -> object:
        if event == "exception" and not isinstance(argument[1], StopIteration | GeneratorExit):
            note(argument[1].with_traceback(argument[2]))
        return inside

    def enter(frame: FrameType, event: str, argument: object) -> object:
        frame.f_trace_lines = False
        return inside if frame.f_code.co_filename in SOURCES else None

    with warnings.catch_warnings(), tracing(enter) if traces else nullcontext():
        warnings.filterwarnings("default", "A value is being set on a copy")
        vars(warnings)["showwarning"] = lambda message, *rest: note(message)
        yield
