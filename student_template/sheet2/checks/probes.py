"""The losses that cases pass in, and how the plot is judged. Students receive this file."""

import numpy as np

from grader import Wrong, plotted

CURVES = ("the absolute loss", "the squared loss", "the Huber loss with λ = 4 and μ = 1")
REACH = 3
LEAST_POINTS = 5


def squared_loss(residual):
    return np.square(residual)


def absolute_loss(residual):
    return np.abs(residual)


def lopsided_loss(residual):
    """A positive residual costs four times as much as a negative one."""
    return np.maximum(np.multiply(residual, 0.8), np.multiply(residual, -0.2))


def drawn_curves(plot_losses):
    curves = [points for points in plotted(plot_losses) if len(points)]
    if not curves:
        raise Wrong("Nothing was drawn. Draw the curves with matplotlib inside the function.")
    return curves


def shows_each_loss(drawn, expected):
    """Each expected curve is there, whole or in pieces, on any grid. Whatever else is drawn is ignored."""
    for name, curve in zip(CURVES, expected, strict=True):
        pieces = [points[:, 0] for points in drawn if _lies_on(points, curve)]
        z = np.unique(np.concatenate([[], *pieces]))
        # Two straight strokes draw the absolute loss exactly.
        least = 3 if name == CURVES[0] else LEAST_POINTS
        if len(z) < least:
            raise Wrong(
                f"No curve of {LEAST_POINTS} or more points shows {name}. "
                "Check its values, and that z is on the horizontal axis."
            )
        # np.arange(-3, 3, step) stops one step short, which is near enough.
        slack = min(np.diff(z).max(), 0.5) + 1e-6
        if z[0] > slack - REACH or z[-1] < REACH - slack:
            raise Wrong(f"The plot shows {name} only from {z[0]:.3g} to {z[-1]:.3g}; cover −3 to 3.")
        if np.abs(z).min() >= 2:
            raise Wrong(f"The plot shows {name} at no point between −2 and 2.")
    if _middle_is_borrowed(drawn, *expected):
        raise Wrong(f"Between −2 and 2, no points of its own show {CURVES[2]}. Check its inner branch.")


def _middle_is_borrowed(drawn, absolute, squared, huber):
    """There the Huber loss is the squared loss, so a plot in small pieces must show those points twice.

    Where the two have different grids, that cannot be counted. Then only points that belong to no curve tell.
    """

    def z_of(pieces, is_inner):
        z = np.concatenate([[], *(points[:, 0] for points in pieces)]).round(9)
        return z[(np.abs(z) < 2) == is_inner]

    on = [[points for points in drawn if _lies_on(points, curve)] for curve in (absolute, squared, huber)]
    own = [points for points in on[2] if not _lies_on(points, squared)]
    if len(z_of(own, True)):
        return False
    shared = [points for points in on[2] if _lies_on(points, squared)]
    middle, times = np.unique(z_of(shared, True), return_counts=True)
    # A single point at 0 or ±1 may be the absolute loss's.
    times -= np.isin(middle, z_of([points for points in on[0] if _lies_on(points, squared)], True))
    has_same_grid = np.isin(z_of(own, False), z_of(on[1], False)).all()
    strays = [points for points in drawn if not any(points is piece for pieces in on for piece in pieces)]
    return times.max(initial=0) < 2 and (has_same_grid or len(z_of(strays, True)) > 0)


def _lies_on(points, curve):
    z, height = points.T
    with np.errstate(all="ignore"):
        wanted = np.interp(z, *curve.T)
        # Beyond the expected curve's grid, continue the shape of its ends.
        for beyond, end in [(z < curve[0, 0], curve[:5]), (z > curve[-1, 0], curve[-5:])]:
            if beyond.any():
                wanted[beyond] = np.polyval(np.polyfit(*end.T, deg=2), z[beyond])
        return np.allclose(height, wanted, rtol=1e-3, atol=0.01)
