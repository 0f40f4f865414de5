"""How question 5 is judged, and the functions that its cases pass in. Students receive this file."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from grader import Wrong, numbers

# The training sets of `domain_adaptation`, by the groups of images that they hold.
SETTINGS = {
    "left": {"left eyes"},
    "right": {"right eyes"},
    "combined": {"left eyes", "right eyes"},
    "mirrored": {"left eyes", "mirrored right eyes"},
}
# Sound classifiers differ most where they are tested on another kind of eye than they were trained on.
MARGINS = {"left": 0.1, "right": 0.2, "combined": 0.1, "mirrored": 0.1}
# Of the made-up test images, a predictor gets about all right, or half, or none.
PATCH_TESTS, LEARNT = 200, 0.8


def first_feature_positive(X):
    return (np.asarray(X)[0] > 0).astype(int)


def features_rise(X):
    return (np.asarray(X)[-1] > np.asarray(X)[0]).astype(int)


def train_by_vote(X, y, lam):
    """Every training example votes for its label, and its vote fades with the distance."""
    X = _columns(X, "`train`")
    votes = 2 * _labels(y, X.shape[1], "The `y` passed to `train`") - 1

    def predict(X_new):
        X_new = _columns(X_new, "The predictor", len(X))
        distances = np.sum((X[:, :, None] - X_new[:, None, :]) ** 2, axis=0)
        return (votes @ np.exp(-distances / lam) > 0).astype(int)

    return predict


def fold_sizes(kfold_splits, n, k):
    folds = kfold_splits(n, k)
    if not isinstance(folds, list | tuple | np.ndarray):
        raise Wrong(f"Return a list of {k} arrays of indices.")
    if len(folds) != k:
        raise Wrong(f"There are {len(folds)} folds; expected k = {k}.")
    if any(isinstance(fold, tuple | list) and len(fold) == 2 and _is_nested(fold) for fold in folds):
        raise Wrong("Each fold is a pair. Give only its held-out indices, not the training indices too.")
    folds = [numbers(fold, what="A fold").ravel() for fold in folds]
    indices = np.concatenate(folds)
    if strays := indices[~np.isin(indices, np.arange(n))].tolist():
        raise Wrong(f"A fold holds {strays[0]:g}, but the indices are the whole numbers 0 to {n - 1}.")
    counts = np.bincount(indices.astype(int), minlength=n)
    if counts.max() > 1:
        raise Wrong(f"Index {counts.argmax()} is held out {counts.max()} times; expected once.")
    if counts.min() == 0:
        raise Wrong(f"Index {counts.argmin()} is in no fold. With n = {n}, every index below it needs one.")
    sizes = sorted(map(len, folds))
    if sizes[-1] - sizes[0] > 1:
        raise Wrong(f"The folds' sizes run from {sizes[0]} to {sizes[-1]}, but may differ by at most 1.")
    return np.array(sizes)


def predicted_labels(train, X, y, lam, X_new):
    return _predictions(train(X, y, lam), X_new, "The result")


def selects_and_retrains(fit_final, X, y, lambdas, best):
    recorder = Recorder({"examples": (X, y)}, lambdas, [({"examples"}, best)], "one of the columns of X")
    recorder.judge(fit_final(recorder.train, X, y, lambdas), {"examples"}, "The result")


def trains_four_ways(adapt, X_left, y_left, X_right, y_right, height, width, lambdas, X_mirrored, best):
    groups = {
        "left eyes": (X_left, y_left),
        "right eyes": (X_right, y_right),
        "mirrored right eyes": (X_mirrored, y_right),
    }
    known = "a left eye, a right eye, or a right eye flipped left to right"
    recorder = Recorder(groups, lambdas, [(SETTINGS[name], best[name]) for name in SETTINGS], known)
    result = adapt(recorder.train, X_left, y_left, X_right, y_right, height, width, lambdas)
    for name, predict in _four_predictors(result).items():
        recorder.judge(predict, SETTINGS[name], f'The entry "{name}"')


def errors_on_left_eyes(eye_predictors, X_left, y_left, X_right, y_right, height, width, X_test, y_test, on_patches):
    predictors = _four_predictors(eye_predictors(X_left, y_left, X_right, y_right, height, width))
    wrong = {
        name: _predictions(predict, X_test, f'The entry "{name}"') != y_test for name, predict in predictors.items()
    }
    if wrong["left"].any() and all(np.array_equal(found, wrong["left"]) for found in wrong.values()):
        raise Wrong("All four predictors make exactly the same mistakes. Train each on its own set of eyes.")
    if on_patches:
        _learns_from_its_own_set(eye_predictors, len(y_left), len(y_right), height, width)
    return {name: np.mean(found) for name, found in wrong.items()}


def _learns_from_its_own_set(eye_predictors, n_left, n_right, height, width):
    """In place of left eyes come images whose label shows in the middle, and of right eyes, at the sides.

    A flip inverts the label that the sides show. Each image has the other sign too, faintly and at random, so a
    predictor that has not learnt the telling one is right half of the time.
    """
    random = np.random.RandomState(0)
    row, column = np.indices((height, width)).reshape(2, -1)
    sides = (column < width // 4) * 1.0 - (column >= width - width // 4)
    middle = (sides == 0) * np.sign((height - 1) / 2 - row)
    chequers = (row + np.minimum(column, width - 1 - column)) % 2 - 0.5

    def images(n, telling, faint):
        y, other = np.array([np.arange(n) % 2, np.arange(n) // 2 % 2])[:, random.permutation(n)]
        signs = 0.3 * np.outer(telling, 2 * y - 1) + 0.1 * np.outer(faint, 2 * other - 1)
        # A bright patch is chequered too, for classifiers that look at edges.
        signs += np.maximum(signs, 0) * chequers[:, None]
        return np.clip(0.35 + signs + random.normal(scale=0.03, size=signs.shape), 0, 1), y

    predictors = eye_predictors(*images(n_left, middle, sides), *images(n_right, sides, middle), height, width)
    tests = {"left eyes": (middle, sides), "right eyes": (sides, middle), "mirrored right eyes": (-sides, middle)}
    tests = {group: images(PATCH_TESTS, *signs) for group, signs in tests.items()}
    for name, predict in _four_predictors(predictors).items():
        what = f'The entry "{name}"'
        learnt = {group for group, (X, y) in tests.items() if np.mean(_predictions(predict, X, what) == y) > LEARNT}
        if learnt != SETTINGS[name]:
            found = " and the ".join(sorted(learnt)) if learnt else ""
            raise Wrong(
                f"On made-up images, {what.lower()} labels {f'the stand-ins for the {found}' if found else 'no set'} "
                f"rightly. It should learn from the {' and the '.join(sorted(SETTINGS[name]))}, and nothing else."
            )


def within_the_margins(errors, reference):
    for name, margin in MARGINS.items():
        if errors[name] > reference[name] + margin + 1e-9:
            raise Wrong(
                f'The predictor "{name}" is wrong on {errors[name]:.1%} of the unseen left eyes. The '
                f"reference is wrong on {reference[name]:.1%}, so up to {reference[name] + margin:.1%} passes."
            )


@dataclass(eq=False)
class Fit:
    """One call of `train`, and the examples that its predictor was asked about, with each held-out one's turn."""

    lam: float
    examples: list
    asked: set = field(default_factory=set)
    held_out: dict = field(default_factory=dict)


class Recorder:
    """A `train` that learns nothing: it knows every label, and notes how it is used.

    With the best λ, a predictor is right on every held-out example and wrong on its training examples. With the
    smallest of the others, it is right on its training examples and on every second held-out one. The rest are
    always wrong. So every split finds the best λ without ties, and a score that counts training examples does not.
    """

    def __init__(self, groups, lambdas, best, known):
        self.lambdas, self.known = lambdas, known
        self.best = {frozenset(names): lam for names, lam in best}
        self.groups = groups
        self.d = len(next(iter(groups.values()))[0])
        self.by_column = {key: (name, i) for name, (X, _) in groups.items() for i, key in enumerate(_column_keys(X))}
        self.fits = []
        self.answering = []

    def train(self, X, y, lam):
        examples = self._identify(X, "`train`")
        if not examples:
            raise Wrong("`train` was given no examples.")
        if (_labels(y, len(examples), "The `y` passed to `train`") != self._true_labels(examples)).any():
            raise Wrong("`train` was given labels that do not belong to its columns. Keep X and y in step.")
        lam = numbers(lam, shape=(), what="The λ passed to `train`")
        if not (listed := [value for value in self.lambdas if abs(value - lam) <= 1e-6 * value]):
            raise Wrong(f"`train` was given λ = {lam:g}, which is not in `lambdas`.")
        fit = Fit(listed[0], examples)
        self.fits.append(fit)
        return lambda X: self._predict(fit, X)

    def judge(self, predict, names, what):
        """Checks that the predictor is one of `train`'s, for all of these groups and at their best λ."""
        X = self.groups[min(names)][0]
        self.answering.clear()
        labels = _predictions(predict, X, what)
        final = self.answering[0] if len(set(self.answering)) == 1 else None
        if final is None or (labels != self._predict(final, X)).any():
            raise Wrong(f"{what} is not a predictor that `train` returned. Return one, as it is.")
        wanted = {example for example in self.by_column.values() if example[0] in names}
        if sorted(final.examples) != sorted(wanted):
            advice = "Retrain on all of them once λ is chosen."
            if {name for name, _ in final.examples} != names or len(final.examples) >= len(wanted):
                advice = "Use each of those exactly once."
            raise Wrong(f"{what} was trained on {_tally(final.examples)}; expected {_tally(wanted)}. {advice}")
        best = self.best[frozenset(names)]
        scored = [
            fit
            for fit in self.fits
            if fit is not final and fit.asked and {name for name, _ in [*fit.examples, *fit.asked]} == names
        ]
        if not scored:
            raise Wrong(f"{what} uses λ = {final.lam:g}. No values of λ were compared on this data.")
        if final.lam != best:
            cause = self._cause(scored, best)
            raise Wrong(f"{what} uses λ = {final.lam:g}, but {best:g} has the lowest held-out error. {cause}")
        n, held_out = len(wanted), [fit.held_out for fit in scored if fit.lam == best]
        if (scored_on := len(set().union(*held_out))) < n // 10:
            raise Wrong(f"{what} has a λ that was scored on {scored_on} of the {n} examples. Hold out a tenth or more.")
        if (least := min(len(found) for found in held_out if found)) > (n + 1) // 2:
            raise Wrong(
                f"{what} has a λ that was chosen with {least} of the {n} examples held out. Keep half to train on."
            )

    def _cause(self, scored, best):
        if all(fit.asked <= set(fit.examples) for fit in scored):
            return "λ was chosen by training error: each predictor was scored on examples it was trained on."
        if all(fit.lam != best for fit in scored):
            return "It was never tried."
        if any(fit.asked & set(fit.examples) for fit in scored):
            return "Score each predictor only on examples that it was not trained on."
        return "Check which value you keep, and that you retrain with that one."

    def _predict(self, fit, X):
        examples = self._identify(X, "The predictor")
        seen, trained_on = set(fit.examples), frozenset(name for name, _ in fit.examples)
        right = []
        for example in examples:
            best = self.best.get(trained_on | {example[0]})
            tempting = min(lam for lam in self.lambdas if lam != best)
            if example in seen:
                right.append(fit.lam == tempting)
            else:
                turn = fit.held_out.setdefault(example, len(fit.held_out))
                right.append(fit.lam == best or (fit.lam == tempting and turn % 2 == 1))
        truth = self._true_labels(examples)
        fit.asked.update(examples)
        self.answering.append(fit)
        return np.where(right, truth, 1 - truth)

    def _identify(self, X, who):
        examples = [self.by_column.get(key) for key in _column_keys(_columns(X, who, self.d))]
        if None in examples:
            raise Wrong(f"{who} was given a column that is not {self.known}.")
        return examples

    def _true_labels(self, examples):
        return np.array([self.groups[name][1][i] for name, i in examples], dtype=int)


def _column_keys(X):
    """The cases hold whole hundredths, so this survives a trip through single precision."""
    with np.errstate(over="ignore"):
        return list(map(tuple, np.rint(100 * X.T).tolist()))


def _tally(examples):
    counts = Counter(name for name, _ in examples)
    return " and ".join(f"{counts[name]} {name}" for name in sorted(counts))


def _is_nested(fold):
    return any(isinstance(member, list | tuple | np.ndarray) and len(member) > 1 for member in fold)


def _columns(X, who, d=None):
    X = numbers(X, what=f"The `X` passed to {who[0].lower()}{who[1:]}")
    if X.shape == (d,):
        return X[:, None]
    if X.ndim != 2 or d not in (None, len(X)):
        rows = "" if d is None else f" with {d} rows"
        raise Wrong(f"{who} was given an array of shape {X.shape}; expected a matrix{rows}, a column an example.")
    return X


def _labels(value, m, what):
    labels = numbers(value, shape=(m,), what=what)
    if strays := labels[(labels != 0) & (labels != 1)].tolist():
        raise Wrong(f"{what} holds {strays[0]:g}, but a label is 0 or 1.")
    return labels.astype(int)


def _predictions(predict, X, what):
    if not callable(predict):
        raise Wrong(f"{what} is not a predictor: a function from a d × m matrix to m labels.")
    return _labels(predict(X), X.shape[1], f"{what} is a function whose output")


def _four_predictors(result):
    keys = ", ".join(f'"{name}"' for name in SETTINGS)
    if not isinstance(result, dict):
        raise Wrong(f"Return a dict with the keys {keys}.")
    if missing := [name for name in SETTINGS if name not in result]:
        raise Wrong(f'The dict has no key "{missing[0]}"; expected {keys}.')
    return {name: result[name] for name in SETTINGS}
