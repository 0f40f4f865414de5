"""Measurements that can only be taken in the process where a function runs."""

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

_SMALL = 2_000
_SWITCHES = {
    "memory": [
        (module, name)
        for module in (tracemalloc, _tracemalloc)
        for name in ("start", "stop", "reset_peak", "clear_traces")
    ],
    "trace": [(sys, "settrace")],
}
_in_use: list[str] = []


class _Enough(BaseException):
    """Ends a call whose verdict is clear."""


def shield() -> None:
    """Once, before any student's code: its switches for the same tools do nothing while a measurement is under way."""

    def shielded(tool: str, switch: Function) -> Function:
        # A new thread has no tracer yet, and is about to be given ours.
        return lambda *args: None if tool in _in_use and (tool == "memory" or sys.gettrace()) else switch(*args)

    for tool, switches in _SWITCHES.items():
        for module, name in switches:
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
    outer = sys.gettrace()
    with _using("trace"):
        settrace(tracer)
        try:
            yield
        finally:
            settrace(outer)


def plot(function: Function, *args: Value) -> list[tuple[str, Array]]:
    """The label and the (x, y) points of each line and scatter that the call draws.

    They are noted as they are added, so it does not matter whether the figure is shown, cleared or closed.
    """
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D

    drawn: list[Any] = []

    def noting(add: Function) -> Function:
        def add_and_note(axes: Axes, artist: object, *args: object, **kwargs: object) -> object:
            added = add(axes, artist, *args, **kwargs)
            # A guide such as `axhline` is placed on the axes, and not in the data.
            if not isinstance(artist, Line2D) or artist.get_transform().contains_branch(axes.transData):
                drawn.append(artist)
            return added

        return add_and_note

    originals = {name: getattr(Axes, name) for name in ("add_line", "add_collection")}
    plt.switch_backend("agg")
    try:
        for name, add in originals.items():
            setattr(Axes, name, noting(add))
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


def steps(function: Function, most: int, *args: Value) -> tuple[Value, int]:
    """The call's result, and how many lines it ran outside the libraries. It is stopped once they are too many."""
    libraries = ("<frozen", STANDARD_LIBRARY, str(PACKAGE))
    taken = 0

    def count(frame: FrameType, event: str, argument: object) -> object:
        nonlocal taken
        if (taken := taken + (event == "line")) > most:
            raise _Enough
        return count

    def enter(frame: FrameType, event: str, argument: object) -> object:
        file = frame.f_code.co_filename
        return None if file.startswith(libraries) or "-packages" in file else count

    value = None
    with suppress(_Enough), tracing(enter):
        value = function(*args)
    return value, taken


def variants(function: Function, inputs: list[tuple[Value, ...]], trials: list[tuple[str, int]]) -> list[Value]:
    """For each edited source (or none) and number of its inputs, the result; None if it raises or is large."""
    results = []
    for source, number in trials:
        try:
            args = [arg if callable(arg) else copy.deepcopy(arg) for arg in inputs[number]]
            value = plain((_edited(function, source) if source else function)(*args))
            results.append(value if weight(value) <= _SMALL else None)
        except Exception:
            results.append(None)
    return results


def _edited(function: Function, source: str) -> Function:
    namespace: dict[str, Function] = {"np": np} | function.__globals__  # type: ignore[assignment]
    exec(source, namespace)
    return namespace[function.__name__]


INSTRUMENTS: dict[str, Callable[..., Value]] = {"plot": plot, "memory": memory, "steps": steps, "variants": variants}
