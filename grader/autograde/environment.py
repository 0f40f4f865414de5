"""Recognises failures that may come from the student's computer differing from ours, and not from their logic."""

import platform
import re
import sys
from collections.abc import Iterable

import numpy as np

from grader.notebook.program import Program
from grader.sandbox.protocol.messages import Error, Problem

_PYTHON, _NUMPY = f"Python {platform.python_version()}", f"NumPy {np.__version__}"
_NUMPY_REPLACEMENTS = {
    **{name: name for name in ("int", "float", "complex", "object", "str", "bool")},
    **dict.fromkeys(["Inf", "Infinity", "infty", "PINF"], "np.inf"),
    **dict.fromkeys(["NaN", "NAN"], "np.nan"),
    "NINF": "-np.inf",
    "float_": "np.float64",
    "product": "np.prod",
    "cumproduct": "np.cumprod",
    "mat": "np.asmatrix",
    "row_stack": "np.vstack",
    "alltrue": "np.all",
    "asscalar": "np.ndarray.item",
    "in1d": "np.isin",
    "trapz": "np.trapezoid",
    "math": "the math module",
}
# Other names that only some versions of NumPy have. NumPy's own error message does not say so.
_IN_OTHER_NUMPYS = set(
    """AxisError ComplexWarning RankWarning VisibleDeprecationWarning alen bool8 compat fv int0 irr itemset linalg msort
    newbyteorder npv pmt ptp pv rank rate tostring uint0 unicode warnings acos acosh asin asinh astype atan atan2 atanh
    concat cumulative_prod cumulative_sum diagonal long mT matmul matrix_norm matrix_transpose matvec outer permute_dims
    pow svdvals trace trapezoid unique_counts unique_values unstack vecdot vecmat vector_norm""".split()
)
_NUMPY_ONCE_ALLOWED = {
    "0-dimensional arrays can be converted": "takes no array in place of a number, not even one with a single entry",
    "inhomogeneous shape": "makes no array of rows that differ in length",
    "an array element with a sequence": "stores no array in one entry, not even an array of a single entry",
    "Unable to avoid copy": "refuses `copy=False` where it needs a copy",
    "np.sum(generator)": "does not sum a generator",
    "arrays to stack must be": "does not stack a generator",
    "truth value of an empty array": "gives an empty array no truth value",
}
_ONLY_IN_PYTHON_2 = set("basestring has_key iteritems iterkeys itervalues long raw_input reduce unicode xrange".split())
_PYTHON_2_SYNTAX = ("Missing parentheses in call", "exception types must be parenthesized")
_REMOVED_FEATURE = re.compile(r"no longer supported|(?:was|been|is) (?:removed|deprecated)")
_NEWER_SYNTAX = {
    (3, 12): r"""\b[rR]?[fF][rR]?["'][^\n]*\{|^\s*(?:def|class) \w+\[|^\s*type \w+""",
    (3, 14): r"""\bt["']|^\s*except \w+,""",
}


def explain_error(error: Error, student_names: tuple[str, ...]) -> str | None:
    """The missing file or the difference in versions that may be behind an exception, in words."""
    message = error.message.partition("\n")[0].rstrip(".")
    lacking = re.search(r"has no attribute '(\w+)'|`(?:np\.)?(\w+)` was removed", message)
    name = (lacking[1] or lacking[2]) if lacking else error.missing_name
    if error.is_external:
        return f"It needs a file, a program or the network, which is not available when work is marked ({message})."
    is_lacking = error.builtin_type in ("AttributeError", "ImportError")
    if is_lacking and (error.library == "numpy" or message.startswith(("module 'numpy'", "`np."))):
        if name in _NUMPY_REPLACEMENTS:
            return f"{_NUMPY} has no `np.{name}`. Use `{_NUMPY_REPLACEMENTS[name]}` instead."
        if name in _IN_OTHER_NUMPYS or "was removed" in message or error.builtin_type == "ImportError":
            return f"{_NUMPY} lacks what other versions have ({message})."
        return None
    if is_lacking and (error.library or error.builtin_type == "ImportError"):
        return f"A name is misspelt, or belongs to another version of {error.library or 'a module'} ({message})."
    if error.library and _REMOVED_FEATURE.search(error.message):
        return f"It uses what only older versions of {error.library} have ({message})."
    if error.type == "ChainedAssignmentError" or ("destination is read-only" in message and "pd" in student_names):
        return "It assigns to a copy or a read-only view of a table. Versions of pandas before 3 changed the table."
    if error.library == "pandas" and error.builtin_type == "KeyError" and re.fullmatch(r"-?\d+", message):
        return f"It looks up the label {message}. Versions of pandas before 3 took a number for a position."
    if name in _ONLY_IN_PYTHON_2:
        return f"`{name}` belongs to Python 2, and work is marked with {_PYTHON}."
    keyword = re.match(r"(?:\w+\.)*?(\w+)(?:\.__init__)?\(\) got an unexpected keyword", message)
    if keyword and error.frames and keyword[1] not in student_names:
        return f"An option is misspelt, or belongs to another version of its library ({message})."
    words = next((words for sign, words in _NUMPY_ONCE_ALLOWED.items() if sign in message), None)
    return words and f"{_NUMPY} {words}. Older versions allowed that."


def explain_statement(problem: Problem) -> str | None:
    """The same for a top-level statement that was stopped, or that does not compile."""
    if problem.kind == "stopped":
        return f"It uses the statement in {problem.place}, which {problem.error.message}."
    if problem.kind != "syntax":
        return None
    if is_python_2([problem]):
        return f"The code in {problem.place} is Python 2, and work is marked with {_PYTHON}."
    for (major, minor), syntax in _NEWER_SYNTAX.items():
        if sys.version_info < (major, minor) and (
            re.search(syntax, problem.code) or "f-string" in problem.error.message
        ):
            return f"The code in {problem.place} may need Python {major}.{minor}, and work is marked with {_PYTHON}."
    return None


def is_python_2(problems: Iterable[Problem]) -> bool:
    return any(sign in problem.error.message for problem in problems for sign in _PYTHON_2_SYNTAX)


def unsupported_magic(name: str, program: Program) -> str | None:
    """Words about a magic that may have defined the name, and that does nothing when work is marked."""
    made = rf"^[ \t]*+(%store -r|%load |%aimport).*\b{name}\b|\A\s*(%%(?!time\b|capture|writefile)\w++)[^\0]*\b{name}\b"
    found = next(filter(None, (re.search(made, text, re.MULTILINE) for text in program.sources().values())), None)
    return (
        found and f"`{name}` may come from `{(found[1] or found[2]).strip()}`, which does nothing when work is marked."
    )
