"""Finds a mistake by experiment: one change to the inputs or the code that makes an answer pass every case."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations, count, islice

import numpy as np

from grader.autograde.hints.edits import Edit, edits
from grader.autograde.hints.numeric_relations import scalars, varying_scalars
from grader.autograde.trial import Trial
from grader.sandbox.host.remote import CallContext, Failed, Remote
from grader.sandbox.host.runner import Runner
from grader.sandbox.protocol.messages import Begin
from grader.sheet.outline import Limits
from grader.values.compare import difference
from grader.values.plain import Value, as_array

Inputs = dict[str, Value]

_MAX_REPAIRS = 600
_FIRST_ROUND = 12
_MAX_WEIGHT = 2_000
_SECONDS = 1
# What an answer may use in place of the number p, and the change of p that cancels the mistake.
_MIX_UPS: dict[str, Callable[[Value], Value]] = {
    "2 * {p}": lambda p: p / 2,
    "{p} / 2": lambda p: p * 2,
    "{p} ** 2": np.sqrt,
    "{p} ** 0.5": np.square,
    "-{p}": lambda p: -p,
    "1 / {p}": lambda p: np.divide(1, p),
    "1 - {p}": lambda p: 1 - p,
    "{p} - 1": lambda p: p + 1,
    "{p} + 1": lambda p: p - 1,
}


@dataclass(frozen=True)
class Repair:
    """A `change` of the inputs with the hint in `words`, or else an `edit` of the code."""

    words: str = ""
    change: Callable[[Inputs], Inputs] = dict
    edit: Edit | None = None


def find_repair(trial: Trial, runner: Runner, limits: Limits) -> str | None:
    """The hint for the first repair that passes every case.

    Only whether a repair passes is used, so this may run after the submission has seen marked cases.
    """
    exercise, cases = trial.exercise, trial.check.cases
    failure = trial.failures[0]
    is_small = max(case.weight for case in cases) <= _MAX_WEIGHT
    if trial.check.probe or trial.check.accept or exercise.is_secret or failure.stop or len(cases) < 3 or not is_small:
        return None
    connection = runner.connect(_SECONDS)

    def passes(pairs: list[tuple[Repair, int]]) -> list[bool]:
        """Whether each repair passes the case with that number, in one call to the submission."""
        # All edits share the inputs as they are, so those are sent only once.
        changes = {change: number for number, change in enumerate({(r.change, n): None for r, n in pairs})}
        with np.errstate(all="ignore"):
            inputs = [tuple(change(cases[n].inputs).values()) for change, n in changes]
        trials = [(repair.edit.code if repair.edit else "", changes[repair.change, n]) for repair, n in pairs]
        talk = CallContext(connection, Begin((), exercise.memory_mb or limits.memory_mb))
        values = Remote(talk, exercise.name).call((inputs, trials), {}, "variants")
        if not isinstance(values, list) or len(values) != len(pairs):
            raise Failed
        expected = [cases[n].expected for _, n in pairs]
        return [
            v is not None and not difference(v, e, exercise.tolerance) for v, e in zip(values, expected, strict=True)
        ]

    first = next(n for n, case in enumerate(cases) if case is failure.case)
    definition = runner.loaded.definitions[exercise.name]
    dimensions = [None if (a := as_array(value)) is None else a.ndim for value in failure.case.inputs.values()]
    code_repairs = (Repair(edit=edit) for edit in edits(definition.code, dimensions))
    repairs = islice(chain(_input_repairs([case.inputs for case in cases]), code_repairs), _MAX_REPAIRS)
    try:
        # The likeliest repairs come first, so the first rounds are short.
        sizes = count(_FIRST_ROUND, _FIRST_ROUND)
        while batch := list(islice(repairs, next(sizes))):
            for repair, is_promising in zip(batch, passes([(repair, first) for repair in batch]), strict=True):
                if is_promising and all(passes([(repair, n) for n in range(len(cases))])):
                    return repair.edit.describe(definition.place) if repair.edit else repair.words
    except Failed:
        runner.discard()
    return None


def _input_repairs(cases: list[Inputs]) -> Iterator[Repair]:
    def each(change: Callable[[Value], Value], *names: str) -> Callable[[Inputs], Inputs]:
        return lambda case: case | {name: change(case[name]) for name in names}

    def swapped(one: str, other: str) -> Callable[[Inputs], Inputs]:
        return lambda case: case | {one: case[other], other: case[one]}

    def scaled(name: str, size: str, power: int) -> Callable[[Inputs], Inputs]:
        return lambda case: case | {name: case[name] * np.float64(scalars(case)[size]) ** power}

    def having(test: Callable[[Value], bool]) -> list[str]:
        return [name for name in cases[0] if all(test(case[name]) for case in cases)]

    matrices = having(lambda value: isinstance(value, np.ndarray) and value.ndim == 2)
    numbers = having(lambda value: isinstance(value, int | float))
    vectors = having(lambda value: isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == float)
    for name in matrices:
        words = f"It is right for the transpose of `{name}`: rows and columns are mixed up. See this sheet's layout."
        yield Repair(words, each(np.transpose, name))
    for one, other in [pair for names in (numbers, vectors, matrices) for pair in combinations(names, 2)]:
        yield Repair(f"It is right once `{one}` and `{other}` change places, so it mixes them up.", swapped(one, other))
    for name in numbers:
        for code, undo in _MIX_UPS.items():
            yield Repair(_uses_instead(name, code.format(p=name)), each(undo, name))
        for size in [size for size in varying_scalars(cases) if size not in numbers]:
            yield Repair(_uses_instead(name, f"{size} * {name}"), scaled(name, size, -1))
            yield Repair(_uses_instead(name, f"{name} / {size}"), scaled(name, size, 1))
    for name in vectors:
        yield Repair(f"It is right for `-{name}`, so a sign beside `{name}` is wrong.", each(np.negative, name))
    if vectors:
        words = f"It is only right if `{vectors[0]}` is a column. Vectors come as one-dimensional arrays."
        yield Repair(words, each(lambda vector: vector[:, None], *vectors))


def _uses_instead(name: str, code: str) -> str:
    return f"It computes the right result for `{code}` in place of `{name}`."
