"""Known mistakes and other right solutions for question 2."""

import numpy as np

from grader import alternative, mistake

from .q2_ridge import centered_ridge, ridge_gradient, ridge_objective


@alternative(ridge_objective)
def term_by_term(X, y, w, b, lam):
    errors = [(np.dot(row, w) + b - target) ** 2 for row, target in zip(X, y, strict=True)]
    return sum(errors) + lam * np.linalg.norm(w) ** 2


@mistake(ridge_objective)
def objective_penalises_b(X, y, w, b, lam):
    """Your penalty includes the intercept b, which is not penalised."""
    return ridge_objective(X, y, w, b, lam) + lam * b**2


@mistake(ridge_objective)
def errors_averaged(X, y, w, b, lam):
    """You average the squared errors, but J adds them up."""
    return np.mean((X @ w + b - y) ** 2) + lam * w @ w


@mistake(ridge_objective)
def penalty_unsquared(X, y, w, b, lam):
    """Your penalty is the norm of w, but wᵀw is its square."""
    return np.sum((X @ w + b - y) ** 2) + lam * np.linalg.norm(w)


@mistake(ridge_objective)
def errors_unsquared(X, y, w, b, lam):
    """You take the norm of the residuals without squaring it."""
    return np.linalg.norm(X @ w + b - y) + lam * w @ w


@alternative(ridge_gradient)
def from_residuals(X, y, w, b, lam):
    residuals = X @ w + b - y
    return 2 * (residuals @ X + lam * w), 2 * residuals.sum()


@mistake(ridge_gradient, credit=0.5)
def factor_2_lost(X, y, w, b, lam):
    """Both parts lack the factor 2 that comes from differentiating a square."""
    grad_w, grad_b = ridge_gradient(X, y, w, b, lam)
    return grad_w / 2, grad_b / 2


@mistake(ridge_gradient)
def factor_2_lost_in_penalty(X, y, w, b, lam):
    """The penalty's share of your gradient is half of what it should be."""
    return ridge_gradient(X, y, w, b, lam / 2)


@mistake(ridge_gradient)
def gradient_penalises_b(X, y, w, b, lam):
    """Your `grad_b` has a penalty term, but b is not penalised."""
    grad_w, grad_b = ridge_gradient(X, y, w, b, lam)
    return grad_w, grad_b + 2 * lam * b


@mistake(ridge_gradient)
def b_counted_once(X, y, w, b, lam):
    """Your `grad_b` counts b once, but b appears in every one of the N residuals."""
    return ridge_gradient(X, y, w, b, lam)[0], 2 * b - 2 * np.sum(y)


@alternative(centered_ridge)
def as_one_least_squares_problem(X, y, lam):
    N, D = X.shape
    stacked = np.block([[X, np.ones((N, 1))], [np.sqrt(lam) * np.eye(D), np.zeros((D, 1))]])
    solution = np.linalg.lstsq(stacked, np.append(y, np.zeros(D)), rcond=None)[0]
    return solution[:-1], solution[-1]


@mistake(centered_ridge)
def solution_penalises_b(X, y, lam):
    """Your intercept is shrunk towards 0 along with the weights, but b is not penalised."""
    return centered_ridge(X, y, lam)[0], np.sum(y) / (len(y) + lam)


@mistake(centered_ridge, credit=0.5)
def lambda_times_n(X, y, lam):
    """You use Nλ, which belongs to an objective that averages the squared errors, but J adds them up."""
    return centered_ridge(X, y, len(y) * lam)


@mistake(centered_ridge)
def lambda_added_everywhere(X, y, lam):
    """Adding the number λ to a matrix adds it to every entry, not only to the diagonal."""
    return np.linalg.pinv(X.T @ X + lam) @ X.T @ y, np.mean(y)


@mistake(centered_ridge)
def intercept_zero(X, y, lam):
    """Your intercept ignores the targets, but only the columns of X are centred here."""
    return centered_ridge(X, y, lam)[0], 0.0
