"""Exchanges messages with one of a submission's processes, and enforces its limits while waiting for it."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec
import psutil

from grader.sandbox.host.launch import Child, LaunchFailed
from grader.sandbox.host.monitor import POLL_SECONDS, MemoryGrowth, Monitor
from grader.sandbox.protocol.channel import Channel
from grader.sandbox.protocol.messages import Exiting, FromChild, Message, Ready
from grader.sheet.outline import Limits
from grader.text import printable
from grader.values.wire import Garbled

M = TypeVar("M", bound=FromChild)

_DECODER: msgspec.msgpack.Decoder[FromChild] = msgspec.msgpack.Decoder(FromChild)
_GRACE_SECONDS = 0.3
_START_SECONDS = 60
# A time-out is repeatable if at least this share of the time was CPU time, and not sleep.
_CPU_SHARE = 0.9
# Past this share of a limit, a slower run might not have kept it.
_CLOSE = 2 / 3
_KILLED = 128 + 9


class Stopped(Exception):
    """The process has died or must be ended. The message completes "It ...". Only `detail` is of its choosing."""

    def __init__(self, reason: str, detail: str = "", is_timeout: bool = False) -> None:
        super().__init__(reason)
        self.detail = detail
        self.is_timeout = is_timeout


class Connection:
    """The grader's end of the channel to a `Child`. Sending and receiving raise `Stopped` if that is lost."""

    def __init__(self, child: Child, limits: Limits) -> None:
        self._child = child
        self._limits = limits
        self.is_repeatable = True
        child.data_socket.settimeout(POLL_SECONDS)
        self._channel = Channel(child.data_socket, _DECODER, self._enforce_limits)
        self.start_clock(_START_SECONDS)
        try:
            self.expect(Ready)
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped):
                raise LaunchFailed(f"before it had any student code, the process {error}{error.detail}") from None
            raise

    def close(self) -> None:
        self._child.stop()

    def start_clock(self, seconds: float, memory_mb: float | None = None) -> None:
        """Starts measuring anew, with these limits."""
        limits = self._limits
        self.monitor = Monitor(self._child, memory_mb or limits.memory_mb, limits.scratch_mb, limits.processes)
        self._cpu_deadline = math.inf
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """Sets the deadline to this much more time. Past it the code is interrupted, and soon afterwards `Stopped`."""
        self._deadline = self.monitor.seconds + seconds
        self._give_up, self._margin = math.inf, (1 - _CLOSE) * seconds
        self.overran = self._was_close = False

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.monitor.seconds

    @property
    def rests_on_clock(self) -> bool:
        """Whether a faster or slower run could have ended differently."""
        return self.overran or self._was_close or not self.is_repeatable or self.seconds_left < self._margin

    def memory_growth(self) -> MemoryGrowth:
        return MemoryGrowth(self._child.processes)

    @contextmanager
    def cpu_limit(self, cpu_seconds: float) -> Iterator[None]:
        """A tighter and exact limit on CPU time alone."""
        self.monitor.poll()
        self._cpu_deadline = self.monitor.cpu_seconds + cpu_seconds
        try:
            yield
            self.monitor.poll()
            self.overran = self.overran or self.monitor.cpu_seconds > self._cpu_deadline
            self._was_close |= self._cpu_deadline - self.monitor.cpu_seconds < (1 - _CLOSE) * cpu_seconds
        finally:
            self._cpu_deadline = math.inf

    def send(self, message: Message) -> None:
        try:
            self._channel.send(message)
        except EOFError:
            raise self._exit_error() from None

    def receive(self) -> FromChild:
        try:
            message = self._channel.receive()
        except EOFError:
            raise self._exit_error() from None
        except Garbled:
            raise self.protocol_error() from None
        if isinstance(message, Exiting):
            raise Stopped("was stopped", f": it {printable(message.reason)}")
        return message

    def expect(self, kind: type[M]) -> M:
        if not isinstance(message := self.receive(), kind):
            raise self.protocol_error()
        return message

    def protocol_error(self) -> Stopped:
        return Stopped("disturbed its connection to the grader", is_timeout=self.overran)

    def _enforce_limits(self, timed_out: bool) -> None:
        if not self.monitor.is_due:
            return
        if excess := self.monitor.poll(is_silent=timed_out and not self._channel.has_unread()):
            raise Stopped(excess)
        if self.monitor.seconds > self._give_up:
            raise Stopped("ran out of time", is_timeout=True)
        if not self.overran and (
            self.monitor.seconds > self._deadline or self.monitor.cpu_seconds > self._cpu_deadline
        ):
            self.overran = True
            self.is_repeatable &= self.monitor.cpu_seconds > _CPU_SHARE * min(self._deadline, self._cpu_deadline)
            self._give_up = self.monitor.seconds + _GRACE_SECONDS
            self._interrupt()
        # One of its forks may hold the socket open after the process itself has died.
        if self._child.wait(0) is not None and not self._channel.has_unread():
            raise self._exit_error()

    def _interrupt(self) -> None:
        if sys.platform != "win32":
            for process in self._child.processes():
                with suppress(psutil.Error):
                    process.send_signal(signal.SIGXCPU)

    def _exit_error(self) -> Stopped:
        start = time.monotonic()
        while (code := self._child.wait(POLL_SECONDS)) is None:
            if self.monitor.poll() or self.monitor.seconds > self._deadline or time.monotonic() - start > 5:
                return self.protocol_error()
        self.is_repeatable &= code != _KILLED
        if self.overran:
            return Stopped("ran out of time", is_timeout=True)
        name = next((known.name for known in signal.Signals if known == code - 128), None)
        return Stopped("ended the Python process", f" with {f'a crash ({name})' if name else f'exit code {code}'}")
