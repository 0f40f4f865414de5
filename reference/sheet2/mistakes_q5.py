"""Known mistakes and other right solutions for question 5."""

import numpy as np

from grader import alternative, mistake

from .q5_huber import (
    huber,
    huber_derivative,
    huber_gradient,
    huber_loss,
    huber_penalty,
    objective_h,
    objective_s,
    plot_losses,
)


@alternative(huber)
def by_the_best_split(z, lam, mu):
    w = np.clip(z, -lam / (2 * mu), lam / (2 * mu))
    return lam * np.abs(z - w) + mu * w**2


@mistake(huber)
def textbook_huber(z, lam, mu):
    """This is the textbook Huber loss with δ = λ, but the sheet defines its own, which also depends on μ."""
    return np.where(np.abs(z) <= lam, z**2 / 2, lam * (np.abs(z) - lam / 2))


@mistake(huber)
def threshold_doubled(z, lam, mu):
    """You switch branches at λ/μ, which is twice the threshold."""
    return np.where(np.abs(z) >= lam / mu, lam * (np.abs(z) - lam / (4 * mu)), mu * z**2)


@mistake(huber)
def denominators_unbracketed(z, lam, mu):
    """`lam / 2 * mu` multiplies by μ, so the denominators need brackets."""
    return np.where(np.abs(z) >= lam / 2 * mu, lam * (np.abs(z) - lam / 4 * mu), mu * z**2)


@mistake(huber)
def signed_comparison(z, lam, mu):
    """You compare z itself with the threshold, so large negative entries land on the quadratic branch."""
    return np.where(z >= lam / (2 * mu), lam * (np.abs(z) - lam / (4 * mu)), mu * z**2)


@mistake(huber, credit=0.5)
def gap_at_the_threshold(z, lam, mu):
    """An entry exactly at the threshold falls into neither of your branches."""
    return huber(z, lam, mu) * (np.abs(z) != lam / (2 * mu))


@alternative(huber_penalty)
def branch_by_branch(z, lam, mu):
    outside = 2 * mu * np.abs(z) > lam
    return mu * z[~outside] @ z[~outside] + lam * np.abs(z[outside]).sum() - outside.sum() * lam**2 / (4 * mu)


@mistake(huber_penalty)
def penalty_averaged(z, lam, mu):
    """You average over the entries, but the penalty adds them up."""
    return np.mean(huber(z, lam, mu))


@mistake(huber_penalty)
def huber_of_the_norm(z, lam, mu):
    """You apply h to the norm of z, but it acts on each entry."""
    return huber(np.linalg.norm(z), lam, mu)


@alternative(plot_losses)
def on_three_axes():
    import matplotlib.pyplot as plt

    z = np.arange(-6, 7)
    for axes, values in zip(plt.subplots(1, 3)[1], [huber(z, 4, 1), z * z, abs(z)], strict=True):
        axes.axhline(0)
        axes.scatter(z, values)


@mistake(plot_losses)
def parameters_swapped():
    """Your Huber curve has λ = 1 and μ = 4, but the first subscript is λ."""
    import matplotlib.pyplot as plt

    z = np.linspace(-3, 3, 100)
    plt.plot(z, np.abs(z), z, z**2, z, huber(z, 1, 4))


@alternative(huber_derivative)
def by_clipping(z, lam, mu):
    return np.clip(2 * mu * z, -lam, lam)


@mistake(huber_derivative)
def sign_lost(z, lam, mu):
    """Your slope is positive on both outer branches, but h falls on the left."""
    return np.where(np.abs(z) >= lam / (2 * mu), lam, 2 * mu * z)


@mistake(huber_derivative)
def factor_2_lost(z, lam, mu):
    """Inside the threshold you lose the factor that comes from differentiating a square."""
    return np.where(np.abs(z) >= lam / (2 * mu), lam * np.sign(z), mu * z)


@mistake(huber_derivative)
def derivative_threshold_doubled(z, lam, mu):
    """You switch branches at λ/μ, which is twice the threshold."""
    return np.where(np.abs(z) >= lam / mu, lam * np.sign(z), 2 * mu * z)


@mistake(huber_derivative)
def textbook_derivative(z, lam, mu):
    """This is the slope of the textbook Huber loss with δ = λ, but the sheet's h also depends on μ."""
    return np.clip(z, -lam, lam)


@alternative(huber_loss)
def example_by_example(w, X, y, lam, mu):
    return sum(by_the_best_split(w @ row - target, lam, mu) for row, target in zip(X, y, strict=True)) / len(y)


@mistake(huber_loss, credit=0.5)
def loss_summed(w, X, y, lam, mu):
    """You add up the examples' losses and forget the factor 1/N."""
    return huber_penalty(y - X @ w, lam, mu)


@mistake(huber_loss)
def divided_by_d(w, X, y, lam, mu):
    """You divide by the number of features, but N is the number of rows of X."""
    return huber_penalty(y - X @ w, lam, mu) / len(w)


@alternative(huber_gradient)
def as_a_mean_of_rows(w, X, y, lam, mu):
    return np.mean(by_clipping(X @ w - y, lam, mu)[:, None] * X, axis=0)


@mistake(huber_gradient, credit=0.5)
def gradient_negated(w, X, y, lam, mu):
    """Your gradient points the wrong way: check the sign of the residual's own derivative in w."""
    return -huber_gradient(w, X, y, lam, mu)


@mistake(huber_gradient, credit=0.5)
def gradient_summed(w, X, y, lam, mu):
    """You add up the examples' gradients and forget the factor 1/N."""
    return huber_gradient(w, X, y, lam, mu) * len(y)


@mistake(huber_gradient)
def h_for_its_derivative(w, X, y, lam, mu):
    """You use h itself where the chain rule needs its derivative."""
    return -X.T @ huber(y - X @ w, lam, mu) / len(y)


@alternative(objective_h)
def from_objective_s(z, X, y, lam, mu, loss):
    w = np.clip(z, -lam / (2 * mu), lam / (2 * mu))
    return objective_s(z - w, w, X, y, lam, mu, loss)


@mistake(objective_h, credit=0.5)
def h_residuals_reversed(z, X, y, lam, mu, loss):
    """You pass prediction minus target to `loss`, and the order matters when it is not symmetric."""
    return huber_penalty(z, lam, mu) + np.mean(loss(X @ z - y))


@mistake(objective_h)
def h_losses_summed(z, X, y, lam, mu, loss):
    """You add up the examples' losses and forget the factor 1/N."""
    return huber_penalty(z, lam, mu) + np.sum(loss(y - X @ z))


@mistake(objective_h)
def h_loss_ignored(z, X, y, lam, mu, loss):
    """You square the residuals instead of calling the `loss` that is passed in."""
    return huber_penalty(z, lam, mu) + np.mean((y - X @ z) ** 2)


@alternative(objective_s)
def one_residual_at_a_time(v, w, X, y, lam, mu, loss):
    losses = [loss(target - row @ v - row @ w) for row, target in zip(X, y, strict=True)]
    return lam * np.linalg.norm(v, 1) + mu * np.linalg.norm(w) ** 2 + sum(losses) / len(losses)


@mistake(objective_s, credit=0.5)
def s_residuals_reversed(v, w, X, y, lam, mu, loss):
    """You pass prediction minus target to `loss`, and the order matters when it is not symmetric."""
    return objective_s(v, w, -X, -y, lam, mu, loss)


@mistake(objective_s)
def penalties_swapped(v, w, X, y, lam, mu, loss):
    """You put the 1-norm on w and the squared norm on v, which is the wrong way round."""
    return objective_s(w, v, X, y, lam, mu, loss)


@mistake(objective_s)
def norm_unsquared(v, w, X, y, lam, mu, loss):
    """You penalise the norm of w without squaring it."""
    return lam * np.sum(np.abs(v)) + mu * np.linalg.norm(w) + np.mean(loss(y - X @ (v + w)))


@mistake(objective_s)
def s_losses_summed(v, w, X, y, lam, mu, loss):
    """You add up the examples' losses and forget the factor 1/N."""
    return lam * np.sum(np.abs(v)) + mu * np.sum(w**2) + np.sum(loss(y - X @ (v + w)))
