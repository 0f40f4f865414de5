"""Measurements that can only be taken in the process where a function runs."""

import copy
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.values.plain import Array, Function, Value, plain, weight

_SMALL = 2_000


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
    tracemalloc.start()
    try:
        return function(*args), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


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


INSTRUMENTS: dict[str, Callable[..., Value]] = {"plot": plot, "memory": memory, "variants": variants}
