r"""Model selection can fail

A *learner* takes a training set of $n$ labelled examples and returns a classifier $h$. The *true error* of
$h$ is the probability that $h(x) \ne y$ on a fresh example. The *leave-one-out error* is the share of the $n$
examples that are misclassified when the learner is run on the other $n - 1$. It is usually a good estimate of
the true error of the classifier that is learnt from all $n$. Show that it need not be, however large $n$ is.
"""

from grader import Case, exercise, written

from .probes import misleads_leave_one_out


@exercise(points=3, cases=[Case("the construction")], probe=misleads_leave_one_out)
def loo_failure():
    """Return `(points, learner)`: a distribution and a learner on which leave-one-out is far from the truth.

    - `points` is a list of at most 1000 triples `(x, y, probability)`. Each `x` is a number, each `y` is 0 or
      1, and the probabilities add up to 1. The same `x` may appear with both labels.
    - `learner(xs, ys)` takes two arrays of equal length, the labels as integers, and returns a function `h`.
      For one number `x`, `h(x)` is 0 or 1. The learner may do anything with its sample, and need not be
      sensible.

    The checker draws independent examples from `points`, in training sets of sizes 4, 7, 20 and 51. For each
    set it computes the *gap*: the absolute difference between the leave-one-out error and the true error. You
    pass if the mean gap is at least 0.2 at every size.

    The draws are the same in the self-check and in marking. There are up to 200 sets of each size, and
    drawing stops early once the verdict is clear; `checks/probes.py` has the exact rule.
    """
    points = [(0, 0, 0.5), (0, 1, 0.5)]

    def learner(xs, ys):
        parity = int(sum(ys)) % 2
        return lambda x: parity

    return points, learner


@written(
    rubric={
        "The true error of the learnt classifier": 1,
        "The leave-one-out error, for any training set": 1,
        "Concludes that the gap stays large at every size, not only the tested ones": 1,
    }
)
def failure_argument():
    r"""Prove that your construction has an expected gap of at least 0.2 for every $n \ge 4$."""
    return r"""
    One construction of many: the label is a fair coin that is independent of $x$, and the learner always
    predicts the parity of the sum of its training labels. Every classifier has true error $1/2$.

    Let $s$ be the parity of all $n$ labels. Without example $i$ the learner predicts $s + y_i \bmod 2$, which
    equals $y_i$ exactly when $s = 0$. So the $n$ held-out predictions are all right or all wrong. The
    leave-one-out error is 0 or 1, and the gap is $1/2$ for every training set of every size.
    """
