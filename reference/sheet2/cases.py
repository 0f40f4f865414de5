"""The inputs of every exercise. Values are rounded, so that they read well in a report."""

import numpy as np

from grader import Case, SecretCase

from .probes import absolute_loss, lopsided_loss, squared_loss

SHEET_X = np.array([1, 1, 0, 1, 1, 0, 0])
SHEET_Y = np.array([1, 0, 0, 0, 1, 0, 1])


def between(rng, low, high):
    return round(float(rng.uniform(low, high)), 2)


def signed(rng, low, high, size):
    """Sizes between `low` and `high`, with alternating signs."""
    return rng.uniform(low, high, size) * np.resize(rng.permutation([-1, 1]), size)


def weights(rng, D):
    return signed(rng, 0.5, 2, D).round(2)


def design(rng, N, D, centred=False):
    """A well-conditioned matrix. Centring happens in whole hundredths, so rounding cannot undo it."""
    rank = min(N - 1 if centred else N, D)
    while True:
        X = np.rint(100 * rng.normal(0.3, 1, (N, D))).astype(int)
        if centred:
            X -= X.sum(axis=0) // N
            X[-1] -= X.sum(axis=0)
        if np.linalg.svd(X / 100, compute_uv=False)[rank - 1] > 0.7:
            return X / 100


def regressions(rng):
    for N, D in [(3, 1), (4, 2), (7, 3), (15, 5)]:
        X = design(rng, N, D)
        # The noise is orthogonal to the columns of X, so neither the weights nor the residuals can vanish.
        noise = np.linalg.svd(X)[0][:, D:] @ signed(rng, 0.3, 1.2, N - D)
        yield Case(f"N={N}, D={D}", X=X, y=(X @ weights(rng, D) + noise).round(2))


def gaussian_fits(rng):
    for label, N, D, low, high in [
        ("σ above 1", 3, 2, 1.3, 1.9),
        ("σ below 1", 5, 2, 0.5, 0.8),
        ("more features than examples", 3, 5, 2.2, 3),
        ("many examples and a small σ", 20, 3, 0.1, 0.2),
    ]:
        X, w, sigma = design(rng, N, D), weights(rng, D), between(rng, low, high)
        yield Case(label, X=X, y=(X @ w + sigma * signed(rng, 0.3, 1.8, N)).round(2), w=w, sigma=sigma)


def centred_problems(rng):
    for label, N, D, lam in [
        ("one feature", 3, 1, between(rng, 1.2, 1.9)),
        ("λ = 0", 4, 2, 0.0),
        ("λ below 1", 6, 3, between(rng, 0.2, 0.8)),
        ("more features than examples", 4, 6, between(rng, 2.2, 5)),
    ]:
        X = design(rng, N, D, centred=True)
        y = X @ weights(rng, D) + rng.uniform(2, 4) + rng.uniform(-0.2, 0.2, N)
        yield Case(label, X=X, y=y.round(2), lam=lam)


def ridge_points(rng):
    """Points (w, b) where neither part of the gradient is near zero."""
    for case in centred_problems(rng):
        X, y, lam = case.inputs.values()
        w = weights(rng, X.shape[1])
        while np.abs(X.T @ (X @ w - y) + lam * w).max() < 0.1:
            w = weights(rng, X.shape[1])
        yield Case(case.label, X=X, y=y, w=w, b=between(rng, -2, -0.5), lam=lam)


def true_models(rng):
    for label, N, D, lam in [
        ("λ = 0", 3, 2, 0.0),
        ("λ below 1", 4, 2, between(rng, 0.2, 0.8)),
        ("λ above 1", 7, 3, between(rng, 2.2, 5)),
        ("more features than examples", 3, 5, between(rng, 1.2, 1.9)),
    ]:
        yield Case(label, X=design(rng, N, D), w_star=weights(rng, D), lam=lam)


def estimates(rng):
    for K, D in [(2, 1), (3, 2), (2, 4), (8, 3)]:
        w_star = weights(rng, D)
        spread = np.column_stack([signed(rng, 0.1, 0.5, K) for _ in range(D)])
        values = w_star + signed(rng, 0.6, 0.9, D) + spread
        yield Case(f"K={K}, D={D}", estimates=values.round(2), w_star=w_star)


def parameters(rng):
    yield Case("θ₁ below θ₂", theta1=between(rng, 0.05, 0.25), theta2=between(rng, 0.55, 0.7))
    yield Case("θ₁ above θ₂", theta1=between(rng, 0.75, 0.95), theta2=between(rng, 0.3, 0.45))
    yield Case("a reporter who is always right", theta1=between(rng, 0.1, 0.45), theta2=1.0)
    yield Case("x is never 1", theta1=0.0, theta2=between(rng, 0.55, 0.9))


def pairs(rng, counts):
    """Shuffled data in which (0, 0), (0, 1), (1, 0) and (1, 1) occur so many times."""
    x, y = np.divmod(rng.permutation(np.repeat(np.arange(4), counts)), 2)
    return {"x": x, "y": y}


def unequal_counts(rng, low, high):
    """No two counts are equal, so no swap of parameters or of indices goes unseen."""
    return rng.choice(np.arange(low, high), size=4, replace=False)


def reports(rng):
    yield Case("the sheet's data", x=SHEET_X, y=SHEET_Y)
    yield Case("x is always 1", **pairs(rng, [0, 0, *unequal_counts(rng, 1, 6)[:2]]))
    yield Case("x is always 0", **pairs(rng, [*unequal_counts(rng, 1, 6)[:2], 0, 0]))
    yield Case("y always equals x", **pairs(rng, unequal_counts(rng, 1, 6) * [1, 0, 0, 1]))
    yield Case("all four pairs occur", **pairs(rng, unequal_counts(rng, 1, 7)))
    yield Case("many observations", **pairs(rng, unequal_counts(rng, 8, 25)))


def held_out_reports(rng):
    def counts(*factors):
        return unequal_counts(rng, 2, 7) * factors

    yield Case("M4, some pairs never occur", **pairs(rng, counts(1, 0, 1, 0)), model="M4")
    yield Case("M2, y always equals x", **pairs(rng, counts(1, 0, 0, 1)), model="M2")
    for model in ["M2", "M4"]:
        one_lie = counts(1, 0, 0, 1) + np.array([0, 1, 0, 0])
        yield Case(f"{model}, the reporter is wrong once", **pairs(rng, one_lie), model=model)
    for model in ["M2", "M4"]:
        yield Case(f"{model}, all four pairs occur", **pairs(rng, counts(1, 1, 1, 1)), model=model)
    for model in ["M2", "M4"]:
        yield SecretCase(f"{model} on the sheet's data", x=SHEET_X, y=SHEET_Y, model=model)


def huber_shape(rng):
    """λ and μ, neither of them 1, and their threshold."""
    lam, mu = between(rng, 2.2, 4), between(rng, 1.2, 1.8) if rng.random() < 0.5 else between(rng, 0.6, 0.9)
    return {"lam": lam, "mu": mu}, lam / (2 * mu)


def multiples(rng, inside, outside):
    """Multiples of the threshold. Those outside begin below 2, where a doubled threshold shows."""
    beyond = signed(rng, 1.2, 1.8, outside) * np.linspace(1, 2.5, outside)
    return rng.permutation(np.concatenate([signed(rng, 0.2, 0.9, inside), beyond]))


def huber_inputs(rng):
    for label, inside, outside in [
        ("all inside the threshold", 3, 0),
        ("all outside the threshold", 0, 3),
        ("both sides of the threshold", 3, 4),
    ]:
        shape, threshold = huber_shape(rng)
        yield Case(label, z=(threshold * multiples(rng, inside, outside)).round(2), **shape)
    yield Case("λ = 4 and μ = 1", z=np.array([1.0, 2.0, 3.0, -5.0]), lam=4.0, mu=1.0)
    # Binary fractions, so that the threshold is the same float however it is computed.
    threshold, mu = int(rng.integers(5, 16)) / 4, float(rng.choice([0.25, 2]))
    z = np.array([-threshold, 0, threshold])
    yield Case("zero and the threshold itself", z=z, lam=2 * mu * threshold, mu=mu)


def huber_fits(rng):
    for label, inside, outside, D in [
        ("small residuals", 3, 0, 2),
        ("large residuals", 0, 4, 3),
        ("small and large residuals", 3, 4, 3),
        ("more features than examples", 1, 2, 5),
    ]:
        shape, threshold = huber_shape(rng)
        X, w = design(rng, inside + outside, D), weights(rng, D)
        y = X @ w + threshold * multiples(rng, inside, outside)
        yield Case(label, w=w, X=X, y=y.round(2), **shape)


def penalised_fits(rng):
    for label, N, D, loss in [
        ("squared loss", 3, 2, squared_loss),
        ("absolute loss", 5, 3, absolute_loss),
        ("a loss that is not symmetric", 4, 3, lopsided_loss),
        ("more features than examples", 2, 5, squared_loss),
    ]:
        shape, threshold = huber_shape(rng)
        X, z = design(rng, N, D), (threshold * multiples(rng, D // 2, D - D // 2)).round(2)
        # The residuals lean one way, so that a lopsided loss tells them from their negatives.
        y = X @ z + signed(rng, 0.6, 1, N) + 0.4
        yield Case(label, z=z, X=X, y=y.round(2), **shape, loss=loss)


def split_fits(rng):
    for case in penalised_fits(rng):
        z = case.inputs.pop("z")
        v = weights(rng, len(z))
        yield Case(case.label, v=v, w=(z - v).round(2), **case.inputs)
