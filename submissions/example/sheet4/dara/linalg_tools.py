"""Small things that I reuse between sheets."""

import numpy as np


def sq(v):
    return float(np.sum(np.square(v)))


def shifted(A, lam):
    return A + lam * np.eye(len(A))
