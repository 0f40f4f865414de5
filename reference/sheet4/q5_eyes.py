r"""Practical: open or closed eyes

You will classify small images of left eyes as open (label 1) or closed (label 0), and find out whether images
of right eyes help.

- Labels are *integer* arrays of 0 and 1.
- A *predictor* is a function that takes a $d \times m$ matrix, for any $m$, and returns $m$ labels.
- A *training function* `train(X, y, lam)` returns a predictor. Where `train` is an argument, the checker
  passes in one of its own, so call that and not your classifier.

Split and cross-validate the data yourself: **`sklearn.model_selection` is forbidden in this question,** like
any library's splitters. (scikit-learn is not among this sheet's packages anyway.)
"""

import numpy as np

from grader import exercise, given, public_data, written

from . import cases_practical as cases
from . import probes_practical as probes
from .eyes import course_eyes, student_files
from .q3_ridge import ridge_dual, ridge_primal

SPLITTERS = ["sklearn.model_selection"]


@public_data
def eye_files():
    return student_files(course_eyes())


@exercise(points=2, cases=cases.fold_counts, probe=probes.fold_sizes, forbid=SPLITTERS)
def kfold_splits(n, k):
    r"""Return a list of $k$ integer arrays, the folds, which together hold each of $0, \dots, n - 1$ exactly
    once.

    The folds' sizes may differ by at most 1. Any such partition passes, shuffled or not. $2 \le k \le n$.
    """
    return [np.arange(first, n, k) for first in range(k)]


@exercise(
    points=2,
    cases=cases.classifications,
    probe=probes.predicted_labels,
    forbid=SPLITTERS,
    builds_on=[ridge_primal, ridge_dual],
)
def train_classifier(X, y, lam):
    """Return a predictor that classifies by ridge regression.

    Append a constant feature 1 to every example; its weight is penalised like the others. Fit ridge
    regression to the targets $+1$ for label 1 and $-1$ for label 0. The predictor gives label 1 where the
    fitted score is positive, and label 0 elsewhere.
    """

    def with_constant(X):
        return np.vstack([X, np.ones(np.shape(X)[1])])

    w = ridge_primal(with_constant(X), 2 * np.asarray(y) - 1, lam)
    return lambda X_new: (w @ with_constant(X_new) > 0).astype(int)


@exercise(points=1, cases=cases.predictions, forbid=SPLITTERS)
def error_rate(predict, X, y):
    """Return the share of the examples, between 0 and 1, that the predictor `predict` labels wrongly."""
    return np.mean(np.ravel(predict(X)) != y)


@exercise(points=2, cases=cases.cross_validations, forbid=SPLITTERS, builds_on=[error_rate])
def cross_validation_error(train, X, y, folds, lam):
    """For each fold, train on all the other examples and find the error rate on the fold. Return the plain
    mean of these rates.

    `folds` is a list of integer arrays of held-out indices. They partition the examples, and can have any
    sizes.
    """
    rates = []
    for fold in folds:
        predict = train(np.delete(X, fold, axis=1), np.delete(y, fold), lam)
        rates.append(error_rate(predict, X[:, fold], y[fold]))
    return np.mean(rates)


SELECTION = [kfold_splits, error_rate, cross_validation_error]


@exercise(points=3, cases=cases.selections, probe=probes.selects_and_retrains, forbid=SPLITTERS, builds_on=SELECTION)
def fit_final(train, X, y, lambdas):
    r"""Choose the $\lambda$ in the list `lambdas` with the lowest error on held-out examples. Then train on
    all the data with it, and return that predictor.

    Use cross-validation, or one validation split that holds out between a tenth and a half, and score each
    predictor on held-out examples only. There are at least 20 examples, and `lambdas` is in no particular
    order. The checker's `train` is artificial and records how it is used: give it and its predictors columns
    of `X` unchanged, in any order.
    """
    folds = kfold_splits(len(y), 5)
    best = min(lambdas, key=lambda lam: cross_validation_error(train, X, y, folds, lam))
    return train(X, y, best)


@exercise(points=1, cases=cases.images, forbid=SPLITTERS)
def mirror_images(X, height, width):
    """Return an array of the shape of `X` in which every image is flipped left to right.

    Each column of `X` is an image of `height` rows and `width` columns, stored row by row: the pixel in row
    `r` and column `c` is entry `r * width + c`. Images need not be square.
    """
    return X.reshape(height, width, -1)[:, ::-1].reshape(X.shape)


@exercise(
    points=2,
    cases=cases.adaptations,
    probe=probes.trains_four_ways,
    forbid=SPLITTERS,
    builds_on=[*SELECTION, fit_final, mirror_images],
)
def domain_adaptation(train, X_left, y_left, X_right, y_right, height, width, lambdas):
    r"""Return a dict of four predictors. Each comes from `fit_final` on its own training set, and so has its
    own $\lambda$.

    | Key | Training set |
    |---|---|
    | `"left"` | the left eyes |
    | `"right"` | the right eyes, as they are |
    | `"combined"` | the left eyes and the right eyes, as they are |
    | `"mirrored"` | the left eyes, and the right eyes flipped left to right |

    Stack the examples in any order. The numbers of left and of right eyes can differ.
    """
    y_both = np.concatenate([y_left, y_right])
    training_sets = {
        "left": (X_left, y_left),
        "right": (X_right, y_right),
        "combined": (np.hstack([X_left, X_right]), y_both),
        "mirrored": (np.hstack([X_left, mirror_images(X_right, height, width)]), y_both),
    }
    return {name: fit_final(train, X, y, lambdas) for name, (X, y) in training_sets.items()}


@given
def the_eyes():
    """The folder `data/` beside this file holds labelled left and right eyes for training, and a public test
    set of left eyes. Pixels lie between 0 and 1. The file `data/about.txt` says whether the images are
    photographs or synthetic. This code loads them and shows a few.
    """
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


@exercise(
    points=3,
    cases=cases.eye_tests,
    probe=probes.errors_on_left_eyes,
    accept=probes.within_the_margins,
    forbid=SPLITTERS,
    builds_on=[ridge_primal, ridge_dual, train_classifier, *SELECTION, fit_final, mirror_images, domain_adaptation],
    seconds=120,
)
def eye_predictors(X_left, y_left, X_right, y_right, height, width):
    r"""Return the same dict of four predictors, with a classifier and a list of values of $\lambda$ of your
    own choice. `train_classifier` will do.

    It is called on the training images in `data/`, and each predictor is scored on unseen left eyes: the public
    test set, and in marking another set as well. Its error rate may exceed that of the reference solution by at
    most 0.10, or by 0.20 for `"right"`. If yours is too high, the self-check gives the bound.

    It is also called on as many made-up images with bright and dark patches, which show what each predictor has
    learnt from. Aim for a few seconds of CPU time a call; the limit is 120 seconds for both.
    """
    lambdas = [0.1, 1, 10, 100]
    return domain_adaptation(train_classifier, X_left, y_left, X_right, y_right, height, width, lambdas)


@given
def the_experiment(load_eyes):
    """Once your functions are written, this prints the four error rates on the public test set."""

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


@written(
    rubric={
        "A table of the four test errors, naming the classifier and how λ was chosen": 1,
        "Explains the error of training on right eyes by the shift between the distributions": 1,
        "Compares combined and mirrored with left, allowing for the test set's noise": 1,
    }
)
def eye_results():
    """Give your four test errors as a table, and say how you obtained them. What do they show? Which of the
    differences are large enough to trust?
    """
    return r"""
    On the synthetic eyes, the ridge classifier with $\lambda$ chosen from 0.1, 1, 10 and 100 by five-fold
    cross-validation gives the errors below. Other classifiers, and photographs, give other numbers.

    | Training set | Error on the 500 public left eyes |
    |---|---|
    | left | 0.068 |
    | right | 0.210 |
    | combined | 0.072 |
    | mirrored | 0.068 |

    Right eyes alone do clearly worse: they come from another distribution, and the classifier weights the
    wrong pixels. Cross-validation cannot warn of this, as it sees only right eyes. Adding them as they are
    doubles the data without helping. Mirroring turns them into examples of the test distribution, which
    should help most when left eyes are scarce.

    An error near 0.07 on 500 images has a standard error of about 0.011, so only the gap to "right" can be
    trusted.
    """
