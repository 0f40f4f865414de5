"""Measurements that must be taken in the process where a function runs: its plot, its memory and its steps."""

import _tracemalloc
import copy
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from sys import settrace
from tracemalloc import get_traced_memory, start, stop
from types import FrameType
from typing import Any

import numpy as np

from grader.files import PACKAGE, STANDARD_LIBRARY
from grader.values.plain import Array, Function, Value, plain, weight

_MAX_VARIANT_WEIGHT = 2_000
_CONTROLS = {
    "memory": [
        (module, name)
        for module in (tracemalloc, _tracemalloc)
        for name in ("start", "stop", "reset_peak", "clear_traces")
    ],
    "trace": [(sys, "settrace")],
}
_in_use: list[str] = []


class _TooManySteps(BaseException):
    """Ends a call that has passed its limit. It is no `Exception`, so that `except Exception` does not catch it."""


def shield() -> None:
    """Makes `tracemalloc.stop`, `sys.settrace` and the like do nothing during a measurement.

    Call it once, before any student's code runs.
    """

    def shielded(tool: str, control: Function) -> Function:
        # A new thread has no tracer yet, and is about to be given ours.
        return lambda *args: None if tool in _in_use and (tool == "memory" or sys.gettrace()) else control(*args)

    for tool, controls in _CONTROLS.items():
        for module, name in controls:
            setattr(module, name, shielded(tool, getattr(module, name)))


@contextmanager
def _using(tool: str) -> Iterator[None]:
    _in_use.append(tool)
    try:
        yield
    finally:
        _in_use.remove(tool)


@contextmanager
def tracing(tracer: Function) -> Iterator[None]:
    """Installs a trace function that the student's code cannot switch off."""
    outer = sys.gettrace()
    with _using("trace"):
        settrace(tracer)
        try:
            yield
        finally:
            settrace(outer)


def plot(function: Function, *args: Value) -> list[tuple[str, Array]]:
    """The label and the (x, y) points of each line and scatter that the call draws.

    They are recorded as they are added, so it does not matter whether the figure is shown, cleared or closed.
    """
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D

    drawn: list[Any] = []

    def recording(add: Function) -> Function:
        def add_and_record(axes: Axes, artist: object, *args: object, **kwargs: object) -> object:
            added = add(axes, artist, *args, **kwargs)
            # A guide such as `axhline` is placed on the axes, and not in the data.
            if not isinstance(artist, Line2D) or artist.get_transform().contains_branch(axes.transData):
                drawn.append(artist)
            return added

        return add_and_record

    originals = {name: getattr(Axes, name) for name in ("add_line", "add_collection")}
    plt.switch_backend("agg")
    try:
        for name, add in originals.items():
            setattr(Axes, name, recording(add))
        function(*args)
    finally:
        for name, add in originals.items():
            setattr(Axes, name, add)
        plt.close("all")
    return [
        (str(artist.get_label()), np.array(points, dtype=float))
        for artist in drawn
        if isinstance(artist, Line2D | PathCollection)
        for points in [artist.get_xydata() if isinstance(artist, Line2D) else artist.get_offsets()]
    ]


def memory(function: Function, *args: Value) -> tuple[Value, int]:
    """The call's result, and the most bytes that it held at once. NumPy reports its arrays to tracemalloc."""
    stop()
    start()
    try:
        with _using("memory"):
            return function(*args), get_traced_memory()[1]
    finally:
        stop()


def steps(function: Function, limit: int, *args: Value) -> tuple[Value, int]:
    """The call's result, and how many lines it ran outside libraries. It is stopped once it passes the limit."""
    libraries = ("<frozen", STANDARD_LIBRARY, str(PACKAGE))
    taken = 0

    def count(frame: FrameType, event: str, argument: object) -> object:
        nonlocal taken
        if (taken := taken + (event == "line")) > limit:
            raise _TooManySteps
        return count

    def enter(frame: FrameType, event: str, argument: object) -> object:
        file = frame.f_code.co_filename
        return None if file.startswith(libraries) or "-packages" in file else count

    value = None
    with suppress(_TooManySteps), tracing(enter):
        value = function(*args)
    return value, taken


def variants(function: Function, inputs: list[tuple[Value, ...]], trials: list[tuple[str, int]]) -> list[Value]:
    """Runs edited versions of a function, for hints.

    Each trial is the edited source (empty for no edit) and an index into `inputs`. Its result is None if the call
    raises or returns something large.
    """
    results = []
    for source, number in trials:
        try:
            args = [arg if callable(arg) else copy.deepcopy(arg) for arg in inputs[number]]
            value = plain((_edited(function, source) if source else function)(*args))
            results.append(value if weight(value) <= _MAX_VARIANT_WEIGHT else None)
        except Exception:
            results.append(None)
    return results


def _edited(function: Function, source: str) -> Function:
    namespace: dict[str, Function] = {"np": np} | function.__globals__  # type: ignore[assignment]
    exec(source, namespace)
    return namespace[function.__name__]


INSTRUMENTS: dict[str, Callable[..., Value]] = {"plot": plot, "memory": memory, "steps": steps, "variants": variants}
