"""Known mistakes and other right solutions for question 1."""

import numpy as np

from grader import alternative, mistake

from .q1_noise import gaussian_nll, least_squares, noise_variance_mle


def squared_residuals(X, y):
    return np.sum((y - X @ least_squares(X, y)) ** 2)


@alternative(least_squares)
def by_lstsq(X, y):
    return np.linalg.lstsq(X, y, rcond=None)[0]


@alternative(least_squares)
def by_inverse(X, y):
    return np.linalg.inv(X.T @ X) @ X.T @ y


@mistake(least_squares)
def entrywise_inverse(X, y):
    """`A ** -1` and `1 / A` invert each entry of an array, which does not give the inverse matrix."""
    return (X.T @ X) ** -1 @ X.T @ y


@mistake(least_squares)
def inverse_forgotten(X, y):
    """You multiply by XᵀX where you need its inverse."""
    return X.T @ X @ X.T @ y


@mistake(least_squares)
def intercept_added(X, y):
    """You add a column of ones, but this model has no intercept."""
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]), y, rcond=None)[0]


@alternative(gaussian_nll)
def from_densities(X, y, w, sigma):
    densities = np.exp(-(((y - X @ w) / sigma) ** 2) / 2) / (sigma * np.sqrt(2 * np.pi))
    return -np.log(np.prod(densities))


@mistake(gaussian_nll, credit=0.5)
def constant_dropped(X, y, w, sigma):
    """You drop the constant that comes from 2π: it does not move the optimum, but it is part of the value."""
    return np.sum((X @ w - y) ** 2) / (2 * sigma**2) + len(y) * np.log(sigma)


@mistake(gaussian_nll)
def normaliser_dropped(X, y, w, sigma):
    """You keep only the exponent of the density and lose the factor in front of it, which depends on σ."""
    return np.sum((X @ w - y) ** 2) / (2 * sigma**2)


@mistake(gaussian_nll)
def sigma_as_variance(X, y, w, sigma):
    """You treat `sigma` as the variance, but it is the standard deviation."""
    return gaussian_nll(X, y, w, np.sqrt(sigma))


@mistake(gaussian_nll)
def sigma_unsquared_in_logarithm(X, y, w, sigma):
    """Your logarithm holds σ where the density has σ²."""
    return np.sum((X @ w - y) ** 2) / (2 * sigma**2) + len(y) / 2 * np.log(2 * np.pi * sigma)


@mistake(gaussian_nll)
def normaliser_once(X, y, w, sigma):
    """You count the density's normalising factor once, but each of the N targets brings its own."""
    return np.sum((X @ w - y) ** 2) / (2 * sigma**2) + np.log(2 * np.pi * sigma**2) / 2


@mistake(gaussian_nll)
def denominator_unbracketed(X, y, w, sigma):
    """`a / 2 * sigma**2` multiplies by σ², so the denominator needs brackets."""
    return np.sum((X @ w - y) ** 2) / 2 * sigma**2 + len(y) / 2 * np.log(2 * np.pi * sigma**2)


@alternative(noise_variance_mle)
def by_projection(X, y):
    Q, _ = np.linalg.qr(X)
    return (y @ y - np.sum((Q.T @ y) ** 2)) / len(y)


@mistake(noise_variance_mle)
def divides_by_n_minus_1(X, y):
    """You divide by N − 1 as for a sample variance, but maximum likelihood makes no such correction."""
    return squared_residuals(X, y) / (len(y) - 1)


@mistake(noise_variance_mle, credit=0.5)
def divides_by_n_minus_d(X, y):
    """Dividing by N − D gives the unbiased estimate, not the one that maximises the likelihood."""
    return squared_residuals(X, y) / (len(y) - X.shape[1])


@mistake(noise_variance_mle, credit=0.5)
def standard_deviation(X, y):
    """You return the estimate of σ, but the exercise asks for σ²."""
    return np.sqrt(noise_variance_mle(X, y))


@mistake(noise_variance_mle)
def residuals_centred(X, y):
    """`np.var` subtracts the residuals' mean, which need not be 0 in a model without an intercept."""
    return np.var(y - X @ least_squares(X, y))
