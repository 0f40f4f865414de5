# Name: Bruno Example
# Email: bruno@example.edu
# This student is made up.

import random

import numpy as np
from numpy.linalg import inv

# ---------- Q1


def weighted_risk(losses, w):
    return sum(a * b for a, b in zip(losses, w)) / len(w)


def weighted_risk_variance(sigma2, w):
    return sum(sigma2 * (a / len(w)) ** 2 for a in w)


def min_variance_weights(n):
    return [1] * n


def max_variance_weights(n):
    w = [0] * n
    w[random.randrange(n)] = n
    return w


def importance_weighted_risk(losses, ps, pt):
    return weighted_risk(losses, [t / s for s, t in zip(ps, pt)])


# Answer (weighted_unbiased):
# Every loss has mean R and the weights average to 1, so the whole thing has mean R.

# ---------- Q2


def loo_failure():
    def learner(xs, ys):
        return lambda x: len(xs) % 2

    return [(0, 1, 1.0)], learner


# Answer (failure_argument):
# The label is always 1. The learner says 1 when it has an odd number of examples and 0 otherwise.
# Leaving one out flips that, so one of the two errors is 0 and the other is 1.

# ---------- Q3


def ridge_primal(X, y, lam):
    return inv(X.dot(X.T) + lam * np.identity(len(X))).dot(X.dot(y))


def ridge_dual(X, y, lam):
    # we proved that they are equal
    return ridge_primal(X, y, lam)


def cheaper_form(d, n):
    if d < n:
        return "primal"
    return "dual"


def push_through(P, B, R):
    return inv(inv(P) + B.T.dot(inv(R)).dot(B)).dot(B.T).dot(inv(R))


# Answer (cost_comparison):
# Inverting is cubic, so d^3 for the primal and n^3 for the dual. Take the smaller one.

# ---------- Q4


def loo_prediction(X, y, lam, i):
    others = [j for j in range(len(y)) if j != i]
    return ridge_primal(X[:, others], y[others], lam).dot(X[:, i])


def replaced_targets(X, y, lam, i):
    y[i] = loo_prediction(X, y, lam, i)
    return y


def hat_matrix(X, lam):
    K = X.T.dot(X)
    return inv(K + lam * np.identity(len(K))).dot(K)


def loo_error_naive(X, y, lam):
    return sum((loo_prediction(X, y, lam, i) - y[i]) ** 2 for i in range(len(y))) / len(y)


def loo_error_fast(X, y, lam):
    total = 0
    for i in range(len(y)):
        M = hat_matrix(X, lam)
        total += ((M[i].dot(y) - y[i]) / (1 - M[i, i])) ** 2
    return total / len(y)


def loo_from_training_error(train_error, gamma):
    return train_error / (1 - gamma) / (1 - gamma)


gamma_where_equal = 0

# ---------- Q5


def kfold_splits(n, k):
    order = list(range(n))
    random.shuffle(order)
    return [order[j::k] for j in range(k)]


def train_classifier(X, y, lam):
    w = ridge_primal(np.array(list(X) + [[1] * len(y)]), 2 * y - 1, lam)

    def predict(Z):
        return [1 if w[:-1].dot(z) + w[-1] > 0 else 0 for z in Z.T]

    return predict


def error_rate(predict, X, y):
    return sum(1 for a, b in zip(predict(X), y) if a != b) / len(y)


def cross_validation_error(train, X, y, folds, lam):
    total = 0
    for fold in folds:
        others = sorted(set(range(len(y))) - set(fold))
        total += error_rate(train(X[:, others], y[others], lam), X[:, fold], y[fold])
    return total / len(folds)


def fit_final(train, X, y, lambdas):
    validation = kfold_splits(len(y), 4)[0]
    scores = {lam: cross_validation_error(train, X, y, [validation], lam) for lam in lambdas}
    return train(X, y, min(scores, key=scores.get))


def mirror_images(X, height, width):
    out = np.zeros(X.shape)
    for r in range(height):
        for c in range(width):
            out[r * width + c] = X[r * width + width - 1 - c]
    return out


def domain_adaptation(train, XL, yL, XR, yR, height, width, lambdas):
    result = {}
    result["left"] = fit_final(train, XL, yL, lambdas)
    result["right"] = fit_final(train, XR, yR, lambdas)
    result["combined"] = fit_final(train, np.c_[XR, XL], np.r_[yR, yL], lambdas)
    result["mirrored"] = fit_final(train, np.c_[mirror_images(XR, height, width), XL], np.r_[yR, yL], lambdas)
    return result


def eye_predictors(XL, yL, XR, yR, height, width):
    return domain_adaptation(train_classifier, XL, yL, XR, yR, height, width, [0.01, 1, 100])


if __name__ == "__main__":
    print(loo_error_fast(np.array([[1.0, 2, 3, 4]]), np.array([1.0, 3, 2, 5]), 1))
