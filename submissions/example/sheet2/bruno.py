# Name: Bruno Example
# Email: bruno@example.edu
# This student is made up.
#
# I did most of it with loops because I find that easier to check.

import math

import matplotlib.pyplot as plt
import numpy as np
from numpy.linalg import inv


def dot(a, b):
    return sum(p * q for p, q in zip(a, b))


def residuals(A, t, weights):
    return [t[i] - dot(A[i], weights) for i in range(len(t))]


# ---------- Q1


def least_squares(A, t):
    return list(inv(A.T.dot(A)).dot(A.T).dot(t))


def gaussian_nll(A, t, weights, s):
    total = 0
    for r in residuals(A, t, weights):
        total += r * r / (2 * s * s) + 0.5 * math.log(2 * math.pi * s * s)
    return total


def noise_variance_mle(A, t):
    r = residuals(A, t, least_squares(A, t))
    return dot(r, r) / len(r)


# Answer (noise_derivation):
# Put v = sigma^2 and RSS = the least-squares error. d/dv of RSS/(2v) + N/2 log v is
# -RSS/(2v^2) + N/(2v), which is zero for v = RSS/N.

# ---------- Q2


def ridge_objective(A, t, weights, b, lam):
    return sum((r - b) ** 2 for r in residuals(A, t, weights)) + lam * dot(weights, weights)


def ridge_gradient(A, t, weights, b, lam):
    errors = [b - r for r in residuals(A, t, weights)]
    grad = [2 * dot(A[:, j], errors) + 2 * lam * weights[j] for j in range(len(weights))]
    return [grad, 2 * sum(errors)]


def centered_ridge(A, t, lam):
    return inv(A.T.dot(A) + lam * np.identity(A.shape[1])).dot(A.T).dot(t), sum(t) / len(t)


bias_when_y_centered = 0.0

# Answer (centring_y):
# The intercept is the mean of y, so it becomes zero.

# ---------- Q3


def expected_estimate(A, w_star, lam):
    return centered_ridge(A, A.dot(w_star), lam)[0]


def average_squared_distance(rows, point):
    return sum(dot(row - point, row - point) for row in rows) / len(rows)


def estimator_bias(estimates, w_star):
    return math.dist(sum(estimates) / len(estimates), w_star)


def bias_variance(estimates, w_star):
    centre = sum(estimates) / len(estimates)
    return (
        average_squared_distance(estimates, w_star),
        average_squared_distance([centre], w_star),
        average_squared_distance(estimates, centre),
    )


# Answer (least_squares_unbiased):
# E[w] = inv(X'X) X' E[y] = inv(X'X) X'X w* = w*.

# ---------- Q4


def joint_table(t1, t2):
    return [[(t1 if x else 1 - t1) * (t2 if x == y else 1 - t2) for y in (0, 1)] for x in (0, 1)]


def mle_m2(xs, ys):
    return sum(xs) / len(xs), sum(1 for x, y in zip(xs, ys) if x == y) / len(xs)


def mle_m4(xs, ys):
    data = list(zip(xs, ys))
    return [[data.count((x, y)) / len(data) for y in (0, 1)] for x in (0, 1)]


def likelihood_m2(xs, ys):
    table = joint_table(*mle_m2(xs, ys))
    return math.prod(table[x][y] for x, y in zip(xs, ys))


def likelihood_m4(xs, ys):
    table = mle_m4(xs, ys)
    return math.prod(table[x][y] for x, y in zip(xs, ys))


def loo_log_likelihood(xs, ys, model):
    total = 0
    for i in range(len(xs)):
        a, b = list(xs), list(ys)
        x, y = a.pop(i), b.pop(i)
        table = mle_m4(a, b) if model == "M4" else joint_table(*mle_m2(a, b))
        total += math.log(table[x][y]) if table[x][y] > 0 else float("-inf")
    return total


cv_choice = "m2"

# Answer (model_choice):
# M2 gets -12.137 and M4 gets -inf, because (0,1) only appears once. M4 overfits.

# ---------- Q5


def h(z, lam, mu):
    if abs(z) >= lam / (2 * mu):
        return lam * (abs(z) - lam / (4 * mu))
    return mu * z * z


def huber(zs, lam, mu):
    return [h(z, lam, mu) for z in zs]


def huber_penalty(zs, lam, mu):
    return sum(huber(zs, lam, mu))


def plot_losses():
    zs = np.arange(-3, 3, 0.1)
    for k, values in enumerate([[abs(z) for z in zs], [z * z for z in zs], huber(zs, 4, 1)]):
        plt.subplot(1, 3, k + 1)
        plt.scatter(zs, values, s=4)
    plt.savefig("losses.png")


def huber_derivative(zs, lam, mu):
    return [math.copysign(lam, z) if abs(z) >= lam / (2 * mu) else 2 * mu * z for z in zs]


def huber_loss(weights, A, t, lam, mu):
    return huber_penalty(residuals(A, t, weights), lam, mu) / len(t)


def huber_gradient(weights, A, t, lam, mu):
    slopes = huber_derivative(residuals(A, t, weights), lam, mu)
    return [-dot(slopes, A[:, j]) / len(t) for j in range(len(weights))]


def objective_h(z, A, t, lam, mu, loss):
    return huber_penalty(z, lam, mu) + sum(loss(r) for r in residuals(A, t, z)) / len(t)


def objective_s(v, w, A, t, lam, mu, loss):
    fit = sum(loss(r) for r in residuals(A, t, v + w)) / len(t)
    return lam * sum(abs(a) for a in v) + mu * dot(w, w) + fit


limit_large_lambda = "Ridge"
limit_large_mu = "Lasso"

if __name__ == "__main__":
    print(huber([1, 2, 3, -5], 4, 1))
    plot_losses()
    input("press enter")
