"""Known mistakes and other right solutions for question 3."""

import numpy as np

from grader import alternative, mistake

from .q3_ridge import cheaper_form, push_through, ridge_dual, ridge_primal


@alternative(ridge_primal)
@alternative(ridge_dual)
def by_the_thin_svd(X, y, lam):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    return U @ (s / (s**2 + lam) * (Vt @ y))


@alternative(ridge_primal)
def primal_by_inverse(X, y, lam):
    return np.linalg.inv(X @ X.T + lam * np.identity(len(X))) @ X @ y


@alternative(ridge_dual)
def dual_by_inverse(X, y, lam):
    return X @ np.linalg.inv(X.T @ X + lam * np.identity(len(y))) @ y


@mistake(ridge_primal)
@mistake(ridge_dual)
def lambda_times_n(X, y, lam):
    """You use nλ, which belongs to an objective that averages the squared errors, but J adds them up."""
    return ridge_primal(X, y, len(y) * lam)


@mistake(ridge_primal)
@mistake(ridge_dual)
def lambda_forgotten(X, y, lam):
    """You add the identity matrix without multiplying it by λ."""
    return ridge_primal(X, y, 1)


@mistake(ridge_primal)
def primal_adds_lambda_everywhere(X, y, lam):
    """Adding the number λ to a matrix adds it to every entry, not only to the diagonal."""
    return np.linalg.pinv(X @ X.T + lam) @ X @ y


@mistake(ridge_primal)
def entrywise_inverse(X, y, lam):
    """`A ** -1` and `1 / A` invert each entry of an array, which does not give the inverse matrix."""
    return (X @ X.T + lam * np.eye(len(X))) ** -1 @ X @ y


@mistake(ridge_dual, credit=0.5)
def dual_coefficients(X, y, lam):
    """You return the n dual coefficients, one for each example, and stop short of the d weights."""
    return np.linalg.solve(X.T @ X + lam * np.eye(len(y)), y)


@mistake(ridge_dual)
def dual_adds_lambda_everywhere(X, y, lam):
    """Adding the number λ to a matrix adds it to every entry, not only to the diagonal."""
    return X @ np.linalg.pinv(X.T @ X + lam) @ y


@alternative(push_through)
def from_the_left_side(P, B, R):
    inv = np.linalg.inv
    return inv(inv(P) + B.T @ inv(R) @ B) @ B.T @ inv(R)


@mistake(push_through)
def p_not_inverted(P, B, R):
    """On the left side of the identity you use P where its inverse stands."""
    return push_through(np.linalg.inv(P), B, R)


@mistake(push_through)
def r_inverted(P, B, R):
    """You use R in place of its inverse, or the other way round."""
    return push_through(P, B, np.linalg.inv(R))


@mistake(push_through)
def last_factor_lost(P, B, R):
    """On the left side of the identity you lose the last factor, the inverse of R."""
    return push_through(P, B, R) @ R


@alternative(cheaper_form)
def by_counting_operations(d, n):
    return min([(n * d**2 + d**3, "Primal"), (d * n**2 + n**3, "Dual")])[1]


@mistake(cheaper_form)
def forms_swapped(d, n):
    """You pick the form with the larger system: check the shapes of XXᵀ and XᵀX in this sheet's layout."""
    return cheaper_form(n, d)
