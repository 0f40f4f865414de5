# Name: Ada Example (a made-up student)
# Email: ada@example.edu
import numpy as np


def variance(x):
    return np.var(x)


def standardise(x):
    return (x - x.mean()) / x.std()


robust_average = "median"

# Answer (mean_minimises):
# The derivative is 2nc - 2 sum(x), which is zero at the mean, and the parabola opens upwards.
