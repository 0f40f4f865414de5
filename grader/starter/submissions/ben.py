# Name: Ben Example (a made-up student)
# Email: ben@example.edu


def variance(x):
    mean = sum(x) / len(x)
    return sum((value - mean) ** 2 for value in x) / (len(x) - 1)


def standardise(x):
    return (x - x.mean()) / variance(x) ** 0.5


robust_average = "mean"
