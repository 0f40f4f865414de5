# Sheet 4: estimators, ridge regression and model selection
#
# Name:
# Email:


# In this sheet **each column of `X` is an example**, unlike in sheet 2. `X` is a $d \times n$ array whose column $i$
# is $x_i$, and the targets `y` are a vector of length $n$. Either of $d$ and $n$ can be the larger.
#
# - Vectors are one-dimensional NumPy arrays, and arrays hold floats unless a statement says otherwise.
# - Indices start at 0, logarithms are natural, and $\|\cdot\|$ is the Euclidean norm.
# - `lam` stands for $\lambda$, which is always positive. Every system that you need to solve is well conditioned.
# - A function must return its result, unrounded.
# - Your functions may call each other.
#
# There are 69 points. Replace each `raise NotImplementedError` and each `None` with your answer, and
# keep the names. Run `grade` in this folder to check them on the public cases. Marking uses other
# cases of the same kinds. Give written answers in the marked comments, or put a PDF into this folder.


import matplotlib.pyplot as plt
import numpy as np


# ## 1. Weighted estimators
#
# Fix a predictor, and let $\ell_0, \dots, \ell_{n-1}$ be its losses on $n$ independent examples from one
# distribution. Each loss has mean $R$, the risk, and variance $\sigma^2 > 0$. For fixed weights with
# $w_i \ge 0$ and $\frac{1}{n} \sum_i w_i = 1$, consider the estimate
#
# $$\hat R_w = \frac{1}{n} \sum_i w_i \ell_i.$$
#
# `losses` and `w` are vectors of length $n$, and `w` always meets both conditions.


# ### 1.1 `weighted_risk` (1 point)
#
# Return the number $\hat R_w$.
def weighted_risk(losses, w):
    raise NotImplementedError


# ### 1.2 Written (1 point)
#
# (a) Show that $\hat R_w$ is an unbiased estimate of $R$.

# Answer (weighted_unbiased):
# Write your answer here.


# ### 1.3 Written (2 points)
#
# (b) Derive the variance of $\hat R_w$.

# Answer (variance_derivation):
# Write your answer here.


# ### 1.4 `weighted_risk_variance` (1 point)
#
# Return the variance of $\hat R_w$. `sigma2` is $\sigma^2$, the variance of one loss.
def weighted_risk_variance(sigma2, w):
    raise NotImplementedError


# ### 1.5 Written (2 points)
#
# (c) Find the weights of least variance, as the solution of a constrained optimisation problem.

# Answer (least_variance):
# Write your answer here.


# ### 1.6 `min_variance_weights` (1 point)
#
# Return the vector of $n$ allowed weights with the least variance. `n` is an integer, at least 2.
def min_variance_weights(n):
    raise NotImplementedError


# ### 1.7 Written (2 points)
#
# (d) Likewise, find weights of the greatest variance.

# Answer (greatest_variance):
# Write your answer here.


# ### 1.8 `max_variance_weights` (1 point)
#
# Return a vector of $n$ allowed weights with the greatest variance. If several reach it, any one passes.
def max_variance_weights(n):
    raise NotImplementedError


# ### 1.9 `importance_weighted_risk` (1 point)
#
# The examples come from a source distribution, but we want the risk under a target distribution. Return
#
# $$\frac{1}{n} \sum_i \frac{p_{\mathrm{target}}(x_i)}{p_{\mathrm{source}}(x_i)}\, \ell_i.$$
#
# The vectors `p_source` (positive) and `p_target` (non-negative) hold the densities at the $n$ examples.
# Their ratios need not have mean 1; use them as they are.
def importance_weighted_risk(losses, p_source, p_target):
    raise NotImplementedError


# ### 1.10 Written (2 points)
#
# (e) By (a), weighting leaves the expectation at the source's risk. Yet importance weighting estimates
# the target's risk. Why is that no contradiction?

# Answer (importance_explanation):
# Write your answer here.


# ## 2. Model selection can fail
#
# A *learner* takes a training set of $n$ labelled examples and returns a classifier $h$. The *true error* of
# $h$ is the probability that $h(x) \ne y$ on a fresh example. The *leave-one-out error* is the share of the $n$
# examples that are misclassified when the learner is run on the other $n - 1$. It is usually a good estimate of
# the true error of the classifier that is learnt from all $n$. Show that it need not be, however large $n$ is.


# ### 2.1 `loo_failure` (3 points)
#
# Return `(points, learner)`: a distribution and a learner on which leave-one-out is far from the truth.
#
# - `points` is a list of at most 1000 triples `(x, y, probability)`. Each `x` is a number, each `y` is 0 or
#   1, and the probabilities add up to 1. The same `x` may appear with both labels.
# - `learner(xs, ys)` takes two arrays of equal length, the labels as integers, and returns a function `h`.
#   For one number `x`, `h(x)` is 0 or 1. The learner may do anything with its sample, and need not be
#   sensible.
#
# The checker draws independent examples from `points`, in training sets of sizes 4, 7, 20 and 51. For each
# set it computes the *gap*: the absolute difference between the leave-one-out error and the true error. You
# pass if the mean gap is at least 0.2 at every size.
#
# The draws are the same in the self-check and in marking. There are up to 200 sets of each size, and
# drawing stops early once the verdict is clear; `checks/probes.py` has the exact rule.
def loo_failure():
    raise NotImplementedError


# ### 2.2 Written (3 points)
#
# Prove that your construction has an expected gap of at least 0.2 for every $n \ge 4$.

# Answer (failure_argument):
# Write your answer here.


# ## 3. Ridge regression
#
# Ridge regression, here without an intercept, finds the $w \in \mathbb{R}^d$ that minimises
#
# $$J(w) = \lambda \|w\|^2 + \sum_i (w^\top x_i - y_i)^2.$$
#
# The minimiser has a *primal* form $(XX^\top + \lambda I)^{-1} Xy$ and a *dual* form
# $X(X^\top X + \lambda I)^{-1} y$.


# ### 3.1 Written (2 points)
#
# (a) Show that the primal form minimises $J$, and that its inverse exists.

# Answer (primal_derivation):
# Write your answer here.


# ### 3.2 `ridge_primal` (2 points)
#
# Return $w$, a vector of length $d$, from the primal form.
#
# One of the points is for $d = 3$ and $n = 1500$ within 4 MB of memory, which rules out any $n \times n$
# matrix.
def ridge_primal(X, y, lam):
    raise NotImplementedError


# ### 3.3 `push_through` (1 point)
#
# For symmetric positive definite matrices $P$ ($m \times m$) and $R$ ($k \times k$), and any
# $k \times m$ matrix $B$,
#
# $$(P^{-1} + B^\top R^{-1} B)^{-1} B^\top R^{-1} = P B^\top (B P B^\top + R)^{-1}.$$
#
# Return this $m \times k$ matrix, computed from either side. `B` is not square.
def push_through(P, B, R):
    raise NotImplementedError


# ### 3.4 Written (2 points)
#
# (b) Show that the dual form equals the primal form. You may use the identity of `push_through`.

# Answer (dual_proof):
# Write your answer here.


# ### 3.5 `ridge_dual` (2 points)
#
# Return the same $w$, a vector of length $d$, from the dual form.
#
# One of the points is for $d = 1500$ and $n = 3$ within 4 MB of memory, which rules out any $d \times d$
# matrix.
def ridge_dual(X, y, lam):
    raise NotImplementedError


# ### 3.6 Written (2 points)
#
# (c) How do the time and the memory that each form needs grow with $d$ and $n$? When would you use
# which?

# Answer (cost_comparison):
# Write your answer here.


# ### 3.7 `cheaper_form` (1 point)
#
# Return the name of the form that costs less. `d` and `n` are positive integers, never equal.
#
# Choose one of `"dual"`, `"primal"`.
def cheaper_form(d, n):
    raise NotImplementedError


# ### 3.8 Written (2 bonus points)
#
# Prove the identity of `push_through`.

# Answer (identity_proof):
# Write your answer here.


# ## 4. Fast leave-one-out for ridge regression
#
# Let $h(x) = w^\top x$ be ridge regression, as in the last question, trained on all $n \ge 2$ examples. Let
# $h_{-i}$ be trained with the same $\lambda$ on the $n - 1$ examples other than $i$. The *leave-one-out error*
# is
#
# $$E_{\mathrm{loo}} = \frac{1}{n} \sum_i \left(h_{-i}(x_i) - y_i\right)^2.$$
#
# It seems to need $n$ fits, but one is enough. Put $K = X^\top X$ and $M = (K + \lambda I)^{-1} K$. The
# argument `i` is an integer from 0 to $n - 1$.


# ### 4.1 `loo_prediction` (1 point)
#
# Return the number $h_{-i}(x_i)$.
def loo_prediction(X, y, lam, i):
    raise NotImplementedError


# ### 4.2 `replaced_targets` (1 point)
#
# Return the vector $\tilde y$ that equals $y$, except that its entry $i$ is $h_{-i}(x_i)$.
def replaced_targets(X, y, lam, i):
    raise NotImplementedError


# ### 4.3 Written (2 points)
#
# (a) Show that ridge regression on all $n$ inputs with the targets $\tilde y$ gives $h_{-i}$.

# Answer (replaced_targets_proof):
# Write your answer here.


# ### 4.4 `hat_matrix` (1 point)
#
# Return the $n \times n$ matrix $M$.
def hat_matrix(X, lam):
    raise NotImplementedError


# ### 4.5 Written (2 points)
#
# (b) Show that $h_{-i}(x_i) = \tilde y^\top M e_i$, where $e_i$ is the unit vector with a 1 in place
# $i$.

# Answer (prediction_proof):
# Write your answer here.


# ### 4.6 `loo_error_naive` (1 point)
#
# Return $E_{\mathrm{loo}}$ from its definition, fitting once for each example.
#
# For `X = [[1, 2, 3, 4]]`, $y = (1, 3, 2, 5)$ and $\lambda = 1$ it is $134689/87120 \approx 1.546017$.
def loo_error_naive(X, y, lam):
    raise NotImplementedError


# ### 4.7 Written (3 points)
#
# (c) Show that
#
# $$E_{\mathrm{loo}} = \frac{1}{n} \sum_i \left(\frac{h(x_i) - y_i}{1 - M_{ii}}\right)^2.$$
#
# **A correction.** An earlier version of this sheet, which you may come across, prints $M_{ii}$ as the
# denominator. That is wrong: on the example above it gives 17.1325. It also gives the size of the
# reduced training set as $m - 1$; it is $n - 1$.

# Answer (fast_formula_proof):
# Write your answer here.


# ### 4.8 `loo_error_fast` (3 points)
#
# Return $E_{\mathrm{loo}}$ by the formula of (c), whose denominator is $1 - M_{ii}$.
#
# One of the points is for speed: fit once, and have no Python loop over the entries of a matrix. With
# $d = n = 200$, at most 10,000 lines of your code may run, counting each round of a loop. With $d = n = 400$,
# you have the CPU time that the same machine needs to solve 120 linear systems of that size. That is ample
# for a few matrix inverses.
def loo_error_fast(X, y, lam):
    raise NotImplementedError


# ### 4.9 Written (2 points)
#
# (d) Suppose that every $M_{ii}$ equals the same $\gamma$. How is $E_{\mathrm{loo}}$ related to the
# training error $\frac{1}{n} \sum_i (h(x_i) - y_i)^2$? When are the two equal, and can that happen?

# Answer (equal_diagonals_relation):
# Write your answer here.


# ### 4.10 `loo_from_training_error` (1 point)
#
# Return $E_{\mathrm{loo}}$ when every $M_{ii}$ is `gamma`, with $0 \le \gamma < 1$.
#
# `train_error` is the mean squared error of $h$ on its training data.
def loo_from_training_error(train_error, gamma):
    raise NotImplementedError


# ### 4.11 `gamma_where_equal` (1 point)
#
# For which number $\gamma$ in $[0, 1)$ does $E_{\mathrm{loo}}$ equal a positive training error?
gamma_where_equal = None


# ## 5. Practical: open or closed eyes
#
# You will classify small images of left eyes as open (label 1) or closed (label 0), and find out whether images
# of right eyes help.
#
# - Labels are *integer* arrays of 0 and 1.
# - A *predictor* is a function that takes a $d \times m$ matrix, for any $m$, and returns $m$ labels.
# - A *training function* `train(X, y, lam)` returns a predictor. Where `train` is an argument, the checker
#   passes in one of its own, so call that and not your classifier.
#
# Split and cross-validate the data yourself: **`sklearn.model_selection` is forbidden in this question,** like
# any library's splitters. (scikit-learn is not among this sheet's packages anyway.)


# ### 5.1 `kfold_splits` (2 points)
#
# Return a list of $k$ integer arrays, the folds, which together hold each of $0, \dots, n - 1$ exactly
# once.
#
# The folds' sizes may differ by at most 1. Any such partition passes, shuffled or not. $2 \le k \le n$.
def kfold_splits(n, k):
    raise NotImplementedError


# ### 5.2 `train_classifier` (2 points)
#
# Return a predictor that classifies by ridge regression.
#
# Append a constant feature 1 to every example; its weight is penalised like the others. Fit ridge
# regression to the targets $+1$ for label 1 and $-1$ for label 0. The predictor gives label 1 where the
# fitted score is positive, and label 0 elsewhere.
def train_classifier(X, y, lam):
    raise NotImplementedError


# ### 5.3 `error_rate` (1 point)
#
# Return the share of the examples, between 0 and 1, that the predictor `predict` labels wrongly.
def error_rate(predict, X, y):
    raise NotImplementedError


# ### 5.4 `cross_validation_error` (2 points)
#
# For each fold, train on all the other examples and find the error rate on the fold. Return the plain
# mean of these rates.
#
# `folds` is a list of integer arrays of held-out indices. They partition the examples, and can have any
# sizes.
def cross_validation_error(train, X, y, folds, lam):
    raise NotImplementedError


# ### 5.5 `fit_final` (3 points)
#
# Choose the $\lambda$ in the list `lambdas` with the lowest error on held-out examples. Then train on
# all the data with it, and return that predictor.
#
# Use cross-validation, or one validation split that holds out between a tenth and a half, and score each
# predictor on held-out examples only. There are at least 20 examples, and `lambdas` is in no particular
# order. The checker's `train` is artificial and records how it is used: give it and its predictors columns
# of `X` unchanged, in any order.
def fit_final(train, X, y, lambdas):
    raise NotImplementedError


# ### 5.6 `mirror_images` (1 point)
#
# Return an array of the shape of `X` in which every image is flipped left to right.
#
# Each column of `X` is an image of `height` rows and `width` columns, stored row by row: the pixel in row
# `r` and column `c` is entry `r * width + c`. Images need not be square.
def mirror_images(X, height, width):
    raise NotImplementedError


# ### 5.7 `domain_adaptation` (2 points)
#
# Return a dict of four predictors. Each comes from `fit_final` on its own training set, and so has its
# own $\lambda$.
#
# | Key | Training set |
# |---|---|
# | `"left"` | the left eyes |
# | `"right"` | the right eyes, as they are |
# | `"combined"` | the left eyes and the right eyes, as they are |
# | `"mirrored"` | the left eyes, and the right eyes flipped left to right |
#
# Stack the examples in any order. The numbers of left and of right eyes can differ.
def domain_adaptation(train, X_left, y_left, X_right, y_right, height, width, lambdas):
    raise NotImplementedError


# ### 5.8 Ready to run
#
# The folder `data/` beside this file holds labelled left and right eyes for training, and a public test
# set of left eyes. Pixels lie between 0 and 1. The file `data/about.txt` says whether the images are
# photographs or synthetic. This code loads them and shows a few.
from pathlib import Path

import matplotlib.pyplot as plt

def load_eyes(image_file, label_file):
    return np.loadtxt(f"data/{image_file}").T, np.loadtxt(f"data/{label_file}").astype(int)

def show_eyes():
    shape = np.loadtxt("data/shape.txt", dtype=int)
    sides = {"left": ("XtrainIMG.txt", "Ytrain.txt"), "right": ("XtrainIMG2.txt", "Ytrain2.txt")}
    figure, rows = plt.subplots(2, 6, figsize=(9, 3))
    figure.suptitle(Path("data/about.txt").read_text(encoding="utf-8").strip())
    for row, (side, files) in zip(rows, sides.items(), strict=True):
        X, y = load_eyes(*files)
        for axes, i in zip(row, [*np.flatnonzero(y == 1)[:3], *np.flatnonzero(y == 0)[:3]], strict=False):
            axes.imshow(X[:, i].reshape(shape), cmap="gray", vmin=0, vmax=1)
            axes.set(title=f"{side}, {'open' if y[i] else 'closed'}", xticks=[], yticks=[])
    plt.show()

if __name__ == "__main__":
    show_eyes()


# ### 5.9 `eye_predictors` (3 points)
#
# Return the same dict of four predictors, with a classifier and a list of values of $\lambda$ of your
# own choice. `train_classifier` will do.
#
# It is called on the training images in `data/`, and each predictor is scored on unseen left eyes: the public
# test set, and in marking another set as well. Its error rate may exceed that of the reference solution by at
# most 0.10, or by 0.20 for `"right"`. If yours is too high, the self-check gives the bound.
#
# It is also called on as many made-up images with bright and dark patches, which show what each predictor has
# learnt from. Aim for a few seconds of CPU time a call; the limit is 120 seconds for both.
def eye_predictors(X_left, y_left, X_right, y_right, height, width):
    raise NotImplementedError


# ### 5.10 Ready to run
#
# Once your functions are written, this prints the four error rates on the public test set.
def run_experiment():
    height, width = np.loadtxt("data/shape.txt", dtype=int).tolist()
    X_left, y_left = load_eyes("XtrainIMG.txt", "Ytrain.txt")
    X_right, y_right = load_eyes("XtrainIMG2.txt", "Ytrain2.txt")
    X_test, y_test = load_eyes("XtestIMG.txt", "Ytest.txt")
    for name, predict in eye_predictors(X_left, y_left, X_right, y_right, height, width).items():
        print(f"{name:10}{error_rate(predict, X_test, y_test):.3f}")

if __name__ == "__main__":
    try:
        run_experiment()
    except NotImplementedError:
        print("Write the functions of this question first.")


# ### 5.11 Written (3 points)
#
# Give your four test errors as a table, and say how you obtained them. What do they show? Which of the
# differences are large enough to trust?

# Answer (eye_results):
# Write your answer here.


# ## Check your work
#
# Save this file. Then, in a terminal in this folder, run `grade` to check everything, and `grade
# pack` to make the zip that you hand in.
