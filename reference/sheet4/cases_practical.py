"""The inputs of question 5."""

import numpy as np

from grader import Case, SecretCase

from .cases import between, signed
from .eyes import course_eyes
from .probes_practical import SETTINGS, features_rise, first_feature_positive, train_by_vote


def mixed_labels(rng, n, share=0.5):
    return rng.permutation(np.arange(n) < share * n).astype(int)


def fold_counts(rng):
    n = int(rng.integers(3, 7))
    yield Case("k = n", n=n, k=n)
    yield Case("two folds, n odd", n=2 * int(rng.integers(2, 8)) + 1, k=2)
    k = int(rng.integers(3, 6))
    yield Case("k divides n", n=k * int(rng.integers(2, 6)), k=k)
    k = int(rng.integers(4, 8))
    yield Case("several examples left over", n=k * int(rng.integers(2, 9)) + int(rng.integers(2, k - 1)), k=k)


def classifications(rng):
    for label, d, n, lam in [
        ("one feature", 1, 5, between(rng, 1.2, 1.9)),
        ("more examples than features", 2, 8, between(rng, 0.3, 0.8)),
        ("more features than examples", 6, 4, between(rng, 2.2, 5)),
        ("a large λ", 3, 10, between(rng, 8, 15)),
    ]:
        y = mixed_labels(rng, n, share=0.7)
        X = (rng.uniform(-0.4, 0.4, (d, n)) + signed(rng, 1, 1.5, (d, 1)) * (2 * y - 0.5)).round(2)
        yield Case(label, X=X, y=y, lam=lam, X_new=near_the_boundary(rng, X, y, lam))


def near_the_boundary(rng, X, y, lam):
    """Points with small scores of both signs: rounding flips none of them, but another classifier does."""
    Z = np.vstack([X, np.ones(len(y))])
    *w, b = np.linalg.solve(Z @ Z.T + lam * np.eye(len(Z)), Z @ (2 * y - 1))
    scores = rng.permutation([-0.7, -0.1, -0.003, -0.003, 0.003, 0.003, 0.1, 0.7, 0.3])
    points = rng.normal(size=(len(X), len(scores)))
    return (points + np.outer(w, scores - b - w @ points) / np.dot(w, w)).round(3)


def predictions(rng):
    for label, predict, d, n, wrong in [
        ("few errors", first_feature_positive, 1, 5, rng.integers(1, 3)),
        ("mostly errors", features_rise, 2, 7, rng.integers(4, 7)),
        ("more features than examples", features_rise, 6, 3, rng.integers(1, 3)),
        ("errors in both classes", first_feature_positive, 3, 25, rng.integers(14, 24)),
    ]:
        X = signed(rng, 0.1, 2, (d, n))
        X[0] = np.abs(X[0]) * (2 * mixed_labels(rng, n) - 1)
        yield Case(label, predict=predict, X=X, y=predict(X) ^ (rng.permutation(n) < wrong))


def cross_validations(rng):
    for label, d, sizes, lam in [
        ("two folds", 2, [4, 3], between(rng, 0.3, 0.6)),
        ("three folds", 3, [3, 4, 4], between(rng, 4, 7)),
        ("more features than examples", 9, [3, 3, 2], between(rng, 2, 3)),
        ("folds of very different sizes", 2, [13, 3, 7, 5], between(rng, 0.1, 0.2)),
    ]:
        n = sum(sizes)
        folds = [np.sort(fold) for fold in np.split(rng.permutation(n), np.cumsum(sizes)[:-1])]
        while True:
            X, y = signed(rng, 0.1, 1.5, (d, n)), mixed_labels(rng, n)
            if tells_averages_apart(X, y, folds, lam):
                break
        yield Case(label, train=train_by_vote, X=X, y=y, folds=folds, lam=lam)


def tells_averages_apart(X, y, folds, lam):
    """Whether the mean of the folds' rates differs from the rate over all examples."""
    wrong = [train_by_vote(np.delete(X, f, axis=1), np.delete(y, f), lam)(X[:, f]) != y[f] for f in folds]
    return abs(np.mean([np.mean(fold) for fold in wrong]) - np.mean(np.concatenate(wrong))) > 1e-3


def distinct_images(rng, height, width, n):
    """No two top corners are alike, so a recording `train` can tell all images and their mirrors apart."""
    X = rng.integers(101, size=(height * width, n))
    X[[0, width - 1]] = rng.choice(101, (2, n), replace=False)
    return X / 100


def grid(rng, size):
    return [round(between(rng, 1, 5) * 10.0**power, 4) for power in range(-2, size - 2)]


def selections(rng):
    for label, n, size, order, best in [
        ("three values of λ", 20, 3, [0, 1, 2], 2),
        ("values of λ in no order", 23, 4, [2, 0, 3, 1], int(rng.choice([1, 2]))),
        ("two values of λ", 21, 2, [0, 1], 0),
        ("five values of λ", 20, 5, [0, 1, 2, 3, 4], int(rng.integers(1, 4))),
    ]:
        lambdas = grid(rng, size)
        X, y = distinct_images(rng, 1, 2, n), mixed_labels(rng, n)
        yield Case(label, X=X, y=y, lambdas=[lambdas[i] for i in order], best=lambdas[best])


def images(rng):
    for label, height, width, n in [
        ("one wide image", 2, 3, 1),
        ("tall images", 3, 2, 2),
        ("square images", 3, 3, 4),
        ("more images than pixels", 2, 4, 9),
    ]:
        X = rng.choice(101, (height * width, n), replace=False) / 100
        yield Case(label, X=X, height=height, width=width)


def adaptations(rng):
    # The two groups are nearly equal in size, so even a split down the middle sees mostly the other group.
    for label, height, width, n_left, n_right in [("wide images", 2, 3, 21, 20), ("tall images", 3, 2, 20, 21)]:
        n = n_left + n_right
        X, y = distinct_images(rng, height, width, n), mixed_labels(rng, n)
        X_left, X_right = np.split(X, [n_left], axis=1)
        lambdas = grid(rng, len(SETTINGS))
        yield Case(
            label,
            X_left=X_left,
            y_left=y[:n_left],
            X_right=X_right,
            y_right=y[n_left:],
            height=height,
            width=width,
            lambdas=lambdas,
            X_mirrored=X_right.reshape(height, width, -1)[:, ::-1].reshape(X_right.shape),
            best=dict(zip(SETTINGS, rng.permutation(lambdas).tolist(), strict=True)),
        )


def eye_tests(rng):
    eyes = course_eyes()
    training = {
        "X_left": eyes.left.X,
        "y_left": eyes.left.y,
        "X_right": eyes.right.X,
        "y_right": eyes.right.y,
        "height": eyes.height,
        "width": eyes.width,
    }
    marking = eyes.marking(rng)
    yield Case("the public test set", **training, X_test=eyes.public.X, y_test=eyes.public.y, on_patches=True)
    yield SecretCase("the marking test set", **training, X_test=marking.X, y_test=marking.y, on_patches=False)
