"""Known mistakes and other right solutions for question 4."""

import numpy as np

from grader import alternative, mistake

from .q3_ridge import ridge_dual, ridge_primal
from .q4_leave_one_out import (
    hat_matrix,
    loo_error_fast,
    loo_error_naive,
    loo_from_training_error,
    loo_prediction,
    replaced_targets,
)


def residuals(X, y, lam):
    return ridge_primal(X, y, lam) @ X - y


def leverages(X, lam):
    return np.diag(hat_matrix(X, lam))


@alternative(loo_prediction)
def with_a_zeroed_column(X, y, lam, i):
    return X[:, i] @ ridge_dual(X * (np.arange(len(y)) != i), y, lam)


@mistake(loo_prediction)
def example_kept(X, y, lam, i):
    """You train on all the examples, including the one that should be left out."""
    return ridge_primal(X, y, lam) @ X[:, i]


@mistake(loo_prediction)
def target_zeroed(X, y, lam, i):
    """Setting yᵢ to 0 does not remove example i: the fit is then pulled towards 0 there."""
    return example_kept(X, y * (np.arange(len(y)) != i), lam, i)


@mistake(loo_prediction)
def counted_from_1(X, y, lam, i):
    """You leave out the example before i, but indices start at 0."""
    return loo_prediction(X, y, lam, i - 1)


@alternative(replaced_targets)
def by_one_correction(X, y, lam, i):
    return y + np.eye(len(y))[i] * residuals(X, y, lam) / (1 - leverages(X, lam))


@mistake(replaced_targets)
def replaced_by_the_full_fit(X, y, lam, i):
    """Your new entry is the prediction of a fit that has seen example i."""
    return y + np.eye(len(y))[i] * residuals(X, y, lam)


@mistake(replaced_targets)
def all_replaced(X, y, lam, i):
    """You replace every target by its prediction, but only entry i should change."""
    return ridge_primal(np.delete(X, i, axis=1), np.delete(y, i), lam) @ X


@alternative(hat_matrix)
def from_the_primal_form(X, lam):
    return X.T @ np.linalg.inv(X @ X.T + lam * np.eye(len(X))) @ X


@mistake(hat_matrix)
def rows_as_examples(X, lam):
    """You build K from XXᵀ, but in this sheet the examples are the columns of X, and K is n × n."""
    return hat_matrix(X.T, lam)


@mistake(hat_matrix)
def entrywise_product(X, lam):
    """`*` multiplies entry by entry, but M is a matrix product."""
    return np.linalg.inv(X.T @ X + lam * np.eye(X.shape[1])) * (X.T @ X)


@mistake(hat_matrix)
def inverse_only(X, lam):
    """You return the inverse alone, without the factor K."""
    return np.linalg.inv(X.T @ X + lam * np.eye(X.shape[1]))


@alternative(loo_error_naive)
@alternative(loo_error_fast)
def from_the_dual_coefficients(X, y, lam):
    G = np.linalg.inv(X.T @ X + lam * np.eye(len(y)))
    return np.mean((G @ y / np.diag(G)) ** 2)


@alternative(loo_error_fast)
def by_eigenvalues(X, y, lam):
    values, vectors = np.linalg.eigh(X.T @ X)
    shrinkage = values / (values + lam)
    fitted = vectors @ (shrinkage * (y @ vectors))
    return np.mean(((fitted - y) / (1 - vectors**2 @ shrinkage)) ** 2)


@mistake(loo_error_naive)
@mistake(loo_error_fast)
def training_error(X, y, lam):
    """This is the training error: each example is scored by a fit that has seen it."""
    return np.mean(residuals(X, y, lam) ** 2)


@mistake(loo_error_naive, credit=0.5)
@mistake(loo_error_fast, credit=0.5)
def errors_summed(X, y, lam):
    """You add up the squared errors and forget the factor 1/n."""
    return len(y) * loo_error_fast(X, y, lam)


@mistake(loo_error_naive)
def errors_unsquared(X, y, lam):
    """You average the errors' absolute values, not their squares."""
    return np.mean(np.abs(residuals(X, y, lam) / (1 - leverages(X, lam))))


@mistake(loo_error_fast)
def misprinted_denominator(X, y, lam):
    """You divide by Mᵢᵢ, as the original sheet does by a misprint: see the correction in part (c)."""
    return np.mean((residuals(X, y, lam) / leverages(X, lam)) ** 2)


@mistake(loo_error_fast)
def denominator_unsquared(X, y, lam):
    """You square only the residual, but the square covers the denominator too."""
    return np.mean(residuals(X, y, lam) ** 2 / (1 - leverages(X, lam)))


@mistake(loo_error_fast)
def mean_leverage(X, y, lam):
    """You use the mean of M's diagonal for every example, but each has its own entry."""
    return training_error(X, y, lam) / (1 - leverages(X, lam).mean()) ** 2


@alternative(loo_from_training_error)
def as_a_series(train_error, gamma):
    k = np.arange(5000)
    return train_error * np.sum((k + 1) * gamma**k)


@mistake(loo_from_training_error)
def factor_unsquared(train_error, gamma):
    """You rescale the error as if it were a residual, but it is a mean of squared residuals."""
    return train_error / (1 - gamma)


@mistake(loo_from_training_error)
def misprinted_factor(train_error, gamma):
    """This follows from the original sheet's misprinted denominator: see the correction in part (c)."""
    return train_error / gamma**2


@mistake(loo_from_training_error)
def factor_inverted(train_error, gamma):
    """Your result is below the training error, but leaving an example out cannot improve the fit to it."""
    return train_error * (1 - gamma) ** 2
