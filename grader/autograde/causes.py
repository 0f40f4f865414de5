"""Finds the root cause of a missing answer or of an exception."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from grader.autograde.environment import explain_error, explain_statement, is_python_2, unsupported_magic
from grader.notebook.program import Program
from grader.sandbox.protocol.messages import Dependencies, Error, Loaded, Problem
from grader.sheet.outline import Exercise

_COMMON_ERRORS = {
    "truth value of an array": "An `if`, `and`, `or`, `min` or `max` got a whole array. Use `np.where`, or a loop.",
    "length-1 arrays can be": "A function for one number, such as `float` or one from `math`, got an array.",
    "for ^:": "`^` is not a power in Python. Use `**`.",
    "'bitwise_xor'": "`^` is not a power in Python. Use `**`.",
    "object is not callable": "It calls something that is not a function. Is a `*` missing?",
}


@dataclass(frozen=True)
class Cause:
    """A cause in words. `package` is set if it is a missing module, and `code` if it is a statement that failed."""

    text: str
    package: str = ""
    code: str = ""
    similar_name: str = ""
    # It is only a possibility: no error was traced to it.
    is_guess: bool = False


def why_missing(exercise: Exercise, loaded: Loaded, program: Program, others: set[str]) -> tuple[str, Cause | None]:
    """The message for an exercise without an answer, and any likely cause. `others` are the sheet's exercises."""
    name = exercise.name
    definition = loaded.definitions.get(name)
    if cause := _why_unbound(name, loaded, by_star=definition is None):
        return cause.text, cause
    if definition and definition.kind == "value":
        return f"`{name}` is not a function. It was last set in {definition.place}.", None
    message = f"`{name}` is not started." if definition else f"`{name}` is not defined."
    for number, cell in enumerate(program.cells, 1):
        pattern = rf"^[ \t]*{name} *=" if exercise.is_short_answer else rf"^[ \t]*def +{name}\b"
        if cell.kind != "code" and re.search(pattern, cell.source, re.MULTILINE):
            return message, Cause(f"It is in cell {number}, which is a text cell. Make that a code cell.")
    if similar := similar_name(name, set(loaded.names) - others):
        return message, Cause(
            f"There is `{similar}`. If that is the answer, rename it to `{name}`.", similar_name=similar
        )
    if not program.is_notebook and re.search(rf"^[ \t]+(def +{name}\b|{name} *=[^=])", program.cells[0].source, re.M):
        return message, Cause("It is indented, inside another block. Move it to the top level of the file.")
    return message, None


def similar_name(name: str, candidates: set[str]) -> str | None:
    """The candidate that is most likely a misspelling of the name, if any is close."""
    by_spelling = {found.casefold().replace("_", ""): found for found in sorted(candidates) if found != name}
    close = difflib.get_close_matches(name.casefold().replace("_", ""), by_spelling, n=1, cutoff=0.85)
    return by_spelling[close[0]] if close else None


def why_raised(error: Error, exercise: Exercise, loaded: Loaded) -> Cause | None:
    """The likely cause of an exception on a public case."""
    if error.missing_name and (lost := _why_unbound(error.missing_name, loaded, by_star=True)):
        return lost
    if foreign := environment_cause([error], loaded):
        return foreign
    if has_wrong_parameters(error):
        parameters = ", ".join(exercise.parameters or ())
        return Cause(f"Its parameters do not fit. It is called by position, as `{exercise.name}({parameters})`.")
    if known := next((words for sign, words in _COMMON_ERRORS.items() if sign in error.message), None):
        return Cause(known)
    if error.builtin_type == "NotImplementedError" and error.frames:
        return Cause(f"`{error.frames[-1].function}` still has the line `raise NotImplementedError`.")
    return None


def has_wrong_parameters(error: Error) -> bool:
    """Whether the call failed because the arguments did not fit, before any of the function ran."""
    return error.builtin_type == "TypeError" and not error.frames and "argument" in error.message


def environment_cause(errors: Sequence[Error], loaded: Loaded) -> Cause | None:
    """A missing package or file, or a difference in versions, that may be behind one of these errors."""
    if module := next(filter(None, (error.missing_module for error in errors)), None):
        return Cause(f"It needs `{module}`, which is not available.", module.partition(".")[0])
    return next((Cause(text) for error in errors if (text := explain_error(error, loaded.names))), None)


def outside_cause(exercise: Exercise, errors: list[Error], loaded: Loaded, program: Program) -> Cause | None:
    """Anything other than the student's logic that may have cost the points.

    It looks at the `errors` that the answer raised, and at the top-level statements that the answer depends on.
    """
    context = loaded.contexts.get(exercise.name, Dependencies())
    problems = [problem for problem in loaded.problems if problem.place in context.failures]
    errors = [*errors, *(problem.error for problem in problems if problem.kind == "error"), *context.caught]
    unbound = ({error.missing_name for error in errors} - {""}) | ({exercise.name} - loaded.definitions.keys())
    errors += [problem.error for problem in loaded.problems if "*" in problem.binds and unbound]
    is_for_python_2 = exercise.name in loaded.definitions and (
        program.python.startswith("2") or is_python_2(loaded.problems)
    )
    others = [
        *map(explain_statement, problems),
        *(unsupported_magic(name, program) for name in sorted(unbound) if name.isidentifier()),
        context.outside and f"It depends on `{context.outside}`, which is not available when work is marked.",
        is_for_python_2 and "It was written for Python 2, in which division, among other things, works differently.",
    ]
    return environment_cause(errors, loaded) or next((Cause(text, is_guess=True) for text in others if text), None)


def _why_unbound(name: str, loaded: Loaded, by_star: bool) -> Cause | None:
    """The top-level failure that left a name undefined, traced back to the first failure in its chain."""
    root = _failed_statement(name, loaded, by_star)
    if root is None:
        return None
    seen = {root}
    while (earlier := _failed_statement(root.error.missing_name, loaded, by_star=True)) and earlier not in seen:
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


def _failed_statement(name: str, loaded: Loaded, by_star: bool) -> Problem | None:
    """The failed statement that would have defined the name. With `by_star`, a failed `import *` counts too."""
    for wanted in [name, "*"] if by_star and name else [name]:
        if found := [problem for problem in loaded.problems if wanted in problem.binds]:
            return next((problem for problem in found if problem.kind == "syntax"), found[0])
    return None
