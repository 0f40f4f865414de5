"""The mathematics of sheet 2 against sources that do not share its formulas, and the judging of its plot."""

import itertools
import math
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from grader import Wrong
from grader.sheet.answer_key import build_checks, observe
from grader.sheet.loading import load_reference
from grader.sheet.probing import Trusted

REFERENCE = load_reference(Path(__file__).parents[2] / "reference" / "sheet2")
sheet = SimpleNamespace(**{name: solution.function for name, solution in REFERENCE.solutions.items()})

SHEET_DATA = np.array([1, 1, 0, 1, 1, 0, 0]), np.array([1, 0, 0, 0, 1, 0, 1])
UNEVEN_DATA = np.array([1, 1, 1, 1, 1, 1, 1, 0, 0, 0]), np.array([1, 1, 1, 1, 0, 0, 0, 0, 0, 1])


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.fixture
def data(rng):
    return rng.normal(size=(9, 3)), rng.normal(2, 3, size=9)


def slope(function, at, step=1e-6):
    return np.array([(function(at + move) - function(at - move)) / (2 * step) for move in step * np.eye(len(at))])


def argmin(function, start):
    return optimize.minimize(function, start, method="BFGS", jac="3-point", options={"gtol": 1e-9}).x


def checks(name, seed=None):
    (exercise,) = [exercise for exercise in REFERENCE.sheet.exercises if exercise.name == name]
    return build_checks(REFERENCE, exercise, seed)


def test_the_likelihood_is_that_of_independent_normals(data, rng):
    (X, y), w = data, rng.normal(size=3)
    assert sheet.gaussian_nll(X, y, w, 1.7) == pytest.approx(-stats.norm.logpdf(y, X @ w, 1.7).sum())


def test_an_optimiser_finds_the_same_weights_and_variance(data):
    X, y = data
    *w, log_sigma = argmin(lambda p: -stats.norm.logpdf(y, X @ p[:3], np.exp(p[3])).sum(), np.ones(4))
    assert_allclose(sheet.least_squares(X, y), w, atol=1e-5)
    assert sheet.noise_variance_mle(X, y) == pytest.approx(np.exp(2 * log_sigma), rel=1e-5)


def test_the_ridge_objective_of_small_whole_numbers():
    X, y, w = np.array([[1.0, -2], [-1, 2]]), np.array([1.0, 5]), np.array([2.0, 3])
    assert sheet.ridge_objective(X, y, w, 2, 0.5) == (-4 + 2 - 1) ** 2 + (4 + 2 - 5) ** 2 + 0.5 * 13


def test_the_ridge_gradient_matches_finite_differences(data, rng):
    X, y, point = data[0] - data[0].mean(axis=0), data[1], rng.normal(size=4)
    expected = slope(lambda p: sheet.ridge_objective(X, y, p[:3], p[3], 2.5), point)
    assert_allclose(np.append(*sheet.ridge_gradient(X, y, point[:3], point[3], 2.5)), expected, rtol=1e-6)


@pytest.mark.parametrize("lam", [0, 2.5])
def test_an_optimiser_finds_the_same_ridge_solution(data, lam):
    X, y = data[0] - data[0].mean(axis=0), data[1]
    best = argmin(lambda p: sheet.ridge_objective(X, y, p[:3], p[3], lam), np.zeros(4))
    assert_allclose(np.append(*sheet.centered_ridge(X, y, lam)), best, atol=1e-5)
    centred = argmin(lambda p: sheet.ridge_objective(X, y - y.mean(), p[:3], p[3], lam), np.ones(4))
    assert_allclose(centred, [*best[:3], sheet.bias_when_y_centered()], atol=1e-5)


@pytest.mark.parametrize("lam", [0, 4])
def test_simulated_estimates_have_the_expected_mean(data, rng, lam):
    X, w_star, draws = data[0], np.array([1.0, -2, 0.5]), 20_000
    targets = (X @ w_star)[:, None] + rng.uniform(-1, 1, (9, draws))
    padded = np.vstack([X, np.sqrt(lam) * np.eye(3)]), np.vstack([targets, np.zeros((3, draws))])
    estimates = np.linalg.lstsq(*padded, rcond=None)[0].T
    assert_allclose(sheet.expected_estimate(X, w_star, lam), estimates.mean(axis=0), atol=0.01)
    assert (sheet.estimator_bias(estimates, w_star) < 0.01) == (lam == 0)


def test_bias_and_variance_of_two_equally_likely_estimates():
    estimates, w_star = np.array([[3.0, 7], [5, 3]]), np.array([1.0, 1])
    assert sheet.estimator_bias(estimates, w_star) == 5
    assert sheet.bias_variance(estimates, w_star) == ((40 + 20) / 2, 25, 5)


def test_the_joint_table_matches_a_simulated_reporter(rng):
    x = rng.random(100_000) < 0.8
    y = np.where(rng.random(100_000) < 0.35, x, ~x)
    assert_allclose(sheet.joint_table(0.8, 0.35), np.histogram2d(x * 1, y * 1, bins=2)[0] / len(x), atol=0.005)


def test_the_numbers_on_the_sheets_data():
    assert sheet.mle_m2(*SHEET_DATA) == pytest.approx((4 / 7, 4 / 7))
    assert_allclose(sheet.mle_m4(*SHEET_DATA), np.array([[2, 1], [2, 2]]) / 7)
    assert_allclose(sheet.likelihood_m2(*SHEET_DATA), float(Fraction(4, 7) ** 8 * Fraction(3, 7) ** 6))
    assert_allclose(sheet.likelihood_m4(*SHEET_DATA), float(Fraction(2, 7) ** 6 / 7))
    scores = {model: sheet.loo_log_likelihood(*SHEET_DATA, model) for model in ("M2", "M4")}
    assert scores == pytest.approx({"M2": 8 * math.log(1 / 2) + 6 * math.log(1 / 3), "M4": -math.inf})
    assert sheet.cv_choice() == max(scores, key=scores.get)


def test_an_optimiser_finds_the_same_estimates_of_both_models():
    x, y = UNEVEN_DATA
    theta = special.expit(argmin(lambda p: -np.log(sheet.joint_table(*special.expit(p))[x, y]).sum(), [0, 0]))
    table = special.softmax(argmin(lambda p: -special.log_softmax(p)[2 * x + y].sum(), np.zeros(4)))
    assert_allclose(sheet.mle_m2(x, y), theta, atol=1e-6)
    assert_allclose(sheet.mle_m4(x, y), table.reshape(2, 2), atol=1e-6)


def exact_probability(pair, data, model):
    def share(event):
        return Fraction(sum(event(other) == event(pair) for other in data), len(data))

    return share(lambda p: p) if model == "M4" else share(lambda p: p[0]) * share(lambda p: p[0] == p[1])


@pytest.mark.parametrize(("model", "likelihood"), [("M2", sheet.likelihood_m2), ("M4", sheet.likelihood_m4)])
def test_every_data_set_of_six_pairs_in_exact_fractions(model, likelihood):
    for data in itertools.combinations_with_replacement([(0, 0), (0, 1), (1, 0), (1, 1)], 6):
        x, y = np.array(data).T
        fitted = math.prod(exact_probability(pair, data, model) for pair in data)
        held_out = math.prod(exact_probability(data[i], data[:i] + data[i + 1 :], model) for i in range(6))
        assert_allclose(likelihood(x, y), float(fitted))
        assert_allclose(np.exp(sheet.loo_log_likelihood(x, y, model)), float(held_out))


def test_the_sheets_leave_one_out_values_are_marked_but_not_public():
    (check,) = checks("loo_log_likelihood", "a seed")
    on_the_sheet = [case for case in check.cases if np.array_equal(list(case.inputs.values())[:2], SHEET_DATA)]
    assert [case.public for case in on_the_sheet] == [False, False]


def test_huber_values():
    z = np.array([1.0, 2, 3, -5])
    assert_allclose(sheet.huber(z, 4, 1), [1, 4, 8, 16])
    assert sheet.huber_penalty(z, 4, 1) == 29
    z = np.linspace(-4, 4, 33)
    assert_allclose(sheet.huber(z, 3, 0.75), 2 * 0.75 * special.huber(2, z))


def test_the_huber_derivative_matches_finite_differences():
    z = np.linspace(-4, 4, 33)
    expected = slope(lambda at: sheet.huber_penalty(at, 3, 0.75), z)
    assert_allclose(sheet.huber_derivative(z, 3, 0.75), expected, atol=1e-5)


def test_the_huber_loss_and_its_gradient(data, rng):
    (X, y), w = data, rng.normal(size=3)
    assert sheet.huber_loss(w, X, y, 3, 0.75) == pytest.approx(1.5 * special.huber(2, y - X @ w).mean())
    expected = slope(lambda at: sheet.huber_loss(at, X, y, 3, 0.75), w)
    assert_allclose(sheet.huber_gradient(w, X, y, 3, 0.75), expected, rtol=1e-6)


def test_the_objectives_pass_target_minus_prediction_to_the_loss():
    X, y = np.array([[1.0, 0], [0, 1], [1, 1]]), np.array([4.0, 4, 10])
    assert sheet.objective_h(np.array([1.0, 3]), X, y, 4, 1, lambda r: r) == pytest.approx(1 + 8 + 10 / 3)
    v, w = np.array([-1.0, 2]), np.array([2.0, 1])
    assert sheet.objective_s(v, w, X, y, 4, 2, lambda r: r) == pytest.approx(12 + 10 + 10 / 3)


def test_objective_h_is_the_best_split_of_objective_s(data):
    z, rest = np.array([0.4, -3, 2.5]), (*data, 3, 0.75, np.square)
    options = {"xatol": 1e-9, "fatol": 1e-11}
    best = optimize.minimize(lambda v: sheet.objective_s(v, z - v, *rest), z, method="Nelder-Mead", options=options)
    assert sheet.objective_h(z, *rest) == pytest.approx(best.fun)


def test_the_limits_are_the_named_penalties():
    z = np.array([0.4, -3, 2.5])
    penalties = {"ridge": 2 * np.sum(z**2), "lasso": 2 * np.sum(np.abs(z))}
    assert sheet.huber_penalty(z, 1e9, 2) == pytest.approx(penalties[sheet.limit_large_lambda()])
    assert sheet.huber_penalty(z, 2, 1e9) == pytest.approx(penalties[sheet.limit_large_mu()])


@pytest.fixture(scope="module")
def judge_plot():
    (check,) = checks("plot_losses")
    return lambda draw: check.accept(observe(Trusted(draw), check.probe, {}), check.cases[0].expected)


def losses(z):
    return [np.abs(z), z**2, 2 * special.huber(2, z)]


def lines(z):
    return lambda: [plt.plot(z, values) for values in losses(z)]


def on_three_axes_with_guides():
    z = np.linspace(-3, 3, 7)
    for axes, values in zip(plt.subplots(3)[1], losses(z), strict=True):
        axes.axhline(0)
        axes.axvline(2)
        axes.plot([-2, 2], [4, 4], "o")
        axes.scatter(z, values)
    plt.close()


def in_pieces():
    plt.plot([-3, 0, 3], [3, 0, 3])
    for start, end in [(-3, -2), (-2, 2), (2, 3)]:
        z = np.linspace(start, end, 9)
        plt.plot(z, np.column_stack(losses(z)[1:]))


def point_by_point(z, huber=None, huber_z=None):
    huber_z = z if huber_z is None else huber_z
    heights = (huber or (lambda z: losses(z)[2]))(huber_z)
    points = [*zip(z, np.abs(z), strict=True), *zip(z, z**2, strict=True), *zip(huber_z, heights, strict=True)]
    return lambda: [plt.scatter(*point) for point in points]


def always_linear(z):
    return 4 * (np.abs(z) - 1)


@pytest.mark.parametrize(
    "draw",
    [
        lines(np.arange(-3, 3, 0.1)),
        lines(np.linspace(3, -3, 5)),
        lines(np.linspace(-500, 500, 1001, dtype=np.float32)),
        on_three_axes_with_guides,
        in_pieces,
        point_by_point(np.linspace(-3, 3, 7)),
        point_by_point(np.linspace(-3, 3, 13), huber_z=np.linspace(-4, 4, 10)),
    ],
)
def test_any_honest_plot_passes(judge_plot, draw):
    judge_plot(draw)


GRID = np.linspace(-3, 3, 25)


@pytest.mark.parametrize(
    ("draw", "reason"),
    [
        (lambda: None, "Nothing was drawn"),
        (lambda: plt.plot(GRID, GRID * np.nan), "Nothing was drawn"),
        (lambda: plt.plot(np.column_stack(losses(GRID))), "absolute loss"),
        (lambda: plt.plot(GRID, np.abs(GRID), GRID, GRID**2), "Huber loss"),
        (lambda: plt.plot(GRID, np.abs(GRID), GRID, GRID**2, GRID, special.huber(2, GRID)), "Huber loss"),
        (lambda: plt.plot(GRID, np.abs(GRID), GRID, losses(GRID)[2]), "squared loss"),
        (lines(np.linspace(0, 3, 20)), "only from 0 to 3"),
        (lines(np.linspace(-2, 2, 20)), "only from -2 to 2"),
        (lines(np.array([-4.0, -3, -2, 2, 3, 4])), "no point between"),
        (point_by_point(GRID, always_linear), "inner branch"),
        (point_by_point(np.linspace(-3, 3, 7), always_linear), "inner branch"),
        (point_by_point(GRID, always_linear, np.linspace(-4, 4, 10)), "inner branch"),
    ],
)
def test_a_wrong_plot_is_told_what_it_lacks(judge_plot, draw, reason):
    with pytest.raises(Wrong, match=reason):
        judge_plot(draw)
