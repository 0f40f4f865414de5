"""Answers the grader's calls to the student's functions."""

import builtins
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, ClassVar

from grader.sandbox.child.capture import Capture, reset
from grader.sandbox.child.errors import describe_error, is_exhaustion, tidy
from grader.sandbox.child.limits import limit_memory
from grader.sandbox.child.tracing import Forbidden, recording_caught
from grader.sandbox.protocol.channel import Channel
from grader.sandbox.protocol.messages import MAX_TEXT, Begin, Call, Error, Reply, ToChild
from grader.sheet.instruments import INSTRUMENTS
from grader.values.plain import Function, Value, plain
from grader.values.wire import Packed, pack, unpack


class Callback:
    """A function that the grader passed in. It can be pickled, so it works in a process pool too."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.__name__ = "supplied_function"

    def __call__(self, *args: Value, **kwargs: Value) -> Value:
        return Calls.current.call_grader(self.number, args, kwargs)


class Calls:
    """Serves calls. The first of the `namespaces` is the main file's, and the others are its helpers'."""

    current: ClassVar["Calls"]

    def __init__(
        self,
        channel: Channel[ToChild],
        namespaces: list[dict[str, Any]],
        answers: tuple[str, ...],
        forbidden: Forbidden,
        make_lock: Callable[[], AbstractContextManager[Any]],
    ) -> None:
        Calls.current = self
        self._channel = channel
        self._namespaces = namespaces
        self._answers = answers
        self._lock = cache(make_lock)
        self._exported: list[Function] = []
        self._forbidden = forbidden
        self._caught: list[Error] | None = None
        self._memory_mb = 0.0
        self._displaced: list[tuple[dict[str, Any], str, dict[str, Any]]] = []

    def serve(self) -> Reply | None:
        """Answers calls until something else arrives: the reply to a call of ours, or a `Renew`."""
        while isinstance(message := self._channel.receive(), Call):
            self._channel.send(self._answer(message))
        return message if isinstance(message, Reply) else None

    def call_grader(self, number: int, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
        call = Call(number, self._pack((tuple(map(plain, args)), {k: plain(v) for k, v in kwargs.items()})))
        with self._lock():
            self._channel.send(call)
            reply = self.serve()
        assert reply
        if reply.error:
            raise getattr(builtins, reply.error.builtin_type, ValueError)(reply.error.message)
        assert reply.value
        return unpack(reply.value, self._adopt, is_trusted=True)

    def _answer(self, call: Call) -> Reply:
        if call.begin:
            self._begin(call.begin)
        value, changed = None, False
        with Capture() as run:
            arguments = args, kwargs = unpack(call.arguments, self._adopt, is_trusted=True)
            with self._forbidden.watching() if self._caught is None else recording_caught(self._caught):
                value = self._pack(plain(self._call(call, args, kwargs)))
            changed = call.begin is not None and call.begin.checks_inputs and _changed(arguments, call.arguments)
        return Reply(
            value,
            describe_error(run.error) if run.error else None,
            run.printed and tidy(run.printed, MAX_TEXT),
            changed,
            self._forbidden.used,
            bool(run.error and is_exhaustion(run.error)),
            tuple(self._caught or ()),
        )

    def _begin(self, begin: Begin) -> None:
        self._exported.clear()
        self._caught = [] if begin.notes_caught else None
        self._forbidden.begin(begin.forbid)
        if begin.lent or self._displaced:
            self._lend(begin.lent)
        if begin.memory_mb != self._memory_mb:
            self._memory_mb = begin.memory_mb
            limit_memory(begin.memory_mb)
        if begin.resets:
            reset()

    def _lend(self, names: tuple[str, ...]) -> None:
        """Puts the grader's functions in place of these names, after restoring those of the last case."""
        for namespace, name, own in self._displaced:
            namespace.pop(name, None)
            namespace.update(own)
        self._displaced = []
        for number, name in enumerate(names):
            for namespace in self._namespaces:
                self._displaced.append((namespace, name, {name: namespace[name]} if name in namespace else {}))
                namespace[name] = self._adopt(number)

    def _call(self, call: Call, args: tuple[Value, ...], kwargs: dict[str, Value]) -> object:
        target = self._exported[call.target] if isinstance(call.target, int) else self._namespaces[0][call.target]
        if call.target in self._answers and not callable(target):
            return target
        return INSTRUMENTS[call.instrument](target, *args) if call.instrument else target(*args, **kwargs)

    def _adopt(self, number: int) -> Callback:
        self._lock()  # It has to exist before the student's code can fork.
        return Callback(number)

    def _pack(self, value: Value) -> Packed:
        def export(function: Function) -> int:
            self._exported.append(function)
            return len(self._exported) - 1

        return pack(value, export, opens_objects=True)


def _changed(arguments: Value, original: Packed) -> bool:
    try:
        return pack(arguments, lambda function: getattr(function, "number", -1)) != original
    except (TypeError, ValueError, OverflowError, RecursionError):
        return True
