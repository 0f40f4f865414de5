"""Builds the answer key: every case of a sheet, drawn once, with the reference's output."""

import copy
import hashlib
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from types import NoneType

import numpy as np

from grader.errors import UserError
from grader.sheet import seeding
from grader.sheet.cases import Case, Group, SecretCase
from grader.sheet.loading import blame_author, location
from grader.sheet.outline import Exercise, Sheet
from grader.sheet.probing import Implementation, Trusted, Wrong
from grader.sheet.reference import Mistake, Reference, Solution
from grader.values.compare import difference
from grader.values.plain import Function, Opaque, Value, describe, plain, weight
from grader.values.wire import pack

PUBLIC_SEED = "public"


@dataclass(frozen=True)
class KeyCase:
    """One drawn case. Students may see a public case; the others are the marked cases."""

    label: str
    public: bool
    inputs: dict[str, Value]
    expected: Value

    @cached_property
    def weight(self) -> int:
        return weight(self.inputs)


@dataclass(frozen=True)
class KnownMistake:
    """An author's `@mistake`, with its output on each case of a check."""

    hint: str
    credit: float
    outputs: tuple[Value, ...]


@dataclass(frozen=True)
class Check:
    """A `Group` with its cases drawn, public ones first. It earns its points as a whole."""

    name: str
    points: float
    cases: tuple[KeyCase, ...]
    probe: Function | None = None
    accept: Function | None = None
    mistakes: tuple[KnownMistake, ...] = ()
    # The reference gives other outputs when the random generators start from another seed.
    is_random: bool = False


@dataclass(frozen=True)
class AnswerKey:
    """Each exercise's checks, the files in `data/`, and the solutions that follow-through needs.

    The key in a handout has only the public cases, and no solutions.
    """

    sheet: Sheet
    checks: dict[str, tuple[Check, ...]]
    data: dict[str, bytes]
    solutions: dict[str, Function] = field(default_factory=dict)


def observe(implementation: Implementation, probe: Function | None, inputs: dict[str, Value]) -> Value:
    """The value to compare for one case: what the implementation returns, or what the probe returns for it."""
    if probe is None:
        return implementation(*inputs.values())
    try:
        return Trusted(probe).call((implementation,), inputs)
    except AttributeError as error:
        # The probe works on the reference, so the student gave plain data where it expects an object.
        if not isinstance(error.obj, NoneType | int | float | str | tuple | list | dict | np.ndarray):
            raise
        raise Wrong(f"It gave {describe(plain(error.obj))} where an object with `{error.name}` is expected.") from error


def build_key(reference: Reference, secret_seed: str) -> AnswerKey:
    checks = {exercise.name: build_checks(reference, exercise, secret_seed) for exercise in reference.sheet.exercises}
    solutions = {name: solution.function for name, solution in reference.solutions.items()}
    with blame_author(reference.folder):
        return AnswerKey(reference.sheet, checks, reference.public_data(), solutions)


def build_checks(
    reference: Reference, exercise: Exercise, secret_seed: str, public_seed: str = PUBLIC_SEED
) -> tuple[Check, ...]:
    solution = reference.solutions[exercise.name]
    checks = []
    for group in solution.groups:
        with blame_author(reference.folder, solution.function):
            cases, is_random = _with_expected(
                exercise, solution, group, [*_draw_cases(exercise, solution, group, secret_seed, public_seed)]
            )
        mistakes = solution.mistakes if group is solution.groups[0] else []
        known = tuple(found for mistake in mistakes if (found := _known_mistake(mistake, group, cases)))
        checks.append(Check(group.name, group.points, cases, group.probe, group.accept, known, is_random))
    return tuple(checks)


def _outputs(function: Function, group: Group, cases: Sequence[KeyCase], seed: int = 0) -> tuple[Value, ...]:
    """A function's output on each case. As for a submission, the public and the marked cases are seeded apart."""
    outputs = []
    for _, run in groupby(cases, lambda case: case.public):
        with seeding.seeded(seed):
            outputs += [observe(Trusted(function), group.probe, case.inputs) for case in run]
    return tuple(outputs)


def _with_expected(
    exercise: Exercise, solution: Solution, group: Group, cases: list[KeyCase]
) -> tuple[tuple[KeyCase, ...], bool]:
    """The cases with their expected outputs, and whether the reference's outputs are random."""
    outputs = _outputs(solution.function, group, cases)
    again = _outputs(solution.function, group, cases, seed=1) if seeding.has_drawn(0) and not group.accept else None
    completed = []
    for case, expected in zip(cases, outputs, strict=True):
        if isinstance(expected, Opaque) or callable(expected) or (expected is None and not group.probe):
            raise UserError(
                f"{location(solution.function)}: on the case {case.label!r}, `{exercise.name}` returns "
                "nothing that can be compared. Return numbers or text, or judge it with a `probe=`."
            )
        completed.append(replace(case, expected=_blanked(expected) if case.public and exercise.is_secret else expected))
    return tuple(completed), bool(again and difference(again, outputs, exercise.tolerance))


def _draw_cases(
    exercise: Exercise, solution: Solution, group: Group, secret_seed: str, public_seed: str
) -> Iterator[KeyCase]:
    """The public cases, then the marked ones. A marked case that repeats a public one is dropped, unless secret."""

    def key_case(case: Case, label: str, public: bool) -> KeyCase:
        return KeyCase(label, public, case.inputs if group.probe else _positional_inputs(solution.function, case), None)

    public = [case for case in _draw(exercise, group, public_seed) if not isinstance(case, SecretCase)]
    yield from (key_case(case, case.label, True) for case in public)
    if not (marked := _draw(exercise, group, secret_seed)):
        raise UserError(f"{location(solution.function)}: `{exercise.name}` has a group with no cases. Add one.")
    labels = {case.label for case in public}
    seen = {pack(case.inputs, id) for case in public}
    for case in marked:
        if pack(case.inputs, id) not in seen or isinstance(case, SecretCase) or exercise.is_secret:
            # A label that changes with the seed holds drawn values, which must stay secret.
            may_show_label = case.label in labels or isinstance(case, SecretCase)
            yield key_case(case, case.label if may_show_label else "other random inputs", False)


def _draw(exercise: Exercise, group: Group, seed: str) -> list[Case]:
    digest = hashlib.sha256(f"{seed}/{exercise.name}/{group.name}".encode()).digest()
    rng = np.random.default_rng(int.from_bytes(digest))
    # A generator may go on to change an array that it has already yielded.
    with seeding.seeded(int.from_bytes(digest[:4])):
        return [copy.deepcopy(case) for case in (group.cases(rng) if callable(group.cases) else group.cases)]


def _positional_inputs(function: Function, case: Case) -> dict[str, Value]:
    """A case's inputs in the order of the function's parameters, with defaults filled in."""
    signature = inspect.signature(function)
    defaults = {name: p.default for name, p in signature.parameters.items() if p.default is not p.empty}
    inputs = defaults | case.inputs
    if inputs.keys() != signature.parameters.keys():
        raise UserError(
            f"{location(function)}: the case {case.label!r} gives ({', '.join(case.inputs)}), "
            f"but `{function.__name__}` takes ({', '.join(signature.parameters)}). Make the names agree."
        )
    return {name: inputs[name] for name in signature.parameters}


def _blanked(answer: Value) -> Value:
    """A secret output with zeros and empty strings for its content. A public case holds only this form."""
    if isinstance(answer, dict):
        return type(answer)({name: _blanked(member) for name, member in answer.items()})
    if isinstance(answer, list | tuple):
        return type(answer)(map(_blanked, answer))
    if answer is None:
        return None
    return "" if isinstance(answer, str) else np.zeros(np.shape(answer)).tolist()


def _known_mistake(mistake: Mistake, group: Group, cases: tuple[KeyCase, ...]) -> KnownMistake | None:
    """None if the mistake raises or fails a probe: it then has no outputs by which to recognise it."""
    try:
        return KnownMistake(mistake.hint, mistake.credit, _outputs(mistake.function, group, cases))
    except Exception:
        return None
