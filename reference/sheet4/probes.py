"""How questions 1 to 4 judge what a plain comparison cannot. Students receive this file."""

import functools
import math
import time

import numpy as np

from grader import Wrong, numbers, within_memory, within_seconds, within_steps

SIZES = (51, 20, 7, 4)
LEAST_GAP = 0.2
MOST_DRAWS = 200
# Drawing stops once the gaps so far add up to this much more, or less, than LEAST_GAP for each.
CLEAR_LEAD, CLEAR_LAG = 1.5, 4
MOST_POINTS = 1000

MEGABYTES = 4
SOLVES = 120
STEPS, STEPS_SIZE = 10_000, 200


def weights_in_any_order(find_weights, n):
    w = numbers(find_weights(n), shape=(n,))
    if w.min() < -1e-9:
        raise Wrong("A weight is negative.")
    if not math.isclose(w.mean(), 1, rel_tol=1e-6):
        raise Wrong(f"The weights have mean {w.mean():.6g}, but their mean must be 1.")
    return np.sort(w)


def misleads_leave_one_out(loo_failure):
    result = loo_failure()
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Wrong("Return two things: `(points, learner)`.")
    points, learner = result
    if not callable(learner):
        raise Wrong("The second member of `(points, learner)` is not a function.")
    distribution = _distribution(points)
    for n in SIZES:
        gaps = _gaps(distribution, learner, n)
        if np.mean(gaps) < LEAST_GAP - 1e-9:
            raise Wrong(
                f"On {len(gaps)} training sets of size {n}, the leave-one-out error differs from the true "
                f"error by {np.mean(gaps):.3f} on average. It must be at least {LEAST_GAP} at every size."
            )


def _distribution(points):
    table = numbers(points, what="`points`")
    if table.ndim != 2 or table.shape[1] != 3 or not 1 <= len(table) <= MOST_POINTS:
        raise Wrong(f"`points` must list 1 to {MOST_POINTS} triples of numbers `(x, y, probability)`.")
    xs, ys, p = table.T
    if not np.isin(ys, (0, 1)).all():
        raise Wrong("In `points`, each label y must be 0 or 1.")
    if p.min() < 0 or abs(p.sum() - 1) > 1e-3:
        raise Wrong("In `points`, the probabilities must be non-negative and add up to 1.")
    # A learner that wrote its x as integers may use them as indices.
    if all(isinstance(point[0], int | np.integer) for point in points):
        xs = np.array([int(point[0]) for point in points])
    return xs, ys.astype(int), p / p.sum()


def _gaps(distribution, learner, n):
    """|leave-one-out error − true error| on one training set after another, until the verdict is clear."""
    support, labels, p = distribution
    random = np.random.RandomState(n)
    gaps, lead = [], 0
    while len(gaps) < MOST_DRAWS and -CLEAR_LAG < lead < CLEAR_LEAD - 1e-9:
        drawn = random.choice(len(p), size=n, p=p)
        xs, ys = support[drawn], labels[drawn]
        misses = 0
        for i, others in enumerate(~np.eye(n, dtype=bool)):
            misses += _label(_learn(learner, xs[others], ys[others]), xs[i]) != ys[i]
        gaps.append(abs(misses / n - _true_error(_learn(learner, xs, ys), distribution)))
        lead += gaps[-1] - LEAST_GAP
    return gaps


def _true_error(h, distribution):
    support, labels, p = distribution
    error = 0
    for x in np.unique(support[p > 0]):
        zero, one = (p[(support == x) & (labels == y)].sum() for y in (0, 1))
        # A classifier may toss a coin on each call. One toss would then pass for a large gap.
        answers = [_label(h, x) for _ in range(math.ceil(6 * (zero + one)))]
        if len(set(answers)) > 1:
            answers = [_label(h, x) for _ in range(10 * len(answers))]
        error += zero * np.mean(answers) + one * (1 - np.mean(answers))
    return error


def _learn(learner, xs, ys):
    h = learner(xs, ys)
    if not callable(h):
        raise Wrong("`learner(xs, ys)` must return a classifier: a function of one x.")
    return h


def _label(h, x):
    label = h(x.item())
    if not isinstance(label, int | np.integer):
        label = numbers(label, shape=(), what="The classifier's answer").item()
    if label not in (0, 1):
        raise Wrong(f"The classifier answered {label:g}, but a label is 0 or 1.")
    return label


def large_problem(seed, d, n):
    random = np.random.RandomState(seed)
    return random.normal(size=(d, n)) / np.sqrt(max(d, n)), random.normal(size=n)


def in_little_memory(ridge, seed, d, n, lam):
    """The first few weights of a problem that is large in one direction."""
    X, y = large_problem(seed, d, n)
    # A small call comes first, so that an import inside the function is not measured.
    ridge(X[:3, :3], y[:3], lam)
    square = "n × n" if n > d else "d × d"
    reason = f"With d = {d} and n = {n} it held over {MEGABYTES} MB at once. Build no {square} matrix."
    return numbers(within_memory(MEGABYTES, ridge, X, y, lam, reason=reason), shape=(d,))[:10]


def without_refitting(loo_error, seed, d, n, lam):
    X, y = large_problem(seed, d, n)
    loo_error(X[:3, :3], y[:3], lam)
    # A loop over the entries takes about as long as the time limit allows, so it is counted and not timed.
    m = STEPS_SIZE
    reason = f"With d = n = {m} it ran over {STEPS:,} lines of Python. Leave loops over a matrix's entries to NumPy."
    within_steps(STEPS, loo_error, X[:m, :m], y[:m], lam, reason=reason)
    reason = (
        f"With d = {d} and n = {n} it needed more CPU time than solving {SOLVES} systems of that size. "
        "Fit once, not once for each example."
    )
    # The allowance on top covers the ticks in which CPU time is counted.
    return within_seconds(SOLVES * solve_seconds(n) + 0.02, loo_error, X, y, lam, reason=reason)


@functools.cache
def solve_seconds(n):
    """The CPU time of one n × n solve here, so that a limit means the same on slow and fast machines."""
    A, b = large_problem(0, n, n)
    np.linalg.solve(A, b)
    start, solves = time.thread_time(), 0
    # Some systems count a thread's time in steps of 16 ms, so a fixed number of solves could read as none.
    while solves < 8 or time.thread_time() - start < 0.02:
        np.linalg.solve(A, b)
        solves += 1
    return (time.thread_time() - start) / solves
