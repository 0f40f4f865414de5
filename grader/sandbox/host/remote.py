"""Calls a student's function from the grader, and serves the calls that it makes back to the sheet's functions."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from grader.notebook.place import MAX_LINE
from grader.sandbox.child.limits import address_space
from grader.sandbox.host.connection import Connection, Stopped
from grader.sandbox.protocol.messages import MAX_TEXT, Begin, Call, Error, Reply
from grader.sheet.probing import Implementation, Wrong, curves
from grader.text import clip
from grader.values.plain import Array, Function, Value, weight
from grader.values.wire import Garbled, Packed, pack, unpack

if sys.platform == "linux":
    import resource

_MAX_NESTING = 10
_MAX_HANDLES = 100_000
# A callback is one of the sheet's functions. It runs in the grader, on arguments that the submission chooses.
_MAX_CALLBACK_ARGUMENTS = 2**23
_MAX_CALLBACK_MEGABYTES = 512
_MAX_CALLBACK_SECONDS = 86_400
# What transferring a call adds to a process's memory: buffers, and copies of the data.
_BUFFER_BYTES, _COPIES = 4 * 2**20, 6


class Failed(BaseException):
    """The student's code did not return. No `except Exception` in a probe can mistake this for an answer."""

    def __init__(self, reply: Reply | None = None, stop: Stopped | None = None) -> None:
        self.reply = reply
        self.stop = stop


class _CallbackTimeout(BaseException):
    """A callback used up the submission's time."""


@dataclass
class CallContext:
    """Makes the calls of one case, and collects what they show. Handles on functions are valid only within it."""

    connection: Connection
    # Sent with the first call, and None afterwards.
    begin: Begin | None
    # Functions of the grader that take the place of the student's, by name.
    lent: dict[str, Function] = field(default_factory=dict)
    arguments: tuple[Value, ...] = ()
    printed: str = ""
    changed_inputs: bool = False
    caught: tuple[Error, ...] = ()
    curves: list[tuple[str, Array]] = field(default_factory=list)
    _exported: list[Function] = field(default_factory=list)
    _nesting: int = 0
    # The `Wrong` that a callback raised. It fails the case unless the student's code catches it.
    _callback_error: Wrong | None = None

    def call(self, target: str | int, arguments: Value, instrument: str) -> Value:
        self._nesting += 1
        try:
            if self._nesting > _MAX_NESTING or len(self._exported) > _MAX_HANDLES:
                raise Stopped("called the functions that it was given too often or too deeply")
            self.connection.send(self._request(target, arguments, instrument))
            self.connection.monitor.refund_call()
            while isinstance(message := self.connection.receive(), Call):
                self.connection.monitor.refund_call()
                self.connection.send(self._serve_callback(message))
            if not isinstance(message, Reply):
                raise self.connection.protocol_error()
            return self._value_of(message)
        except Stopped as stop:
            raise Failed(stop=stop) from None
        finally:
            self._nesting -= 1

    def _request(self, target: str | int, arguments: Value, instrument: str) -> Call:
        begin, self.begin = self.begin, None
        if begin and self.lent:
            begin = structs.replace(begin, lent=tuple(self.lent))
            self._exported += self.lent.values()
        return Call(target, self._pack(arguments), instrument, begin)

    def _value_of(self, reply: Reply) -> Value:
        self.printed = clip(self.printed + reply.printed, MAX_TEXT)
        self.changed_inputs, self.caught = self.changed_inputs or reply.changed_inputs, reply.caught
        if self.connection.overran:
            raise Failed(reply, Stopped("ran out of time", is_timeout=True))
        if reply.error and self._callback_error:
            raise self._callback_error
        if reply.error or reply.forbidden:
            raise Failed(reply)
        return self._unpack(reply.value)

    def _serve_callback(self, call: Call) -> Reply:
        if not isinstance(call.target, int) or not 0 <= call.target < len(self._exported):
            return Reply(None, Error("", "this function was passed in for an earlier call, and is gone"))
        if len(call.arguments.arrays) > _MAX_CALLBACK_ARGUMENTS:
            return Reply(None, Error("", f"its arguments are larger than {_MAX_CALLBACK_ARGUMENTS >> 20} MB"))
        try:
            args, kwargs = self._unpack(call.arguments)
            with np.errstate(all="ignore"), _callback_limits(self.connection.seconds_left):
                return Reply(self._pack(self._run_on_students_time(self._exported[call.target], args, kwargs)))
        except Stopped:
            raise
        except _CallbackTimeout:
            raise Stopped("ran out of time", is_timeout=True) from None
        except Exception as error:
            self._callback_error = error if isinstance(error, Wrong) else None
            return Reply(None, Error("", clip(str(error), MAX_LINE), builtin_type=type(error).__name__))

    def _run_on_students_time(self, function: Function, args: Value, kwargs: Value) -> Value:
        start = time.thread_time()
        try:
            return function(*args, **kwargs)
        finally:
            self.connection.monitor.charge(time.thread_time() - start)

    def _pack(self, value: Value) -> Packed:
        def export(function: Function) -> int:
            self._exported.append(function)
            return len(self._exported) - 1

        return pack(value, export)

    def _unpack(self, packed: Packed | None) -> Value:
        try:
            if packed:
                return unpack(packed, lambda number: Remote(self, number))
        except Garbled:
            pass
        raise self.connection.protocol_error()


class Remote(Implementation):
    """A student's function, by name or by handle. Whatever it returns arrives as plain data."""

    def __init__(self, context: CallContext, target: str | int) -> None:
        self._context = context
        self._target = target

    def call(self, args: tuple[Value, ...], kwargs: dict[str, Value], instrument: str = "") -> Value:
        if isinstance(self._target, str):
            self._context.arguments = args[1:] if instrument == "steps" else args
        growth = self._context.connection.memory_growth() if instrument == "memory" else None
        match value := self._context.call(self._target, (args, kwargs), instrument):
            case (result, int(peak)) if growth:
                return result, max(peak, _least_peak(growth.bytes(), (args, result)))
        if instrument == "plot":
            self._context.curves = curves(value)
        return value

    def call_within(self, seconds: float, args: tuple[Value, ...], overrun: Wrong) -> Value:
        connection = self._context.connection
        try:
            with connection.cpu_limit(seconds):
                value = self(*args)
        except Failed as failure:
            if failure.stop and failure.stop.is_timeout:
                raise overrun from None
            raise
        if connection.overran:
            raise overrun
        return value


def _least_peak(growth: int, sent: Value) -> int:
    """A lower bound on a call's peak memory, given how far its process grew. Half is allowed for LAPACK's copies."""
    return (growth - _BUFFER_BYTES - _COPIES * 8 * weight(sent)) // 2


@contextmanager
def _callback_limits(cpu_seconds: float) -> Iterator[None]:
    """Limits a callback's CPU time and memory. The limits are process-wide, so only the main thread sets them."""
    if sys.platform == "linux" and threading.current_thread() is threading.main_thread():
        limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGVTALRM, _raise_timeout)
        outer = signal.setitimer(signal.ITIMER_VIRTUAL, min(max(cpu_seconds, 0), _MAX_CALLBACK_SECONDS) + 0.1)
        if limits[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (address_space() + _MAX_CALLBACK_MEGABYTES * 2**20, limits[1]))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, *outer)
            resource.setrlimit(resource.RLIMIT_AS, limits)
            signal.signal(signal.SIGVTALRM, handler)
    else:
        yield


def _raise_timeout(number: int, frame: object) -> None:
    raise _CallbackTimeout
