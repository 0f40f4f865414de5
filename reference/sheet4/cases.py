"""The inputs of questions 1 to 4. Values are rounded, so that they read well in a report."""

import numpy as np

from grader import Case


def between(rng, low, high):
    return round(float(rng.uniform(low, high)), 2)


def signed(rng, low, high, size):
    return (rng.uniform(low, high, size) * rng.choice([-1, 1], size)).round(2)


def mean_one(rng, n, zeros=0):
    """Uneven weights, shared out in whole hundredths so that their mean is exactly 1."""
    shares = rng.permutation(np.append(np.zeros(zeros), np.arange(1, n - zeros + 1) ** 2))
    return rng.multinomial(100 * n, shares / shares.sum()) / 100


def weightings(rng):
    for label, n, zeros in [("n=2", 2, 0), ("n=5", 5, 0), ("some weights are 0", 6, 2), ("n=12", 12, 0)]:
        yield label, mean_one(rng, n, zeros)


def weighted_losses(rng):
    for label, w in weightings(rng):
        yield Case(label, losses=rng.uniform(0.1, 3, len(w)).round(2), w=w)


def loss_variances(rng):
    for label, w in weightings(rng):
        yield Case(label, sigma2=between(rng, 1.5, 4) if len(w) % 2 else between(rng, 0.2, 0.8), w=w)


def sample_sizes(rng):
    for label, low, high in [("tiny n", 2, 6), ("small n", 6, 20), ("medium n", 20, 60), ("large n", 60, 200)]:
        yield Case(label, n=int(rng.integers(low, high)))


def shifted_samples(rng):
    for label, n, zeros in [("n=2", 2, 0), ("n=5", 5, 0), ("a target density of 0", 4, 1), ("n=12", 12, 0)]:
        losses, p_source, p_target = rng.uniform(0.1, 2, (3, n)).round(2)
        p_target[:zeros] = 0
        yield Case(label, losses=losses, p_source=p_source, p_target=p_target)


def ridge_problems(rng):
    for label, d, n, lam in [
        ("one feature", 1, 3, between(rng, 1.2, 1.9)),
        ("more examples than features", 2, 5, between(rng, 0.3, 0.8)),
        ("more features than examples", 5, 3, between(rng, 2.2, 5)),
        ("as many features as examples", 4, 4, between(rng, 0.3, 0.8)),
    ]:
        # The noise is too small to flip a sign, so with one feature no sum can cancel to 0.
        X = signed(rng, 0.5, 2, (d, n))
        y = signed(rng, 1, 2, d) @ X + signed(rng, 0.1, 0.4, n)
        yield Case(label, X=X, y=y.round(2), lam=lam)


def large(label, d, n):
    """A probe expands the seed, which keeps the large arrays out of the handout."""
    return lambda rng: [Case(label, seed=int(rng.integers(2**31)), d=d, n=n, lam=between(rng, 0.5, 2))]


many_examples = large("d=3, n=1500", d=3, n=1500)
many_features = large("d=1500, n=3", d=1500, n=3)
many_of_both = large("d=400, n=400", d=400, n=400)


def dimensions(rng):
    for label, low, gaps in [("far apart", 2, (200, 5000)), ("nearly equal", 20, (1, 4))]:
        for order in (1, -1):
            small = int(rng.integers(low, 20 * low))
            d, n = (small, small + int(rng.integers(*gaps)))[::order]
            yield Case(f"d {'<' if d < n else '>'} n, {label}", d=d, n=n)


def positive_definite(rng, size):
    A = signed(rng, 0.3, 1, (size, size))
    square = A @ A.T + 1.1 * np.eye(size)
    return ((square + square.T) / 2).round(2)


def identity_inputs(rng):
    for rows, columns in [(1, 2), (3, 2), (2, 4), (5, 3)]:
        P, R = positive_definite(rng, columns), positive_definite(rng, rows)
        yield Case(f"B is {rows} × {columns}", P=P, B=signed(rng, 0.3, 2, (rows, columns)), R=R)


def held_out_examples(rng):
    for case, place in zip(ridge_problems(rng), ["first", "inner", "last", "inner"], strict=True):
        n = len(case.inputs["y"])
        i = {"first": 0, "inner": int(rng.integers(1, n - 1)), "last": n - 1}[place]
        yield Case(f"{case.label}, {place} example", **case.inputs, i=i)


def designs(rng):
    for case in ridge_problems(rng):
        yield Case(case.label, X=case.inputs["X"], lam=case.inputs["lam"])


def loo_problems(rng):
    yield Case("the worked example", X=np.array([[1.0, 2, 3, 4]]), y=np.array([1.0, 3, 2, 5]), lam=1.0)
    yield from ridge_problems(rng)


def equal_diagonals(rng):
    for label, low, high in [("γ below ½", 0.05, 0.45), ("γ above ½", 0.55, 0.85), ("γ near 1", 0.9, 0.99)]:
        yield Case(label, train_error=between(rng, 0.1, 4), gamma=between(rng, low, high))
