"""Lays out curves for an inline SVG chart, which takes a hundredth of the time of a matplotlib figure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grader.autograde.result import Curve

WIDTH, HEIGHT = 480, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 12, 10, 26
_LARGEST = 1e100


@dataclass(frozen=True)
class Chart:
    """Each line is a label and its SVG points; each tick is a position and its text."""

    lines: list[tuple[str, str]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    frame: tuple[int, int, int, int] = (_LEFT, _TOP, WIDTH - _RIGHT, HEIGHT - _BOTTOM)


def chart(curves: Sequence[Curve]) -> Chart | None:
    drawn = [(c.label, np.clip(c.points, -_LARGEST, _LARGEST)) for c in curves if c.points]
    if not drawn:
        return None
    points = np.concatenate([points for _, points in drawn])
    low = points.min(axis=0)
    span = np.where(np.ptp(points, axis=0) > np.abs(low) * 1e-9 + 1 / _LARGEST, np.ptp(points, axis=0), np.abs(low) + 1)
    origin, size = (
        np.array([_LEFT, HEIGHT - _BOTTOM]),
        np.array([WIDTH - _LEFT - _RIGHT, _TOP + _BOTTOM - HEIGHT]),
    )
    ticks = [
        [(round(origin[k] + (t - low[k]) / span[k] * size[k], 1), f"{t:.4g}") for t in _ticks(low[k], span[k])]
        for k in (0, 1)
    ]
    lines = [
        (label, " ".join(f"{x:.1f},{y:.1f}" for x, y in (origin + (points - low) / span * size).tolist()))
        for label, points in drawn
    ]
    return Chart(lines, ticks[0], ticks[1])


def _ticks(low: float, span: float) -> list[float]:
    """Round positions for about six ticks."""
    unit = 10.0 ** math.floor(math.log10(span / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 6.01)
    return [n * step for n in range(math.ceil(low / step), math.floor((low + span) / step) + 1)]
