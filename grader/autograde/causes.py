"""Ties a missing answer or an exception to its root cause."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from grader.autograde.environment import foreign_error, foreign_problem, is_python_2, unsupported_magic
from grader.notebook.program import Program
from grader.sandbox.protocol.messages import Context, Error, Loaded, Problem
from grader.sheet.outline import Exercise

_TELLING_ERRORS = {
    "truth value of an array": "An `if`, `and`, `or`, `min` or `max` meets a whole array. Use `np.where`, or a loop.",
    "length-1 arrays can be": "A function for one number, such as `float` or one from `math`, meets an array.",
    "for ^:": "`^` is not a power in Python. Use `**`.",
    "'bitwise_xor'": "`^` is not a power in Python. Use `**`.",
    "object is not callable": "Something that is not a function stands before a bracket. Is a `*` missing?",
}


@dataclass(frozen=True)
class Cause:
    text: str
    package: str = ""
    code: str = ""
    similar_name: str = ""
    # Nothing was seen to go wrong because of it.
    is_guess: bool = False


def why_missing(exercise: Exercise, loaded: Loaded, program: Program, others: set[str]) -> tuple[str, Cause | None]:
    """The message for an exercise without an answer, and the likely cause."""
    name = exercise.name
    definition = loaded.definitions.get(name)
    if cause := lost_name(name, loaded, by_star=definition is None):
        return cause.text, cause
    if definition and definition.kind == "value":
        return f"`{name}` is not a function. It was last set in {definition.place}.", None
    message = f"`{name}` is not started." if definition else f"`{name}` is not defined."
    for number, cell in enumerate(program.cells, 1):
        pattern = rf"^[ \t]*{name} *=" if exercise.is_answer else rf"^[ \t]*def +{name}\b"
        if cell.kind != "code" and re.search(pattern, cell.source, re.MULTILINE):
            return message, Cause(f"It stands in cell {number}, which is a text cell. Make that a code cell.")
    if similar := similar_name(name, set(loaded.names) - others):
        return message, Cause(
            f"There is `{similar}`. If that is the answer, rename it to `{name}`.", similar_name=similar
        )
    if not program.is_notebook and re.search(rf"^[ \t]+(def +{name}\b|{name} *=[^=])", program.cells[0].source, re.M):
        return message, Cause("It is indented, inside another block. Move it to the top level of the file.")
    return message, None


def similar_name(name: str, candidates: set[str]) -> str | None:
    spelt = {found.casefold().replace("_", ""): found for found in sorted(candidates) if found != name}
    close = difflib.get_close_matches(name.casefold().replace("_", ""), spelt, n=1, cutoff=0.85)
    return spelt[close[0]] if close else None


def why_raised(error: Error, exercise: Exercise, loaded: Loaded) -> Cause | None:
    if error.missing_name and (lost := lost_name(error.missing_name, loaded, by_star=True)):
        return lost
    if foreign := foreign_cause([error], loaded):
        return foreign
    if is_misfit(error):
        parameters = ", ".join(exercise.parameters or ())
        return Cause(f"Its parameters do not fit. It is called by position, as `{exercise.name}({parameters})`.")
    if known := next((words for sign, words in _TELLING_ERRORS.items() if sign in error.message), None):
        return Cause(known)
    if error.builtin_type == "NotImplementedError" and error.frames:
        return Cause(f"`{error.frames[-1].function}` still has the line `raise NotImplementedError`.")
    return None


def is_misfit(error: Error) -> bool:
    """The call failed before any of the function ran."""
    return error.builtin_type == "TypeError" and not error.frames and "argument" in error.message


def foreign_cause(errors: Sequence[Error], loaded: Loaded) -> Cause | None:
    """A package, a file or a version that may be behind one of these."""
    if module := next(filter(None, (error.missing_module for error in errors)), None):
        return Cause(f"It needs `{module}`, which is not available.", module.partition(".")[0])
    return next((Cause(text) for error in errors if (text := foreign_error(error, loaded.names))), None)


def outside_cause(exercise: Exercise, errors: list[Error], loaded: Loaded, program: Program) -> Cause | None:
    """What might have cost the mark other than the student's logic: in the `errors`, or in a statement that it uses."""
    context = loaded.contexts.get(exercise.name, Context())
    problems = [problem for problem in loaded.problems if problem.place in context.failures]
    errors = [*errors, *(problem.error for problem in problems if problem.kind == "error"), *context.caught]
    unbound = ({error.missing_name for error in errors} - {""}) | ({exercise.name} - loaded.definitions.keys())
    errors += [problem.error for problem in loaded.problems if "*" in problem.binds and unbound]
    is_old = exercise.name in loaded.definitions and (program.python.startswith("2") or is_python_2(loaded.problems))
    others = [
        *map(foreign_problem, problems),
        *(unsupported_magic(name, program) for name in sorted(unbound) if name.isidentifier()),
        context.outside and f"It rests on `{context.outside}`, which marking does not have.",
        is_old and "It was written for Python 2, in which division and more work differently.",
    ]
    return foreign_cause(errors, loaded) or next((Cause(text, is_guess=True) for text in others if text), None)


def lost_name(name: str, loaded: Loaded, by_star: bool) -> Cause | None:
    """The top-level failure that left a name unbound, followed back to the first in its chain."""
    root = _binder(name, loaded, by_star)
    if root is None:
        return None
    seen = {root}
    while (earlier := _binder(root.error.missing_name, loaded, by_star=True)) and earlier not in seen:
        seen.add(root := earlier)
    package = root.error.missing_module.partition(".")[0]
    return Cause(f"`{name}` is missing because {describe_problem(root)}.", package, root.code)


def describe_problem(problem: Problem) -> str:
    """Words that complete "This is because ..."."""
    match problem.kind:
        case "syntax":
            return f"of the syntax error in {problem.place} ({problem.error.message})"
        case "stopped":
            return f"the statement in {problem.place} {problem.error.message}"
    return f"{problem.place} raised {problem.error.type}: {problem.error.message.rstrip('.')}"


def _binder(name: str, loaded: Loaded, by_star: bool) -> Problem | None:
    for wanted in [name, "*"] if by_star and name else [name]:
        if found := [problem for problem in loaded.problems if wanted in problem.binds]:
            return next((problem for problem in found if problem.kind == "syntax"), found[0])
    return None
