"""Picks the top-level statements that graded code needs. Most of a real notebook's time goes to the others.

The choice may be too small. It therefore also says which answers are stateful: those that could depend on what
it left out, or on an earlier call. If one of those fails, the grader tries it again with everything loaded.
"""

import ast
import dis
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import CodeType

from grader.notebook.statements import Statement

_DYNAMIC = re.compile(
    r"\b(?:exec|globals|setattr|__import__|import_module|chdir)\b|(?<![.\w])(?:eval|locals|vars)\("
    r"|^\s*global |\bsys\.(?:path|modules)\b|\bimport \*"
    r"""|(?:%|magic\(u?['"])(?:run|pylab|cd|env|time|writefile|file)\b""",
    re.MULTILINE,
)
_SET_ATTRIBUTE = re.compile(r"\.(\w+)(?:\[[^]\n]*])? *[-+*/]?=(?!=)")
_IMPORTED = re.compile(r"^\s*(?:import|from) +(\w+)", re.MULTILINE)
_IMPORT_LINE = re.compile(r"^\s*(?:import|from) .*", re.MULTILINE)
_READS_FILE = re.compile(r"\b(?:open|load\w*|fromfile|genfromtxt|memmap|\w*read\w*)\(")
# What these compute does not depend on earlier calls. Their random generators are seeded before each exercise.
_STATELESS = {
    *"numpy scipy matplotlib math cmath fractions statistics random".split(),
    *"collections copy functools itertools operator typing".split(),
}
_IMMUTABLE = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load)


@dataclass(frozen=True)
class Slice:
    needed: set[Statement]
    stateful: set[str]


def slice_for(graded: Collection[str], statements: list[Statement], helpers: Collection[str]) -> Slice:
    """The statements that the `graded` names need, and which of those names are stateful.

    `helpers` are the submission's other modules. They are not analysed, so code that imports one may need anything.
    """
    code = [statement for statement in statements if not isinstance(statement.node, SyntaxError)]
    modules = {name for statement in code if statement.is_import for name in statement.binds}
    touching: defaultdict[str, list[Statement]] = defaultdict(list)
    for statement in code:
        for name in {*statement.binds, *changed_names(statement, modules)}:
            touching[name].append(statement)
    data = {name for name, found in touching.items() if not all(map(_is_inert, found))}
    assigned = {name for statement in code for name in _SET_ATTRIBUTE.findall(statement.code)}
    dynamic = [statement for statement in code if _DYNAMIC.search(statement.code)]
    reads: dict[Statement, set[str]] = {}

    def reach(start: Collection[Statement]) -> set[Statement]:
        found, pending, seen = set(start), list(start), set[str]()
        while pending:
            if (statement := pending.pop()) not in reads:
                reads[statement] = _reads(statement, touching.keys(), data)
            new = {other for name in reads[statement] - seen for other in touching[name]} - found
            seen |= reads[statement]
            found |= new
            pending += new
        return found

    reached = {name: reach(touching.get(name, [])) for name in graded}
    # Dynamic code may use any definition without naming it.
    importing = [statement for statement in code if helpers and _imports_any(statement, helpers)]
    is_opaque = bool(importing or dynamic)
    settings = [other for statement in importing for name in statement.binds for other in touching[name]]
    always = reach([*dynamic, *settings, *(s for s in code if is_opaque and (s.is_definition or s.is_import))])
    with_state = {statement for statement in reads if _has_state(statement, assigned)}
    stateful = {name for name, found in reached.items() if is_opaque or found & with_state}
    return Slice(always.union(*reached.values()), stateful)


def _imports_any(statement: Statement, modules: Collection[str]) -> bool:
    lines = " ".join(_IMPORT_LINE.findall(statement.code))
    return any(word in modules for word in re.findall(r"\w+", lines.lower()))


def _has_state(statement: Statement, assigned: set[str]) -> bool:
    """Whether a skipped statement could change what it does. `assigned` are the attributes that any statement sets."""
    match statement.node:
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module)):
            return module.split(".")[0] not in _STATELESS or bool(assigned.intersection(statement.binds))
    if "import" in statement.code and not _STATELESS.issuperset(_IMPORTED.findall(statement.code)):
        return True
    is_patched = assigned and not assigned.isdisjoint(re.findall(r"\w+", statement.code))
    return bool(is_patched or _READS_FILE.search(statement.code)) or not _is_inert(statement)


def _is_inert(statement: Statement) -> bool:
    """Whether what it binds has no state that another statement could change."""
    match statement.node:
        case ast.FunctionDef(args=args, decorator_list=[]) | ast.Assign([ast.Name()], ast.Lambda(args)):
            parts = [*args.defaults, *filter(None, args.kw_defaults)]
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            parts = [value]
        case _:
            return statement.is_import
    return all(isinstance(node, _IMMUTABLE) for part in parts for node in ast.walk(part))


def _reads(statement: Statement, known: Collection[str], data: set[str]) -> set[str]:
    """The `known` names that it reads."""
    names = {name for name in mentioned_names(statement) if name in known}
    # Telling attributes from variables is slow, and matters only for data, as in `X.T`.
    return names & global_names(statement) if names & data else names


def code_objects(statement: Statement) -> list[CodeType]:
    """The statement's code object, and those of the functions and classes inside it."""
    found: list[CodeType] = []
    with suppress(SyntaxError):
        found.append(statement.compiled)
    for code in found:
        found += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return found


def mentioned_names(statement: Statement) -> set[str]:
    """The global variables, attributes and modules that it names."""
    return {name for code in code_objects(statement) for name in code.co_names}


@cache
def global_names(statement: Statement) -> frozenset[str]:
    instructions = (found for code in code_objects(statement) for found in dis.get_instructions(code))
    return frozenset(
        found.argval for found in instructions if found.opname in ("LOAD_NAME", "LOAD_GLOBAL", "STORE_GLOBAL")
    )


def changed_names(statement: Statement, modules: Collection[str]) -> Iterator[str]:
    """Names whose objects it visibly changes, as `TABLE[0] = 1`, `TABLE.append(1)` and `np.int = int` do."""
    if statement.is_definition or isinstance(statement.node, SyntaxError) or statement.is_literal_call:
        return
    for node in ast.walk(statement.node):
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                yield _root(node)
            case ast.Expr(ast.Call(ast.Attribute() as method)) if _root(method) not in modules:
                yield _root(method)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
