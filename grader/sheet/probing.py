"""What an author's probe uses to test an implementation, whether the reference's or a student's."""

import copy
import time
from abc import ABC, abstractmethod

import numpy as np

from grader.sheet.instruments import INSTRUMENTS
from grader.values.compare import fit
from grader.values.plain import Array, Function, Opaque, Value, as_array, describe, describe_shape, plain


class Wrong(Exception):
    """Raised by a probe to fail an answer. On a public case, the student reads the message."""


class Implementation(ABC):
    """A function under test. Each call gets fresh inputs and gives back a plain value."""

    def __call__(self, *args: Value, **kwargs: Value) -> Value:
        return self.call(args, kwargs)

    @abstractmethod
    def call(self, args: tuple[Value, ...], kwargs: dict[str, Value], instrument: str = "") -> Value:
        """Calls the function, through the one of `INSTRUMENTS` that is named, if any."""

    @abstractmethod
    def call_within(self, seconds: float, args: tuple[Value, ...], overrun: Wrong) -> Value:
        """Calls the function, and raises `overrun` if it needs more CPU time than this."""


class Trusted(Implementation):
    """The author's own code, run in this process."""

    def __init__(self, function: Function) -> None:
        self.function = function

    def call(self, args: tuple[Value, ...], kwargs: dict[str, Value], instrument: str = "") -> Value:
        args, kwargs = (tuple(map(_fresh, args)), {name: _fresh(value) for name, value in kwargs.items()})
        with np.errstate(all="ignore"):
            if instrument:
                return plain(INSTRUMENTS[instrument](self.function, *args))
            return plain(self.function(*args, **kwargs), type(self))

    def call_within(self, seconds: float, args: tuple[Value, ...], overrun: Wrong) -> Value:
        start = time.thread_time()
        value = self(*args)
        if time.thread_time() - start > seconds:
            raise overrun
        return value


def numbers(value: Value, shape: tuple[int, ...] | None = None, what: str = "The result") -> Array:
    """The value as a float array, of the shape if one is given. Anything but finite numbers is `Wrong`."""
    value = plain(value)
    array = as_array(value) if shape is None else fit(value, shape)
    if array is None:
        expected = "numbers" if shape is None else describe_shape(shape)
        raise Wrong(f"{what} is {describe(value)}; expected {expected}.")
    if not np.isfinite(array).all() or np.iscomplex(array).any():
        raise Wrong(f"{what} holds NaN, an infinity or a complex number.")
    return array.real.astype(float)


def plotted(function: Implementation, *args: Value) -> list[Array]:
    """The (x, y) points of each curve that the call draws with matplotlib. The report shows them."""
    return [points for _, points in curves(function.call(args, {}, "plot"))]


def curves(measured: Value) -> list[tuple[str, Array]]:
    """Validates what the plot instrument returned, and drops the points that are not finite."""
    found = []
    for curve in measured if isinstance(measured, list) else [None]:
        match curve:
            case (str(label), np.ndarray(shape=(_, 2)) as points) if points.dtype == float:
                found.append((label, points[np.isfinite(points).all(axis=1)]))
            case _:
                raise Wrong("The plot could not be read.")
    return found


def within_memory(megabytes: float, function: Implementation, *args: Value, reason: str) -> Value:
    """The call's result, or `Wrong(reason)` if it ever holds more memory than this."""
    match function.call(args, {}, "memory"):
        case (value, int(peak)) if peak <= megabytes * 2**20:
            return value
    raise Wrong(reason)


def within_steps(lines: int, function: Implementation, *args: Value, reason: str) -> Value:
    """The call's result, or `Wrong(reason)` if it runs more lines outside libraries. Each loop iteration counts."""
    match function.call((lines, *args), {}, "steps"):
        case (value, int(taken)) if taken <= lines:
            return value
    raise Wrong(reason)


def within_seconds(seconds: float, function: Implementation, *args: Value, reason: str) -> Value:
    """The call's result, or `Wrong(reason)` if it needs more CPU time than this."""
    return function.call_within(seconds, args, Wrong(reason))


def _fresh(value: Value) -> Value:
    return value if callable(value) or isinstance(value, Opaque) else copy.deepcopy(value)
