"""Bounds what one of the sheet's functions can cost the harness when a submission chooses its arguments."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from grader.sandbox.child.resources import address_space

if sys.platform == "linux":
    import resource

_MEGABYTES = 512
_LONGEST = 86_400


class Overtime(BaseException):
    """The function used up the submission's time."""


@contextmanager
def rationed(cpu_seconds: float) -> Iterator[None]:
    """Both limits are the process's, so they apply only where a process marks one submission at a time."""
    with np.errstate(all="ignore"):
        if sys.platform == "linux" and threading.current_thread() is threading.main_thread():
            limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGVTALRM, _ring)
            outer = signal.setitimer(signal.ITIMER_VIRTUAL, min(max(cpu_seconds, 0), _LONGEST) + 0.1)
            if limits[0] == resource.RLIM_INFINITY:
                resource.setrlimit(resource.RLIMIT_AS, (address_space() + _MEGABYTES * 2**20, limits[1]))
            try:
                yield
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, *outer)
                resource.setrlimit(resource.RLIMIT_AS, limits)
                signal.signal(signal.SIGVTALRM, handler)
        else:
            yield


def _ring(number: int, frame: object) -> None:
    raise Overtime
