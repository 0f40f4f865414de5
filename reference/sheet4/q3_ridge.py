r"""Ridge regression

Ridge regression, here without an intercept, finds the $w \in \mathbb{R}^d$ that minimises

$$J(w) = \lambda \|w\|^2 + \sum_i (w^\top x_i - y_i)^2.$$

The minimiser has a *primal* form $(XX^\top + \lambda I)^{-1} Xy$ and a *dual* form
$X(X^\top X + \lambda I)^{-1} y$.
"""

import numpy as np

from grader import Group, exercise, written

from .cases import dimensions, identity_inputs, many_examples, many_features, ridge_problems
from .probes import in_little_memory


@written(rubric={"Sets the gradient to zero and solves": 1, "The matrix is invertible, and J is convex": 1})
def primal_derivation():
    """(a) Show that the primal form minimises $J$, and that its inverse exists."""
    return r"""
    $J(w) = \lambda\|w\|^2 + \|X^\top w - y\|^2$ has the gradient $2(XX^\top + \lambda I)w - 2Xy$. For
    $v \ne 0$, $v^\top(XX^\top + \lambda I)v = \|X^\top v\|^2 + \lambda\|v\|^2 > 0$. So the matrix is
    invertible and $J$ is strictly convex, and the gradient's only zero, $w = (XX^\top + \lambda I)^{-1} Xy$,
    is the minimum.
    """


@exercise(points=1, cases=ridge_problems, groups=[Group("many examples", 1, many_examples, in_little_memory)])
def ridge_primal(X, y, lam):
    r"""Return $w$, a vector of length $d$, from the primal form.

    One of the points is for $d = 3$ and $n = 1500$ within 4 MB of memory, which rules out any $n \times n$
    matrix.
    """
    return np.linalg.solve(X @ X.T + lam * np.eye(X.shape[0]), X @ y)


@exercise(points=1, cases=identity_inputs)
def push_through(P, B, R):
    r"""For symmetric positive definite matrices $P$ ($m \times m$) and $R$ ($k \times k$), and any
    $k \times m$ matrix $B$,

    $$(P^{-1} + B^\top R^{-1} B)^{-1} B^\top R^{-1} = P B^\top (B P B^\top + R)^{-1}.$$

    Return this $m \times k$ matrix, computed from either side. `B` is not square.
    """
    return P @ B.T @ np.linalg.inv(B @ P @ B.T + R)


@written(rubric={"Chooses P, B and R, or argues directly": 1, "Reaches the dual form": 1})
def dual_proof():
    """(b) Show that the dual form equals the primal form. You may use the identity of `push_through`."""
    return r"""
    Take $P = \lambda^{-1} I_d$, $B = X^\top$ and $R = I_n$. The identity becomes

    $$(\lambda I + XX^\top)^{-1} X = \lambda^{-1} X (\lambda^{-1} X^\top X + I)^{-1}
    = X (X^\top X + \lambda I)^{-1}.$$

    Multiplying by $y$ gives the primal form on the left and the dual form on the right.
    """


@exercise(points=1, cases=ridge_problems, groups=[Group("many features", 1, many_features, in_little_memory)])
def ridge_dual(X, y, lam):
    r"""Return the same $w$, a vector of length $d$, from the dual form.

    One of the points is for $d = 1500$ and $n = 3$ within 4 MB of memory, which rules out any $d \times d$
    matrix.
    """
    return X @ np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), y)


@written(rubric={"The cost of each form": 1, "Says which to use when": 1})
def cost_comparison():
    """(c) How do the time and the memory that each form needs grow with $d$ and $n$? When would you use
    which?
    """
    return r"""
    The primal form builds and solves a $d \times d$ system, in $O(nd^2 + d^3)$ time and $O(d^2)$ memory
    beyond the data. The dual form does so for an $n \times n$ system, in $O(dn^2 + n^3)$ time and $O(n^2)$
    memory. Use the primal form when $d < n$ and the dual form when $d > n$.
    """


@exercise(points=1, cases=dimensions, secret=True, options=["dual", "primal"])
def cheaper_form(d, n):
    """Return the name of the form that costs less. `d` and `n` are positive integers, never equal."""
    return "primal" if d < n else "dual"


@written(rubric={"A valid chain of equalities": 1, "Says why the inverses exist": 1}, bonus=True)
def identity_proof():
    """Prove the identity of `push_through`."""
    return r"""
    Multiplying out shows that

    $$B^\top R^{-1} (BPB^\top + R) = B^\top R^{-1} B P B^\top + B^\top = (P^{-1} + B^\top R^{-1} B)\, P B^\top.$$

    Each bracket is a positive definite matrix plus a positive semidefinite one, and so is invertible.
    Multiply by $(P^{-1} + B^\top R^{-1} B)^{-1}$ on the left and by $(BPB^\top + R)^{-1}$ on the right.
    """
