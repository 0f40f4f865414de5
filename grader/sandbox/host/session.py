"""One life of a submission's process: what is said to it, and how that can end."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec
import psutil

from grader.sandbox.host.growth import Growth
from grader.sandbox.host.launch import Launched, LaunchFailed
from grader.sandbox.host.watch import TICK, Watch
from grader.sandbox.protocol.channel import Channel
from grader.sandbox.protocol.messages import Dying, FromWorker, Message, Ready
from grader.sheet.outline import Limits
from grader.text import printable
from grader.values.wire import Garbled

M = TypeVar("M", bound=FromWorker)

_DECODER: msgspec.msgpack.Decoder[FromWorker] = msgspec.msgpack.Decoder(FromWorker)
_GRACE_SECONDS = 0.3
_START_SECONDS = 60
_MOSTLY = 0.9
# Past this share of a limit, a slower run might not have kept it.
_CLOSE = 2 / 3
_KILLED = 128 + 9


class Stopped(Exception):
    """The process is of no more use. The message completes "It ...", and holds nothing that it chose."""

    def __init__(self, reason: str, detail: str = "", is_timeout: bool = False) -> None:
        super().__init__(reason)
        self.detail = detail
        self.is_timeout = is_timeout


class Session:
    def __init__(self, launched: Launched, limits: Limits) -> None:
        self._launched = launched
        self._limits = limits
        self.is_repeatable = True
        launched.link.settimeout(TICK)
        self._channel = Channel(launched.link, _DECODER, self._waiting)
        self.begin(_START_SECONDS)
        try:
            self.expect(Ready)
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped):
                raise LaunchFailed(f"before it had any student code, the process {error}{error.detail}") from None
            raise

    def close(self) -> None:
        self._launched.stop()

    def begin(self, seconds: float, memory_mb: float | None = None) -> None:
        """Starts the clock anew."""
        limits = self._limits
        self.watch = Watch(self._launched, memory_mb or limits.memory_mb, limits.scratch_mb, limits.processes)
        self._cpu_deadline = math.inf
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """When this much more is used, the code is interrupted, and soon afterwards given up."""
        self._deadline = self.watch.seconds + seconds
        self._give_up, self._margin = math.inf, (1 - _CLOSE) * seconds
        self.overran = self._was_close = False

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.watch.seconds

    @property
    def rests_on_clock(self) -> bool:
        return self.overran or self._was_close or not self.is_repeatable or self.seconds_left < self._margin

    def growth(self) -> Growth:
        return Growth(self._launched.processes)

    @contextmanager
    def stopwatch(self, cpu_seconds: float) -> Iterator[None]:
        """A tighter and exact limit on CPU time alone."""
        self.watch.look()
        self._cpu_deadline = self.watch.cpu_seconds + cpu_seconds
        try:
            yield
            self.watch.look()
            self.overran = self.overran or self.watch.cpu_seconds > self._cpu_deadline
            self._was_close |= self._cpu_deadline - self.watch.cpu_seconds < (1 - _CLOSE) * cpu_seconds
        finally:
            self._cpu_deadline = math.inf

    def send(self, message: Message) -> None:
        try:
            self._channel.send(message)
        except EOFError:
            raise self._death() from None

    def receive(self) -> FromWorker:
        try:
            message = self._channel.receive()
        except EOFError:
            raise self._death() from None
        except Garbled:
            raise self.broken() from None
        if isinstance(message, Dying):
            raise Stopped("was stopped", f": it {printable(message.reason)}")
        return message

    def expect(self, kind: type[M]) -> M:
        if not isinstance(message := self.receive(), kind):
            raise self.broken()
        return message

    def broken(self) -> Stopped:
        return Stopped("disturbed its connection to the grader", is_timeout=self.overran)

    def _waiting(self, timed_out: bool) -> None:
        if not self.watch.is_due:
            return
        if excess := self.watch.look(is_silent=timed_out and not self._channel.has_unread()):
            raise Stopped(excess)
        if self.watch.seconds > self._give_up:
            raise Stopped("ran out of time", is_timeout=True)
        if not self.overran and (self.watch.seconds > self._deadline or self.watch.cpu_seconds > self._cpu_deadline):
            self.overran = True
            self.is_repeatable &= self.watch.cpu_seconds > _MOSTLY * min(self._deadline, self._cpu_deadline)
            self._give_up = self.watch.seconds + _GRACE_SECONDS
            self._interrupt()
        # A child may hold the connection open after the process itself has died.
        if self._launched.ending(0) is not None and not self._channel.has_unread():
            raise self._death()

    def _interrupt(self) -> None:
        if sys.platform != "win32":
            for process in self._launched.processes():
                with suppress(psutil.Error):
                    process.send_signal(signal.SIGXCPU)

    def _death(self) -> Stopped:
        start = time.monotonic()
        while (code := self._launched.ending(TICK)) is None:
            if self.watch.look() or self.watch.seconds > self._deadline or time.monotonic() - start > 5:
                return self.broken()
        self.is_repeatable &= code != _KILLED
        if self.overran:
            return Stopped("ran out of time", is_timeout=True)
        name = next((known.name for known in signal.Signals if known == code - 128), None)
        return Stopped("ended the Python process", f" with {f'a crash ({name})' if name else f'exit code {code}'}")
