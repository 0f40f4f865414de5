"""Finds a simple relation, such as a factor or an offset, between a student's numbers and the expected ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from operator import methodcaller

import numpy as np

from grader.values.compare import Tolerance, differing, fit
from grader.values.plain import Array, Value

_CLOSE = Tolerance(1e-7)
_NAMED_FACTORS = {
    -1: "The sign is wrong: yours is always minus the expected value.",
    100: "Yours is always 100 times the expected value: give a share, not a percentage.",
    1 / math.log(2): "Yours is always the expected value over log 2, as with logarithms to base 2. Use `np.log`.",
    1 / math.log(10): "Yours is always the expected value over log 10, as with logarithms to base 10. Use `np.log`.",
}
_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "the square of the expected value. Is a square root missing?": np.square,
    "the square root of the expected value. Is a square missing, or a root too many?": np.sqrt,
    "the logarithm of the expected value.": np.log,
    "minus the logarithm of the expected value.": lambda e: -np.log(e),
    "the exponential of the expected value. Is a logarithm missing?": np.exp,
    "the reciprocal of the expected value.": lambda e: 1 / e,
    "one minus the expected value.": lambda e: 1 - e,
    "the absolute value of the expected one: the sign is lost.": np.abs,
    "the expected value cut to a whole number. Look for `//`, `int` or an array of integers.": np.trunc,
    "the expected value rounded down. Look for `//` or an array of integers.": np.floor,
}
_REARRANGEMENTS: dict[str, Callable[[Array], Array]] = {
    "the transpose of the expected array.": np.transpose,
    "the expected array flattened. Keep its shape.": np.ravel,
    "the expected array in reverse order.": np.flip,
    "the expected array with its rows in reverse order.": lambda e: e[::-1],
    "the expected array with its columns in reverse order.": lambda e: e[..., ::-1],
    "only the diagonal of the expected array.": np.diagonal,
    "the sum of the expected entries. Return each of them.": np.sum,
    "the mean of the expected entries. Return each of them.": np.mean,
}
_REDUCTIONS: dict[str, Callable[[Array], Array]] = {
    "The sum of your entries is the expected value: the sum is missing.": np.sum,
    "The mean of your entries is the expected value: the mean is missing.": np.mean,
    "The product of your entries is the expected value: the product is missing.": np.prod,
    "Your array holds the expected values on its diagonal. A column has probably been broadcast.": np.diagonal,
    "The sum down each column of your array is the expected value: that sum is missing.": lambda a: a.sum(0),
    "The sum along each row of your array is the expected value: that sum is missing.": lambda a: a.sum(1),
    "The mean down each column of your array is the expected value: that mean is missing.": lambda a: a.mean(0),
    "The mean along each row of your array is the expected value: that mean is missing.": lambda a: a.mean(1),
}


@dataclass(frozen=True)
class Sample:
    """The inputs and the two results of one case. `is_integer` says that the student's result held integers."""

    inputs: dict[str, Value]
    actual: Array
    expected: Array
    is_integer: bool = False


def find_relation(samples: Sequence[Sample]) -> str | None:
    """A hint from the first relation that holds on every case."""
    with np.errstate(all="ignore"):
        return next(_relations(samples), None)


def scalars(inputs: dict[str, Value]) -> dict[str, float]:
    """A case's scalar inputs and array sizes, keyed by the code that gives each, such as `len(y)`."""
    arrays = {name: value for name, value in inputs.items() if isinstance(value, np.ndarray) and value.ndim}
    return {
        **{name: value for name, value in inputs.items() if isinstance(value, int | float)},
        **{f"len({name})": len(value) for name, value in arrays.items() if value.ndim == 1},
        **{f"{name}.shape[{k}]": n for name, a in arrays.items() if a.ndim > 1 for k, n in enumerate(a.shape)},
    }


def varying_scalars(inputs: Sequence[dict[str, Value]]) -> dict[str, Array]:
    """The scalars that vary over the cases. Of those that are always equal, only the simplest is kept."""
    cases = list(map(scalars, inputs))
    found: dict[tuple[float, ...], str] = {}
    for name in cases[0]:
        if all(name in case for case in cases) and len(set(values := tuple(case[name] for case in cases))) > 1:
            found.setdefault(values, name)
    return {name: np.array(values, dtype=float) for values, name in found.items()}


def describe_layout(samples: Sequence[Sample]) -> str | None:
    """A weaker hint: the entries are in the wrong places, or the result has another shape."""
    if all(fit(s.actual, s.expected.shape) is not None for s in samples):
        is_shuffled = all(_same(np.sort(s.actual, axis=None), np.sort(s.expected, axis=None)) for s in samples)
        return "Yours has the right entries in the wrong places. Check your indices and axes." if is_shuffled else None
    lengths = {tuple(values): code for code, values in varying_scalars([s.inputs for s in samples]).items()}

    def shape(arrays: list[Array]) -> str | None:
        if len({array.ndim for array in arrays}) > 1:
            return None
        axes = zip(*(array.shape for array in arrays), strict=True)
        codes = [str(axis[0]) if len(set(axis)) == 1 else lengths.get(axis) for axis in axes]
        return None if None in codes else f"of shape `({', '.join(map(str, codes))})`" if codes else "a single number"

    yours, expected = shape([s.actual for s in samples]), shape([s.expected for s in samples])
    return f"Yours is always {yours}, and the expected result is {expected}." if yours and expected else None


def _relations(samples: Sequence[Sample]) -> Iterator[str]:
    failing = [s for s in samples if not _same(s.actual, s.expected)]
    if failing and all(np.isnan(s.actual).any() and not np.isnan(s.expected).any() for s in failing):
        yield "Your result holds NaN, which comes from 0/0, 0 · log 0, ∞ − ∞, or a root or logarithm of a negative."
    if not _varies([s.expected for s in samples]):
        return
    if not _varies([s.actual for s in samples]) and len(samples) > 2:
        if all(s.is_integer for s in samples) and _always_gives(samples, np.trunc) and samples[0].actual.ndim:
            yield "Your array holds integers, so each fraction is cut to 0. Make it an array of floats."
        yield f"Your result is always {next(samples[0].actual.flat, 0):g}, whatever the inputs."
    for words, rearrange in _REARRANGEMENTS.items():
        if _always_gives(samples, rearrange):
            yield f"Yours is {words}"
    fitted = [fit(s.actual, s.expected.shape) for s in samples]
    if any(actual is None for actual in fitted):
        for words, reduce in _REDUCTIONS.items():
            if _always_gives([Sample(s.inputs, s.expected, s.actual) for s in samples], reduce):
                yield words
        return
    samples = [Sample(s.inputs, a, s.expected) for s, a in zip(samples, fitted, strict=True) if a is not None]
    yield from _factor(samples)
    for words, function in _FUNCTIONS.items():
        if _always_gives(samples, function):
            yield f"Yours is always {words}"
    yield from _offset(samples)
    yield from _precision(samples)
    yield from _region(samples)


def _factor(samples: Sequence[Sample]) -> Iterator[str]:
    if (ratios := _per_case(samples, np.divide, np.multiply)) is None:
        return
    if (constant := _constant(ratios)) is not None and abs(constant - 1) > 1e-3:
        named = [words for factor, words in _NAMED_FACTORS.items() if math.isclose(constant, factor, rel_tol=1e-6)]
        yield named[0] if named else f"Yours is always {constant:.6g} times the expected value."
    for code, values, hint in _candidate_factors(samples):
        if (constant := _constant(ratios / values)) is not None and abs(round(constant, 6)) in (0.5, 1, 2):
            sign, size = "-" * (constant < 0), abs(round(constant, 6))
            factor = f"{sign}{code}" if size == 1 else f"{sign}{size:g} * {code}"
            yield f"Yours is always `{factor}` times the expected value.{hint * (size == 1)}"


def _candidate_factors(samples: Sequence[Sample]) -> Iterator[tuple[str, Array, str]]:
    """Factors made from the inputs, simplest first: the code, its value on each case, and a hint."""
    found = varying_scalars([s.inputs for s in samples])
    sizes = {code: values for code, values in found.items() if code.endswith((")", "]"))}
    for code, q in found.items():
        yield code, q, " A division by it is missing, as with a sum in place of a mean." * (code in sizes)
        yield (
            f"1 / {code}",
            1 / q,
            " It divides by that once too often, as with a mean in place of a sum." * (code in sizes),
        )
    for code, q in found.items():
        yield f"{code} / ({code} - 1)", q / (q - 1), " It divides by one too few, as `ddof=1` does."
        yield f"({code} - 1) / {code}", (q - 1) / q, ""
        yield f"{code} / ({code} + 1)", q / (q + 1), ""
        for power in (2, 0.5):
            yield f"{code} ** {power}", q**power, ""
            yield f"1 / {code} ** {power}", q**-power, ""
    for (code, q), (other, r) in permutations(sizes.items(), 2):
        yield f"{code} / {other}", q / r, f" Does it divide by `{other}` in place of `{code}`?"
        yield f"{code} / ({code} - {other})", q / (q - r), ""
        yield f"{code} * {other}", q * r, ""


def _offset(samples: Sequence[Sample]) -> Iterator[str]:
    if (gaps := _per_case(samples, np.subtract, np.add)) is None:
        return
    largest = max(np.abs(s.expected[np.isfinite(s.expected)]).max(initial=0) for s in samples)
    terms = {"": np.ones(len(samples)), **varying_scalars([s.inputs for s in samples])}
    for code, values in terms.items():
        if (constant := _constant(gaps / values)) and abs(constant) > 1e-4 * min(largest, 1):
            size = f"{abs(constant):.6g}"
            amount = f"`{code if size == '1' else f'{size} * {code}'}`" if code else size
            yield f"Yours is always too {'large' if constant > 0 else 'small'} by {amount}: a term is off."


def _precision(samples: Sequence[Sample]) -> Iterator[str]:
    for digits in range(8):
        if _always_gives(samples, methodcaller("round", digits)):
            yield f"Yours is the expected value rounded to {digits} decimals. Return it unrounded."
    if not any(differing(s.actual, s.expected, Tolerance(1e-3)).any() for s in samples):
        yield (
            "Yours agrees to three digits or more, but not to the tolerance. Precision is lost: look for float32, "
            "rounding, a rounded constant, an added epsilon, or an approximation."
        )


def _region(samples: Sequence[Sample]) -> Iterator[str]:
    """For an elementwise function: a hint if it is wrong only where an input has one sign."""
    wrong = [differing(s.actual, s.expected, _CLOSE) for s in samples]
    for name in samples[0].inputs:
        arrays = [s.inputs[name] for s in samples if isinstance(s.inputs[name], np.ndarray) and s.expected.ndim]
        if [(array.shape, array.dtype.kind in "if") for array in arrays] != [(s.expected.shape, True) for s in samples]:
            continue
        z = np.concatenate([array.ravel() for array in arrays])
        bad = np.concatenate([np.ravel(entries) for entries in wrong])
        for side, words in [(z < 0, "negative"), (z > 0, "positive"), (z == 0, "zero")]:
            if bad.sum() >= 4 and not bad[~side].any() and (~side).sum() >= 8:
                yield f"It is only wrong where `{name}` is {words}."


def _per_case(samples: Sequence[Sample], measure: np.ufunc, apply: np.ufunc) -> Array | None:
    """For each case, the one ratio or difference that explains all its entries; NaN where any would."""
    found = []
    for sample in samples:
        candidates = np.ravel(measure(sample.actual, sample.expected))
        sizes = np.where(np.isfinite(candidates), np.abs(sample.expected).ravel(), -1)
        number = candidates[sizes.argmax()] if sizes.max(initial=-1) >= 0 else np.nan
        if not _same(sample.actual, apply(sample.expected, 1 if np.isnan(number) else number)):
            return None
        found.append(number)
    return np.array(found)


def _constant(values: Array) -> float | None:
    """The one non-zero number that all values share, ignoring NaN."""
    values = values[~np.isnan(values)]
    is_constant = len(values) >= 2 and np.isfinite(values).all() and np.allclose(values, values[0], 1e-6, 0)
    return float(values[0]) if is_constant and values[0] else None


def _varies(arrays: list[Array]) -> bool:
    return len(np.unique(np.concatenate([array.ravel() for array in arrays]))) > 1


def _same(actual: Value, expected: Value) -> bool:
    expected = np.asarray(expected)
    fitted = fit(np.asarray(actual), expected.shape)
    return fitted is not None and not differing(fitted, expected, _CLOSE).any()


def _always_gives(samples: Sequence[Sample], function: Callable[[Array], Array]) -> bool:
    """Whether the function turns the expected array into the actual one, on every case."""
    try:
        return all(_same(sample.actual, function(sample.expected)) for sample in samples)
    except (ValueError, IndexError):
        return False
