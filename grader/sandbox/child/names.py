"""The names that a top-level statement reads and changes, as far as its code shows."""

import ast
import dis
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from types import CodeType

from grader.notebook.statements import Statement


def code_objects(statement: Statement) -> list[CodeType]:
    """Its own, and those of the functions and classes inside it."""
    found: list[CodeType] = []
    with suppress(SyntaxError):
        found.append(statement.compiled)
    for code in found:
        found += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return found


def mentioned_names(statement: Statement) -> set[str]:
    """Variables at the top level, attributes, and what it imports."""
    return {name for code in code_objects(statement) for name in code.co_names}


@cache
def global_names(statement: Statement) -> frozenset[str]:
    instructions = (found for code in code_objects(statement) for found in dis.get_instructions(code))
    return frozenset(
        found.argval for found in instructions if found.opname in ("LOAD_NAME", "LOAD_GLOBAL", "STORE_GLOBAL")
    )


def changed_names(statement: Statement, modules: Collection[str]) -> Iterator[str]:
    """Names whose objects it visibly changes, as `TABLE[0] = 1`, `TABLE.append(1)` and `np.int = int` do."""
    if statement.is_definition or isinstance(statement.node, SyntaxError) or statement.is_plain_call:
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
