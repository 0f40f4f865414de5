"""Splits a cell or a module into top-level statements, so that each can fail on its own."""

import __future__

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from types import CodeType
from typing import cast

from grader.notebook.place import Place

IPYTHON_SYNTAX = re.compile(r"^[ \t]*(?:[%!?]|>>> )|=[ \t]*[%!]|\?$|\A\n*[ \t]+\S", re.MULTILINE)

_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_STARTS_DEFINITION = re.compile(r"(?:async +)?(?:def|class) +(\w+)|(\w+) *=(?!=)")
_MAX_CONTINUATIONS = 200
_UNFINISHED = ("never closed", "unterminated triple-quoted", "unexpected EOF")
_MAGICS_THAT_RUN_THEIR_CELL = {"time", "capture", "prun", "px", "debug"}


@dataclass(frozen=True, eq=False)
class Statement:
    """One top-level statement. `node` is the error if it does not parse."""

    place: Place
    code: str
    node: ast.stmt | SyntaxError
    # The name under which its code is compiled.
    filename: str = ""
    # It comes after a statement that always raises, so Jupyter never reaches it.
    is_unreachable: bool = False

    @cached_property
    def compiled(self) -> CodeType:
        """Its code object. Annotations are not evaluated: one that names a missing package would lose the function."""
        if isinstance(self.node, SyntaxError):
            raise self.node
        flags = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        # As at a prompt, the value of an expression goes to `sys.displayhook`.
        if isinstance(self.node, ast.Expr):
            return cast(CodeType, compile(ast.Interactive([self.node]), self.filename, "single", flags))
        return cast(CodeType, compile(ast.Module([self.node], []), self.filename, "exec", flags))

    @cached_property
    def binds(self) -> tuple[str, ...]:
        """The names that it binds or deletes. After a syntax error, those that it seems to."""
        if isinstance(self.node, SyntaxError):
            found = filter(None, map(_STARTS_DEFINITION.match, self.code.split("\n")))
            return tuple(match[1] or match[2] for match in found)
        return () if self.is_literal_call else tuple(_bound(self.node))

    @property
    def is_stub(self) -> bool:
        """Whether it is still the handout's placeholder, or does as little."""
        if isinstance(self.node, ast.Assign) and isinstance(self.node.value, ast.Constant):
            return self.node.value.value in (None, ...)
        return isinstance(self.node, ast.FunctionDef | ast.ClassDef) and _is_placeholder(self.node)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def parameters(self) -> int | None:
        """The number of parameters, if it is a `def`."""
        return len(self.node.args.args) if isinstance(self.node, ast.FunctionDef) else None

    @property
    def always_raises(self) -> bool:
        match self.node:
            case ast.Raise() | ast.Assert(ast.Constant(False | 0)):
                return True
            case ast.Expr(ast.BinOp(ast.Constant(), ast.Div(), ast.Constant(0))):
                return True
            case ast.Expr(ast.Call(ast.Name("exit" | "quit") | ast.Attribute(ast.Name("sys"), "exit"))):
                return True
        return False

    @property
    def is_inert_definition(self) -> bool:
        """Whether it is a `def` without defaults or decorators, which runs no code and so cannot hang or crash."""
        match self.node:
            case ast.FunctionDef(args=ast.arguments(defaults=[], kw_defaults=[]), decorator_list=[]):
                return True
        return False

    @property
    def is_literal_call(self) -> bool:
        """Whether it is a call with one literal, such as `check("name")`, which need not be searched for names."""
        match self.node:
            case ast.Expr(ast.Call(ast.Name(), [ast.Constant()], [])):
                return True
        return False

    def calls_what_it_binds(self, name: str) -> bool:
        """Whether it assigns the result of calling `name`, as `error_rate = error_rate(...)` does."""
        match self.node:
            case ast.Assign(value=ast.Call(func=ast.Name(called))):
                return called == name
        return False


def statements(source: str, filename: str, text: str) -> Iterator[Statement]:
    """The statements of a cell or a module. `source` is its name in messages, and `filename` in tracebacks."""
    is_unreachable = False
    for statement in _statements(source, filename, text, 0):
        yield replace(statement, is_unreachable=True) if is_unreachable else statement
        is_unreachable = is_unreachable or statement.always_raises


def _statements(source: str, filename: str, text: str, offset: int) -> Iterator[Statement]:
    lines = text.split("\n")
    for start, end, parsed in _blocks(lines):
        if isinstance(parsed, SyntaxError):
            line = min(start + (parsed.lineno or 1), end)
            yield Statement(Place(source, offset + line), "\n".join(lines[start:end]), parsed, filename)
            continue
        for node in parsed.body:
            first = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", []))])
            code = "\n".join(lines[start + first - 1 : start + (node.end_lineno or first)])
            if offset + start:
                ast.increment_lineno(node, offset + start)
            if wrapped := _wrapped_code(node):
                yield from _statements(source, filename, *wrapped)
                continue
            for single in _one_import_each(node):
                yield Statement(Place(source, offset + start + first, single.col_offset), code, single, filename)


def _blocks(lines: list[str]) -> Iterator[tuple[int, int, ast.Module | SyntaxError]]:
    """Splits the lines into blocks (start, end, tree or error), so that an error costs only its own statement."""
    if isinstance(whole := _parse(lines), ast.Module):
        yield 0, len(lines), whole
        return
    starts = [i for i, line in enumerate(lines) if _STARTS_STATEMENT.match(line)]
    bounds = [i for before, i in pairwise([0, *starts]) if i and not lines[before].startswith("@")]
    start, ends = 0, [*bounds, len(lines)]
    while start < len(lines):
        first = bisect_right(ends, start)
        end, parsed = _block(lines, start, ends[first : first + _MAX_CONTINUATIONS])
        yield start, end, parsed
        start = end


def _block(lines: list[str], start: int, ends: list[int]) -> tuple[int, ast.Module | SyntaxError]:
    """The first block from `start` that parses, or else the broken statement there, with the line at which it ends.

    Each of `ends` is tried, since a statement may continue in the first column inside brackets or a string. An unclosed
    string is cut off at the next `def`.
    """
    broken = None
    is_end_known = False
    for end in ends:
        if isinstance(parsed := _parse(lines[start:end]), ast.Module):
            return end, parsed
        if not is_end_known:
            broken = end, parsed
            is_end_known = "triple-quoted" not in parsed.msg or "".join(lines[end : end + 1]).startswith(("def ", "@"))
        if not any(sign in parsed.msg for sign in _UNFINISHED):
            break
    assert broken
    return broken


def _parse(lines: list[str]) -> ast.Module | SyntaxError:
    text = "\n".join(lines)
    try:
        try:
            return ast.parse(text)
        except SyntaxError:
            if not IPYTHON_SYNTAX.search(text):
                raise
        from IPython.core.inputtransformer2 import TransformerManager

        # IPython drops leading blank lines, which would shift every line number.
        blank = next(i for i, line in enumerate(lines) if line.strip())
        return ast.parse("\n" * blank + TransformerManager().transform_cell(text))
    except SyntaxError as error:
        return error
    except (ValueError, RuntimeError, MemoryError) as error:
        return SyntaxError(str(error))


def _wrapped_code(node: ast.stmt) -> tuple[str, int] | None:
    """The code that a magic such as `%%time` runs, and the number of the line above it."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr=kind), [ast.Constant(name), *_, ast.Constant(str(body))])):
            if kind == "run_cell_magic" and name in _MAGICS_THAT_RUN_THEIR_CELL:
                return body, node.lineno
            if kind == "run_line_magic" and name == "time":
                return body, node.lineno - 1
    return None


def _one_import_each(node: ast.stmt) -> list[ast.stmt]:
    """Splits `import a, b` in two, so that a missing module costs only its own name."""
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([alias]), alias) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [ast.copy_location(ast.ImportFrom(node.module, [a], node.level), a) for a in node.names]
    return [node]


def _bound(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.alias(name, asname):
            yield asname or name.partition(".")[0]
        case ast.Name(name, ast.Store() | ast.Del()):
            yield name
        case ast.MatchAs(None, str(name)) | ast.MatchStar(str(name)):
            yield name
        case ast.Lambda() | ast.comprehension():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound(child)


def _is_placeholder(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(body=body) | ast.ClassDef(body=body, bases=[]):
            return all(map(_is_placeholder, body))
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None):
            return True
        case ast.Return(ast.Constant(value)):
            return value is None or value is ...
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
    return False
