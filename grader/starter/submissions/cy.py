# Name: Cy Example (a made-up student)
# Email: cy@example.edu
import numpy as np


def variance(x):
    return np.sum((x - np.mean(x)) ** 2)


def standardise(x):
    raise NotImplementedError
