"""The answer key: every case, drawn once, with the reference's output."""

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
    label: str
    public: bool
    inputs: dict[str, Value]
    expected: Value

    @cached_property
    def weight(self) -> int:
        return weight(self.inputs)


@dataclass(frozen=True)
class KnownMistake:
    hint: str
    credit: float
    outputs: tuple[Value, ...]


@dataclass(frozen=True)
class Check:
    """A group of cases, public ones first, that earns its points as a whole."""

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
    """The public key has no `solutions`, which serve follow-through."""

    sheet: Sheet
    checks: dict[str, tuple[Check, ...]]
    data: dict[str, bytes]
    solutions: dict[str, Function] = field(default_factory=dict)


def observe(implementation: Implementation, probe: Function | None, inputs: dict[str, Value]) -> Value:
    """What an implementation gives on one case."""
    if probe is None:
        return implementation(*inputs.values())
    try:
        return Trusted(probe).call((implementation,), inputs)
    except AttributeError as error:
        # The probe works on the reference, so this is a value of another form where an object is due.
        if not isinstance(error.obj, NoneType | int | float | str | tuple | list | dict | np.ndarray):
            raise
        raise Wrong(f"It gave {describe(plain(error.obj))} where an object with `{error.name}` is due.") from error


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
            cases, is_random = _solved(
                exercise, solution, group, [*_cases(exercise, solution, group, secret_seed, public_seed)]
            )
        mistakes = solution.mistakes if group is solution.groups[0] else []
        known = tuple(found for mistake in mistakes if (found := _known(mistake, group, cases)))
        checks.append(Check(group.name, group.points, cases, group.probe, group.accept, known, is_random))
    return tuple(checks)


def _outputs(function: Function, group: Group, cases: Sequence[KeyCase], seed: int = 0) -> tuple[Value, ...]:
    """As for a submission, the random generators start anew for the public cases, and for the marked ones."""
    outputs = []
    for _, run in groupby(cases, lambda case: case.public):
        with seeding.seeded(seed):
            outputs += [observe(Trusted(function), group.probe, case.inputs) for case in run]
    return tuple(outputs)


def _solved(
    exercise: Exercise, solution: Solution, group: Group, cases: list[KeyCase]
) -> tuple[tuple[KeyCase, ...], bool]:
    """The cases with their expected outputs, and whether those are a matter of chance."""
    outputs = _outputs(solution.function, group, cases)
    again = _outputs(solution.function, group, cases, seed=1) if seeding.has_drawn(0) and not group.accept else None
    solved = []
    for case, expected in zip(cases, outputs, strict=True):
        if isinstance(expected, Opaque) or callable(expected) or (expected is None and not group.probe):
            raise UserError(
                f"{location(solution.function)}: on the case {case.label!r}, `{exercise.name}` returns "
                "nothing that can be compared. Return numbers or text, or judge it with a `probe=`."
            )
        solved.append(replace(case, expected=_form(expected) if case.public and exercise.is_secret else expected))
    return tuple(solved), bool(again and difference(again, outputs, exercise.tolerance))


def _cases(
    exercise: Exercise, solution: Solution, group: Group, secret_seed: str, public_seed: str
) -> Iterator[KeyCase]:
    def unsolved(case: Case, label: str, public: bool) -> KeyCase:
        return KeyCase(label, public, case.inputs if group.probe else _in_order(solution.function, case), None)

    public = [case for case in _draw(exercise, group, public_seed) if not isinstance(case, SecretCase)]
    yield from (unsolved(case, case.label, True) for case in public)
    if not (marked := _draw(exercise, group, secret_seed)):
        raise UserError(f"{location(solution.function)}: `{exercise.name}` has a group with no cases. Add one.")
    labels = {case.label for case in public}
    seen = {pack(case.inputs, id) for case in public}
    for case in marked:
        if pack(case.inputs, id) not in seen or isinstance(case, SecretCase) or exercise.is_secret:
            # A label that changes with the seed holds drawn values, which must stay secret.
            shown = case.label in labels or isinstance(case, SecretCase)
            yield unsolved(case, case.label if shown else "other random inputs", False)


def _draw(exercise: Exercise, group: Group, seed: str) -> list[Case]:
    digest = hashlib.sha256(f"{seed}/{exercise.name}/{group.name}".encode()).digest()
    rng = np.random.default_rng(int.from_bytes(digest))
    # A generator may go on to change an array that it has already yielded.
    with seeding.seeded(int.from_bytes(digest[:4])):
        return [copy.deepcopy(case) for case in (group.cases(rng) if callable(group.cases) else group.cases)]


def _in_order(function: Function, case: Case) -> dict[str, Value]:
    signature = inspect.signature(function)
    defaults = {name: p.default for name, p in signature.parameters.items() if p.default is not p.empty}
    inputs = defaults | case.inputs
    if inputs.keys() != signature.parameters.keys():
        raise UserError(
            f"{location(function)}: the case {case.label!r} gives ({', '.join(case.inputs)}), "
            f"but `{function.__name__}` takes ({', '.join(signature.parameters)}). Make the names agree."
        )
    return {name: inputs[name] for name in signature.parameters}


def _form(answer: Value) -> Value:
    """A secret output with its content taken out, which is all that a public case may hold of it."""
    if isinstance(answer, dict):
        return type(answer)({name: _form(member) for name, member in answer.items()})
    if isinstance(answer, list | tuple):
        return type(answer)(map(_form, answer))
    if answer is None:
        return None
    return "" if isinstance(answer, str) else np.zeros(np.shape(answer)).tolist()


def _known(mistake: Mistake, group: Group, cases: tuple[KeyCase, ...]) -> KnownMistake | None:
    """A mistake is recognised by its outputs, so one that raises or fails a probe is left to speak for itself."""
    try:
        return KnownMistake(mistake.hint, mistake.credit, _outputs(mistake.function, group, cases))
    except Exception:
        return None
