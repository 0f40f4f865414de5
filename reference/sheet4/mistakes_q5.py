"""Known mistakes and other right solutions for question 5."""

import numpy as np

from grader import alternative, mistake

from .q3_ridge import ridge_dual
from .q5_eyes import (
    cross_validation_error,
    domain_adaptation,
    error_rate,
    eye_predictors,
    fit_final,
    kfold_splits,
    mirror_images,
    train_classifier,
)

NAMES = ["left", "right", "combined", "mirrored"]


def with_ones(X):
    return np.vstack([np.ones(X.shape[1]), X])


@alternative(kfold_splits)
def shuffled_blocks(n, k):
    return np.array_split(np.random.default_rng(0).permutation(n), k)


@mistake(kfold_splits)
def remainder_dropped(n, k):
    """When k does not divide n, your last examples are in no fold."""
    return [np.arange(j * (n // k), (j + 1) * (n // k)) for j in range(k)]


@mistake(kfold_splits)
def remainder_in_the_last_fold(n, k):
    """Your last fold takes all the examples that are left over, so it can be too large."""
    return np.split(np.arange(n), n // k * np.arange(1, k))


@mistake(kfold_splits)
def pairs_of_index_arrays(n, k):
    """You return training and held-out indices in pairs, but a fold is only the held-out ones."""
    return [(np.delete(np.arange(n), fold), fold) for fold in kfold_splits(n, k)]


@alternative(train_classifier)
def in_the_dual_form(X, y, lam):
    alpha = np.linalg.solve(X.T @ X + 1 + lam * np.eye(len(y)), np.where(y == 1, 1, -1))
    return lambda X_new: (X_new.T @ X + 1) @ alpha > 0


@mistake(train_classifier)
def no_constant_feature(X, y, lam):
    """You leave out the constant feature, so your boundary must pass through the origin."""
    return lambda X_new: ridge_dual(X, 2 * y - 1, lam) @ X_new > 0


@mistake(train_classifier)
def targets_0_and_1(X, y, lam):
    """You fit the labels 0 and 1 themselves, for which a score of 0 is not the middle."""
    return lambda X_new: ridge_dual(with_ones(X), y, lam) @ with_ones(X_new) > 0


@mistake(train_classifier)
def signs_as_labels(X, y, lam):
    """Your predictor returns −1 and +1, but the labels are 0 and 1."""
    return lambda X_new: 2 * train_classifier(X, y, lam)(X_new) - 1


@mistake(train_classifier)
def weights_returned(X, y, lam):
    """You return the weights, but a predictor is a function."""
    return ridge_dual(with_ones(X), 2 * y - 1, lam)


@alternative(error_rate)
def one_column_at_a_time(predict, X, y):
    return sum(predict(X[:, [i]])[0] != y[i] for i in range(len(y))) / len(y)


@mistake(error_rate)
def accuracy(predict, X, y):
    """You return the share of right labels, not of wrong ones."""
    return np.mean(predict(X) == y)


@mistake(error_rate)
def errors_counted(predict, X, y):
    """You return the number of wrong labels, not their share."""
    return np.sum(predict(X) != y)


@mistake(error_rate)
def divided_by_d(predict, X, y):
    """`len(X)` is the number of features here, since the examples are the columns."""
    return np.sum(predict(X) != y) / len(X)


@mistake(error_rate)
def errors_cancel(predict, X, y):
    """You average the differences of the labels, so errors in opposite directions cancel."""
    return np.mean(predict(X) - y)


@alternative(cross_validation_error)
def from_the_other_folds(train, X, y, folds, lam):
    total = 0
    for j, fold in enumerate(folds):
        others = np.concatenate([*folds[:j], *folds[j + 1 :]])
        total += np.abs(train(X[:, others], y[others], lam)(X[:, fold]) - y[fold]).mean()
    return total / len(folds)


@mistake(cross_validation_error, credit=0.5)
def errors_pooled(train, X, y, folds, lam):
    """You pool the errors of all folds, which differs from the mean of their rates when their sizes differ."""
    return sum(len(fold) * cross_validation_error(train, X, y, [fold], lam) for fold in folds) / len(y)


@mistake(cross_validation_error)
def fold_not_held_out(train, X, y, folds, lam):
    """You train on all the data, so each fold is scored by a predictor that has seen it."""
    return np.mean([error_rate(train(X, y, lam), X[:, fold], y[fold]) for fold in folds])


@mistake(cross_validation_error)
def roles_swapped(train, X, y, folds, lam):
    """You train on the fold and test on the rest, but `folds` lists the held-out indices."""
    return cross_validation_error(train, X, y, [np.delete(np.arange(len(y)), fold) for fold in folds], lam)


@mistake(cross_validation_error)
def rates_summed(train, X, y, folds, lam):
    """You add up the folds' error rates instead of averaging them."""
    return len(folds) * cross_validation_error(train, X, y, folds, lam)


@alternative(fit_final)
def by_one_shuffled_split(train, X, y, lambdas):
    held_out, rest = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 4])
    errors = [error_rate(train(X[:, rest], y[rest], lam), X[:, held_out], y[held_out]) for lam in lambdas]
    return train(X, y, lambdas[np.argmin(errors)])


@mistake(fit_final)
def by_training_error(train, X, y, lambdas):
    """You choose λ by the training error, which favours whichever value overfits most."""
    return train(X, y, min(lambdas, key=lambda lam: error_rate(train(X, y, lam), X, y)))


@mistake(fit_final)
def not_retrained(train, X, y, lambdas):
    """You return the predictor from the validation split, which has not seen all the data."""
    predictors = [train(X[:, 5:], y[5:], lam) for lam in lambdas]
    return min(predictors, key=lambda predict: error_rate(predict, X[:, :5], y[:5]))


@mistake(fit_final)
def highest_error(train, X, y, lambdas):
    """You keep the λ with the highest held-out error."""
    folds = kfold_splits(len(y), 2)
    return train(X, y, max(lambdas, key=lambda lam: cross_validation_error(train, X, y, folds, lam)))


@mistake(fit_final)
def one_example_held_out(train, X, y, lambdas):
    """You hold out a single example, but a validation split needs at least a tenth."""
    return train(X, y, min(lambdas, key=lambda lam: cross_validation_error(train, X, y, [np.array([0])], lam)))


@mistake(fit_final)
def scored_on_everything(train, X, y, lambdas):
    """You score each predictor on all examples, including those that it was trained on."""
    half = len(y) // 2
    return train(X, y, min(lambdas, key=lambda lam: error_rate(train(X[:, :half], y[:half], lam), X, y)))


@alternative(mirror_images)
def image_by_image(X, height, width):
    return np.column_stack([np.fliplr(column.reshape(height, width)).ravel() for column in X.T])


@mistake(mirror_images)
def upside_down(X, height, width):
    """You flip each image top to bottom, not left to right."""
    return X.reshape(height, width, -1)[::-1].reshape(X.shape)


@mistake(mirror_images)
def pixels_reversed(X, height, width):
    """Reversing a whole column turns its image by 180°, which also flips it top to bottom."""
    return X[::-1]


@mistake(mirror_images)
def examples_reversed(X, height, width):
    """Flipping X itself reverses the order of the examples and leaves each image as it was."""
    return X[:, ::-1]


@mistake(mirror_images, credit=0.5)
def sides_swapped(X, height, width):
    """You swap `height` and `width`, which goes unnoticed only on square images."""
    return mirror_images(X, width, height)


@alternative(domain_adaptation)
def right_eyes_first(train, X_left, y_left, X_right, y_right, height, width, lambdas):
    y_both = np.append(y_right, y_left)
    Xs = [X_left, X_right, np.c_[X_right, X_left], np.c_[image_by_image(X_right, height, width), X_left]]
    sets = zip(NAMES, Xs, [y_left, y_right, y_both, y_both], strict=True)
    return {name: by_one_shuffled_split(train, X, y, lambdas) for name, X, y in sets}


@mistake(domain_adaptation)
def mirrored_without_left(train, X_left, y_left, X_right, y_right, height, width, lambdas):
    """Your "mirrored" predictor sees only the flipped right eyes, but it should see the left eyes too."""
    predictors = domain_adaptation(train, X_left, y_left, X_right, y_right, height, width, lambdas)
    return predictors | {"mirrored": fit_final(train, mirror_images(X_right, height, width), y_right, lambdas)}


@mistake(domain_adaptation)
def right_eyes_always_flipped(train, X_left, y_left, X_right, y_right, height, width, lambdas):
    """Your "right" and "combined" predictors see flipped right eyes, perhaps from flipping them in place."""
    flipped = mirror_images(X_right, height, width)
    return domain_adaptation(train, X_left, y_left, flipped, y_right, height, width, lambdas)


@alternative(eye_predictors)
def by_nearest_neighbours(X_left, y_left, X_right, y_right, height, width):
    def train(X, y, k):
        def predict(X_new):
            nearest = np.argpartition(np.sum(X**2, axis=0) - 2 * X_new.T @ X, k, axis=1)[:, :k]
            return y[nearest].mean(axis=1) > 0.5

        return predict

    return right_eyes_first(train, X_left, y_left, X_right, y_right, height, width, [5, 15])


@mistake(eye_predictors)
def all_on_left_eyes(X_left, y_left, X_right, y_right, height, width):
    """All four of your predictors are trained on the left eyes."""
    return {name: train_classifier(X_left, y_left, lam) for name, lam in zip(NAMES, [0.1, 1, 10, 30], strict=True)}


@mistake(eye_predictors)
def never_mirrored(X_left, y_left, X_right, y_right, height, width):
    """Your "mirrored" predictor sees the right eyes as they are."""
    predictors = eye_predictors(X_left, y_left, X_right, y_right, height, width)
    return predictors | {"mirrored": predictors["combined"]}


@mistake(eye_predictors)
def always_open(X_left, y_left, X_right, y_right, height, width):
    """Your predictors do as well as one that gives every eye the same label: check targets and threshold."""
    return dict.fromkeys(NAMES, lambda X: np.ones(X.shape[1]))
