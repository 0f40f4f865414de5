"""Small things that I reuse between sheets."""

import numpy as np


def sq(v):
    return float(np.sum(np.square(v)))


def ridge_solve(X, y, lam=0.0):
    return np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)
