"""Notices when a forbidden module's code runs, in any thread or fork."""

import mmap
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from sys import settrace
from types import FrameType

from grader.sheet.instruments import tracing

_ALLOWED, _WATCHED, _USED = range(3)


class Forbidden:
    """It has to exist before the student's code, which may start a pool at its top level."""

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
        """Sees every Python call. Running a forbidden module's code is using it, unless to import it."""
        module = str(frame.f_globals.get("__name__"))
        if not module.startswith(self._modules) or frame.f_code.co_name == "__getattr__":
            return
        caller: FrameType | None = frame
        while caller and not caller.f_code.co_filename.startswith("<frozen importlib"):
            caller = caller.f_back
        for number, name in enumerate(self._modules) if caller is None else ():
            if self._states[number] and f"{module}.".startswith(f"{name}."):
                self._states[number] = _USED
