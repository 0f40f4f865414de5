"""The mathematics of sheet 4 against sources that do not share its formulas, its probes, and its eye files."""

import functools
import io
import itertools
import sys
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from grader import Wrong
from grader.sheet.answer_key import build_checks, observe
from grader.sheet.loading import import_folder, load_reference
from grader.sheet.outline import Given
from grader.sheet.probing import Trusted
from grader.values.compare import difference
from grader.values.plain import Opaque

FOLDER = Path(__file__).parents[2] / "reference" / "sheet4"
REFERENCE = load_reference(FOLDER)
EXERCISES = {exercise.name: exercise for exercise in REFERENCE.sheet.exercises}
sheet = SimpleNamespace(**{name: solution.function for name, solution in REFERENCE.solutions.items()})
eyes = import_folder(FOLDER)["eyes"]

mistakes = sys.modules[REFERENCE.solutions["fit_final"].mistakes[0].function.__module__]
SETTINGS = ["left", "right", "combined", "mirrored"]
FAIR_COIN = [(0, 0, 0.5), (0, 1, 0.5)]


@pytest.fixture
def rng():
    return np.random.default_rng(4)


@pytest.fixture(params=[(3, 8), (7, 4)], ids=str)
def data(request, rng):
    return rng.normal(size=request.param), rng.normal(size=request.param[1])


@functools.cache
def checks(name):
    return build_checks(REFERENCE, EXERCISES[name], "a seed")


def judge(name, function, group=0):
    """Raises `Wrong` unless the function passes every case of the group."""
    check = checks(name)[group]
    for case in check.cases:
        actual = observe(Trusted(function), check.probe, case.inputs)
        if check.accept:
            check.accept(actual, case.expected)
        elif found := difference(actual, case.expected, EXERCISES[name].tolerance):
            raise Wrong(found)


def test_simulated_weighted_risks_have_the_stated_mean_and_variance(rng):
    w = np.array([0, 0.5, 1, 2.5])
    risks = [sheet.weighted_risk(losses, w) for losses in rng.exponential(1.5, (20_000, 4))]
    assert np.mean(risks) == pytest.approx(1.5, rel=0.02)
    assert np.var(risks) == pytest.approx(sheet.weighted_risk_variance(1.5**2, w), rel=0.06)


def test_a_search_over_allowed_weights_finds_both_optima():
    allowed = [np.array(w) / 3 for w in itertools.product(range(13), repeat=4) if sum(w) == 12]
    allowed.sort(key=lambda w: sheet.weighted_risk_variance(1, w))
    assert_allclose(sheet.min_variance_weights(4), allowed[0])
    assert_allclose(sorted(sheet.max_variance_weights(4)), sorted(allowed[-1]))


def test_importance_weights_estimate_the_targets_risk(rng):
    x = rng.normal(0, 2, 100_000)
    risk = sheet.importance_weighted_risk(x**2, stats.norm.pdf(x, 0, 2), stats.norm.pdf(x, 1, 0.5))
    assert risk == pytest.approx(1 + 0.5**2, rel=0.03)


@pytest.mark.parametrize("n", [4, 5, 8])
def test_the_construction_has_a_gap_of_one_half_on_every_training_set(n):
    points, learner = sheet.loo_failure()
    for sample in itertools.product(points, repeat=n):
        xs, ys, _ = np.array(sample).T
        true_error = sum(p for x, y, p in points if learner(xs, ys)(x) != y)
        misses = [learner(np.delete(xs, i), np.delete(ys, i))(xs[i]) != ys[i] for i in range(n)]
        assert abs(np.mean(misses) - true_error) == 0.5


def test_an_optimiser_finds_the_weights_of_both_ridge_forms(data):
    X, y = data
    best = optimize.minimize(lambda w: 1.7 * w @ w + np.sum((w @ X - y) ** 2), np.zeros(len(X)), tol=1e-9).x
    assert_allclose(sheet.ridge_primal(X, y, 1.7), best, atol=1e-5)
    assert_allclose(sheet.ridge_dual(X, y, 1.7), best, atol=1e-5)


def test_the_cheaper_form_has_the_smaller_system():
    assert [sheet.cheaper_form(2, 3), sheet.cheaper_form(3, 2)] == ["primal", "dual"]


def test_push_through_equals_the_other_side_of_the_identity(data, rng):
    B = data[0]
    R, P = (stats.wishart.rvs(20, np.eye(size), random_state=rng) for size in B.shape)
    inv = np.linalg.inv
    assert_allclose(sheet.push_through(P, B, R), inv(inv(P) + B.T @ inv(R) @ B) @ B.T @ inv(R), atol=1e-10)


def test_leave_one_out_matches_refitting_with_another_library(data):
    X, y = data
    fits = [Ridge(1.7, fit_intercept=False).fit(np.delete(X.T, i, 0), np.delete(y, i)) for i in range(len(y))]
    predictions = np.array([fit.predict(X.T)[i] for i, fit in enumerate(fits)])
    for i, fit in enumerate(fits):
        replaced = sheet.replaced_targets(X, y, 1.7, i)
        assert sheet.loo_prediction(X, y, 1.7, i) == pytest.approx(predictions[i])
        assert_array_equal(np.delete(replaced, i), np.delete(y, i))
        assert_allclose(sheet.ridge_primal(X, replaced, 1.7), fit.coef_)
        assert replaced @ sheet.hat_matrix(X, 1.7)[:, i] == pytest.approx(predictions[i])
    assert sheet.loo_error_naive(X, y, 1.7) == pytest.approx(np.mean((predictions - y) ** 2))
    assert sheet.loo_error_fast(X, y, 1.7) == pytest.approx(np.mean((predictions - y) ** 2))


def test_the_worked_example_and_the_misprint():
    x, y = [1, 2, 3, 4], [1, 3, 2, 5]
    exact = sum((a * Fraction(33 - a * b, 31 - a * a) - b) ** 2 for a, b in zip(x, y, strict=True)) / 4
    inputs = np.array([x], dtype=float), np.array(y, dtype=float), 1
    assert exact == Fraction(134689, 87120)
    assert [sheet.loo_error_naive(*inputs), sheet.loo_error_fast(*inputs)] == pytest.approx([float(exact)] * 2)
    (misprint,) = [m for m in REFERENCE.solutions["loo_error_fast"].mistakes if "misprint" in m.hint]
    assert misprint.function(*inputs) == pytest.approx(17.1325, abs=1e-4)


def test_equal_diagonals_relate_the_two_errors(rng):
    angles = 2 * np.pi * np.arange(7) / 7
    X, y = np.array([np.cos(angles), np.sin(angles)]), rng.normal(size=7)
    training_error = np.mean((sheet.ridge_primal(X, y, 0.5) @ X - y) ** 2)
    assert_allclose(np.diag(sheet.hat_matrix(X, 0.5)), 1 / 4)
    assert sheet.loo_from_training_error(training_error, 1 / 4) == pytest.approx(sheet.loo_error_naive(X, y, 0.5))
    assert sheet.loo_from_training_error(3, sheet.gamma_where_equal()) == 3


def test_the_classifier_matches_another_library(data, rng):
    X, y, X_new = data[0], (data[1] > 0).astype(int), rng.normal(size=(len(data[0]), 500))
    fit = Ridge(1.7, fit_intercept=False).fit(np.c_[X.T, np.ones(len(y))], 2 * y - 1)
    assert_array_equal(sheet.train_classifier(X, y, 1.7)(X_new), fit.predict(np.c_[X_new.T, np.ones(500)]) > 0)


def training(make):
    def train(X, y, lam):
        fit = make(lam).fit(X.T, y)
        return lambda X_new: fit.predict(X_new.T)

    return train


def test_cross_validation_matches_another_library(rng):
    X, y, fold_of = rng.normal(size=(2, 30)), rng.integers(2, size=30), rng.permutation([0] * 4 + [1] * 9 + [2] * 17)
    accuracy = cross_val_score(KNeighborsClassifier(3), X.T, y, cv=PredefinedSplit(fold_of)).mean()
    folds = [np.flatnonzero(fold_of == j) for j in range(3)]
    assert sheet.cross_validation_error(training(KNeighborsClassifier), X, y, folds, 3) == pytest.approx(1 - accuracy)


def test_mirroring_reverses_each_row_of_each_image():
    X = np.array([[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]]).T
    assert sheet.mirror_images(X, 2, 3).T.tolist() == [[3, 2, 1, 6, 5, 4], [9, 8, 7, 12, 11, 10]]


ODD_VALUES = [
    None,
    np.nan,
    "text",
    7,
    1j,
    [],
    {},
    Opaque("Thing"),
    len,
    (None, None),
    [[1, 2], [3]],
    [["a", "b", "c"]],
    [(0, 1, [1, 2])],
    [1e308, -1e308, np.inf],
    np.zeros((2, 3, 4)),
    np.zeros((0, 3)),
    dict.fromkeys(SETTINGS),
]
PLACES = {
    **{
        name: (name, lambda odd: lambda *inputs: odd)
        for name in ("max_variance_weights", "loo_failure", "kfold_splits", "fit_final", "eye_predictors")
    },
    "points": ("loo_failure", lambda odd: lambda: (odd, sheet.loo_failure()[1])),
    "classifier": ("loo_failure", lambda odd: lambda: (FAIR_COIN, lambda xs, ys: lambda x: odd)),
    "folds": ("kfold_splits", lambda odd: lambda n, k: [odd] * k),
    "labels": ("train_classifier", lambda odd: lambda *inputs: lambda X: odd),
    "X for train": ("fit_final", lambda odd: lambda train, X, y, lambdas: train(odd, y, lambdas[0])),
    "y for train": ("fit_final", lambda odd: lambda train, X, y, lambdas: train(X, odd, lambdas[0])),
    "λ for train": ("fit_final", lambda odd: lambda train, X, y, lambdas: train(X, y, odd)),
    "X to predict": ("fit_final", lambda odd: lambda train, X, y, lambdas: train(X, y, lambdas[0])(odd)),
    "predictors": ("domain_adaptation", lambda odd: lambda *inputs: dict.fromkeys(SETTINGS, odd)),
    "eye labels": ("eye_predictors", lambda odd: lambda *inputs: dict.fromkeys(SETTINGS, lambda X: odd)),
}


@pytest.mark.parametrize("place", PLACES)
def test_an_odd_value_is_wrong_and_breaks_no_probe(place):
    name, answer_with = PLACES[place]
    for odd in ODD_VALUES:
        with pytest.raises(Wrong):
            judge(name, answer_with(odd))


@pytest.mark.parametrize("name", ["ridge_primal", "ridge_dual", "loo_error_fast"])
def test_an_odd_value_is_wrong_on_the_large_cases(name):
    for odd in ODD_VALUES:
        with pytest.raises(Wrong):
            judge(name, lambda *inputs, odd=odd: odd, group=1)


def test_a_probe_lets_the_answers_own_exception_through():
    with pytest.raises(ZeroDivisionError):
        judge("loo_failure", lambda: (FAIR_COIN, lambda xs, ys: lambda x: 1 // 0))


@pytest.mark.parametrize(("name", "other"), [("ridge_primal", "ridge_dual"), ("ridge_dual", "ridge_primal")])
def test_the_other_ridge_form_is_right_but_needs_too_much_memory(name, other):
    judge(name, getattr(sheet, other))
    with pytest.raises(Wrong, match="Build no"):
        judge(name, getattr(sheet, other), group=1)


def test_unusual_constructions_that_hold_pass(rng):
    def tosses_a_coin(xs, ys):
        label = rng.integers(2) if rng.random() < 0.2 else ys.sum() % 2
        return lambda x: np.array([label])

    def looks_up_its_input(xs, ys):
        return lambda x: [0, 1][x] ^ len(xs) % 2

    judge("loo_failure", lambda: (np.array(FAIR_COIN), tosses_a_coin))
    judge("loo_failure", lambda: [[[0, 0, Fraction(1, 3)], [1, 1, Fraction(2, 3)]], looks_up_its_input])


@pytest.mark.parametrize(("share", "holds"), [(0.15, False), (0.25, True)])
def test_constructions_near_the_bar_fall_on_the_right_side(share, holds):
    def learner(xs, ys):
        """Trained on an odd number of examples, it errs where x is 1. So the mean gap is `share`."""
        return lambda x: x * (len(xs) % 2)

    def construction():
        return [(0, 0, 1 - share), (1, 0, share)], learner

    if holds:
        judge("loo_failure", construction)
    else:
        with pytest.raises(Wrong, match="on average"):
            judge("loo_failure", construction)


@pytest.mark.parametrize("points", [FAIR_COIN, [(0, 1, 1)], [(0, 0, 0.5), (1, 1, 0.5)]])
def test_a_classifier_that_guesses_on_each_call_does_not_hold(points, rng):
    with pytest.raises(Wrong, match="size 51"):
        judge("loo_failure", lambda: (points, lambda xs, ys: lambda x: rng.integers(2)))


def test_a_construction_must_hold_at_every_size():
    def learner(xs, ys):
        return lambda x: len(xs) % 2 if len(xs) > 10 else 1

    with pytest.raises(Wrong, match="size 7"):
        judge("loo_failure", lambda: ([(0, 1, 1)], learner))


@pytest.mark.parametrize("container", [list, tuple, set, lambda fold: fold.astype(float), lambda fold: fold[:, None]])
def test_folds_may_come_in_any_container(container):
    judge("kfold_splits", lambda n, k: (container(fold) for fold in np.array_split(np.arange(n)[::-1], k)))


def selecting(split, convert=np.asarray):
    """A `fit_final` that holds out the folds of `split(n)`."""

    def fit_final(train, X, y, lambdas):
        folds = split(len(y))

        def misses(lam, fold):
            predict = train(convert(np.delete(X, fold, axis=1)), convert(np.delete(y, fold)), lam)
            return np.sum(predict(convert(X[:, fold])) != y[fold])

        final = train(X[:, ::-1], y[::-1], min(lambdas, key=lambda lam: sum(misses(lam, fold) for fold in folds)))
        return lambda X_new: list(final(X_new))

    return fit_final


SPLITS = {
    "first tenth": lambda n: [np.arange(n // 10)],
    "first half": lambda n: [np.arange(n // 2)],
    "last half": lambda n: [np.arange(n // 2, n)],
    "shuffled third": lambda n: [np.random.default_rng(n).permutation(n)[: n // 3]],
    "two folds": lambda n: np.array_split(np.arange(n), 2),
    "leave-one-out": lambda n: np.arange(n)[:, None],
}


def adapting(fit_final):
    def domain_adaptation(train, X_left, y_left, X_right, y_right, height, width, lambdas):
        both, flipped = np.r_[y_left, y_right], sheet.mirror_images(X_right, height, width)
        sets = [(X_left, y_left), (X_right, y_right), (np.c_[X_left, X_right], both), (np.c_[X_left, flipped], both)]
        return {name: fit_final(train, X, y, lambdas) for name, (X, y) in zip(SETTINGS, sets, strict=True)}

    return domain_adaptation


@pytest.mark.parametrize("split", SPLITS)
def test_any_honest_split_finds_the_best_lambda(split):
    judge("fit_final", selecting(SPLITS[split]))
    judge("domain_adaptation", adapting(selecting(SPLITS[split])))


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.asfortranarray, np.float32])
def test_train_takes_copies_in_any_container(convert):
    judge("fit_final", selecting(SPLITS["two folds"], convert))


def by_training_error(train, X, y, lambdas):
    return min((train(X, y, lam) for lam in lambdas), key=lambda predict: sheet.error_rate(predict, X, y))


def by_a_leaked_split(train, X, y, lambdas):
    return train(X, y, min(lambdas, key=lambda lam: sheet.error_rate(train(X, y, lam), X[:, :5], y[:5])))


@pytest.mark.parametrize(
    ("fit_final", "reason"),
    [
        (by_training_error, "chosen by training error"),
        (by_a_leaked_split, "chosen by training error"),
        (lambda train, X, y, lambdas: train(X, y, lambdas[-1]), "No values of λ were compared"),
        (lambda train, X, y, lambdas: sheet.fit_final(train, X, y, lambdas[:-1]), "never tried"),
        (lambda train, X, y, lambdas: sheet.fit_final(train, X[:, 2:], y[2:], lambdas), "Retrain on all"),
        (lambda train, X, y, lambdas: train(X, 1 - y, lambdas[0]), "labels that do not belong"),
        (lambda train, X, y, lambdas: train(X.T, y, lambdas[0]), "a column an example"),
        (lambda train, X, y, lambdas: sheet.train_classifier(X, y, 1), "not a predictor that `train` returned"),
        (selecting(lambda n: [np.array([3])]), "scored on 1 of the 20"),
        (selecting(lambda n: [np.arange(2, n)]), "18 of the 20 examples held out"),
        (mistakes.scored_on_everything, "only on examples that it was not trained on"),
    ],
)
def test_a_wrong_selection_is_named(fit_final, reason):
    with pytest.raises(Wrong, match=reason):
        judge("fit_final", fit_final)


def test_flipping_the_wrong_way_is_named():
    def flips_columns(train, X_left, y_left, X_right, y_right, height, width, lambdas):
        return sheet.domain_adaptation(train, X_left, y_left, X_right, y_right, width, height, lambdas)

    with pytest.raises(Wrong, match="flipped left to right"):
        judge("domain_adaptation", flips_columns)


def on_edges(X, y, lam):
    def edges(X):
        return np.abs(np.diff(X.reshape(10, 14, -1), axis=0)).reshape(-1, X.shape[1])

    predict = sheet.train_classifier(edges(X), y, lam)
    return lambda X_new: predict(edges(X_new))


@pytest.mark.parametrize(
    ("train", "lambdas"),
    [
        (sheet.train_classifier, [0.001, 1000]),
        (on_edges, [1]),
        (training(KNeighborsClassifier), [1]),
        (training(lambda lam: NearestCentroid()), [1]),
        (training(lambda lam: GaussianNB()), [1]),
        (training(lambda lam: SVC(C=lam)), [1]),
        (training(lambda lam: LogisticRegression(C=lam)), [1]),
        (training(lambda lam: LinearDiscriminantAnalysis()), [1]),
        (training(lambda lam: make_pipeline(StandardScaler(), PCA(lam), LogisticRegression())), [30]),
        (training(lambda lam: RandomForestClassifier(lam, random_state=0)), [40]),
    ],
)
def test_other_classifiers_are_within_the_margins(train, lambdas):
    judge("eye_predictors", lambda *data: adapting(selecting(SPLITS["first tenth"]))(train, *data, lambdas))


def with_a_late_lambda(*data):
    predictors = {}
    for name, predict in sheet.eye_predictors(*data).items():
        predictors[name] = lambda X: predict(X)  # noqa: B023
    return predictors | {"left": sheet.train_classifier(*data[:2], 1)}


@pytest.mark.parametrize(
    ("eye_predictors", "entry"),
    [
        (mistakes.all_on_left_eyes, "right"),
        (mistakes.never_mirrored, "mirrored"),
        (with_a_late_lambda, "right"),
        (lambda *data: (found := sheet.eye_predictors(*data)) | {"left": found["combined"]}, "left"),
    ],
)
def test_each_predictor_must_learn_from_its_own_set(eye_predictors, entry):
    with pytest.raises(Wrong, match=f'the entry "{entry}" labels'):
        judge("eye_predictors", eye_predictors)


@pytest.mark.parametrize("half", [False, True])
def test_a_loop_over_the_entries_is_counted_and_not_timed(half):
    def entry_by_entry(X, y, lam):
        K = np.zeros((len(y), len(y)))
        for i in range(len(y)):
            for j in range(i + 1 if half else len(y)):
                K[i, j] = K[j, i] = X[:, i] @ X[:, j]
        M = np.linalg.solve(K + lam * np.eye(len(y)), K)
        return np.mean(((M @ y - y) / (1 - np.diag(M))) ** 2)

    def example_by_example(X, y, lam):
        M, total = sheet.hat_matrix(X, lam), 0
        for i in range(len(y)):
            total += ((np.dot(M[i], y) - y[i]) / (1 - M[i, i])) ** 2
        return total / len(y)

    judge("loo_error_fast", entry_by_entry)
    judge("loo_error_fast", example_by_example, group=1)
    with pytest.raises(Wrong, match="10,000 lines"):
        judge("loo_error_fast", entry_by_entry, group=1)


@pytest.mark.parametrize("name", SETTINGS)
def test_guessing_fails_in_each_setting(name, rng):
    with pytest.raises(Wrong, match=f'"{name}"'):
        judge(
            "eye_predictors", lambda *data: sheet.eye_predictors(*data) | {name: lambda X: rng.random(len(X.T)) < 0.5}
        )


def columns(X):
    return set(map(tuple, X.T))


def test_the_synthetic_eyes_make_the_point_of_the_practical(tmp_path, rng):
    synthetic = eyes.load_eyes(tmp_path)
    predictors = sheet.eye_predictors(*synthetic.left, *synthetic.right, synthetic.height, synthetic.width)
    errors = {name: sheet.error_rate(predict, *synthetic.public) for name, predict in predictors.items()}
    assert errors["right"] > errors["mirrored"] + 0.1
    assert all(
        f"| {name} | {error:.3f} |" in REFERENCE.model_answers["eye_results"].text for name, error in errors.items()
    )
    assert not columns(synthetic.marking(rng).X) & columns(synthetic.public.X)
    assert "SYNTHETIC" in eyes.student_files(synthetic)["about.txt"]


@pytest.fixture
def real_files(tmp_path, rng):
    for (images, labels), n in zip(eyes.FILES.values(), [6, 5, 8], strict=True):
        np.savetxt(tmp_path / images, rng.random((n, 576)))
        np.savetxt(tmp_path / labels, np.arange(n) % 2, fmt="%d")
    return tmp_path


def test_real_files_are_loaded_with_an_image_in_each_column(real_files):
    real = eyes.load_eyes(real_files)
    assert (real.height, real.width) == (24, 24)
    assert_array_equal(real.left.X[:, 2], np.loadtxt(real_files / "XtrainIMG.txt")[2])
    assert_array_equal(real.right.X[:, 4], np.loadtxt(real_files / "XtrainIMG2.txt")[4])
    assert real.right.y.tolist() == [0, 1, 0, 1, 0]


def test_the_given_experiment_runs_on_the_students_files(tmp_path, monkeypatch, capsys):
    (tmp_path / "data").mkdir()
    for name, content in REFERENCE.public_data().items():
        (tmp_path / "data" / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", plt.close)
    namespace = {"__name__": "__main__", "np": np, **vars(sheet)}
    for part in REFERENCE.sheet.questions[-1].parts:
        if isinstance(part, Given):
            exec(part.code, namespace)
    printed = dict(line.split() for line in capsys.readouterr().out.splitlines())
    assert printed == {name: f"{error:.3f}" for name, error in checks("eye_predictors")[0].cases[0].expected.items()}


def test_students_get_half_of_the_real_test_images_and_marking_the_others(real_files, rng):
    images = np.loadtxt(real_files / "XtestIMG.txt")
    images[2] = images[0]
    np.savetxt(real_files / "XtestIMG.txt", images)
    label_of = {tuple(image): i % 2 for i, image in enumerate(images)}
    real = eyes.load_eyes(real_files)
    files = eyes.student_files(real)
    public = np.loadtxt(io.StringIO(files["XtestIMG.txt"])).T, np.loadtxt(io.StringIO(files["Ytest.txt"]))
    marking = real.marking(rng)
    assert not columns(public[0]) & columns(marking.X)
    assert columns(public[0]) | columns(marking.X) == set(label_of)
    for X, y in [public, marking]:
        assert [label_of[tuple(image)] for image in X.T] == y.tolist()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("Ytrain2.txt", None, "lacks Ytrain2.txt"),
        ("Ytrain.txt", "0\n1\n", "Ytrain.txt must hold a label"),
        ("Ytrain.txt", "-1\n1\n" * 3, "Ytrain.txt must hold a label"),
        ("XtestIMG.txt", "0.5 0.5\n", "576 values"),
        ("XtestIMG.txt", "255 " * 576, "between 0 and 1"),
        ("XtestIMG.txt", "0.5,0.5\n", "XtestIMG.txt must hold numbers"),
    ],
    ids=["absent", "few labels", "other labels", "few pixels", "other range", "commas"],
)
def test_a_faulty_eye_file_is_named(real_files, name, content, reason):
    (real_files / name).unlink()
    if content:
        (real_files / name).write_text(content, encoding="utf-8")
    with pytest.raises(ValueError, match=reason):
        eyes.load_eyes(real_files)
