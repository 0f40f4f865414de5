# Sheet 2: linear regression and maximum likelihood
#
# Name:
# Email:


# In this sheet **each row of `X` is an example**. `X` is an $N \times D$ array whose row $i$ is $x_i$, the targets `y`
# are a vector of length $N$, and weights such as `w` are vectors of length $D$.
#
# - Vectors are one-dimensional NumPy arrays, and arrays hold floats unless a statement says otherwise.
# - Indices start at 0, logarithms are natural, and $\|\cdot\|$ without a subscript is the Euclidean norm.
# - `lam` stands for $\lambda$. Every system that you need to solve is well conditioned.
# - A function must return its result, unrounded. Where the result is a tuple, keep the stated order.
# - Your functions may call each other.
#
# There are 63 points. Replace each `raise NotImplementedError` and each `None` with your answer, and
# keep the names. Run `grade` in this folder to check them on the public cases. Marking uses other
# cases of the same kinds. Give written answers in the marked comments, or put a PDF into this folder.


import matplotlib.pyplot as plt
import numpy as np


# ## 1. Maximum likelihood for the noise
#
# The targets are independent, with $y_i \sim \mathcal{N}(x_i^\top w, \sigma^2)$. That is, $y_i$ has the density
#
# $$p(y_i \mid x_i, w, \sigma) = \frac{1}{\sqrt{2\pi\sigma^2}}
# \exp\left(-\frac{(y_i - x_i^\top w)^2}{2\sigma^2}\right).$$
#
# There is no intercept in this question: use `X` as it is.


# ### 1.1 `least_squares` (1 point)
#
# Return the vector $w = (X^\top X)^{-1} X^\top y$, which minimises $\|Xw - y\|^2$.
#
# `X` has more rows than columns, and full column rank.
def least_squares(X, y):
    raise NotImplementedError


# ### 1.2 `gaussian_nll` (2 points)
#
# Return the negative log-likelihood $-\log p(y \mid X, w, \sigma)$ of all $N$ targets, constants
# included.
#
# `sigma` is the standard deviation $\sigma > 0$. `X` can have any shape, and `w` is any weight vector.
def gaussian_nll(X, y, w, sigma):
    raise NotImplementedError


# ### 1.3 Written (3 points)
#
# Derive the estimate of $\sigma^2$ that maximises the likelihood jointly with $w$, and show that it is
# a maximum. Assume that no $w$ fits the data exactly.

# Answer (noise_derivation):
# Write your answer here.


# ### 1.4 `noise_variance_mle` (2 points)
#
# Return the maximum-likelihood estimate of the variance $\sigma^2$, when $w$ is estimated too.
#
# `X` has more rows than columns, and full column rank.
def noise_variance_mle(X, y):
    raise NotImplementedError


# ## 2. Centring and ridge regression
#
# Ridge regression with an intercept $b$, which is not penalised, minimises
#
# $$J(w, b) = \|Xw + b\mathbf{1} - y\|^2 + \lambda\, w^\top w,$$
#
# where $\mathbf{1}$ is the vector of $N$ ones. Throughout this question **every column of `X` has mean 0**,
# while `y` need not. `b` is a number, and $\lambda \ge 0$. `X` can have more columns than rows, but it has full
# column rank whenever $\lambda = 0$.


# ### 2.1 `ridge_objective` (1 point)
#
# Return the number $J(w, b)$.
def ridge_objective(X, y, w, b, lam):
    raise NotImplementedError


# ### 2.2 Written (3 points)
#
# Find the gradient of $J$, and from it the $w$ and $b$ that minimise $J$. Say where you use that the
# columns of $X$ are centred.

# Answer (ridge_derivation):
# Write your answer here.


# ### 2.3 `ridge_gradient` (2 points)
#
# Return the tuple `(grad_w, grad_b)`: the vector $\nabla_w J$ and the number $\partial J / \partial b$,
# both at the given $(w, b)$.
def ridge_gradient(X, y, w, b, lam):
    raise NotImplementedError


# ### 2.4 `centered_ridge` (2 points)
#
# Return the tuple `(w, b)` that minimises $J$: a vector of length $D$ and a number.
def centered_ridge(X, y, lam):
    raise NotImplementedError


# ### 2.5 `bias_when_y_centered` (1 point)
#
# Suppose that $y$ is centred as well. Which number is the best intercept $b$ then?
bias_when_y_centered = None


# ### 2.6 Written (2 points)
#
# What happens to the best $w$ and $b$ when each $y_i$ is replaced by $y_i - \bar y$, where $\bar y$ is
# the targets' mean? Give the reason.

# Answer (centring_y):
# Write your answer here.


# ## 3. The bias of least squares
#
# Let $X$ be fixed and $y$ random, with $\mathbb{E}[y] = Xw^*$ for some true weights $w^*$ (`w_star`). An
# estimate $\hat w$ that is computed from $y$ is then random too. Its *bias* is $\|\mathbb{E}[\hat w] - w^*\|$,
# its *variance* is $\mathbb{E}\|\hat w - \mathbb{E}[\hat w]\|^2$, and its *mean squared error* is
# $\mathbb{E}\|\hat w - w^*\|^2$.


# ### 3.1 Written (2 points)
#
# Show that the least-squares estimate has bias 0 when $X$ has full column rank.

# Answer (least_squares_unbiased):
# Write your answer here.


# ### 3.2 `expected_estimate` (2 points)
#
# Return the vector $\mathbb{E}[\hat w]$, where $\hat w$ minimises $\|Xw - y\|^2 + \lambda\, w^\top w$.
#
# There is no intercept, and `X` need not be centred. $\lambda \ge 0$, and `X` has full column rank whenever
# $\lambda = 0$; otherwise it can have any shape.
def expected_estimate(X, w_star, lam):
    raise NotImplementedError


# ### 3.3 `estimator_bias` (1 point)
#
# Return the bias, a number.
#
# `estimates` is a $K \times D$ array. Its rows are all the values that $\hat w$ can take, each with
# probability $1/K$: they are the whole distribution, not a sample from it.
def estimator_bias(estimates, w_star):
    raise NotImplementedError


# ### 3.4 `bias_variance` (2 points)
#
# Return the three numbers `(mse, squared_bias, variance)`, for `estimates` as in `estimator_bias`.
def bias_variance(estimates, w_star):
    raise NotImplementedError


# ### 3.5 Written (2 points)
#
# Show that the mean squared error of any estimate is its squared bias plus its variance.

# Answer (error_decomposition):
# Write your answer here.


# ## 4. Likelihood and model selection
#
# A hidden coin $x \in \{0, 1\}$ is 1 with probability $\theta_1$. A reporter looks at it and says
# $y \in \{0, 1\}$, which equals $x$ with probability $\theta_2$, whichever way the coin fell. Call this model
# **M2**. Model **M4** instead gives each of the four pairs $(x, y)$ a probability of its own.
#
# We observe $N \ge 2$ independent pairs $(x_i, y_i)$. In this question `x` and `y` are *integer* arrays of
# length $N$ that hold only 0 and 1. Some pairs may never occur in them.


# ### 4.1 Ready to run
#
# These seven observations are *the sheet's data*. Your functions must work on other data too.
x_sheet = np.array([1, 1, 0, 1, 1, 0, 0])
y_sheet = np.array([1, 0, 0, 0, 1, 0, 1])
print("x:", x_sheet, " y:", y_sheet)


# ### 4.2 Written (4 points)
#
# Write down $p(x, y)$ under M2 as a table. Derive the maximum-likelihood estimates of both models. Give
# their values on the sheet's data, and the likelihood that each model reaches there.

# Answer (likelihood_derivation):
# Write your answer here.


# ### 4.3 `joint_table` (1 point)
#
# Return the $2 \times 2$ array whose entry `[x, y]` is $p(x, y)$ under M2.
#
# Both parameters lie in $[0, 1]$.
def joint_table(theta1, theta2):
    raise NotImplementedError


# ### 4.4 `mle_m2` (1 point)
#
# Return the maximum-likelihood estimate `(theta1, theta2)` of M2.
def mle_m2(x, y):
    raise NotImplementedError


# ### 4.5 `likelihood_m2` (1 point)
#
# Return the likelihood $\prod_i p(x_i, y_i)$, not its logarithm, at the maximum-likelihood estimate of
# M2.
#
# An estimate can be exactly 0 or 1; take $0^0 = 1$.
def likelihood_m2(x, y):
    raise NotImplementedError


# ### 4.6 `mle_m4` (1 point)
#
# Return the maximum-likelihood estimate of M4, as a $2 \times 2$ array indexed `[x, y]`.
def mle_m4(x, y):
    raise NotImplementedError


# ### 4.7 `likelihood_m4` (1 point)
#
# Return the likelihood at the maximum-likelihood estimate of M4, again with $0^0 = 1$.
def likelihood_m4(x, y):
    raise NotImplementedError


# ### 4.8 `loo_log_likelihood` (3 points)
#
# Return the leave-one-out log-likelihood $\sum_i \log p_{-i}(x_i, y_i)$, where $p_{-i}$ is the model at
# its maximum-likelihood estimate from all observations but $i$.
#
# `model` is `"M2"` or `"M4"`. Do not smooth or clip: if a held-out pair has probability 0, return
# `-np.inf`.
def loo_log_likelihood(x, y, model):
    raise NotImplementedError


# ### 4.9 `cv_choice` (1 point)
#
# Which model does leave-one-out cross-validation pick on the sheet's data?
#
# Choose one of `"M2"`, `"M4"`.
cv_choice = None


# ### 4.10 Written (2 points)
#
# Give both leave-one-out values on the sheet's data. Explain why cross-validation picks the model that
# it does, and compare with choosing by the likelihood on all the data.

# Answer (model_choice):
# Write your answer here.


# ## 5. The Huber loss
#
# For $\lambda > 0$ (`lam`) and $\mu > 0$ (`mu`), define
#
# $$h_{\lambda,\mu}(z) = \begin{cases}
# \lambda \left(|z| - \frac{\lambda}{4\mu}\right) & \text{if } |z| \ge \frac{\lambda}{2\mu}, \\
# \mu z^2 & \text{otherwise.}
# \end{cases}$$
#
# We call $\lambda / (2\mu)$ the *threshold*, and write $h$ for short. Books and libraries often parametrise
# this function differently, so work from the definition here. `z` is always a one-dimensional array, and `X`
# can have any shape.


# ### 5.1 `huber` (2 points)
#
# Return the array of $h(z_j)$ for each entry of `z`. For example, $h_{4,1}$ takes $(1, 2, 3, -5)$ to
# $(1, 4, 8, 16)$.
def huber(z, lam, mu):
    raise NotImplementedError


# ### 5.2 `huber_penalty` (1 point)
#
# Return the number $\sum_j h(z_j)$.
def huber_penalty(z, lam, mu):
    raise NotImplementedError


# ### 5.3 `plot_losses` (2 points)
#
# Draw the absolute loss $|z|$, the squared loss $z^2$ and $h_{4,1}(z)$ against $z$ with matplotlib, over
# at least $[-3, 3]$.
#
# Use one axes or three, lines or scattered points, and any grid of five or more points. The plotted values
# are what is checked: you need not return anything, and `plt.show()` is optional.
def plot_losses():
    raise NotImplementedError


# ### 5.4 Ready to run
#
# This shows your plot.
import matplotlib.pyplot as plt

if __name__ == "__main__":
    try:
        plot_losses()
        plt.show()
    except NotImplementedError:
        print("Write huber and plot_losses first.")


# ### 5.5 Written (2 points)
#
# Compare the three losses in your plot. How does an outlier affect a fit under each of them?

# Answer (outlier_comparison):
# Write your answer here.


# ### 5.6 Written (3 points)
#
# Find $h'(z)$, and check that it exists at the threshold. Then derive the gradient in $w$ of
#
# $$L(w) = \frac{1}{N} \sum_i h(y_i - w^\top x_i).$$

# Answer (huber_gradient_derivation):
# Write your answer here.


# ### 5.7 `huber_derivative` (1 point)
#
# Return the array of $h'(z_j)$ for each entry of `z`.
def huber_derivative(z, lam, mu):
    raise NotImplementedError


# ### 5.8 `huber_loss` (1 point)
#
# Return the number $L(w) = \frac{1}{N} \sum_i h(y_i - w^\top x_i)$.
def huber_loss(w, X, y, lam, mu):
    raise NotImplementedError


# ### 5.9 `huber_gradient` (2 points)
#
# Return $\nabla L(w)$, a vector of length $D$.
def huber_gradient(w, X, y, lam, mu):
    raise NotImplementedError


# ### 5.10 `objective_h` (1 point)
#
# Now let $h$ be the *penalty* on a weight vector $z$ of length $D$, with any loss $\ell$ on the
# residuals. Return the number
#
# $$H(z) = \sum_j h(z_j) + \frac{1}{N} \sum_i \ell(y_i - z^\top x_i).$$
#
# `loss` is the function $\ell$. Call it on a number, or on an array to get $\ell$ of each entry. It is not
# always symmetric: $\ell(r)$ can differ from $\ell(-r)$.
def objective_h(z, X, y, lam, mu, loss):
    raise NotImplementedError


# ### 5.11 `objective_s` (1 point)
#
# Split the weights into two vectors $v$ and $w$ of length $D$. With `loss` as in `objective_h`, return
# the number
#
# $$S(v, w) = \lambda \|v\|_1 + \mu \|w\|^2 + \frac{1}{N} \sum_i \ell\left(y_i - (v + w)^\top x_i\right).$$
#
# You may use without proof that $H(z)$ is the least value of $S(v, w)$ over all splits $v + w = z$.
def objective_s(v, w, X, y, lam, mu, loss):
    raise NotImplementedError


# ### 5.12 `limit_large_lambda` (1 point)
#
# Let $\ell$ be the squared loss. Which method does minimising $H$ become as $\lambda \to \infty$, with
# $\mu$ fixed?
#
# Choose one of `"lasso"`, `"least squares"`, `"ridge"`.
limit_large_lambda = None


# ### 5.13 `limit_large_mu` (1 point)
#
# Which method does it become as $\mu \to \infty$, with $\lambda$ fixed?
#
# Choose one of `"lasso"`, `"least squares"`, `"ridge"`.
limit_large_mu = None


# ### 5.14 Written (2 points)
#
# Explain both limits, from $H$ or from $S$.

# Answer (limits_explanation):
# Write your answer here.


# ## Check your work
#
# Save this file. Then, in a terminal in this folder, run `grade` to check everything, and `grade
# pack` to make the zip that you hand in.
