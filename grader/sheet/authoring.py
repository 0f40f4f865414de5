"""The decorators that declare a sheet. Each records its function and returns it unchanged."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

from grader.sheet.cases import Case, Cases, Group
from grader.sheet.outline import Exercise, Given, Part, Written
from grader.sheet.reference import Files, Mistake, ModelAnswer, Solution
from grader.values.compare import Tolerance, choice
from grader.values.plain import Function

F = TypeVar("F", bound=Function)
T = TypeVar("T")
_CONSTANT = (int, float, str)


@dataclass
class Draft:
    """What the modules of one sheet have declared so far."""

    parts: dict[str, list[Part]] = field(default_factory=dict)
    solutions: dict[str, Solution] = field(default_factory=dict)
    model_answers: dict[str, ModelAnswer] = field(default_factory=dict)
    data_sources: list[Callable[[], Files]] = field(default_factory=list)


LOADING: ContextVar[Draft] = ContextVar("LOADING")


def exercise(
    *,
    points: float,
    cases: Cases | None = None,
    rtol: float = Tolerance.rtol,
    atol: float = Tolerance.atol,
    probe: Function | None = None,
    accept: Function | None = None,
    groups: Iterable[Group] = (),
    secret: bool = False,
    options: Iterable[str] = (),
    forbid: Iterable[str] = (),
    builds_on: Iterable[Function] = (),
    seconds: float | None = None,
    memory_mb: float | None = None,
) -> Callable[[F], F]:
    """Declares a function or class for students to write. Its docstring is the statement, its body the solution."""

    def declare(function: F) -> F:
        parameters = inspect.signature(function).parameters
        if any(p.kind not in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters.values()):
            raise ValueError("students' functions are called by position, so it cannot have * or ** in its parameters")
        if parameters and cases is None and probe is None:
            raise ValueError(f"`{function.__name__}` takes inputs, so it needs `cases=`")
        if inspect.isclass(function) and probe is None:
            raise ValueError(f"`{function.__name__}` is a class, so it needs a `probe=` that uses it")
        main = Group("", points, [Case("the call")] if cases is None else cases, probe, accept)
        solution = Solution(function, (main, *_listed(groups)))
        if not all(group.points > 0 for group in solution.groups):
            raise ValueError("`points` must be positive")
        part = Exercise(
            function.__name__,
            _statement(function),
            sum(group.points for group in solution.groups),
            tuple(parameters),
            Tolerance(rtol, atol),
            tuple(options),
            secret,
            _signatures(function),
            forbid=tuple(_listed(forbid)),
            builds_on=tuple(getattr(earlier, "__name__", str(earlier)) for earlier in _listed(builds_on)),
            seconds=seconds,
            memory_mb=memory_mb,
        )
        _add(function, part).solutions[part.name] = solution
        return function

    return declare


def answer(
    *, points: float, options: Iterable[str] = (), rtol: float = Tolerance.rtol, atol: float = Tolerance.atol
) -> Callable[[F], F]:
    """Declares a short answer, which students assign to its name. The function returns the right one."""

    def declare(function: F) -> F:
        part = Exercise(
            function.__name__, _statement(function), points, None, Tolerance(rtol, atol), tuple(options), True
        )
        right = function()
        if isinstance(right, str) and choice(right) not in map(choice, part.options):
            raise ValueError(f"list {right!r} among the `options=` that students choose from")
        group = Group("", points, [Case("the answer")])
        _add(function, part).solutions[part.name] = Solution(function, (group,))
        return function

    return declare


def written(*, rubric: Mapping[str, float], bonus: bool = False) -> Callable[[F], F]:
    """Declares a part that a person marks. The function returns the model answer, in Markdown."""

    def declare(function: F) -> F:
        part = Written(function.__name__, _statement(function), sum(rubric.values()), bonus)
        model = ModelAnswer(inspect.cleandoc(function()), dict(rubric))
        _add(function, part).model_answers[part.name] = model
        return function

    return declare


def given(function: F) -> F:
    """Puts the function's docstring into the handout as text, and its body as code to run."""
    lines = textwrap.dedent(inspect.getsource(function)).splitlines()
    definition = ast.parse("\n".join(lines)).body[0]
    assert isinstance(definition, ast.FunctionDef)
    body = textwrap.dedent("\n".join(lines[definition.body[0].end_lineno :])).strip()
    _add(function, Given(_statement(function), body))
    return function


def mistake(solution: Function, *, credit: float = 0) -> Callable[[F], F]:
    """Declares a known wrong solution. Its docstring is the hint; `credit` is its share of the points."""

    def declare(function: F) -> F:
        if not 0 <= credit < 1:
            raise ValueError("`credit` is a share of the points: at least 0 and less than 1")
        _solution(solution).mistakes.append(Mistake(function, " ".join(_statement(function).split()), credit))
        return function

    return declare


def alternative(solution: Function) -> Callable[[F], F]:
    """Declares another right solution, which `grade verify` expects to pass."""

    def declare(function: F) -> F:
        _solution(solution).alternatives.append(function)
        return function

    return declare


def public_data(function: Callable[[], Files]) -> Callable[[], Files]:
    """Declares files for the students' `data/` folder. The function returns their contents by name."""
    LOADING.get(Draft()).data_sources.append(function)
    return function


def _listed(items: Iterable[T]) -> list[T]:
    """The items as a list. A single item counts as a list of one."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [cast(T, items)]


def _signatures(function: Function) -> tuple[str, ...]:
    """What the stub shows: a function's signature, or those of a class's public methods."""

    def signature(member: Function) -> str:
        parameters = inspect.signature(member).parameters.values()
        # A default that is not a number or a string would not be defined in the handout.
        defaults = {p.name: repr(p.default if isinstance(p.default, _CONSTANT) else None) for p in parameters}
        listed = [p.name if p.default is p.empty else f"{p.name}={defaults[p.name]}" for p in parameters]
        return f"{member.__name__}({', '.join(listed)})"

    if not inspect.isclass(function):
        return (signature(function),)
    methods = [member for member in vars(function).values() if inspect.isfunction(member)]
    return tuple(signature(m) for m in methods if m.__name__ in ("__init__", "__call__") or m.__name__[0] != "_")


def _statement(function: Function) -> str:
    if not (statement := inspect.getdoc(function)):
        raise ValueError(f"`{function.__name__}` needs a docstring, which is what students read")
    return statement


def _add(function: Function, part: Part) -> Draft:
    """Adds a part to the sheet that is being loaded, and returns that sheet's draft."""
    # A module that is imported outside a sheet, as in a test of its mathematics, declares nothing.
    draft = LOADING.get(Draft())
    if function.__name__ in draft.solutions or function.__name__ in draft.model_answers:
        raise ValueError(f"the name `{function.__name__}` is used twice in this sheet")
    draft.parts.setdefault(Path(inspect.getfile(inspect.unwrap(function))).stem, []).append(part)
    return draft


def _solution(function: Function) -> Solution:
    if (draft := LOADING.get(None)) is None:
        return Solution(function, ())
    if function.__name__ not in draft.solutions:
        raise ValueError(f"`{function.__name__}` is not an exercise of this sheet")
    return draft.solutions[function.__name__]
