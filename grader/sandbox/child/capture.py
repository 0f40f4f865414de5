"""Runs student code seeded and interruptible, and captures its exception and the start of its output."""

import io
import os
import signal
import sys
import warnings
from types import FrameType, TracebackType
from typing import Any, Self

import numpy as np

from grader.sandbox.protocol.messages import MAX_TEXT
from grader.sheet import instruments, seeding


class Interrupted(BaseException):
    """Raised in student code when the grader signals that its time is up."""


class _Printed(io.RawIOBase):
    """Keeps the start of what is written to it, and drops the rest."""

    name = "<stdout>"

    def __init__(self) -> None:
        self.start = b""

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        if len(self.start) <= MAX_TEXT:
            self.start += data[: MAX_TEXT + 1]
        return len(data)

    def close(self) -> None:
        """Stays open, because a logging handler may outlive the call that made it."""

    def fileno(self) -> int:
        return 1


class _Stream(io.TextIOWrapper):
    def detach(self) -> Any:
        """Stays usable, because it serves every call."""
        return self.buffer


_printed = _Printed()
_stream = _Stream(_printed, "utf-8", "replace", write_through=True)


class Capture:
    """A context manager that keeps whatever its body raises as `error`, and the start of its output as `printed`."""

    depth = 0

    def __enter__(self) -> Self:
        self._outer = sys.stdout, sys.stderr, _printed.start
        self._process = os.getpid()
        sys.stdout, sys.stderr, _printed.start = _stream, _stream, b""
        Capture.depth += 1
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        Capture.depth -= 1
        if os.getpid() != self._process:
            os._exit(0)  # A child that the student forked must not answer for its parent.
        io.TextIOWrapper.flush(_stream)
        self.error, self.printed = error, _printed.start.decode(errors="replace")
        sys.stdout, sys.stderr, _printed.start = self._outer
        return True


def prepare() -> None:
    """Installs the interrupt handler, and takes over seeding and tracing. Called once, before any student code."""
    if sys.platform != "win32":
        signal.signal(signal.SIGXCPU, _interrupt)
    seeding.take_over()
    instruments.shield()
    # A thread left spinning would otherwise hold up every call by 5 ms.
    sys.setswitchinterval(2e-4)


def reset() -> None:
    """Resets random numbers and error handling, so that an exercise does not depend on what ran before it."""
    seeding.seed(0)
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")


def _interrupt(number: int, frame: FrameType | None) -> None:
    if Capture.depth and frame and frame.f_globals is not globals():
        raise Interrupted
