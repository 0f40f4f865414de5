"""A student's function as the harness sees it: something to call, whose every answer is only data."""

import time
from dataclasses import dataclass, field

from msgspec import structs

from grader.sandbox.host.callback_limits import Overtime, rationed
from grader.sandbox.host.session import Session, Stopped
from grader.sandbox.protocol.messages import MAX_LINE, MAX_TEXT, Begin, Call, Error, Reply, Series
from grader.sheet.probing import Implementation, Wrong, curves
from grader.text import clip
from grader.values.plain import Array, Function, Value, weight
from grader.values.wire import Garbled, Packed, pack, unpack

_MAX_NESTING = 10
_MAX_HANDLES = 100_000
# What a submission may pass to one of the sheet's functions, which then runs in the harness.
_MAX_ARGUMENTS = 2**23
_BUFFERS, _COPIES = 4 * 2**20, 6


class Failed(BaseException):
    """The student's code did not return. No `except Exception` in a probe can mistake this for an answer."""

    def __init__(self, reply: Reply | None = None, stop: Stopped | None = None) -> None:
        self.reply = reply
        self.stop = stop


@dataclass
class CallContext:
    """The calls of one case. Handles on functions die with it."""

    session: Session
    begin: Begin | None
    lent: dict[str, Function] = field(default_factory=dict)
    # If the first call is part of a series, what is left to send in its place.
    ahead: list[Series] | None = None
    arguments: tuple[Value, ...] = ()
    printed: str = ""
    changed_inputs: bool = False
    caught: tuple[Error, ...] = ()
    curves: list[tuple[str, Array]] = field(default_factory=list)
    _exported: list[Function] = field(default_factory=list)
    _nesting: int = 0
    # What a function of the probe's had against its arguments. It stands if the student's code lets it through.
    _verdict: Wrong | None = None

    def request(self, target: str | int, arguments: Packed | Value, instrument: str = "") -> Call:
        begin, self.begin = self.begin, None
        if begin and self.lent:
            begin = structs.replace(begin, lent=tuple(self.lent))
            self._exported += self.lent.values()
        return Call(target, arguments if isinstance(arguments, Packed) else self._pack(arguments), instrument, begin)

    def call(self, target: str | int, arguments: Value, instrument: str) -> Value:
        ahead, self.ahead = self.ahead, None
        self._nesting += 1
        try:
            if self._nesting > _MAX_NESTING or len(self._exported) > _MAX_HANDLES:
                raise Stopped("called the functions that it was given too often or too deeply")
            for message in [self.request(target, arguments, instrument)] if ahead is None else ahead:
                self.session.send(message)
            self.session.watch.cross()
            while isinstance(heard := self.session.receive(), Call):
                self.session.watch.cross()
                self.session.send(self._serve(heard))
            if not isinstance(heard, Reply):
                raise self.session.broken()
            return self._outcome(heard)
        except Stopped as stop:
            raise Failed(stop=stop) from None
        finally:
            self._nesting -= 1

    def _outcome(self, reply: Reply) -> Value:
        self.printed = clip(self.printed + reply.printed, MAX_TEXT)
        self.changed_inputs, self.caught = self.changed_inputs or reply.changed_inputs, reply.caught
        if self.session.overran:
            raise Failed(reply, Stopped("ran out of time", is_timeout=True))
        if reply.error and self._verdict:
            raise self._verdict
        if reply.error or reply.forbidden:
            raise Failed(reply)
        return self._unpack(reply.outcome)

    def _serve(self, call: Call) -> Reply:
        if not isinstance(call.target, int) or not 0 <= call.target < len(self._exported):
            return Reply(None, Error("", "this function was passed in for an earlier call, and is gone"))
        if len(call.arguments.arrays) > _MAX_ARGUMENTS:
            return Reply(None, Error("", f"its arguments are larger than {_MAX_ARGUMENTS >> 20} MB"))
        try:
            args, kwargs = self._unpack(call.arguments)
            with rationed(self.session.seconds_left):
                return Reply(self._pack(self._on_their_time(self._exported[call.target], args, kwargs)))
        except Stopped:
            raise
        except Overtime:
            raise Stopped("ran out of time", is_timeout=True) from None
        except Exception as error:
            self._verdict = error if isinstance(error, Wrong) else None
            return Reply(None, Error("", clip(str(error), MAX_LINE), builtin_type=type(error).__name__))

    def _on_their_time(self, function: Function, args: Value, kwargs: Value) -> Value:
        start = time.thread_time()
        try:
            return function(*args, **kwargs)
        finally:
            self.session.watch.lend(time.thread_time() - start)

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
        raise self.session.broken()


def ask_ahead(talks: list[CallContext], name: str, arguments: list[Packed | Value]) -> None:
    """Makes the first conversation ask for all the calls at once, and each of them just listen for its own."""
    calls = tuple(talk.request(name, each) for talk, each in zip(talks, arguments, strict=True))
    for talk in talks:
        talk.ahead = [Series(calls)] if talk is talks[0] else []


def _least_peak(growth: int, sent: Value) -> int:
    """What a call must have held for its process to grow so much. Sending takes copies, and LAPACK takes its own."""
    return (growth - _BUFFERS - _COPIES * 8 * weight(sent)) // 2


class Remote(Implementation):
    def __init__(self, conversation: CallContext, target: str | int) -> None:
        self._conversation = conversation
        self._target = target

    def call(self, args: tuple[Value, ...], kwargs: dict[str, Value], instrument: str = "") -> Value:
        if isinstance(self._target, str):
            self._conversation.arguments = args[1:] if instrument == "steps" else args
        growth = self._conversation.session.growth() if instrument == "memory" else None
        match value := self._conversation.call(self._target, (args, kwargs), instrument):
            case (result, int(peak)) if growth:
                return result, max(peak, _least_peak(growth.bytes(), (args, result)))
        if instrument == "plot":
            self._conversation.curves = curves(value)
        return value

    def call_within(self, seconds: float, args: tuple[Value, ...], overrun: Wrong) -> Value:
        session = self._conversation.session
        try:
            with session.stopwatch(seconds):
                value = self(*args)
        except Failed as failure:
            if failure.stop and failure.stop.is_timeout:
                raise overrun from None
            raise
        if session.overran:
            raise overrun
        return value
